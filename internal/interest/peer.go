package interest

import (
	"time"

	"github.com/slotcast/slotcast/internal/control"
)

// Peer is a Router's end of its sessions with one peer.
type Peer struct {
	link  control.Link
	table *table
	seat  seat
	progress
}

// progress belongs to one session, and its zero value to none.
type progress struct {
	session  uint64
	received uint64    // the last announcement's Number
	version  uint64    // zero until the peer's list is complete
	askedAt  time.Time // for the lease that is yet to come, if any
}

func (p *Peer) leased() bool {
	t := p.table
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.peers[p.seat] == p && time.Now().Before(t.leaseEnds[p.seat])
}

// abandonSession leaves the seat stale, so that the peer is sent everything. It
// returns the latest session, or 0.
func (p *Peer) abandonSession(gone bool) uint64 {
	t := p.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.peers[p.seat] != p {
		return 0
	}
	if gone {
		t.peers[p.seat] = nil
	}
	p.progress, t.leaseEnds[p.seat] = progress{session: p.session}, time.Time{}
	t.stale |= p.seat.only()
	return p.session
}

// apply returns a reply with no session if the announcement needs none.
func (p *Peer) apply(a announcement) (reply request, broken bool) {
	t := p.table
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.peers[p.seat] != p || a.Session != p.session || a.Session == 0 {
		return a.refusal(), false
	}
	if t.stale.has(p.seat) {
		return reply, false
	}
	if p.received++; a.Ended || a.Number != p.received || !t.wants.apply(p.seat, a.Changes) {
		t.leaseEnds[p.seat] = time.Time{}
		return reply, true
	}
	if a.Lease > 0 {
		t.leaseEnds[p.seat], p.askedAt = p.askedAt.Add(a.Lease), time.Time{}
	}
	wasComplete := p.version != 0
	p.version = max(p.version, a.Version)
	if !wasComplete {
		if ask, due := p.ask(); due {
			return ask, false
		}
	}
	if len(a.Changes) > 0 {
		reply = request{Session: p.session, Action: confirm, Version: p.version}
	}
	return reply, false
}

// ask is never due while a lease is yet to come, so that a router that hears
// nothing is granted nothing more. It needs the table's lock.
func (p *Peer) ask() (ask request, due bool) {
	if p.version == 0 || !p.askedAt.IsZero() {
		return ask, false
	}
	p.askedAt = time.Now()
	return request{Session: p.session, Action: askForLease, Version: p.version}, true
}
