package interest

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/slotcast/slotcast/internal/control"
)

// Router learns what each peer wants. It starts disabled, and then holds that
// every peer wants everything.
type Router struct {
	requests    control.Topic[request]
	enabled     atomic.Bool
	tables      atomic.Pointer[[]*table] // only ever grows
	sweepDue    signal
	lastSession uint64 // belongs to the goroutine that sweeps

	mu    sync.Mutex
	peers map[control.Link]*Peer
}

// Leased reports whether a peer is sent only what it wants.
func (r *Router) Leased(link control.Link) bool {
	p := r.peer(link)
	return p != nil && p.leased()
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
		r.findSeat(p)
		r.peers[link] = p
	}
	r.mu.Unlock()
	if !known {
		r.restart(p)
	}
	return p
}

func (r *Router) findSeat(p *Peer) {
	tables := *r.tables.Load()
	for _, t := range tables {
		if t.take(p) {
			return
		}
	}
	added := &table{number: len(tables)}
	added.take(p)
	r.tables.Store(new(append(tables, added)))
}

func (r *Router) remove(link control.Link) {
	r.mu.Lock()
	p := r.peers[link]
	delete(r.peers, link)
	r.mu.Unlock()
	if p != nil {
		p.abandonSession(true)
		r.sweepDue.raise()
	}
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

// restart has a peer sent everything from now on. If the router is enabled, the
// next sweep asks that peer anew.
func (r *Router) restart(p *Peer) {
	switch session := p.abandonSession(false); {
	case session == 0:
	case r.enabled.Load():
		// Closing might make the peer drop its catalog, only to build it again.
		r.requests.Send(p.link, request{Session: session, Action: confirm, Version: everyVersion})
	default:
		r.requests.Send(p.link, request{Session: session, Action: closeSession})
	}
	r.sweepDue.raise()
}

// sweep follows the end of sessions. It walks whole tables, which no caller of
// restart has the time for.
func (r *Router) sweep() {
	opened := map[control.Link]uint64{}
	for _, t := range *r.tables.Load() {
		t.sweep(func(p *Peer) {
			p.session = 0
			if r.enabled.Load() {
				r.lastSession++
				p.session, opened[p.link] = r.lastSession, r.lastSession
			}
		})
	}
	for link, session := range opened {
		r.requests.Send(link, request{Session: session, Action: openSession})
	}
}

func (r *Router) receive(from control.Link, a announcement) {
	reply, broken := a.refusal(), false
	p := r.peer(from)
	if p != nil {
		reply, broken = p.apply(a)
	}
	switch {
	case broken:
		r.restart(p)
	case reply.Session != 0:
		r.requests.Send(from, reply)
	}
}

func (r *Router) renewLeases() {
	for _, p := range r.all() {
		p.table.mu.Lock()
		ask, due := p.ask()
		p.table.mu.Unlock()
		if due {
			r.requests.Send(p.link, ask)
		}
	}
}
