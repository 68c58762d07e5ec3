package cluster

import (
	"slices"
	"time"
)

// How many node timeouts a joining node waits before it settles for no slots.
const (
	patienceForOwnName   = 15 // for an entry that may be its own to resolve
	patienceForOwnPort   = 3  // for one to stop refusing, as a forwarded port does at first
	patienceForOldHolder = 3  // for the node that holds its name to fall silent
)

// finding is what a hello has shown of one entry of the peers list.
type finding uint8

const (
	unasked     finding = iota
	unreachable         // it may even be this node, under a name that does not resolve yet
	absent              // nobody listens there
	stranger            // a node that is in a cluster already, or has another list
	ally                // a node that waits to form the same cluster
	myself
)

// joining is the search of a node without saved state for its place.
type joining struct {
	started   time.Time
	findings  []finding // by position in the list
	nextHello []time.Time
	source    string // where a node answered that is in a cluster
	nextFetch time.Time
	heldSince time.Time // from when a live node has been seen to hold this one's name
	warned    bool
}

func newJoining(now time.Time, list founders) *joining {
	return &joining{started: now, findings: make([]finding, len(list.names)), nextHello: make([]time.Time, len(list.names))}
}

// retryPause grows with the list, since every node on it asks every other.
func (j *joining) retryPause() time.Duration {
	return max(50*time.Millisecond, time.Duration(len(j.findings))*10*time.Millisecond)
}

func (j *joining) count(wanted ...finding) int {
	n := 0
	for _, f := range j.findings {
		if slices.Contains(wanted, f) {
			n++
		}
	}
	return n
}

// unlisted reports whether a node that has not found itself on the list should stop looking.
func (j *joining) unlisted(waited, timeout time.Duration) bool {
	switch {
	case j.count(unasked, unreachable) > 0:
		return waited >= patienceForOwnName*timeout
	case j.count(absent) > 0:
		return waited >= patienceForOwnPort*timeout
	}
	return true
}

// advanceJoin asks the listed peers, then joins their cluster or forms one with them.
func (m *machine) advanceJoin() {
	if m.hasPlace() {
		m.join = nil
	}
	j, timeout := m.join, m.settings.NodeTimeout
	if j == nil {
		return
	}
	position, waited := slices.Index(j.findings, myself), m.now.Sub(j.started)
	switch {
	case j.source != "":
		if (position >= 0 || j.unlisted(waited, timeout)) && !m.now.Before(j.nextFetch) {
			j.nextFetch = m.now.Add(j.retryPause())
			m.ask(j.source, m.compose(kindFetch, state{}))
		}
	case position >= 0 && 2*j.count(ally, myself) > len(j.findings) && (j.count(unasked) == 0 || waited >= timeout/2):
		m.takePlace(position, state{Clusters: []ID{m.founders.id}})
		return
	case waited >= 2*timeout && !j.warned:
		j.warned = true
		m.warn("no cluster yet: %d of the %d listed peers answer and hold the same list, and more than half must, this node among them",
			j.count(ally, myself), len(j.findings))
	}
	for i, name := range m.founders.names {
		if j.findings[i] != myself && !m.now.Before(j.nextHello[i]) {
			j.nextHello[i] = m.now.Add(timeout)
			m.ask(name, m.compose(kindHello, state{}))
		}
	}
}

func (m *machine) completeJoining(r response) {
	switch position := slices.Index(m.founders.names, r.target); {
	case r.kind == kindHello && position >= 0:
		m.join.findings[position] = m.examine(r, m.join.findings[position])
		if r.reply == nil {
			m.join.nextHello[position] = m.now.Add(m.join.retryPause())
		}
	case r.kind == kindFetch && (r.reply == nil || len(r.reply.State.Clusters) == 0):
		// What the others said is as old as what this one did.
		m.join.source = ""
		clear(m.join.nextHello)
		for i, f := range m.join.findings {
			if f == ally {
				m.join.findings[i] = unasked
			}
		}
	case r.kind == kindFetch && !m.hasPlace():
		m.learnIP(r.localIP)
		m.joinCluster(r.reply)
	}
}

func (m *machine) examine(r response, before finding) finding {
	switch {
	case r.refused:
		return absent
	case r.reply == nil:
		return unreachable
	}
	m.learnIP(r.localIP)
	switch {
	case r.reply.From.Boot == m.self.Boot:
		return myself
	case len(r.reply.State.Clusters) > 0:
		m.join.source = r.target
	case r.reply.Founding == m.founders.id:
		return ally
	case before != stranger:
		m.warn("peer %s was started with other peers or replicas than this node", r.target)
	}
	return stranger
}

// joinCluster enters the cluster that a fetch has described, unless a live node still holds this one's name.
func (m *machine) joinCluster(reply *message) {
	position := slices.Index(m.join.findings, myself)
	if position >= 0 {
		holder := reply.State.named(m.founders.names[position])
		held := holder != nil && holder.ID != m.self.ID && holder.Bus() != m.self.Bus() &&
			(holder.ID == reply.From.ID || slices.Contains(reply.Online, holder.ID))
		if waited := m.elapsed(&m.join.heldSince, held); held {
			if waited < patienceForOldHolder*m.settings.NodeTimeout {
				return
			}
			m.warn("node %s is alive and holds the place of %s, so this node joins without slots", holder.ID, holder.Name)
			position = -1
		}
	}
	m.takePlace(position, reply.State)
}

// takePlace enters a cluster as an entry of the list, or with no slots if position is negative.
func (m *machine) takePlace(position int, cluster state) {
	if own := cluster.node(m.self.ID); own != nil {
		m.takeNewID() // it was here before, but saved nothing of that
	}
	if position >= 0 {
		m.self.Name, m.self.Joined = m.founders.names[position], m.now.UnixMilli()
		if former := cluster.named(m.self.Name); former != nil {
			m.self.Joined = max(m.self.Joined, former.Joined+1)
			m.self.Shard, m.self.Term, m.self.Epoch = former.Shard, former.Term, former.Epoch
			if former.Status == forgotten {
				m.self.Term = replicaTerm
			}
		} else if cluster.sharesCluster(m.founders.id) {
			first, term := m.founders.place(position)
			m.self.Shard, m.self.Term, m.self.Epoch = first.Shard, term, uint64(position%m.founders.shards+1)
			m.write(state{Slots: slotTable{first}})
		}
	}
	m.publishSelf()
	m.merge(cluster)
	m.join, m.settleBy = nil, m.now.Add(m.settings.NodeTimeout)
}

// awaitsFounders reports whether a peer on the list that formed this cluster has never joined it.
func (m *machine) awaitsFounders() bool {
	if !m.state.sharesCluster(m.founders.id) {
		return false
	}
	named := 0
	for i := range m.state.Nodes {
		if m.state.Nodes[i].Name != "" {
			named++
		}
	}
	return named < len(m.founders.names)
}

// reviewForming ends the node's start once it has a place that its peers know of.
func (m *machine) reviewForming() {
	if m.settled || m.join != nil {
		return
	}
	complete := m.confirmedThrough() > 0 && !m.awaitsFounders()
	if complete || !m.now.Before(m.settleBy) {
		m.settled, m.viewStale = true, true
	}
}
