package cluster

import (
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// refresh brings the machine's view up to date, and reacts to what this node has gained or lost.
func (m *machine) refresh() {
	if !m.viewStale {
		return
	}
	old, next := m.view, m.buildTopology()
	if old != nil && slices.Equal(old.Self.Shard.Ranges, next.Self.Shard.Ranges) {
		next.Owned = old.Owned
	} else {
		next.Owned = new(slots.Set)
		for _, r := range next.Self.Shard.Ranges {
			next.Owned.AddRange(r)
		}
	}
	if old != nil && next.Owned != old.Owned {
		if gained := next.Owned.Without(old.Owned).Ranges(); len(gained) > 0 {
			m.announce(state{Slots: m.state.Slots.excerpt(gained, func(c claim) claim { return c })})
			m.gained = m.seq + 1
		}
	}
	m.closeSlots(func(open OpenSlot) bool {
		moved := open.Importing == next.Owned.Has(open.Slot)
		return moved || !next.Self.IsPrimary() || next.Node(open.Peer) == nil
	})
	next.OpenSlots = m.open
	m.view, m.out.topology, m.viewStale = next, next, false
}

func (m *machine) buildTopology() *Topology {
	t := &Topology{
		Nodes:     make([]*Node, 0, len(m.state.Nodes)),
		Standing:  m.standing,
		Forming:   !m.settled,
		Stopping:  m.self.Status != active,
		Failovers: m.failovers,
		clusters:  m.state.Clusters,
		claims:    m.state.Slots,
	}
	shards := make(map[ID]*Shard)
	var found []*Shard
	for i := range m.state.Nodes {
		r := &m.state.Nodes[i]
		if r.Status == forgotten {
			continue
		}
		if shards[r.Shard] == nil {
			shards[r.Shard] = &Shard{ID: r.Shard}
			found = append(found, shards[r.Shard])
		}
		node := &Node{Address: r.Address, ID: r.ID, Name: r.Name, Shard: shards[r.Shard], Epoch: r.Epoch}
		if r.ID == m.self.ID {
			t.Self = node
		} else {
			node.Health = m.peer(r.ID).health
		}
		node.Shard.Nodes = append(node.Shard.Nodes, node)
		t.Nodes = append(t.Nodes, node)
		t.CurrentEpoch = max(t.CurrentEpoch, r.Epoch)
	}
	for _, s := range m.state.Slots {
		// Slots whose shard has no member, yet or any more, are unassigned.
		if shard := shards[s.Shard]; shard != nil {
			t.assign(slots.Range{First: s.First, Last: s.Last}, shard)
		}
	}
	for _, shard := range found {
		m.movePrimaryFirst(shard.Nodes)
		if len(shard.Ranges) == 0 {
			t.Shards = append(t.Shards, shard)
		}
	}
	return t
}

// assign adds the next range to a topology that is being built.
func (t *Topology) assign(r slots.Range, shard *Shard) {
	if end := len(t.Assignments) - 1; end >= 0 && t.Assignments[end].Shard == shard && t.Assignments[end].Last+1 == r.First {
		t.Assignments[end].Last, shard.Ranges[len(shard.Ranges)-1].Last = r.Last, r.Last
		return
	}
	if len(shard.Ranges) == 0 {
		t.Shards = append(t.Shards, shard)
	}
	t.Assignments, shard.Ranges = append(t.Assignments, Assignment{r, shard}), append(shard.Ranges, r)
}

func (m *machine) movePrimaryFirst(members []*Node) {
	best := 0
	for i := 1; i < len(members); i++ {
		if m.state.node(members[i].ID).outranks(m.state.node(members[best].ID)) {
			best = i
		}
	}
	primary := members[best]
	copy(members[1:], members[:best])
	members[0] = primary
}
