// Package block lends out pooled, reference-counted buffers, so that one encoded
// message can wait in many subscribers' queues and count once.
package block

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// Block is a buffer that returns to its pool when its last holder releases it.
type Block struct {
	// Bytes may be appended to within its capacity, by the goroutine that got it.
	Bytes []byte
	refs  atomic.Int32
	gauge *atomic.Int64
}

// Piece is bytes on their way to a socket. With a Block, a receiver may Retain
// that and keep Bytes; with none, it must copy them.
type Piece struct {
	Bytes []byte
	Block *Block
}

// Pooled blocks are a power of two in size, from 512 B to 16 MiB.
const (
	minShift = 9
	maxShift = 24
)

var (
	pools [maxShift + 1]sync.Pool
	// The count of bytes lent is striped, so that cores do not fight over it.
	gauges [32]struct {
		atomic.Int64
		_ cpu.CacheLinePad
	}
	blocksMade atomic.Uint32
)

// Get returns an empty block with room for size bytes, and one reference.
func Get(size int) *Block {
	var b *Block
	if shift := shiftFor(size); shift <= maxShift {
		b, _ = pools[shift].Get().(*Block)
		size = 1 << shift
	}
	if b == nil {
		b = &Block{Bytes: make([]byte, 0, size), gauge: &gauges[blocksMade.Add(1)%uint32(len(gauges))].Int64}
	}
	b.refs.Store(1)
	b.gauge.Add(int64(size))
	return b
}

// Room returns how many more bytes fit.
func (b *Block) Room() int { return cap(b.Bytes) - len(b.Bytes) }

// Retain adds a reference.
func (b *Block) Retain() { b.refs.Add(1) }

// Release gives a reference back.
func (b *Block) Release() {
	if b.refs.Add(-1) > 0 {
		return
	}
	b.gauge.Add(-int64(cap(b.Bytes)))
	if shift := shiftFor(cap(b.Bytes)); shift <= maxShift {
		b.Bytes = b.Bytes[:0]
		pools[shift].Put(b)
	}
}

// Lent returns the capacity of all blocks that have a holder.
func Lent() int64 {
	var total int64
	for i := range gauges {
		total += gauges[i].Load()
	}
	return total
}

func shiftFor(size int) int { return bits.Len(uint(max(size, 1<<minShift) - 1)) }
