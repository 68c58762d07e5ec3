package interest

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotcast/slotcast/internal/control"
)

// Router learns what each peer wants. It starts disabled, and then holds that
// every peer wants everything.
type Router struct {
	requests    control.Topic[request]
	enabled     atomic.Bool
	lastSession atomic.Uint64

	mu    sync.Mutex
	peers map[control.Link]*Peer
}

// Peer is what a Router knows of one peer.
type Peer struct {
	link control.Link

	mu sync.RWMutex
	knowledge
}

// knowledge belongs to one session, and its zero value to none.
type knowledge struct {
	session  uint64
	received uint64 // the last announcement's Number
	version  uint64 // zero until the table is complete
	table    table
	askedAt  time.Time // for the lease that is yet to come, if any
	leaseEnd time.Time
}

// Leased reports whether a peer is sent only what it wants.
func (r *Router) Leased(link control.Link) bool {
	p := r.peer(link)
	if p == nil {
		return false
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	return time.Now().Before(p.leaseEnd)
}

// Enabled reports the last SetEnabled.
func (r *Router) Enabled() bool { return r.enabled.Load() }

// SetEnabled opens or closes the sessions with all peers.
func (r *Router) SetEnabled(enabled bool) {
	if r.enabled.Swap(enabled) != enabled {
		for _, p := range r.all() {
			r.restart(p)
		}
	}
}

// Add begins to follow a peer, unless it does already.
func (r *Router) Add(link control.Link) *Peer {
	r.mu.Lock()
	p, known := r.peers[link]
	if !known {
		p = &Peer{link: link}
		r.peers[link] = p
	}
	r.mu.Unlock()
	if !known {
		r.restart(p)
	}
	return p
}

func (r *Router) remove(link control.Link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.peers, link)
}

func (r *Router) peer(link control.Link) *Peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peers[link]
}

func (r *Router) all() []*Peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.peers))
}

// restart forgets all about a peer, which is sent everything from then on, and
// if the router is enabled asks it anew.
func (r *Router) restart(p *Peer) {
	p.mu.Lock()
	next := request{Session: p.session, Action: closeSession}
	p.knowledge = knowledge{}
	if r.enabled.Load() {
		p.session = r.lastSession.Add(1)
		next = request{Session: p.session, Action: openSession}
	}
	p.mu.Unlock()
	if next.Session != 0 {
		r.requests.Send(p.link, next)
	}
}

func (r *Router) receive(from control.Link, a announcement) {
	reply, broken := request{Session: a.Session, Action: closeSession}, false
	p := r.peer(from)
	if p != nil {
		reply, broken = p.apply(a)
	}
	switch {
	case broken:
		r.restart(p)
	case !a.Ended && (reply.Action != confirm || len(a.Changes) > 0):
		r.requests.Send(from, reply)
	}
}

func (p *Peer) apply(a announcement) (reply request, broken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.Session != p.session || a.Session == 0 {
		return request{Session: a.Session, Action: closeSession}, false
	}
	if p.received++; a.Ended || a.Number != p.received || !p.table.apply(a.Changes) {
		p.leaseEnd = time.Time{}
		return reply, true
	}
	if a.Lease > 0 {
		p.leaseEnd, p.askedAt = p.askedAt.Add(a.Lease), time.Time{}
	}
	wasComplete := p.version != 0
	p.version = max(p.version, a.Version)
	if !wasComplete {
		if ask, due := p.ask(); due {
			return ask, false
		}
	}
	return request{Session: p.session, Action: confirm, Version: p.version}, false
}

// ask is never due while a lease is yet to come, so that a router that hears
// nothing is granted nothing more.
func (p *Peer) ask() (ask request, due bool) {
	if p.version == 0 || !p.askedAt.IsZero() {
		return ask, false
	}
	p.askedAt = time.Now()
	return request{Session: p.session, Action: askForLease, Version: p.version}, true
}

func (r *Router) renewLeases() {
	for _, p := range r.all() {
		p.mu.Lock()
		ask, due := p.ask()
		p.mu.Unlock()
		if due {
			r.requests.Send(p.link, ask)
		}
	}
}
