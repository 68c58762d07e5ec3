package wire

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/slotcast/slotcast/bus/direct"
	"github.com/slotcast/slotcast/pubsub/block"
)

const (
	// ReadSize is the buffer that a connection holds while it reads ordinary commands.
	ReadSize = 64 << 10
	// A connection that sends nothing for one or two of these gives up its goroutine.
	parkAfter = 200 * time.Millisecond
)

// reader is the state of a connection's reading goroutine.
type reader struct {
	conn   *Conn
	buffer *block.Block // only while reading, or holding part of a command
	active bool         // since the deadline was set
	filled bool         // by the last read
	err    error
}

// serve is the reading goroutine. It ends by parking or finishing the connection.
func (c *Conn) serve() {
	r := reader{conn: c}
	if c.secure != nil {
		r.readSecure()
	} else if parked := r.readPlain(); parked {
		return
	}
	r.resize(0)
	c.finish(r.err)
}

func (r *reader) readPlain() (parked bool) {
	c := r.conn
	for r.err == nil {
		if canPark {
			r.active = false
			_ = c.socket.SetReadDeadline(time.Now().Add(parkAfter))
		}
		switch err := c.raw.Read(r.readFrom); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			if !r.active && r.buffer == nil && c.hub.lot.park(c) {
				return true
			}
		case err != nil:
			r.err = err
		}
	}
	return false
}

// readFrom returns false to wait for more input, and be called again. Commands
// run inside it because Go forgets a socket's readiness between calls to Read,
// which would cost a system call per wait to find the socket empty.
func (r *reader) readFrom(fd uintptr) bool {
	for r.err == nil {
		room := r.room()
		n, err := direct.Read(fd, room)
		switch {
		case errors.Is(err, syscall.EAGAIN):
			r.rest()
			return false
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			r.err = err
		case n == 0:
			r.err = io.EOF
		default:
			// A short read has emptied the socket, except for an end of stream that
			// came with the data. The next deadline finds that one.
			emptied := canPark && r.active && n < len(room)
			if r.received(n); emptied && r.err == nil {
				r.rest()
				return false
			}
		}
	}
	return true
}

// received hands the handler a buffer that has grown by n bytes.
func (r *reader) received(n int) {
	r.active, r.filled = true, n == r.buffer.Room()
	if r.conn.Closing() {
		r.err = io.EOF
		return
	}
	data := r.buffer.Bytes[:len(r.buffer.Bytes)+n]
	var consumed int
	consumed, r.err = r.conn.handler.Received(data)
	if consumed > 0 {
		data = data[:copy(data, data[consumed:])]
	}
	r.buffer.Bytes = data
	if limit := r.conn.hub.limits.Load().Input; limit > 0 && len(data) > limit {
		r.err = ErrInputLimit
	}
}

// room returns space to read into. The buffer grows with the bytes that arrive,
// whatever length they declare.
func (r *reader) room() []byte {
	switch {
	case r.buffer == nil || cap(r.buffer.Bytes) < ReadSize:
		r.resize(ReadSize)
	case r.buffer.Room() < ReadSize/8,
		r.filled && cap(r.buffer.Bytes) == ReadSize: // more input at a time makes fewer writes
		r.resize(cap(r.buffer.Bytes) + min(3*cap(r.buffer.Bytes), 256<<20))
		r.conn.hub.CheckTotal()
	}
	return r.buffer.Bytes[len(r.buffer.Bytes):cap(r.buffer.Bytes)]
}

// rest keeps no more memory, while waiting, than an incomplete command calls for.
func (r *reader) rest() {
	if held := len(r.buffer.Bytes); held < cap(r.buffer.Bytes)/8 {
		r.resize(held)
	}
}

func (r *reader) resize(size int) {
	old := r.buffer
	r.buffer = nil
	if size > 0 {
		r.buffer = block.Get(size)
	}
	r.conn.inputSize.Store(int64(size))
	if old == nil {
		return
	}
	if size > 0 {
		r.buffer.Bytes = append(r.buffer.Bytes, old.Bytes...)
	}
	old.Release()
}
