// Package bus carries published messages between nodes over ordered,
// authenticated links that resume after a broken connection without loss or
// duplicate. Where a link has to drop messages it tells the other end which
// hash slots they were in. The package knows no topology: the layer above says
// which peers exist, whom to admit and what each is sent.
//
// A node dials two connections to each peer. The data connection joins a
// [Sender] to the peer's [Receiver], and acknowledgements come back on it. The
// control connection carries heartbeats and the payloads of the layer above,
// which therefore never wait behind published data.
package bus

import (
	"net/netip"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/bus/linger"
)

// Message is one published message. Its bytes are only valid during the call
// that it is passed to.
type Message = struct {
	Channel, Payload []byte
	Shard            bool
}

// Config is what a Bus needs to listen.
type Config struct {
	NodeID string
	// Addresses are the host:port pairs to listen on.
	Addresses []string
	// Secret, unless empty, makes every connection mutual TLS 1.3 with a key
	// that is derived from it.
	Secret string
	// Slot returns a channel's hash slot, below 16384.
	Slot   func(channel []byte) uint16
	Limits Limits
	// Strain, if set, makes writes rarer while the machine is out of processor time.
	Strain *linger.Strain
	Log    zerolog.Logger
}

// Caller is the node at the other end of an incoming connection.
type Caller struct {
	NodeID   string
	RemoteIP netip.Addr
}

// Direction tells a peer's two control connections apart.
type Direction bool

const (
	// Outbound is the connection that carries this node's payloads to the peer.
	Outbound Direction = true
	// Inbound is the connection that carries the peer's payloads to this node.
	Inbound Direction = false
)

// Handler is the layer above. Its methods are called concurrently, with no
// lock held, and may call anything but [Bus.Close]. Byte slices are only valid
// during the call.
type Handler interface {
	// Admit decides on an incoming connection; the caller is told the error.
	// An admitted node becomes a Peer, which is not dialed until [Bus.Connect].
	Admit(from Caller) error
	// Answer replies to a [Bus.Call], which is not subject to Admit. It may block.
	Answer(from Caller, request []byte) (reply []byte)

	// Connected reports a new control connection: payloads in that direction
	// may have been lost before it. Inbound, it precedes the first Control.
	Connected(p *Peer, direction Direction)
	// Control hands over a peer's payloads, in order. Heartbeats wait for it.
	Control(p *Peer, payload []byte)
	// Refused reports that a peer's port has begun to refuse connections, or
	// that another node answers there.
	Refused(p *Peer)
	// Restarted reports that a peer has a new process, before anything from
	// that process is handed over. silence is the old one's [Status.Silence].
	Restarted(p *Peer, silence time.Duration)

	// Deliver, Marker and Gap hand over a peer's data stream, in order. While
	// they block, the link is paced. A stopping peer's last Gap overtakes its stream.
	Deliver(p *Peer, messages []Message)
	Marker(p *Peer, payload []byte)
	Gap(p *Peer, gap *Gap)
}

// Status is what a node knows of its contact with a peer. Times are zero until
// the first contact.
type Status struct {
	// Connected is whether the outbound control connection is up.
	Connected bool
	// Refused is whether the process was found gone and has not been reached since.
	Refused bool
	// Acknowledged is when the latest heartbeat that the peer has answered was
	// sent. The peer has handled every control payload queued before then,
	// unless the connection broke in between.
	Acknowledged time.Time
	// Silence is for how long the peer may have lived on out of contact: from when
	// heartbeats last passed both ways until its port began to refuse connections,
	// or else until now.
	Silence time.Duration
}
