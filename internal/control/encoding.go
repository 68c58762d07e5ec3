package control

import (
	"fmt"
	"sync"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

var msgpack = func() *codec.MsgpackHandle {
	handle := &codec.MsgpackHandle{WriteExt: true}
	// This and the default MaxInitLen, 256 KiB, bound what a damaged message can cost.
	// A lower one would have bytes decoded in steps of that size, each a new copy.
	handle.MaxDepth = 16
	return handle
}()

// Encoders and decoders are large, and leases are renewed all the time.
var (
	encoders = sync.Pool{New: func() any { return codec.NewEncoderBytes(new([]byte), msgpack) }}
	decoders = sync.Pool{New: func() any { return codec.NewDecoderBytes([]byte{}, msgpack) }}
)

// Encode returns a message as msgpack. It panics on a type that has no encoding.
func Encode[M any](message M) []byte {
	encoded := make([]byte, 0, 64) // the codec would start with a kilobyte
	encoder := encoders.Get().(*codec.Encoder)
	encoder.ResetBytes(&encoded)
	encoder.MustEncode(&message)
	encoders.Put(encoder)
	return encoded
}

// Decode undoes Encode. The result shares no memory with its input.
func Decode[M any](encoded []byte) (message M, err error) {
	decoder := decoders.Get().(*codec.Decoder)
	decoder.ResetBytes(encoded)
	if err := decoder.Decode(&message); err != nil {
		return message, fmt.Errorf("malformed control message: %w", err)
	}
	decoder.ResetBytes([]byte{}) // a reset to nil is ignored, and would leave this input to be read on
	decoders.Put(decoder)
	return message, nil
}
