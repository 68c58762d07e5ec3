package interest

import (
	"runtime"
	"sync"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

// table is all that a router knows of up to 32 peers.
type table struct {
	number int // among the router's

	mu        sync.RWMutex // guards the sessions of its peers too
	wants     wants
	taken     seats
	stale     seats // have abandoned their session, and get no other until wants has forgotten them
	peers     [seatsPerTable]*Peer
	leaseEnds [seatsPerTable]time.Time
}

// take seats a peer, if there is room.
func (t *table) take(p *Peer) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.taken == allSeats {
		return false
	}
	p.table, p.seat = t, (^t.taken).first()
	t.taken |= p.seat.only()
	t.peers[p.seat] = p
	return true
}

// Once a batch has spent this much on patterns, it lets announcements in before
// its next channel. Heartbeats wait behind them.
const costPerHold = 1 << 20

// lookUp fills wanted, by group, with who must be sent a classic message that
// was published by now. That includes every seat without a lease.
func (t *table) lookUp(groups []pubsub.Group, now time.Time, wanted []seats) {
	for i := 0; i < len(groups); {
		t.mu.RLock()
		unsure := t.unleased(now)
		for spent := 0; i < len(groups) && spent < costPerHold; i++ {
			if !groups[i].Shard {
				var cost int
				wanted[i], cost = t.wants.lookUp(groups[i].Channel, unsure)
				spent += cost
			}
		}
		t.mu.RUnlock()
	}
}

func (t *table) unleased(now time.Time) seats {
	unleased := allSeats
	for s := range t.taken.each() {
		if now.Before(t.leaseEnds[s]) {
			unleased &^= s.only()
		}
	}
	return unleased
}

// entriesPerHold is how many a sweep visits before it lets publishers at the lock.
const entriesPerHold = 1024

// sweep forgets what the stale seats wanted, frees those whose peers are gone,
// and calls renew, under the lock, with the other peers.
func (t *table) sweep(renew func(*Peer)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	swept, steps := t.stale, 0
	t.wants.forget(swept, func() {
		if steps++; steps%entriesPerHold == 0 {
			t.mu.Unlock()
			runtime.Gosched()
			t.mu.Lock()
		}
	})
	t.stale &^= swept
	for s := range swept.each() {
		if p := t.peers[s]; p != nil {
			renew(p)
		} else {
			t.taken &^= s.only()
		}
	}
}
