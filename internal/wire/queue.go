package wire

import (
	"sync"

	"github.com/slotcast/slotcast/pubsub/block"
)

// queue is bytes waiting for a socket. Each piece holds a reference to its block.
type queue struct {
	pieces []block.Piece
	sent   int // pieces before this one are done with
	size   int
	tail   *block.Block // the last piece's block, if it is ours to append to
}

var queues sync.Pool

func newQueue() *queue {
	if q, ok := queues.Get().(*queue); ok {
		return q
	}
	return new(queue)
}

const maxTailSize = 64 << 10

func (q *queue) add(piece block.Piece) {
	if piece.Block != nil {
		piece.Block.Retain()
		q.pieces, q.tail = append(q.pieces, piece), nil
		q.size += len(piece.Bytes)
		return
	}
	for data := piece.Bytes; len(data) > 0; {
		if q.tail == nil || q.tail.Room() == 0 {
			q.startTail(len(data))
		}
		n := min(len(data), q.tail.Room())
		q.tail.Bytes, data = append(q.tail.Bytes, data[:n]...), data[n:]
		last := &q.pieces[len(q.pieces)-1]
		last.Bytes = last.Bytes[:len(last.Bytes)+n]
		q.size += n
	}
}

// startTail doubles the size of blocks while copies keep coming.
func (q *queue) startTail(size int) {
	if q.tail != nil {
		size = max(size, 2*cap(q.tail.Bytes))
	}
	q.tail = block.Get(min(size, maxTailSize))
	q.pieces = append(q.pieces, block.Piece{Bytes: q.tail.Bytes, Block: q.tail})
}

func (q *queue) unsent() []block.Piece { return q.pieces[q.sent:] }

// consume drops the first n bytes.
func (q *queue) consume(n int) {
	q.size -= n
	for ; q.sent < len(q.pieces); q.sent++ {
		piece := &q.pieces[q.sent]
		if n < len(piece.Bytes) {
			piece.Bytes = piece.Bytes[n:]
			return
		}
		n -= len(piece.Bytes)
		piece.Block.Release()
		*piece = block.Piece{}
	}
	q.pieces, q.sent, q.tail = q.pieces[:0], 0, nil
}

func (q *queue) release() {
	q.consume(q.size)
	queues.Put(q)
}
