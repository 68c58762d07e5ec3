package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/slotcast/slotcast/cluster/internal/gossip"
)

// A call is work for the machine that its caller waits for.
type call struct {
	decide func(*machine)
	// until, if set, holds the caller after the decision has been acted on, but not past a deadline.
	until    func(*machine) bool
	deadline time.Time
	done     chan struct{}
}

// confirmed returns a call that ends when the reachable peers have confirmed what it changed.
func confirmed(decide func(*machine)) *call {
	var seq uint64
	return &call{
		decide: func(m *machine) {
			if decide(m); m.hasNews {
				seq = m.seq + 1
			}
		},
		until: func(m *machine) bool { return m.confirmedThrough() >= seq },
	}
}

// do has the call made on the machine's goroutine. It fails if the cluster is closed or ctx ends first.
func (c *Cluster) do(ctx context.Context, call *call) error {
	call.done = make(chan struct{})
	for calls := c.calls; ; calls = nil {
		select {
		case calls <- call:
		case <-call.done:
			return nil
		case <-ctx.Done():
			return ErrStopping
		case <-c.ctx.Done():
			return ErrStopping
		}
	}
}

// post queues an event that may be lost.
func (c *Cluster) post(event func()) {
	select {
	case c.inbox <- event:
	default:
	}
}

// run owns the machine.
func (c *Cluster) run() {
	m := c.machine
	timer := time.NewTimer(0)
	defer timer.Stop()
	tick := func() {
		m.now = time.Now()
		m.tick(c.observe)
		timer.Reset(tickInterval(m.settings.NodeTimeout))
	}
	for {
		select {
		case <-timer.C:
			tick()
		case <-c.wake:
			tick()
		case event := <-c.inbox:
			m.now = time.Now()
			event()
			for range len(c.inbox) { // one new topology for the lot
				(<-c.inbox)()
			}
		case call := <-c.calls:
			m.now = time.Now()
			call.decide(m)
			call.deadline = m.now.Add(m.settings.NodeTimeout)
			c.waiting = append(c.waiting, call)
		case <-c.ctx.Done():
			return
		}
		c.act()
	}
}

func (c *Cluster) observe(id ID) observation {
	return observation{c.transport.Contact(id), c.gossip.Alive(string(id))}
}

// act carries out what the machine has decided.
func (c *Cluster) act() {
	m := c.machine
	out := m.flush()
	// Whoever sees a topology must see its barrier, and no barrier may fall before the topology is applied.
	classic, shard := m.barriers()
	if shard {
		c.raiseBarrier(classic)
	}
	if out.topology != nil {
		old := c.topology.Swap(out.topology)
		c.transport.Apply(out.topology)
		logChanges(c.log, old, out.topology)
	}
	if !shard {
		c.barrier.Store(nil)
	}

	for _, msg := range out.messages {
		c.transport.Send(msg.To, msg.encode())
	}
	timeout := m.settings.NodeTimeout
	for _, r := range out.requests {
		c.goroutines.Go(func() { c.request(r, timeout) })
	}
	if out.save {
		c.saver.offer(m.saved())
	}
	for _, warning := range out.warnings {
		c.log.Warn().Msg(warning)
	}
	if len(m.state.Clusters) == 0 {
		c.gossip.Become(gossip.Identity{})
	} else {
		c.gossip.Become(gossip.Identity{Node: string(m.self.ID), Cluster: string(m.state.Clusters[0]), Address: m.self.Bus(), Timeout: timeout})
	}
	c.waiting = slices.DeleteFunc(c.waiting, func(call *call) bool {
		over := call.until == nil || call.until(m) || !call.deadline.IsZero() && !m.now.Before(call.deadline)
		if over {
			close(call.done)
		}
		return over
	})
}
