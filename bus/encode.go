package bus

import (
	"bytes"
	"sync"
)

// Kinds selects messages from Frames.
type Kinds uint8

// The kinds of message.
const (
	Classic Kinds = 1 << iota
	Shard
	All = Classic | Shard
)

func kindOf(m *Message) Kinds {
	if m.Shard {
		return Shard
	}
	return Classic
}

func frameKindOf(m *Message) frameKind {
	if m.Shard {
		return frameShard
	}
	return frameClassic
}

const (
	// From this size, a payload is copied to each link from where it lies.
	// Smaller ones are gathered first, since one long copy beats many short ones.
	minSeparatePayload = 2 << 10
	// From this size, links share one new copy of it. Below, copying into pooled
	// chunks is cheaper than making garbage.
	minSharedPayload = 64 << 10
)

// Frames is a batch of messages on its way to any number of links. Links that
// take the same kinds share one encoding, until one takes other kinds. It is for
// one goroutine at a time.
type Frames struct {
	messages []Message
	kinds    Kinds
	shared   map[int32][]byte // payloads, by message
	ofKinds  []int32          // scratch space

	// The latest selection of each sort, so that one link's share does not displace
	// what other links have in common.
	byKinds, byIndex encoding
}

// encoding is the frames of one selection.
type encoding struct {
	kinds    Kinds  // what was selected, unless that was by index
	data     []byte // all but the separate payloads
	separate []separatePayload
	flow     Flow
}

type separatePayload struct {
	at    int // its place in data
	bytes []byte
}

var framesPool = sync.Pool{New: func() any { return &Frames{shared: map[int32][]byte{}} }}

// NewFrames takes a batch, which must stay unchanged until Release. Sending it
// allocates only for payloads of 64 KiB or more.
func NewFrames(messages []Message) *Frames {
	var kinds Kinds
	for i := range messages {
		kinds |= kindOf(&messages[i])
	}
	f := framesPool.Get().(*Frames)
	f.messages, f.kinds = messages, kinds
	return f
}

// Release recycles the frames.
func (f *Frames) Release() {
	clear(f.shared)
	f.messages = nil
	f.byKinds.reset()
	f.byIndex.reset()
	framesPool.Put(f)
}

func (e *encoding) reset() {
	clear(e.separate)
	*e = encoding{data: e.data[:0], separate: e.separate[:0]}
}

// selection picks messages from Frames: by kind, or else by index.
type selection struct {
	kinds   Kinds
	indexes []int32 // ascending
}

func (s selection) indexesIn(f *Frames) []int32 {
	if s.kinds == 0 {
		return s.indexes
	}
	f.ofKinds = f.ofKinds[:0]
	for i := range f.messages {
		if s.kinds&kindOf(&f.messages[i]) != 0 {
			f.ofKinds = append(f.ofKinds, int32(i))
		}
	}
	return f.ofKinds
}

// encode needs no link's lock. The result is valid until the next call.
func (f *Frames) encode(selected selection) *encoding {
	e, kinds := &f.byKinds, selected.kinds&f.kinds
	switch kinds {
	case 0:
		e = &f.byIndex
	case e.kinds:
		return e
	}
	e.reset()
	data := e.data
	for _, i := range selected.indexesIn(f) {
		m, start := &f.messages[i], len(data)
		data = append(appendHeader(data, frameKindOf(m), len(m.Channel), len(m.Payload)), m.Channel...)
		e.flow.count(m.Shard, len(data)-start+len(m.Payload))
		if len(m.Payload) < minSeparatePayload {
			data = append(data, m.Payload...)
		} else {
			e.separate = append(e.separate, separatePayload{len(data), f.payload(i)})
		}
	}
	e.kinds, e.data = kinds, data
	return e
}

// payload returns one that outlives the batch, if it is to be shared.
func (f *Frames) payload(i int32) []byte {
	payload := f.messages[i].Payload
	if len(payload) < minSharedPayload {
		return payload
	}
	if f.shared[i] == nil {
		f.shared[i] = bytes.Clone(payload)
	}
	return f.shared[i]
}

func (e *encoding) appendTo(q *queue) {
	written := 0
	for _, payload := range e.separate {
		q.write(e.data[written:payload.at])
		written = payload.at
		if len(payload.bytes) < minSharedPayload {
			q.write(payload.bytes)
		} else {
			q.share(payload.bytes)
		}
	}
	q.write(e.data[written:])
}
