package wire

import (
	"errors"
	"sync"
	"syscall"

	"github.com/slotcast/slotcast/bus/direct"
	"github.com/slotcast/slotcast/pubsub/block"
)

// enqueue adds output under the lock, and applies the limits.
func (c *Conn) enqueue(pieces []block.Piece) (added int) {
	if c.aborted {
		return 0
	}
	if c.queue == nil {
		c.queue = newQueue()
	}
	before := c.queue.size
	for _, piece := range pieces {
		c.queue.add(piece)
	}
	added = c.queue.size - before
	c.pending += added
	if limit := c.limit(); c.pending > limit.watchFrom() {
		c.watch(limit, added)
	}
	return added
}

// Flush writes what is queued, unless someone else is writing. It never waits:
// if the socket is full, a goroutine takes the writer token and waits instead.
func (c *Conn) Flush() { c.flush(false) }

func (c *Conn) flush(wasScheduled bool) {
	c.mu.Lock()
	if wasScheduled {
		c.scheduled = false
	}
	q, aborted := c.queue, c.aborted
	if c.writing || q == nil {
		c.mu.Unlock()
		if aborted {
			c.shutDown()
		}
		return
	}
	c.queue, c.writing = nil, true
	c.mu.Unlock()

	w := newWriter(c, q)
	if w.write() {
		w.finish()
		return
	}
	w.waits = true
	c.hub.services.Go(w.waitAndWrite)
}

// writer is the holder of a connection's writer token, and the queue that it took.
type writer struct {
	conn     *Conn
	queue    *queue
	reported int  // the size of queue as conn.pending has it
	waits    bool // for room in the socket
	err      error

	vectors  direct.Vectors
	callback func(fd uintptr) bool // made once, or each write would allocate it
}

var writers sync.Pool

func newWriter(c *Conn, q *queue) *writer {
	w, ok := writers.Get().(*writer)
	if !ok {
		w = new(writer)
		w.callback = w.writeTo
	}
	w.conn, w.queue, w.reported, w.waits, w.err = c, q, q.size, false, nil
	return w
}

// write reports false if the socket is full and the writer may not wait.
func (w *writer) write() (done bool) {
	if err := w.conn.raw.Write(w.callback); err != nil {
		w.err = err
	}
	return w.err != nil || w.next().size == 0
}

// next returns the bytes that the socket should get now.
func (w *writer) next() *queue {
	secure := w.conn.secure
	if secure == nil {
		return w.queue
	}
	sealed, err := secure.seal(w.queue)
	if err != nil {
		w.err = err
	}
	return sealed
}

// writeTo returns false to wait for room in the socket, and be called again.
func (w *writer) writeTo(fd uintptr) bool {
	for q := w.next(); q.size > 0 && w.err == nil; q = w.next() {
		for _, piece := range q.unsent() {
			if !w.vectors.Add(piece.Bytes) {
				break
			}
		}
		n, err := w.vectors.Write(fd)
		switch {
		case err == nil:
			q.consume(n)
			if w.waits {
				w.reportProgress()
			}
		case errors.Is(err, syscall.EAGAIN):
			return !w.waits
		case !errors.Is(err, syscall.EINTR):
			w.err = err
		}
	}
	return true
}

// waitAndWrite ends when the socket takes everything, or the reader closes it.
func (w *writer) waitAndWrite() {
	w.reportProgress()
	w.write()
	w.finish()
}

func (w *writer) reportProgress() {
	c := w.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending -= w.reported - w.queue.size
	w.reported = w.queue.size
	c.stalled().progressAt = now()
}

// finish gives the token back, and sees to what was queued meanwhile.
func (w *writer) finish() {
	c, err := w.conn, w.err
	w.queue.release()
	if err != nil && c.secure != nil {
		c.secure.discard()
	}

	c.mu.Lock()
	c.pending -= w.reported
	c.writing = false
	if err != nil {
		c.abortLocked(err)
	}
	if c.stall != nil {
		c.relax()
	}
	schedule, bulk := c.queue != nil && !c.scheduled, c.bulk
	c.scheduled = c.scheduled || schedule
	c.mu.Unlock()

	w.conn, w.queue = nil, nil
	writers.Put(w)
	switch {
	case err != nil:
		c.shutDown()
	case schedule:
		c.hub.flusher(c, bulk).add(c)
	}
}
