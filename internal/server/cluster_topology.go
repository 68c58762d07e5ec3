package server

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
)

// The three ways in which clients read the topology: SLOTS, SHARDS and NODES.

func (c *client) clusterSlots([][]byte) {
	assignments := c.topology().Assignments
	c.replyArray(len(assignments))
	for _, assignment := range assignments {
		// As in Redis, a primary is listed even while it is down.
		nodes := slices.DeleteFunc(slices.Clone(assignment.Shard.Nodes), func(node *cluster.Node) bool {
			return node.Health.Down() && !node.IsPrimary()
		})
		c.replyArray(2 + len(nodes))
		c.replyInt(int(assignment.First))
		c.replyInt(int(assignment.Last))
		for _, node := range nodes {
			c.replySlotsNode(node)
		}
	}
}

func (c *client) replySlotsNode(node *cluster.Node) {
	address := c.addressOf(node)
	c.replyArray(4)
	if address.endpointType == config.EndpointUnknown {
		c.replyNull()
	} else {
		c.replyBulk(address.endpoint)
	}
	c.replyInt(address.port)
	c.replyBulk(string(node.ID))

	withIP := address.endpointType != config.EndpointIP
	withHostname := address.endpointType != config.EndpointHostname && address.hostname != ""
	c.replyMap(countTrue(withIP, withHostname))
	if withIP {
		c.replyField("ip", address.ip)
	}
	if withHostname {
		c.replyField("hostname", address.hostname)
	}
}

func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

func (c *client) clusterShards([][]byte) {
	shards := c.topology().Shards
	c.replyArray(len(shards))
	for _, shard := range shards {
		c.replyMap(2)
		c.replyBulk("slots")
		c.replyArray(2 * len(shard.Ranges))
		for _, r := range shard.Ranges {
			c.replyInt(int(r.First))
			c.replyInt(int(r.Last))
		}
		c.replyBulk("nodes")
		c.replyArray(len(shard.Nodes))
		for _, node := range shard.Nodes {
			c.replyShardsNode(node)
		}
	}
}

func (c *client) replyShardsNode(node *cluster.Node) {
	address, role, health := c.addressOf(node), "replica", "online"
	if node.IsPrimary() {
		role = "master"
	}
	if node.Health.Down() {
		health = "fail"
	}
	c.replyMap(6 + countTrue(address.plainPort != 0, address.tlsPort != 0, address.hostname != ""))
	c.replyField("id", string(node.ID))
	if address.plainPort != 0 {
		c.replyIntField("port", address.plainPort)
	}
	if address.tlsPort != 0 {
		c.replyIntField("tls-port", address.tlsPort)
	}
	c.replyField("ip", address.ip)
	c.replyField("endpoint", address.endpoint)
	if address.hostname != "" {
		c.replyField("hostname", address.hostname)
	}
	c.replyField("role", role)
	c.replyIntField("replication-offset", 0)
	c.replyField("health", health)
}

func (c *client) clusterNodes([][]byte) {
	t := c.topology()
	var text strings.Builder
	for _, node := range t.Nodes {
		text.WriteString(c.describeNode(t, node))
		text.WriteByte('\n')
	}
	c.replyText(text.String())
}

func (c *client) clusterReplicas(args [][]byte) {
	t, id := c.topology(), nodeID(args[2])
	switch primary := t.Node(id); {
	case primary == nil:
		c.failf("ERR Unknown node %s", id)
	case !primary.IsPrimary():
		c.fail("ERR The specified node is not a master")
	default:
		c.replyArray(len(primary.Shard.Replicas()))
		for _, replica := range primary.Shard.Replicas() {
			c.replyBulk(c.describeNode(t, replica))
		}
	}
}

// describeNode returns a node's line of CLUSTER NODES.
func (c *client) describeNode(t *cluster.Topology, node *cluster.Node) string {
	address, primary := c.addressOf(node), node.Shard.Primary()
	line := fmt.Appendf(nil, "%s %s:%d@%d", node.ID, address.ip, address.port, node.BusPort)
	if address.hostname != "" {
		line = fmt.Appendf(line, ",%s", address.hostname)
	}

	primaryID, link, lastPong := cluster.ID("-"), "disconnected", int64(0)
	if node != primary {
		primaryID = primary.ID
	}
	contact := c.server.mesh.Contact(node.ID)
	if node == t.Self || contact.Connected {
		link = "connected"
	}
	if !contact.Acknowledged.IsZero() {
		lastPong = contact.Acknowledged.UnixMilli()
	}
	line = fmt.Appendf(line, " %s %s 0 %d %d %s", nodeFlags(t, node), primaryID, lastPong, primary.Epoch, link)

	if node == primary {
		for _, r := range node.Shard.Ranges {
			line = fmt.Appendf(line, " %s", r)
		}
	}
	if node == t.Self {
		for _, open := range t.OpenSlots {
			arrow := "->-"
			if open.Importing {
				arrow = "-<-"
			}
			line = fmt.Appendf(line, " [%d%s%s]", open.Slot, arrow, open.Peer)
		}
	}
	return string(line)
}

func nodeFlags(t *cluster.Topology, node *cluster.Node) string {
	role := "slave"
	if node.IsPrimary() {
		role = "master"
	}
	switch {
	case node == t.Self:
		return "myself," + role
	case node.Health.Down():
		return role + ",fail"
	case node.Health == cluster.Suspect:
		return role + ",fail?"
	default:
		return role
	}
}
