package cluster

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// kind says what a message is for. The numbers are on the wire: only append.
type kind uint8

const (
	// Between linked peers.
	kindPush    kind = iota + 1 // the sender's changes up to Seq
	kindConfirm                 // the receiver of a push has acted on it
	kindRepair                  // the whole state, carried by gossip's push/pull

	// Requests to an address. The reply has the same kind, or is a refusal.
	kindHello // who is there? Nothing is merged
	kindFetch // a hello that also asks for the whole state
	kindGreet // between members that have no link: each merges the other's record
	kindMeet  // an operator's MEET: each merges the other's whole state
	kindRefusal
)

// A message is all that nodes say to each other. Fields may only be appended.
type message struct {
	Kind  kind
	From  record
	State state // Clusters is always complete
	// To and ToBoot name the receiver, if the sender knows it.
	To     ID
	ToBoot uint64
	Seq    uint64

	Dialed   netip.Addr // in a request: where the sender reached the receiver
	Founding ID         // in the reply to a hello: the cluster that the sender's peers list would form
	Online   []ID       // in the reply to a fetch: the peers that the sender reaches
}

var wireFormat = func() *codec.MsgpackHandle {
	handle := &codec.MsgpackHandle{WriteExt: true}
	handle.StructToArray = true
	handle.MaxDepth = 16
	handle.MaxInitLen = 1024
	return handle
}()

func (m *message) encode() []byte {
	var encoded []byte
	codec.NewEncoderBytes(&encoded, wireFormat).MustEncode(m) // every field's type can be encoded
	return encoded
}

func decodeMessage(encoded []byte) (*message, error) {
	if len(encoded) > MaxMessageSize {
		return nil, fmt.Errorf("cluster message of %d bytes is over the limit of %d", len(encoded), MaxMessageSize)
	}
	var m message
	err := codec.NewDecoderBytes(encoded, wireFormat).Decode(&m)
	if err == nil {
		err = errors.Join(m.From.validate(), m.State.validate(), validateNames(m.Dialed.Zone()))
	}
	if err != nil {
		return nil, fmt.Errorf("malformed cluster message: %w", err)
	}
	return &m, nil
}
