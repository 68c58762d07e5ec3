package cluster

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/slotcast/slotcast/cluster/internal/gossip"
)

// gossipHost is the side of a Cluster that gossip sees.
type gossipHost struct{ c *Cluster }

func (h gossipHost) Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	return h.c.transport.DialGossip(ctx, addr)
}

func (h gossipHost) Admits(node, cluster string) bool {
	t := h.c.Topology()
	return t.Node(ID(node)) != nil || slices.Contains(t.clusters, ID(cluster))
}

func (h gossipHost) Reachable() []gossip.Member {
	var members []gossip.Member
	t := h.c.Topology()
	for _, node := range t.Nodes {
		if node != t.Self && node.Health == Online {
			members = append(members, gossip.Member{Node: string(node.ID), Address: node.Bus()})
		}
	}
	return members
}

func (h gossipHost) Discovered(member gossip.Member) {
	h.c.post(func() { h.c.machine.discover(ID(member.Node), member.Address) })
}

func (h gossipHost) State() []byte {
	saved := h.c.saver.latest.Load()
	return (&message{Kind: kindRepair, From: *saved.node(saved.Self), State: saved.state}).encode()
}

func (h gossipHost) Merge(state []byte) { h.c.Receive(state) }
