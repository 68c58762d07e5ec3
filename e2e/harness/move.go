package harness

import (
	"fmt"
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// MoveChannel hands a shard channel's slot to another shard, as redis-cli
// --cluster reshard does, and returns that shard's primary once all running nodes agree.
func (c *Cluster) MoveChannel(channel string) *Node {
	c.t.Helper()
	from := c.Shard(channel)[0]
	to := c.first("is another primary", func(n *Node) bool { return n != from && n.Running() && n.Info("role") == "master" })
	setSlot := func(on *Node, action string, other *Node) {
		conn := on.Dial()
		defer conn.Close()
		conn.Check(fmt.Sprintf("CLUSTER SETSLOT %d %s %s", slots.Of([]byte(channel)), action, other.ID()), "+OK")
	}
	setSlot(to, "IMPORTING", from)
	setSlot(from, "MIGRATING", to)
	setSlot(to, "NODE", to)
	setSlot(from, "NODE", to)
	for _, witness := range c.Nodes {
		Eventually(c.t, "all nodes to learn of the move", func() bool { return !witness.Running() || slices.Index(c.ShardSeenBy(witness, channel), to) == 0 })
	}
	return to
}

// WaitShardSubscribers waits until the nodes that serve a shard channel have that many subscribers to it.
func (c *Cluster) WaitShardSubscribers(channel string, want int64) {
	c.t.Helper()
	EventuallyEqual(c.t, "the number of subscribers to "+channel, want, func() (sum int64) {
		for _, node := range c.Shard(channel) {
			sum += node.Do("PUBSUB", "SHARDNUMSUB", channel).Items[1].Int()
		}
		return sum
	})
}
