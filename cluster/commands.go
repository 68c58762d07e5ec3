package cluster

import (
	"net/netip"

	"github.com/slotcast/slotcast/slots"
)

// FailoverMode is the option of CLUSTER FAILOVER.
type FailoverMode uint8

const (
	// FailoverDefault needs a primary that answers, and a side that is no minority.
	FailoverDefault FailoverMode = iota
	// FailoverForce does without the primary.
	FailoverForce
	// FailoverTakeover works in a minority too.
	FailoverTakeover
)

// command runs an operator's command, and returns once the reachable peers
// have confirmed its effect. The operator's next command therefore builds on
// this one, whichever node it is sent to. Errors are of type Error.
func (c *Cluster) command(decide func(*machine) error) error {
	var refusal error
	if err := c.do(c.ctx, confirmed(func(m *machine) { refusal = decide(m) })); err != nil {
		return err
	}
	return refusal
}

// durableCommand also waits for the state file. SETSLOT does not, as a reshard sends thousands.
func (c *Cluster) durableCommand(decide func(*machine) error) error {
	if err := c.command(decide); err != nil {
		return err
	}
	_ = c.Save() // the change stands; the failure is logged, and the save tried again
	return nil
}

// Save returns once the state file is up to date.
func (c *Cluster) Save() error { return c.saver.flush(c.ctx) }

// Meet starts to merge this node's cluster with that of the node at a bus address.
func (c *Cluster) Meet(bus netip.AddrPort) error {
	return c.command(func(m *machine) error { m.meet(bus); return nil })
}

// AddSlots gives unassigned slots to this node's shard.
func (c *Cluster) AddSlots(ranges []slots.Range) error {
	return c.durableCommand(func(m *machine) error { return m.claimSlots(ranges, m.self.Shard) })
}

// DelSlots takes slots from whichever shard has them, on every node.
func (c *Cluster) DelSlots(ranges []slots.Range) error {
	return c.durableCommand(func(m *machine) error { return m.claimSlots(ranges, "") })
}

// SetSlotImporting marks a slot as on its way here. That changes no routing.
func (c *Cluster) SetSlotImporting(slot slots.Slot, from ID) error {
	return c.command(func(m *machine) error { return m.openSlot(OpenSlot{slot, true, from}) })
}

// SetSlotMigrating marks a slot as on its way to another node. That changes no routing.
func (c *Cluster) SetSlotMigrating(slot slots.Slot, to ID) error {
	return c.command(func(m *machine) error { return m.openSlot(OpenSlot{slot, false, to}) })
}

// SetSlotStable removes a slot's mark.
func (c *Cluster) SetSlotStable(slot slots.Slot) error {
	return c.command(func(m *machine) error { return m.setSlotStable(slot) })
}

// SetSlotNode moves a slot to the shard that a primary leads.
func (c *Cluster) SetSlotNode(slot slots.Slot, owner ID) error {
	return c.command(func(m *machine) error { return m.setSlotNode(slot, owner) })
}

// Replicate moves this node into the shard that a primary leads.
func (c *Cluster) Replicate(primary ID) error {
	return c.durableCommand(func(m *machine) error { return m.replicate(primary) })
}

// Forget removes a node from the whole cluster for good. If that node is running, it resets itself.
func (c *Cluster) Forget(node ID) error {
	return c.durableCommand(func(m *machine) error { return m.forget(node) })
}

// Reset makes this a new node, alone and without slots, that does not join by Options.Peers.
func (c *Cluster) Reset() error {
	return c.durableCommand(func(m *machine) error { m.reset(); return nil })
}

// SetConfigEpoch sets the epoch that a new node shows.
func (c *Cluster) SetConfigEpoch(epoch uint64) error {
	return c.durableCommand(func(m *machine) error { return m.setConfigEpoch(epoch) })
}

// BumpEpoch makes the epoch that this node shows the highest, unless it is.
func (c *Cluster) BumpEpoch() (uint64, bool, error) {
	var epoch uint64
	var bumped bool
	if err := c.command(func(m *machine) error { epoch, bumped = m.bumpEpoch(); return nil }); err != nil {
		return 0, false, err
	}
	return epoch, bumped, nil
}

// Failover makes this replica the primary of its shard.
func (c *Cluster) Failover(mode FailoverMode) error {
	return c.durableCommand(func(m *machine) error { return m.failover(mode) })
}
