package server

import (
	"cmp"
	"net"
	"slices"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

// routingTopology is the topology to check slots against. A node that has just
// started first hears from its peers, since slots may have moved while it was away.
func (c *client) routingTopology() *cluster.Topology {
	if t := c.topology(); !t.Forming {
		return t
	}
	c.settle() // an open run may hold the registry
	c.server.mesh.AwaitJoined()
	return c.topology()
}

// refuseSlot replies with MOVED or CLUSTERDOWN for a slot that this node does
// not serve, unless ASKING lets the client in.
func (c *client) refuseSlot(slot slots.Slot) bool {
	t := c.server.mesh.Topology()
	if t.Serves(slot) || c.asking && imports(t, slot) {
		return false
	}
	if node, err := t.Redirect(slot); err != nil {
		c.fail(err.Error())
	} else {
		address := c.addressOf(node)
		c.failf("MOVED %d %s:%d", slot, address.endpoint, address.port) // as in Redis, IPv6 gets no brackets
	}
	return true
}

func imports(t *cluster.Topology, slot slots.Slot) bool {
	return t.Standing == cluster.Serving &&
		slices.ContainsFunc(t.OpenSlots, func(open cluster.OpenSlot) bool { return open.Slot == slot && open.Importing })
}

// nodeAddress is how one client is to reach a node.
type nodeAddress struct {
	ip, hostname string
	// endpoint is one of those two, as endpointType says. It is empty if the
	// client is to use the host that it is connected to.
	endpoint     string
	endpointType config.EndpointType

	port               int // one of the next two
	plainPort, tlsPort int
}

// addressOf names the node's port of the kind that the client came in by.
func (c *client) addressOf(node *cluster.Node) nodeAddress {
	if c.entrance == publishedPort && node.PublishedPort != 0 {
		// Whatever else the node announces is for those inside its network.
		host, port := node.PublishedHost, int(node.PublishedPort)
		return nodeAddress{ip: host, endpoint: host, endpointType: config.EndpointIP, port: port, plainPort: port}
	}

	a := nodeAddress{
		hostname:     node.Hostname,
		endpointType: c.settings.ClusterPreferredEndpointType,
		plainPort:    int(node.Port),
		tlsPort:      int(node.TLSPort),
	}
	if a.port = cmp.Or(a.plainPort, a.tlsPort); c.entrance == tlsPort {
		a.port = cmp.Or(a.tlsPort, a.plainPort)
	}
	if node.IP.IsValid() {
		a.ip = node.IP.String()
	} else { // this node itself, bound to a wildcard and still alone
		a.ip, _, _ = net.SplitHostPort(c.conn.LocalAddr().String())
	}
	switch a.endpointType {
	case config.EndpointIP:
		a.endpoint = a.ip
	case config.EndpointHostname:
		a.endpoint = cmp.Or(a.hostname, "?")
	case config.EndpointUnknown:
	}
	return a
}
