package cluster

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// The operator's commands, as the machine decides them. Each needs a fresh view: flush first.

func (m *machine) meet(bus netip.AddrPort) {
	target := bus.String()
	m.meetings = slices.DeleteFunc(m.meetings, func(meeting *meeting) bool { return meeting.target == target })
	m.meetings = append(m.meetings, &meeting{target: target, until: m.now.Add(max(m.settings.NodeTimeout, minMeetPatience))})
}

// assign gives ascending ranges to a shard, or to none, in each slot's next epoch.
func (m *machine) assign(ranges []slots.Range, shard ID) {
	m.write(state{Slots: m.state.Slots.excerpt(ranges, func(c claim) claim { return claim{shard, c.Epoch + 1} })})
}

// claimSlots is ADDSLOTS for this node's shard, and DELSLOTS for none.
func (m *machine) claimSlots(ranges []slots.Range, shard ID) error {
	var set slots.Set
	for _, r := range ranges {
		for slot := r.First; slot <= r.Last; slot++ {
			switch owned := m.view.Owner(slot) != nil; {
			case owned && shard != "":
				return refuse("Slot %d is already busy", slot)
			case !owned && shard == "":
				return refuse("Slot %d is already unassigned", slot)
			case set.Has(slot):
				return refuse("Slot %d specified multiple times", slot)
			}
			set.Add(slot)
		}
	}
	m.assign(set.Ranges(), shard)
	return nil
}

// openSlot is SETSLOT IMPORTING and MIGRATING, which only change what this node shows.
func (m *machine) openSlot(open OpenSlot) error {
	owned, peer := m.view.Owned.Has(open.Slot), m.view.Node(open.Peer)
	switch {
	case !m.view.Self.IsPrimary():
		return ErrSetSlotOnReplica
	case open.Importing && owned:
		return refuse("I'm already the owner of hash slot %d", open.Slot)
	case !open.Importing && !owned:
		return refuse("I'm not the owner of hash slot %d", open.Slot)
	case peer == nil:
		return refuse("I don't know about node %s", open.Peer)
	case !peer.IsPrimary():
		return ErrTargetIsReplica
	}
	m.closeSlots(func(o OpenSlot) bool { return o.Slot == open.Slot })
	m.open = append(slices.Clone(m.open), open)
	slices.SortFunc(m.open, func(a, b OpenSlot) int { return cmp.Compare(a.Slot, b.Slot) })
	m.out.save, m.viewStale = true, true
	return nil
}

func (m *machine) setSlotStable(slot slots.Slot) error {
	if !m.view.Self.IsPrimary() {
		return ErrSetSlotOnReplica
	}
	m.closeSlots(func(o OpenSlot) bool { return o.Slot == slot })
	return nil
}

func (m *machine) setSlotNode(slot slots.Slot, id ID) error {
	owner := m.view.Node(id)
	switch {
	case !m.view.Self.IsPrimary():
		return ErrSetSlotOnReplica
	case owner == nil:
		return unknownNode(id)
	case !owner.IsPrimary():
		return ErrTargetIsReplica
	case m.view.Owner(slot) != owner.Shard:
		m.assign([]slots.Range{{First: slot, Last: slot}}, owner.Shard.ID)
	}
	return m.setSlotStable(slot)
}

func (m *machine) replicate(id ID) error {
	self, primary := m.view.Self, m.view.Node(id)
	switch {
	case primary == nil:
		return unknownNode(id)
	case primary == self:
		return ErrReplicateSelf
	case !primary.IsPrimary():
		return ErrReplicateReplica
	case self.IsPrimary() && len(self.Shard.Ranges) > 0:
		return ErrNotEmpty
	case primary.Shard != self.Shard:
		m.self.Shard, m.self.Term = primary.Shard.ID, replicaTerm
		m.publishSelf()
	}
	return nil
}

func (m *machine) forget(id ID) error {
	known := m.state.node(id)
	switch {
	case known == nil:
		return unknownNode(id)
	case id == m.self.ID:
		return ErrForgetSelf
	case known.Status != forgotten:
		tombstone := *known
		tombstone.Status = forgotten
		news := state{Nodes: []record{tombstone}}
		m.write(news)
		m.greet(tombstone.Bus().String(), id, news) // if it lives, it must stop serving
	}
	return nil
}

func (m *machine) reset() {
	status := m.self.Status
	m.takeNewID()
	m.self.Status, m.wasReset, m.join = status, true, nil
	m.publishSelf()
}

func (m *machine) setConfigEpoch(epoch uint64) error {
	switch {
	case len(m.peers) > 0:
		return ErrNotAlone
	case m.self.Epoch != 0:
		return ErrEpochSet
	}
	m.self.Epoch = epoch
	m.publishSelf()
	return nil
}

func (m *machine) bumpEpoch() (epoch uint64, bumped bool) {
	if bumped = m.self.Epoch == 0 || m.self.Epoch < m.view.CurrentEpoch; bumped {
		m.self.Epoch = m.view.CurrentEpoch + 1
		m.publishSelf()
	}
	return m.self.Epoch, bumped
}

func (m *machine) failover(mode FailoverMode) error {
	switch self := m.view.Self; {
	case self.IsPrimary():
		return ErrNotReplica
	case mode == FailoverDefault && self.Shard.Primary().Health != Online:
		return ErrPrimaryDown
	case mode != FailoverTakeover && m.inMinority((*peer).online):
		return ErrMinority
	}
	m.takeOver()
	return nil
}

func unknownNode(id ID) Error { return refuse("Unknown node %s", id) }
