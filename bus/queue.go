package bus

import (
	"net"
	"slices"
	"sort"
	"sync"
)

const chunkSize = 32 << 10

// A chunk is pooled memory of one queue. Its users are the segments in it, the
// write in progress, and the queue itself while the chunk has room.
type chunk struct {
	bytes *[chunkSize]byte
	users int
}

var chunks = sync.Pool{New: func() any { return &chunk{bytes: new([chunkSize]byte)} }}

func (c *chunk) retain() *chunk {
	if c != nil {
		c.users++
	}
	return c
}

func (c *chunk) release() {
	if c == nil {
		return
	}
	if c.users--; c.users == 0 {
		chunks.Put(c)
	}
}

type segment struct {
	data  []byte
	end   uint64 // the stream offset after data
	chunk *chunk // nil if data is shared between links
}

// queue holds the unacknowledged part of a byte stream, from offset head to
// offset tail. An empty queue holds no chunk.
type queue struct {
	head, tail uint64
	segments   []segment
	open       *chunk // where write continues
	openUsed   int
}

func (q *queue) size() int { return int(q.tail - q.head) }

// write appends a copy of data.
func (q *queue) write(data []byte) {
	for len(data) > 0 {
		if q.open == nil || q.openUsed == chunkSize {
			q.open.release()
			q.open, q.openUsed = chunks.Get().(*chunk).retain(), 0
		}
		room := q.open.bytes[q.openUsed:]
		if len(q.segments) == 0 || q.segments[len(q.segments)-1].chunk != q.open {
			q.segments = append(q.segments, segment{data: room[:0], chunk: q.open.retain()})
		}
		n := copy(room, data)
		data = data[n:]
		q.openUsed += n
		q.tail += uint64(n)
		last := &q.segments[len(q.segments)-1]
		last.data, last.end = last.data[:len(last.data)+n], q.tail
	}
}

// share appends data itself, which must never change.
func (q *queue) share(data []byte) {
	q.tail += uint64(len(data))
	q.segments = append(q.segments, segment{data: data, end: q.tail})
}

// after returns the index of the first segment with bytes at or after offset.
func (q *queue) after(offset uint64) int {
	return sort.Search(len(q.segments), func(i int) bool { return q.segments[i].end > offset })
}

// trim forgets the bytes before offset.
func (q *queue) trim(offset uint64) {
	done := q.after(offset)
	for _, s := range q.segments[:done] {
		s.chunk.release()
	}
	q.segments = slices.Delete(q.segments, 0, done)
	q.head = offset
	if len(q.segments) == 0 {
		q.open.release()
		q.open = nil
	}
}

// A loan is part of a queue that stays readable without the queue's lock, even
// if it is trimmed meanwhile.
type loan struct {
	buffers net.Buffers
	chunks  []*chunk
}

// lend fills an empty loan with about limit bytes from offset on, and returns
// the offset after them.
func (q *queue) lend(l *loan, offset uint64, limit int) uint64 {
	for _, s := range q.segments[q.after(offset):] {
		data := s.data[len(s.data)-int(s.end-offset):]
		l.buffers = append(l.buffers, data)
		l.chunks = append(l.chunks, s.chunk.retain())
		offset = s.end
		if limit -= len(data); limit <= 0 {
			break
		}
	}
	return offset
}

// settle empties the loan. It needs the queue's lock.
func (l *loan) settle() {
	for _, c := range l.chunks {
		c.release()
	}
	clear(l.buffers)
	clear(l.chunks)
	l.buffers, l.chunks = l.buffers[:0], l.chunks[:0]
}
