package bus

import (
	"context"
	"net"
	"time"
)

// SlotSet has bit slot%64 of word slot/64 set for each slot in it: (*slots.Set)(&gap.Classic) converts.
type SlotSet [256]uint64

// Gap describes messages that a link dropped.
type Gap struct {
	Classic, Shard SlotSet
	Messages       uint64
	// End is the local time after which a new subscriber has missed nothing.
	End time.Time
}

// Kinds selects messages from Frames.
type Kinds uint8

// The kinds of message.
const (
	Classic Kinds = 1 << iota
	Shard
	All = Classic | Shard
)

// Frames is a batch, encoded once for any number of links.
type Frames struct{}

// Encode encodes a batch, without allocating. The caller must Release it.
func Encode(messages []Message) *Frames { return nil }

// Release recycles the frames.
func (f *Frames) Release() {}

// Sender and Receiver are the two ends of a link over any net.Conn.
type (
	Sender   struct{}
	Receiver struct{}
)

// GossipKey derives memberlist's 32-byte key from the cluster secret.
func GossipKey(secret string) []byte { return nil }

// Bus is a node's end of all its links.
type Bus struct{}

// Listen opens the bus port. Nothing is accepted until Start.
func Listen(config Config) (*Bus, error) { return &Bus{}, nil }

// Start begins to accept connections. It must precede Connect.
func (b *Bus) Start(handler Handler) {}

// Port returns the port of the first address.
func (b *Bus) Port() int { return 0 }

// GossipStreams yields the connections whose first byte is memberlist's, with that byte still unread.
func (b *Bus) GossipStreams() <-chan net.Conn { return nil }

// SetIdentity applies to later handshakes. After a change of node id, Remove every peer.
func (b *Bus) SetIdentity(identity Identity) {}

// SetLimits applies at once to every link.
func (b *Bus) SetLimits(limits Limits) {}

// MaxMessageSize is the largest channel plus payload that may be sent.
func (b *Bus) MaxMessageSize() int { return 0 }

// Connect returns the peer with this id, and keeps dialing it at address (host:port, resolved at each
// attempt). It is idempotent and does not block; a new address keeps the backlog.
func (b *Bus) Connect(nodeID, address string) *Peer { return nil }

// Peer returns a peer, or nil.
func (b *Bus) Peer(nodeID string) *Peer { return nil }

// Peers returns all peers, also those that were admitted but never passed to Connect.
func (b *Bus) Peers() []*Peer { return nil }

// Remove closes a peer's connections and discards its backlog. It does not block; sends to it do nothing.
func (b *Bus) Remove(nodeID string) {}

// Call sends one request to whichever node listens at address, and returns its Handler's Answer.
func (b *Bus) Call(ctx context.Context, address string, request []byte) ([]byte, error) {
	return nil, nil
}

// Drain waits until every peer that is in contact has acknowledged the data and control payloads
// queued so far, or ctx ends. To stop: Drain, send goodbyes, Drain, Close.
func (b *Bus) Drain(ctx context.Context) error { return nil }

// Stats sums the counters of all peers, past and present.
func (b *Bus) Stats() Stats { return Stats{} }

// Close ends every connection, releases blocked senders and waits for all goroutines.
func (b *Bus) Close() {}

// Peer is another node.
type Peer struct{}

// ID returns the peer's node id.
func (p *Peer) ID() string { return "" }

// Send queues the messages of these kinds. It waits while the link is full.
func (p *Peer) Send(frames *Frames, kinds Kinds) {}

// SendSelected is Send for each message i of the batch with selected[i].
func (p *Peer) SendSelected(frames *Frames, selected []bool) {}

// Mark queues a marker behind all messages sent so far. It never waits. A discarded backlog takes its markers along.
func (p *Peer) Mark(payload []byte) {}

// SendControl queues a copy of payload (at most 16 MiB) and never waits. The queue is lost when the connection
// breaks, a dial fails or it passes 64 MiB (which breaks the connection); Connected(Outbound) follows any loss.
func (p *Peer) SendControl(payload []byte) {}

// Status reports on the contact with the peer. It is lock-free.
func (p *Peer) Status() Status { return Status{} }

// Stats returns the peer's counters.
func (p *Peer) Stats() Stats { return Stats{} }
