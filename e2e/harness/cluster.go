package harness

import (
	"context"
	"slices"
	"testing"

	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/slots"
)

// Cluster is a group of nodes that belongs to a test.
type Cluster struct {
	Nodes []*Node // in the order of their ports, which is that of --peers

	t        testing.TB
	launched *launch.Cluster
}

// StartCluster starts 3 primaries and 3 replicas with the given settings, and
// waits until they have formed a cluster.
func StartCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	return Start(t, launch.Options{Shards: 3, Replicas: 1, Args: args})
}

// Start starts nodes in any shape, and waits until they are ready.
func Start(t testing.TB, options launch.Options) *Cluster {
	t.Helper()
	c := Prepare(t, options)
	for _, node := range c.Nodes {
		if err := node.Start(); err != nil {
			t.Fatal(err)
		}
	}
	c.WaitReady()
	return c
}

// Prepare is Start for a test that starts each node itself, by Restart or Start.
func Prepare(t testing.TB, options launch.Options) *Cluster {
	t.Helper()
	options.Binary = Binary(t)
	options.Env = append([]string{raceEnv}, options.Env...)
	launched, err := launch.Prepare(options)
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{t: t, launched: launched}
	for _, node := range launched.Nodes {
		c.Nodes = append(c.Nodes, &Node{Node: node, t: t})
	}
	t.Cleanup(func() {
		defer launched.Kill()
		for _, node := range c.Nodes {
			reviewOutput(t, "log of node "+node.Addr(), node.Log())
		}
	})
	return c
}

// WaitReady waits until all nodes are up and, if they form a cluster by
// themselves, see each other healthy.
func (c *Cluster) WaitReady() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	if err := c.launched.WaitReady(ctx); err != nil {
		c.t.Fatal(err)
	}
}

// Addrs returns the nodes' addresses for clients.
func (c *Cluster) Addrs() []string { return c.launched.Addrs() }

// Shard returns the nodes that serve a shard channel, the primary first. It
// asks the first running node, which must not be frozen.
func (c *Cluster) Shard(channel string) []*Node {
	c.t.Helper()
	return c.ShardSeenBy(c.first("is running", (*Node).Running), channel)
}

// ShardSeenBy is Shard according to one node's CLUSTER SLOTS. It is empty if
// no node serves the channel.
func (c *Cluster) ShardSeenBy(witness *Node, channel string) []*Node {
	c.t.Helper()
	slot := int64(slots.Of([]byte(channel)))
	var members []*Node
	for _, entry := range witness.Do("CLUSTER", "SLOTS").Items {
		if slot < entry.Items[0].Int() || slot > entry.Items[1].Int() {
			continue
		}
		for _, member := range entry.Items[2:] {
			port := member.Items[1]
			members = append(members, c.first("has port "+port.Text, func(n *Node) bool { return int64(n.Port) == port.Int() }))
		}
	}
	return members
}

// Outsider returns a running node that does not serve a shard channel.
func (c *Cluster) Outsider(channel string) *Node {
	c.t.Helper()
	shard := c.Shard(channel)
	return c.first("is outside the shard", func(n *Node) bool { return n.Running() && !slices.Contains(shard, n) })
}

// Sum adds up a field of CLUSTER INFO over the running nodes.
func (c *Cluster) Sum(field string) (sum int64) {
	c.t.Helper()
	for _, node := range c.Nodes {
		if node.Running() {
			sum += node.ClusterInfoInt(field)
		}
	}
	return sum
}

func (c *Cluster) first(what string, matches func(*Node) bool) *Node {
	c.t.Helper()
	index := slices.IndexFunc(c.Nodes, matches)
	if index < 0 {
		c.t.Fatalf("no node %s", what)
	}
	return c.Nodes[index]
}
