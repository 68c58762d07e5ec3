package load

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	maxEvents = 256
	// readSize keeps the buffer that all reads share within the L2 cache.
	readSize = 256 << 10
	// readsPerTurn is how many subscribers are read before publishers get a turn.
	// Independent publishers would not wait for subscribers at all, and if these
	// did, a server would never have a backlog to batch.
	readsPerTurn = 16
	// tick is the longest that a loop sleeps.
	tick = 10 * time.Millisecond
	// windowRetry is how soon a loop looks whether another has opened the window.
	windowRetry = 100 * time.Microsecond
)

// loop drives a share of a session's connections from one goroutine.
type loop struct {
	*Session
	// all watches every connection, and publishersOnly a subset of them.
	all, publishersOnly *poller
	// publishers and subscribers are keyed by descriptor.
	publishers        map[int]*publisher
	subscribers       map[int]*subscriber
	buffer, readAhead []byte
	latency           *hdrhistogram.Histogram

	// idle queues the publishers with nothing in flight.
	idle []*publisher
	// wakeAt is when an idle publisher may next be able to send.
	wakeAt, alarmAt time.Duration
	lastDelivery    time.Duration
	disconnected    int64
}

func newLoop(session *Session) (*loop, error) {
	l := &loop{
		Session:     session,
		publishers:  map[int]*publisher{},
		subscribers: map[int]*subscriber{},
		buffer:      make([]byte, readSize),
	}
	if session.config.TLS != nil {
		l.readAhead = make([]byte, readSize)
	}
	if session.config.timed() {
		l.latency = newLatencyHistogram()
	}
	var err error
	if l.all, err = newPoller(); err != nil {
		return nil, err
	}
	if l.publishersOnly, err = newPoller(); err != nil {
		l.all.close()
		return nil, err
	}
	return l, nil
}

func (l *loop) adopt(conn *Conn) error {
	if err := conn.socket.detach(l.readAhead); err != nil {
		return err
	}
	return l.all.watchReads(conn.socket.fd)
}

func (l *loop) addPublisher(p *publisher) error {
	if err := l.adopt(p.Conn); err != nil {
		return err
	}
	l.publishers[p.socket.fd] = p
	l.idle = append(l.idle, p)
	return l.publishersOnly.watchReads(p.socket.fd)
}

func (l *loop) addSubscriber(s *subscriber) error {
	if err := l.adopt(s.Conn); err != nil {
		return err
	}
	s.latency, s.epoch = l.latency, l.epoch
	l.subscribers[s.socket.fd] = s
	return nil
}

// run publishes until the run's end, then drains.
func (l *loop) run(ctx context.Context) error {
	for l.now() < l.end {
		if err := l.step(ctx); err != nil {
			return err
		}
	}
	l.publishing.Add(-1)

	delivered, progressAt := l.delivered.Load(), l.now()
	for l.publishing.Load() > 0 || l.undelivered() > 0 || len(l.idle) < len(l.publishers) {
		if err := l.step(ctx); err != nil {
			return err
		}
		if latest := l.delivered.Load(); latest != delivered {
			delivered, progressAt = latest, l.now()
		} else if l.now()-progressAt > l.config.DrainTimeout {
			return l.checkAnswered()
		}
	}
	return nil
}

func (l *loop) checkAnswered() error {
	for _, p := range l.publishers {
		if p.inFlight {
			return p.blame(fmt.Errorf("no reply to a publish for %v", l.config.DrainTimeout))
		}
	}
	return nil
}

// step sends what is due, then waits for sockets and serves them.
func (l *loop) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	now := l.now()
	if err := l.publishIdle(now); err != nil {
		return err
	}
	if l.wakeAt < l.alarmAt || l.alarmAt <= now {
		l.alarmAt = l.wakeAt
		if err := l.all.setAlarm(max(l.wakeAt-l.now(), 1)); err != nil {
			return err
		}
	}
	ready, err := l.all.poll(true)
	if err != nil {
		return err
	}
	return l.serve(ready)
}

func (l *loop) serve(ready []int) (err error) {
	reads := 0
	for _, fd := range ready {
		if s := l.subscribers[fd]; s != nil {
			err = l.serveSubscriber(s)
			if reads++; err == nil && reads%readsPerTurn == 0 {
				err = l.givePublishersTurn()
			}
		} else {
			err = l.servePublisher(l.publishers[fd])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) givePublishersTurn() error {
	if len(l.idle) < len(l.publishers) {
		ready, err := l.publishersOnly.poll(false)
		if err != nil {
			return err
		}
		if err := l.serve(ready); err != nil {
			return err
		}
	}
	return l.publishIdle(l.now())
}

func (l *loop) serveSubscriber(s *subscriber) error {
	err := s.receive(l.buffer, s)
	if s.delivered > 0 {
		l.delivered.Add(s.delivered)
		s.delivered, l.lastDelivery = 0, l.now()
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errDisconnected):
		l.disconnected++
		s.Close()
		return nil
	}
	return s.blame(err)
}

func (l *loop) servePublisher(p *publisher) error {
	if p.blocked() {
		err := p.socket.flush()
		if err == nil && !p.blocked() {
			err = l.all.watchWrites(p.socket.fd, false)
		}
		if err != nil {
			return p.blame(err)
		}
	}
	if err := p.receive(l.buffer, p); err != nil {
		return p.blame(err)
	}
	if !p.inFlight || p.awaited > 0 || p.blocked() {
		return nil
	}
	p.inFlight = false
	l.idle = append(l.idle, p)
	return l.publishIdle(l.now())
}

// publishIdle lets each idle publisher send what is due, as far as the window
// allows, and sets wakeAt.
func (l *loop) publishIdle(now time.Duration) error {
	l.wakeAt = now + tick
	if now >= l.end {
		return nil
	}
	stillIdle := l.idle[:0]
	for _, p := range l.idle {
		if err := l.publishDue(p, now); err != nil {
			return p.blame(err)
		}
		if !p.inFlight {
			stillIdle = append(stillIdle, p)
		}
	}
	l.idle = stillIdle
	return nil
}

func (l *loop) publishDue(p *publisher, now time.Duration) error {
	count, due, spacing := l.schedule(p, now)
	if count == 0 {
		l.wakeAt = min(l.wakeAt, due)
		return nil
	}
	if !l.reserve(count) {
		if len(l.loops) > 1 {
			l.wakeAt = min(l.wakeAt, now+windowRetry)
		}
		return nil
	}
	if err := p.publish(count, due, spacing); err != nil {
		return err
	}
	p.inFlight = p.awaited > 0 || p.blocked()
	if p.blocked() {
		return l.all.watchWrites(p.socket.fd, true)
	}
	return nil
}
