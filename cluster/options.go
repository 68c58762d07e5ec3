package cluster

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/rs/zerolog"
)

// MaxMessageSize bounds every control message, request and reply.
const MaxMessageSize = 4 << 20

// Options are what a node is started with.
type Options struct {
	Dir string // holds the state file
	// Bind lists where the bus listens. Gossip opens the same addresses for UDP.
	Bind []netip.AddrPort
	// Peers is the ordered list of the founders' bus addresses, as host:port.
	// With Replicas it fixes the first shards. If empty, the node waits for a MEET.
	Peers     []string
	Replicas  int
	GossipKey []byte // 32 bytes that encrypt gossip, or nil
	Settings  Settings
	Log       zerolog.Logger
}

// Settings are the options that may change while the node runs.
type Settings struct {
	// Address is what the node announces. Given no IP, or an unspecified one,
	// it works out its own from its first contact with a peer.
	Address     Address
	NodeTimeout time.Duration
	// ServeWhenDown keeps the node Serving where it would be Isolated or Detached.
	ServeWhenDown bool
}

// Contact is what the bus knows of one peer. A zero time means never.
type Contact struct {
	// Heard is when the peer last acknowledged a heartbeat or a handshake.
	// Heartbeats must be at most a quarter of the node timeout apart.
	Heard time.Time
	// Refused is later than Heard while its address refuses connections, or answers as another node.
	Refused time.Time
}

// Transport is what the cluster needs of the bus. Apply, Send and Contact are
// called from the cluster's own goroutine: they must not block, nor call a
// method of Cluster that waits.
type Transport interface {
	// Apply is given every new topology, after Cluster.Topology has begun to
	// return it and before any peer is told that this node knows of it. When it
	// returns, publishes must be forwarded by it, and the bus must be linking
	// to every node in it. The first call is made by Start.
	Apply(next *Topology)
	// Send passes a message to a peer's Cluster.Receive. It may drop it.
	Send(to ID, message []byte)
	// Contact reports on a peer.
	Contact(peer ID) Contact
	// Request passes a request to Cluster.Answer of whichever node listens at
	// addr, be it a stranger or this node itself, on a connection of its own.
	// A refused connection is an error that wraps syscall.ECONNREFUSED.
	Request(ctx context.Context, addr netip.AddrPort, request []byte) (reply []byte, err error)
	// DialGossip opens a stream that the node at addr passes to Cluster.AcceptGossip.
	DialGossip(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
}
