package cluster

import (
	"cmp"
	"slices"
	"time"
)

// An observation is what the bus and gossip currently say of a peer.
type observation struct {
	Contact
	gossipAlive bool
}

// A peer is another member, and what this node alone knows about it.
type peer struct {
	record
	observation
	health Health
	// since is when its silence starts to count, if it has not been heard later.
	since  time.Time
	silent bool // for the node timeout, as of the last tick
	// excusedAt is when its silence last had another explanation than its death.
	excusedAt time.Time
	// trusted is set once it has been heard, so that a refusal means that it
	// died, not that it has yet to start or that a firewall is in the way.
	trusted bool
	// oldRefusal is set while the bus, yet to dial again, reports the refusal of an earlier process.
	oldRefusal bool

	introduced bool      // it is known to know this process
	confirmed  uint64    // the last of this node's announcements that it has acted on
	owedSince  time.Time // from when it has left one unconfirmed
	pushing    backoff
	greeting   backoff
}

// A backoff spaces out the attempts at something. The zero value is due at once.
type backoff struct {
	next  time.Time
	pause time.Duration
}

// firstPauses is how many of a backoff's first pause make a timeout.
const firstPauses = 8

// due reports whether to make an attempt now. Pauses double up to the timeout.
func (b *backoff) due(now time.Time, timeout time.Duration) bool {
	if now.Before(b.next) {
		return false
	}
	b.pause = min(max(2*b.pause, timeout/firstPauses), timeout)
	b.next = now.Add(b.pause)
	return true
}

// peer returns the member with an id, or nil.
func (m *machine) peer(id ID) *peer {
	if i, found := slices.BinarySearchFunc(m.peers, id, func(p *peer, id ID) int { return cmp.Compare(p.ID, id) }); found {
		return m.peers[i]
	}
	return nil
}

// trackPeers makes the list of peers follow the state.
func (m *machine) trackPeers() {
	peers := make([]*peer, 0, len(m.state.Nodes))
	for i := range m.state.Nodes {
		r := &m.state.Nodes[i]
		if r.ID == m.self.ID || r.Status == forgotten {
			continue
		}
		p := m.peer(r.ID)
		switch {
		case p == nil:
			p = &peer{since: m.now, owedSince: m.now}
		case r.Boot != p.Boot:
			p = &peer{observation: p.observation, trusted: p.trusted, oldRefusal: p.refused(), since: m.now, owedSince: m.now}
		case r.Term > p.Term:
			// It took over, so it lives, even if it is silent or refuses us. Taking over in turn would start a duel.
			p.trusted = p.trusted && !p.refused()
			p.excusedAt = m.now
		}
		p.record = *r
		p.health = p.judge()
		peers = append(peers, p)
	}
	m.peers = peers
}

func (p *peer) lastSign() time.Time {
	if p.Heard.After(p.since) {
		return p.Heard
	}
	return p.since
}

func (p *peer) online() bool { return p.health == Online }

func (p *peer) refused() bool { return !p.oldRefusal && p.Refused.After(p.Heard) }

// heardWithin reports real contact, where Online also gives the benefit of the doubt.
func (p *peer) heardWithin(now time.Time, d time.Duration) bool {
	return p.health == Online && now.Sub(p.Heard) < d
}

// judge works out the peer's health. Gossip asks third parties, so silence
// alone only shows that this node cannot reach it.
func (p *peer) judge() Health {
	switch refused := p.refused(); {
	case p.Status == left:
		return Left
	case p.silent && !p.gossipAlive, refused && p.trusted:
		return Failed
	case p.silent, refused:
		return Suspect
	}
	return Online
}
