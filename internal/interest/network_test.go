package interest

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/slotcast/slotcast/internal/control"
	"github.com/slotcast/slotcast/pubsub"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testTimeout = 2 * time.Second

// end is a Node with a real registry and one client.
type end struct {
	*Node
	exchange *control.Exchange
	registry *pubsub.Registry[int]
	client   pubsub.Subscriber[int]
	out      *wire // to the other end
}

// wire is a control connection in one direction.
type wire struct {
	latency time.Duration
	stalled atomic.Bool
	bytes   atomic.Int64
	queue   chan parcel
	epoch   atomic.Int64 // parcels of an earlier one are lost
}

type parcel struct {
	payload []byte // nil opens a new connection
	epoch   int64
	due     time.Time
}

func (*wire) ID() string { return "peer" }

func (w *wire) SendControl(payload []byte) {
	w.bytes.Add(int64(len(payload)))
	w.queue <- parcel{payload, w.epoch.Load(), time.Now().Add(w.latency)}
}

func (w *wire) carry(ctx context.Context, tb testing.TB, to *end) {
	for {
		select {
		case <-ctx.Done():
			return
		case p := <-w.queue:
			time.Sleep(time.Until(p.due))
			for w.stalled.Load() && ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			if p.payload == nil {
				to.Reconnected(to.out)
			} else if p.epoch == w.epoch.Load() {
				if err := to.exchange.Receive(to.out, p.payload); err != nil {
					tb.Error(err)
				}
			}
		}
	}
}

// reset breaks the end's outgoing connection, with whatever is on its way.
func (e *end) reset() {
	e.out.epoch.Add(1)
	e.out.SendControl(nil)
	e.Reconnected(e.out)
}

// pair is a node that publishes and one that has subscribers.
type pair struct {
	publisher, subscriber *end
	view                  *Peer
}

func newPair(tb testing.TB, latency time.Duration) *pair {
	var running sync.WaitGroup
	tb.Cleanup(running.Wait)
	newEnd := func() *end {
		e := &end{exchange: control.NewExchange(), registry: pubsub.NewRegistry[int]()}
		e.out = &wire{latency: latency, queue: make(chan parcel, 1<<14)}
		e.Node = New(e.exchange, func() time.Duration { return testTimeout })
		running.Go(func() { e.Run(tb.Context(), e.registry) })
		return e
	}
	p := &pair{publisher: newEnd(), subscriber: newEnd()}
	running.Go(func() { p.publisher.out.carry(tb.Context(), tb, p.subscriber) })
	running.Go(func() { p.subscriber.out.carry(tb.Context(), tb, p.publisher) })
	p.view = p.publisher.Router.Add(p.publisher.out)
	return p
}

func (p *pair) leased() bool { return p.publisher.Router.Leased(p.publisher.out) }

func (p *pair) enable() *pair {
	p.publisher.Router.SetEnabled(true)
	p.awaitLease()
	return p
}

func (p *pair) awaitLease() {
	for deadline := time.Now().Add(time.Minute); !p.leased(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			panic("the router never got a lease")
		}
	}
}

// subscribe returns how long the acknowledgement had to wait.
func (p *pair) subscribe(kind pubsub.Kind, names ...string) time.Duration {
	s, start := p.subscriber, time.Now()
	edit := s.registry.Edit()
	for _, name := range names {
		edit.Subscribe(&s.client, kind, []byte(name))
	}
	edit.Unmute(&s.client)
	pending := s.Announcer.Pending()
	edit.Done()
	if pending {
		s.Announcer.Await(context.Background())
	}
	return time.Since(start)
}

func (p *pair) unsubscribe(kind pubsub.Kind, names ...string) {
	edit := p.subscriber.registry.Edit()
	defer edit.Done()
	for _, name := range names {
		edit.Unsubscribe(&p.subscriber.client, kind, []byte(name))
	}
}

func (p *pair) sends(channel string) bool {
	selection := p.publisher.Router.Select(pubsub.NewBatch(pubsub.Message{Channel: []byte(channel)}), nil)
	defer selection.Release()
	_, saved := selection.Share(p.view)
	return saved == 0
}
