package bus

import (
	"encoding/binary"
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

// sharedFrameSize is the size from which links share one copy of a message.
// Below it, copying into pooled chunks is cheaper than making garbage.
const sharedFrameSize = 64 << 10

// Frames is a batch of messages, encoded once for any number of links. It is
// for one goroutine at a time.
type Frames struct {
	messages []Message
	data     []byte           // the small frames, back to back
	bounds   []int            // message i is data[bounds[i]:bounds[i+1]]; a shared one takes no room
	shared   map[int32][]byte // the large frames, by message
	ofKinds  []int32          // scratch space
	kinds    Kinds
	flow     Flow
}

var framesPool = sync.Pool{New: func() any { return &Frames{shared: map[int32][]byte{}} }}

// Encode encodes a batch, which must stay unchanged until Release. It allocates
// only for messages of 64 KiB or more.
func Encode(messages []Message) *Frames {
	f := framesPool.Get().(*Frames)
	data, bounds := f.data, f.bounds
	bounds = append(bounds, 0)
	for i := range messages {
		m := &messages[i]
		kind := frameClassic
		if m.Shard {
			kind = frameShard
		}
		if size := len(m.Channel) + len(m.Payload); size < sharedFrameSize {
			start := len(data)
			data = appendFrame(data, kind, m.Channel, m.Payload)
			f.flow.count(m.Shard, len(data)-start)
		} else {
			shared := appendFrame(make([]byte, 0, size+2*binary.MaxVarintLen32), kind, m.Channel, m.Payload)
			f.shared[int32(i)] = shared
			f.flow.count(m.Shard, len(shared))
		}
		bounds = append(bounds, len(data))
		f.kinds |= kindOf(m)
	}
	f.messages, f.data, f.bounds = messages, data, bounds
	return f
}

// Release recycles the frames.
func (f *Frames) Release() {
	clear(f.shared)
	*f = Frames{data: f.data[:0], bounds: f.bounds[:0], shared: f.shared, ofKinds: f.ofKinds}
	framesPool.Put(f)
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

// appendTo queues the selected frames, copying neighbours in one piece.
func (f *Frames) appendTo(q *queue, selected selection) Flow {
	if selected.kinds&f.kinds == f.kinds && len(f.shared) == 0 {
		q.write(f.data)
		return f.flow
	}
	var flow Flow
	var runStart, runEnd int
	for _, i := range selected.indexesIn(f) {
		start, end := f.bounds[i], f.bounds[i+1]
		size := end - start
		if start != runEnd || size == 0 {
			q.write(f.data[runStart:runEnd])
			runStart = start
		}
		if runEnd = end; size == 0 {
			q.share(f.shared[i])
			size = len(f.shared[i])
		}
		flow.count(f.messages[i].Shard, size)
	}
	q.write(f.data[runStart:runEnd])
	return flow
}
