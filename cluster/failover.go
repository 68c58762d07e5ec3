package cluster

import (
	"slices"
	"time"

	"github.com/slotcast/slotcast/cluster/internal/gossip"
)

// handOverPause lets a replica get its own signal first when a whole cluster is stopped, so that the roles stay.
const handOverPause = 150 * time.Millisecond

// liveness holds the machine's clocks for failover and for the minority rule.
type liveness struct {
	lastTick    time.Time
	vacantSince time.Time // from when this replica's primary has been down or leaving
	doubtSince  time.Time // from when this node has had reason not to serve
	standing    Standing
	failovers   uint64
	reclaimed   time.Time // when reclaim last ran
}

// tickInterval is how often a machine needs a tick.
func tickInterval(timeout time.Duration) time.Duration {
	return min(max(timeout/20, 5*time.Millisecond), 100*time.Millisecond)
}

// tick looks at every peer. Nothing else counts silence against one.
func (m *machine) tick(observe func(ID) observation) {
	timeout := m.settings.NodeTimeout
	// A node that was not running cannot tell whether its peers were.
	if m.now.Sub(m.lastTick) >= tickInterval(timeout)+timeout/2 {
		m.restartClocks()
	}
	m.lastTick = m.now
	for _, p := range m.peers {
		p.observation = observe(p.ID)
		p.silent = m.now.Sub(p.lastSign()) >= timeout
		p.oldRefusal = p.oldRefusal && !p.silent && p.Refused.After(p.Heard)
		if health := p.judge(); health != p.health {
			if health == Online {
				p.owedSince, p.pushing = m.now, backoff{}
			}
			p.health, m.viewStale = health, true
		}
		p.trusted = p.trusted || p.heardWithin(m.now, timeout)
	}
	// A partition heals link by link, and the primary's need not be the first.
	if m.inMinority(func(p *peer) bool { return !p.silent || p.refused() }) {
		for _, p := range m.peers {
			p.excusedAt = m.now
		}
	}
}

// restartClocks gives each peer that is still thought to be online a full timeout from now.
func (m *machine) restartClocks() {
	for _, p := range m.peers {
		if p.online() {
			p.since = m.now
		}
	}
	if m.standing == Serving {
		m.doubtSince = time.Time{}
	}
}

// inMinority reports whether this node and the peers that it reaches are fewer
// than half of the members that have not said goodbye.
func (m *machine) inMinority(reaches func(*peer) bool) bool {
	members, reached := 1, 1
	for _, p := range m.peers {
		if p.health != Left {
			members++
		}
		if reaches(p) {
			reached++
		}
	}
	return 2*reached < members
}

// lacksQuorum is the minority test for a takeover. It wants recent contact,
// because peers that were cut off together do not time out on the same tick.
func (m *machine) lacksQuorum() bool {
	return m.inMinority(func(p *peer) bool { return p.heardWithin(m.now, m.settings.NodeTimeout/2) })
}

// elapsed keeps in since when a condition began to hold, and returns for how long it has.
func (m *machine) elapsed(since *time.Time, holds bool) time.Duration {
	switch {
	case !holds:
		*since = time.Time{}
		return 0
	case since.IsZero():
		*since = m.now
	}
	return m.now.Sub(*since)
}

// successors returns the replicas of this node's shard that could take over, in turn.
func (m *machine) successors() []*Node {
	return slices.DeleteFunc(slices.Clone(m.view.Self.Shard.Replicas()), func(n *Node) bool {
		return n.Health != Online || m.state.node(n.ID).Status != active
	})
}

// considerTakeover promotes this replica if its primary is gone. Each
// successor before it gets one timeout to do so first.
func (m *machine) considerTakeover() {
	primary := m.peer(m.view.Self.Shard.Primary().ID)
	if primary == nil && m.self.Term == replicaTerm {
		m.self.Term = standInTerm
		m.publishSelf()
	}
	vacant := primary != nil && m.vacates(primary)
	waited := m.elapsed(&m.vacantSince, vacant)
	if !vacant {
		return
	}
	if primary.Status == leaving && primary.online() {
		waited -= min(handOverPause, m.settings.NodeTimeout/4)
	}
	if turn := slices.Index(m.successors(), m.view.Self); turn >= 0 && waited >= time.Duration(turn)*m.settings.NodeTimeout {
		m.takeOver()
	}
}

func (m *machine) vacates(primary *peer) bool {
	if primary.Status != active {
		// A goodbye from the state file may be out of date: give it time to start too.
		return primary.trusted || primary.silent
	}
	excused := !primary.refused() && m.now.Sub(primary.excusedAt) < m.settings.NodeTimeout
	return primary.health == Failed && !excused && !m.lacksQuorum()
}

func (m *machine) takeOver() {
	m.self.Term = max(m.state.node(m.view.Self.Shard.Primary().ID).Term, founderTerm) + 1
	m.self.Epoch = m.view.CurrentEpoch + 1
	m.failovers++
	m.publishSelf()
}

// reviewStanding stops the node serving once it has missed part of its shard's
// messages for a further timeout, and clients have somewhere better to go.
func (m *machine) reviewStanding() {
	standing := m.deservedStanding()
	if m.elapsed(&m.doubtSince, standing != Serving) < m.patienceBefore(standing) {
		standing = Serving
	}
	if standing != m.standing {
		m.standing, m.viewStale = standing, true
	}
}

// patienceBefore is how long a standing must be deserved before the node takes it.
func (m *machine) patienceBefore(standing Standing) time.Duration {
	// Gossip slows down while several nodes fail to answer. A primary that it
	// still holds alive may then just await its verdict.
	if standing == Detached && m.standing == Serving && m.silentPeers() > 1 {
		return gossip.MaxSlowdown * m.settings.NodeTimeout
	}
	return m.settings.NodeTimeout
}

func (m *machine) silentPeers() (silent int) {
	for _, p := range m.peers {
		if p.silent && p.health != Left {
			silent++
		}
	}
	return silent
}

func (m *machine) deservedStanding() Standing {
	shard := m.view.Self.Shard
	cutOff := slices.ContainsFunc(shard.Nodes, func(n *Node) bool { return n.Health == Suspect || n.Health == Failed })
	switch {
	case !cutOff || m.settings.ServeWhenDown:
		return Serving
	case m.inMinority((*peer).online):
		return Isolated
	case shard.Primary().Health == Suspect:
		return Detached
	}
	return Serving
}

// setStatus takes a step toward stopping.
func (m *machine) setStatus(s status) {
	m.self.Status = s
	m.publishSelf()
}

// handedOver reports whether a leaving node has no primary role that a replica could still take.
func (m *machine) handedOver() bool { return !m.view.Self.IsPrimary() || len(m.successors()) == 0 }
