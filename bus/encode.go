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

func frameKindOf(m *Message) frameKind {
	if m.Shard {
		return frameShard
	}
	return frameClassic
}

const (
	// sharedFrameSize is the size from which links share one copy of a message.
	// Below it, copying into pooled chunks is cheaper than making garbage.
	sharedFrameSize = 64 << 10
	maxHeaderSize   = 2 * binary.MaxVarintLen32
)

func sizeOf(m *Message) int { return len(m.Channel) + len(m.Payload) }

// Frames is a batch of messages on its way to any number of links. What several
// of them can share is encoded once, when the first needs it, and a link's own
// selection is encoded straight into its queue. It is for one goroutine at a time.
type Frames struct {
	messages []Message
	kinds    Kinds
	hasLarge bool

	whole   []byte           // every frame, back to back; never with a large one
	flow    Flow             // of whole
	large   map[int32][]byte // by message
	ofKinds []int32          // scratch space
}

var framesPool = sync.Pool{New: func() any { return &Frames{large: map[int32][]byte{}} }}

// NewFrames takes a batch, which must stay unchanged until Release. Sending it
// allocates only for messages of 64 KiB or more.
func NewFrames(messages []Message) *Frames {
	var kinds Kinds
	largest := 0
	for i := range messages {
		kinds, largest = kinds|kindOf(&messages[i]), max(largest, sizeOf(&messages[i]))
	}
	f := framesPool.Get().(*Frames)
	f.messages, f.kinds, f.hasLarge = messages, kinds, largest >= sharedFrameSize
	return f
}

// Release recycles the frames.
func (f *Frames) Release() {
	if f.hasLarge {
		clear(f.large)
	}
	*f = Frames{whole: f.whole[:0], large: f.large, ofKinds: f.ofKinds}
	framesPool.Put(f)
}

// selection picks messages from Frames: by kind, or else by index.
type selection struct {
	kinds   Kinds
	indexes []int32 // ascending
}

func (s selection) takesWhole(f *Frames) bool { return s.kinds&f.kinds == f.kinds && !f.hasLarge }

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

// prepare does the part of appendTo's work that needs no link's lock.
func (f *Frames) prepare(selected selection) {
	switch {
	case f.hasLarge:
		for _, i := range selected.indexesIn(f) {
			if m := &f.messages[i]; sizeOf(m) >= sharedFrameSize && f.large[i] == nil {
				f.large[i] = appendFrame(make([]byte, 0, maxHeaderSize+sizeOf(m)), frameKindOf(m), m.Channel, m.Payload)
			}
		}
	case selected.takesWhole(f) && len(f.whole) == 0:
		whole := f.whole
		for i := range f.messages {
			m, start := &f.messages[i], len(whole)
			whole = appendFrame(whole, frameKindOf(m), m.Channel, m.Payload)
			f.flow.count(m.Shard, len(whole)-start)
		}
		f.whole = whole
	}
}

// appendTo queues a prepared selection.
func (f *Frames) appendTo(q *queue, selected selection) (flow Flow) {
	if selected.takesWhole(f) {
		q.write(f.whole)
		return f.flow
	}
	room := q.room()
	for _, i := range selected.indexesIn(f) {
		m, start := &f.messages[i], len(room)
		if maxHeaderSize+sizeOf(m) <= cap(room)-start {
			room = appendFrame(room, frameKindOf(m), m.Channel, m.Payload)
			flow.count(m.Shard, len(room)-start)
			continue
		}
		q.fill(start)
		flow.count(m.Shard, f.appendOne(q, i))
		room = q.room()
	}
	q.fill(len(room))
	return flow
}

// appendOne queues a frame that may not fit into one chunk, and returns its size.
func (f *Frames) appendOne(q *queue, i int32) int {
	m, before := &f.messages[i], q.size()
	if sizeOf(m) >= sharedFrameSize {
		q.share(f.large[i])
	} else {
		q.write(appendHeader(make([]byte, 0, maxHeaderSize), frameKindOf(m), len(m.Channel), len(m.Payload)))
		q.write(m.Channel)
		q.write(m.Payload)
	}
	return q.size() - before
}
