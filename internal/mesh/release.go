package mesh

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/control"
	"github.com/slotcast/slotcast/slots"
)

// releaser tracks the slots that this node has lost and whose subscriptions it
// has yet to end. Before it does, each other member of the shard puts a marker
// behind the messages that it has accepted, so that those are delivered first.
type releaser struct {
	askForMarker control.Topic[[]byte]
	wake         chan struct{}

	mu      sync.Mutex
	waiting *release // gathers losses while the current one runs
	current *release
	round   uint64
}

type release struct {
	lost     slots.Set
	unmarked map[*bus.Peer]bool
	marked   latch
	ended    latch
	// regained is set if the node serves one of the slots again. Older
	// subscribers have missed messages, and new ones wait until they are gone.
	regained bool
}

func newReleaser(exchange *control.Exchange) *releaser {
	return &releaser{
		askForMarker: control.NewTopic(exchange, "mark", func(from control.Link, round []byte) { from.(*bus.Peer).Mark(round) }),
		wake:         make(chan struct{}, 1),
	}
}

// switchRoutes installs new routes and queues the slots that they lose, in one
// step: a client that is told sunsubscribe asks this node where to go, and one
// that the new routes let in must find any hold in place.
func (m *Mesh) switchRoutes(old, next *routes) {
	r := m.release
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(next.topology.LostSince(old.topology), old.shardMates())
	for _, pending := range []*release{r.waiting, r.current} {
		if pending != nil {
			pending.revise(next)
		}
	}
	m.routes.Store(next)
	r.checkMarked()
}

// revise notes slots that have come back, and gives up on markers that cannot come.
func (pending *release) revise(next *routes) {
	pending.regained = pending.regained || *pending.lost.Without(next.topology.Owned) != pending.lost
	maps.DeleteFunc(pending.unmarked, func(mate *bus.Peer, _ bool) bool {
		return !slices.ContainsFunc(next.peers, func(to route) bool { return to.link == mate && to.node.Health == cluster.Online })
	})
}

func (r *releaser) checkMarked() {
	if r.current != nil && len(r.current.unmarked) == 0 {
		r.current.marked.open()
	}
}

// add queues lost slots, with the nodes that served them too. It needs the lock.
func (r *releaser) add(lost *slots.Set, mates []route) {
	if lost.Len() == 0 {
		return
	}
	if r.waiting == nil {
		r.waiting = &release{unmarked: map[*bus.Peer]bool{}, marked: newLatch(), ended: newLatch()}
		r.wake <- struct{}{} // begin took the last one, so there is room
	}
	for slot := range lost.All() {
		r.waiting.lost.Add(slot)
	}
	for _, mate := range mates {
		r.waiting.unmarked[mate.link] = true
	}
}

// hold returns what new shard subscriptions must wait for, or nil.
func (r *releaser) hold() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, pending := range []*release{r.waiting, r.current} {
		if pending != nil && pending.regained {
			return pending.ended.done
		}
	}
	return nil
}

// begin takes the waiting release, and asks for its markers.
func (r *releaser) begin() *release {
	r.mu.Lock()
	next := r.waiting
	r.current, r.waiting = next, nil
	r.round++
	round, mates := r.marker(), slices.Collect(maps.Keys(next.unmarked))
	r.checkMarked()
	r.mu.Unlock()

	for _, mate := range mates {
		r.askForMarker.Send(mate, round)
	}
	return next
}

func (r *releaser) marker() []byte { return binary.BigEndian.AppendUint64(nil, r.round) }

func (r *releaser) receiveMarker(from *bus.Peer, marker []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil && slices.Equal(marker, r.marker()) {
		delete(r.current.unmarked, from)
		r.checkMarked()
	}
}

func (r *releaser) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current.ended.open()
	r.current = nil
}

func (m *Mesh) releaseLostSlots() {
	for {
		select {
		case <-m.running.Done():
			return
		case <-m.release.wake:
		}
		next := m.release.begin()
		select {
		case <-next.marked.done:
		case <-time.After(m.timeout()):
		case <-m.running.Done():
		}
		m.local.EndShardSubscriptions(&next.lost)
		m.release.end()
	}
}
