package cluster

import "time"

// A barrier holds subscribe acknowledgements until the peers have confirmed an
// announcement. All subscribers share it, so they cost the machine nothing.
type barrier struct {
	seq     uint64
	classic bool // it holds classic subscribers as well as those of shard channels
	timeout time.Duration
	fallen  chan struct{}
}

// raiseBarrier makes sure that the barrier that the machine asks for is up.
func (c *Cluster) raiseBarrier(classic bool) {
	next := barrier{seq: c.machine.gained, classic: classic, timeout: c.machine.settings.NodeTimeout}
	if current := c.barrier.Load(); current != nil && current.seq == next.seq {
		next.fallen = current.fallen
	} else {
		next.fallen = make(chan struct{})
		c.waiting = append(c.waiting, &call{until: func(m *machine) bool { return m.confirmedThrough() >= next.seq }, done: next.fallen})
	}
	c.barrier.Store(&next)
}

// BarrierPending reports, with one atomic load, whether a reachable peer may
// not yet be forwarding such messages to this node. Call it after Topology.
func (c *Cluster) BarrierPending(classic, shard bool) bool {
	b := c.barrier.Load()
	return b != nil && (shard || classic && b.classic)
}

// AwaitBarrier waits, for at most the node timeout, until the barrier that is pending now has fallen.
func (c *Cluster) AwaitBarrier() {
	if b := c.barrier.Load(); b != nil {
		select {
		case <-b.fallen:
		case <-time.After(b.timeout):
		case <-c.ctx.Done():
		}
	}
}
