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

// Frames is a batch of messages, encoded once for any number of links.
type Frames struct {
	messages []Message
	data     []byte   // the small frames, back to back
	ends     []int    // where each message ends in data; a shared one takes no room
	shared   [][]byte // the large frames, in order
	kinds    Kinds
	flow     Flow
}

var framesPool = sync.Pool{New: func() any { return new(Frames) }}

// Encode encodes a batch, which must stay unchanged until Release. It allocates
// only for messages of 64 KiB or more.
func Encode(messages []Message) *Frames {
	f := framesPool.Get().(*Frames)
	data, ends := f.data, f.ends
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
			f.shared = append(f.shared, shared)
			f.flow.count(m.Shard, len(shared))
		}
		ends = append(ends, len(data))
		f.kinds |= kindOf(m)
	}
	f.messages, f.data, f.ends = messages, data, ends
	return f
}

// Release recycles the frames.
func (f *Frames) Release() {
	clear(f.shared)
	*f = Frames{data: f.data[:0], ends: f.ends[:0], shared: f.shared[:0]}
	framesPool.Put(f)
}

// selection picks messages from Frames: by flag if it has flags, else by kind.
type selection struct {
	kinds Kinds
	flags []bool
}

func (s selection) has(f *Frames, i int) bool {
	if s.flags != nil {
		return s.flags[i]
	}
	return s.kinds&kindOf(&f.messages[i]) != 0
}

// appendTo queues the selected frames, copying neighbours in one piece.
func (f *Frames) appendTo(q *queue, selected selection) Flow {
	if selected.kinds&f.kinds == f.kinds && len(f.shared) == 0 {
		q.write(f.data)
		return f.flow
	}
	var flow Flow
	runStart, start, shared := 0, 0, f.shared
	for i, end := range f.ends {
		wanted, isShared := selected.has(f, i), end == start
		if isShared || !wanted {
			q.write(f.data[runStart:start])
			runStart = end
		}
		size := end - start
		if isShared {
			size = len(shared[0])
			if wanted {
				q.share(shared[0])
			}
			shared = shared[1:]
		}
		if wanted {
			flow.count(f.messages[i].Shard, size)
		}
		start = end
	}
	q.write(f.data[runStart:])
	return flow
}
