package load

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const concurrentDials = 16

// Session is a load whose connections are open and subscribed.
type Session struct {
	config      Config
	publishers  []*publisher
	subscribers []*subscriber
	loops       []*loop
	// window and pipeline count messages.
	window, pipeline int

	// Times are durations since epoch. The current run lasts from start to end.
	epoch      time.Time
	start, end time.Duration
	// publishing counts the loops that have not reached the run's end.
	publishing           atomic.Int32
	published, delivered atomic.Int64
}

// Open connects the publishers and subscribers of a load.
func Open(ctx context.Context, config Config) (*Session, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	layout, err := newLayout(config.Shape, config.Topology, config.Prefix)
	if err != nil {
		return nil, err
	}
	s := &Session{config: config.withDefaults(), window: config.window(layout.nameSize), epoch: time.Now()}
	s.pipeline = min(config.Pipeline, s.window)
	if err = s.connect(ctx, layout); err == nil {
		err = s.assignLoops()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) connect(ctx context.Context, layout *layout) error {
	kind := Channel
	if layout.Sharded {
		kind = ShardChannel
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentDials)

	s.subscribers = make([]*subscriber, layout.groups()*layout.Subscribers)
	for i := range s.subscribers {
		group.Go(func() error { return s.connectSubscriber(ctx, layout, kind, i) })
	}
	choices := layout.choices()
	s.publishers = make([]*publisher, layout.Publishers)
	for i := range s.publishers {
		group.Go(func() error {
			conn, err := s.config.Dial(ctx, layout.publisherNode(i))
			if err == nil {
				s.publishers[i] = newPublisher(conn, i, layout, kind, s.pipeline, choices[i%len(choices)])
			}
			return err
		})
	}
	return group.Wait()
}

func (s *Session) connectSubscriber(ctx context.Context, layout *layout, kind Kind, index int) error {
	group, nth := index/layout.Subscribers, index%layout.Subscribers
	conn, err := s.config.Dial(ctx, layout.subscriberNode(group, nth))
	if err != nil {
		return err
	}
	first, count := layout.channelsOf(group)
	s.subscribers[index] = &subscriber{
		Conn:        conn,
		payloadSize: layout.Payload,
		ledger:      newLedger(first, count, layout.Publishers),
	}
	suffix := ""
	if layout.ByPattern {
		kind, suffix = Pattern, "*"
	}
	names := make([]string, count)
	for i := range names {
		names[i] = string(layout.name(first+i)) + suffix
	}
	return conn.Subscribe(ctx, kind, names)
}

func (s *Session) assignLoops() error {
	threads := min(s.config.Threads, max(len(s.publishers), len(s.subscribers)))
	if s.config.Lockstep {
		threads = 1
	}
	for range threads {
		loop, err := newLoop(s)
		if err != nil {
			return err
		}
		s.loops = append(s.loops, loop)
	}
	for i, p := range s.publishers {
		if err := s.loops[i%threads].addPublisher(p); err != nil {
			return err
		}
	}
	for i, subscriber := range s.subscribers {
		if err := s.loops[i%threads].addSubscriber(subscriber); err != nil {
			return err
		}
	}
	return nil
}

// Close ends all connections.
func (s *Session) Close() {
	for _, p := range s.publishers {
		if p != nil {
			p.Close()
		}
	}
	for _, subscriber := range s.subscribers {
		if subscriber != nil {
			subscriber.Close()
		}
	}
	for _, loop := range s.loops {
		loop.all.close()
		loop.publishersOnly.close()
	}
}

// Run publishes for a duration, lets the subscribers drain, and counts. It may
// be called again unless it failed or found a fault.
func (s *Session) Run(ctx context.Context, duration time.Duration) (Result, error) {
	if err := ValidateDuration(duration); err != nil {
		return Result{}, err
	}
	s.reset(duration)
	group, ctx := errgroup.WithContext(ctx)
	for _, loop := range s.loops {
		group.Go(func() error { return loop.run(ctx) })
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	return s.result(), nil
}

// Delivered returns the deliveries of the current run so far. It may be called
// from any goroutine.
func (s *Session) Delivered() int64 { return s.delivered.Load() }

func (s *Session) reset(duration time.Duration) {
	for _, p := range s.publishers {
		p.sent = 0
	}
	for _, loop := range s.loops {
		if loop.latency != nil {
			loop.latency.Reset()
		}
	}
	s.published.Store(0)
	s.delivered.Store(0)
	s.publishing.Store(int32(len(s.loops)))
	s.start = s.now()
	s.end = s.start + duration
}

func (s *Session) result() Result {
	undelivered := s.undelivered()
	// Messages without a stamp show that they were repeated only by their number.
	excess := max(-undelivered, 0)
	result := Result{
		Elapsed:   s.end - s.start,
		Published: s.published.Load(),
		Delivered: s.delivered.Load() - excess,
		Lost:      max(undelivered, 0),
		Repeated:  excess,
	}
	for _, subscriber := range s.subscribers {
		result.Repeated += subscriber.ledger.repeated
		result.Reordered += subscriber.ledger.reordered
	}
	if s.config.timed() {
		result.Latency = newLatencyHistogram()
	}
	for _, loop := range s.loops {
		result.Elapsed = max(result.Elapsed, loop.lastDelivery-s.start)
		result.Disconnected += loop.disconnected
		if result.Latency != nil {
			result.Latency.Merge(loop.latency)
		}
	}
	return result
}

func (s *Session) now() time.Duration { return time.Since(s.epoch) }

func (s *Session) undelivered() int64 {
	return s.published.Load()*int64(s.config.Subscribers) - s.delivered.Load()
}

// reserve counts messages as published, if the window has room for them.
func (s *Session) reserve(count int) bool {
	for {
		published := s.published.Load()
		wanted := published + int64(count)
		if (wanted-int64(s.window))*int64(s.config.Subscribers) > s.delivered.Load() {
			return false
		}
		if s.published.CompareAndSwap(published, wanted) {
			return true
		}
	}
}

// schedule returns how many messages a publisher should send now, when the
// first of them is due, and the nanoseconds between them. At a fixed rate the
// times follow from the rate alone, so a stall counts against every message
// that it holds up.
func (s *Session) schedule(p *publisher, now time.Duration) (count int, due time.Duration, spacing float64) {
	if s.config.Rate == 0 {
		return s.pipeline, now, 0
	}
	interval := float64(time.Second) / float64(s.config.Rate)
	spacing = interval * float64(len(s.publishers))
	due = s.start + time.Duration(float64(p.sent)*spacing+float64(p.index)*interval)
	if due > now {
		return 0, due, spacing
	}
	return min(int(float64(now-due)/spacing)+1, s.pipeline), due, spacing
}
