package wire

import (
	"errors"
	"net"
	"time"
)

// Closing reports whether the connection is on its way out.
func (c *Conn) Closing() bool { return c.closing.Load() }

// Close stops reading, sends what is queued while the client takes it, and
// closes. It does not wait.
func (c *Conn) Close(cause error) {
	c.mu.Lock()
	c.setCause(cause)
	c.mu.Unlock()
	_ = c.socket.CloseRead() // wakes the reader, wherever it waits
}

// Abort is Close, but drops what is queued.
func (c *Conn) Abort(cause error) {
	c.mu.Lock()
	c.abortLocked(cause)
	c.mu.Unlock()
	c.shutDown()
}

func (c *Conn) setCause(cause error) {
	if c.cause == nil {
		c.cause = cause
		c.closing.Store(true)
	}
}

// abortLocked must be followed by shutDown, outside the lock.
func (c *Conn) abortLocked(cause error) {
	c.setCause(cause)
	c.aborted = true
	if c.queue != nil {
		c.pending -= c.queue.size
		c.queue.release()
		c.queue = nil
	}
}

// shutDown wakes the reader and the writer. Only the reader closes the socket,
// because closing waits for both.
func (c *Conn) shutDown() {
	_ = c.socket.CloseRead()
	_ = c.socket.CloseWrite()
}

// finish is the end of the reading goroutine.
func (c *Conn) finish(cause error) {
	defer c.hub.conns.Done()
	var takeover Takeover
	if errors.As(cause, &takeover) && c.drain() {
		cause = takeover(c.stream())
	}
	c.mu.Lock()
	c.setCause(cause)
	cause = c.cause
	c.mu.Unlock()

	c.handler.Closed(cause)
	if c.drain() && c.secure != nil {
		_ = c.secure.plain().Close() // sends close_notify
	}
	c.mu.Lock()
	c.abortLocked(cause)
	c.mu.Unlock()
	_ = c.socket.Close()
	if c.secure != nil {
		c.secure.plain() // frees records that were never sent
	}
}

const (
	closePatience = 2 * time.Second // without progress
	closeTimeout  = 30 * time.Second
)

// drain reports whether all output has left. The kernel's share counts: it would
// drop that if the client sent anything, such as a PING, after the close.
func (c *Conn) drain() bool {
	start, progressAt, before := now(), now(), 0
	for {
		c.Flush()
		c.mu.Lock()
		left, writing, aborted := c.pending, c.writing, c.aborted
		c.mu.Unlock()
		_ = c.raw.Control(func(fd uintptr) { left += unsentBytes(int(fd)) })
		if left != before {
			progressAt, before = now(), left
		}
		switch {
		case left == 0 && !writing && !aborted:
			return true
		case aborted || c.hub.hurry.Load() || progressAt.age() > closePatience || start.age() > closeTimeout:
			return false
		}
		time.Sleep(min(time.Millisecond+start.age()/4, 50*time.Millisecond))
	}
}

// stream returns the connection for plain blocking use.
func (c *Conn) stream() net.Conn {
	_ = c.socket.SetDeadline(time.Time{})
	if c.secure != nil {
		return c.secure.plain()
	}
	return c.socket
}
