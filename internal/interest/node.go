package interest

import (
	"context"
	"sync"
	"time"

	"github.com/slotcast/slotcast/internal/control"
)

// Node is both ends of the protocol on one node. It announces to any peer that
// asks, whether or not its own router is enabled.
type Node struct {
	Router    Router
	Announcer Announcer
}

// New registers a Node on an exchange. timeout returns the present node timeout.
func New(exchange *control.Exchange, timeout func() time.Duration) *Node {
	n := &Node{
		Router: Router{peers: map[control.Link]*Peer{}, sweepDue: make(signal, 1)},
		Announcer: Announcer{
			timeout:  timeout,
			wake:     make(signal, 1),
			catalog:  newCatalog(),
			version:  1,
			sessions: map[control.Link]*session{},
		},
	}
	n.Router.tables.Store(new([]*table))
	n.Router.requests = control.NewTopic(exchange, requestTopic, n.Announcer.receive)
	n.Announcer.announcements = control.NewTopic(exchange, announcementTopic, n.Router.receive)
	return n
}

// Run announces the source's subscriptions and renews leases, until ctx ends.
func (n *Node) Run(ctx context.Context, source Source) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { n.Announcer.wake.serve(ctx, func() { n.Announcer.serve(source) }) })
	workers.Go(func() { n.Router.sweepDue.serve(ctx, n.Router.sweep) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(n.Announcer.timeout() / ticksPerTimeout):
			n.Router.renewLeases()
			if n.Announcer.watching.Load() {
				n.Announcer.wake.raise() // to end silent sessions
			}
		}
	}
}

// Reconnected must follow any loss on a link, in either direction.
func (n *Node) Reconnected(link control.Link) {
	if p := n.Router.peer(link); p != nil {
		n.Router.restart(p)
	}
}

// Restarted must precede anything from a peer's new process.
func (n *Node) Restarted(link control.Link) {
	n.Announcer.remove(link)
	n.Reconnected(link)
}

// Remove forgets a peer that has left the cluster.
func (n *Node) Remove(link control.Link) {
	n.Announcer.remove(link)
	n.Router.remove(link)
}

// A signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// serve does the work after each raise, until ctx ends.
func (s signal) serve(ctx context.Context, work func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s:
			work()
		}
	}
}
