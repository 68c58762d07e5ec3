package wire

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/slotcast/slotcast/pubsub/block"
)

// Why the hub ends a connection.
var (
	ErrOutputLimit = errors.New("passed the output buffer limit")
	ErrInputLimit  = errors.New("passed the query buffer limit")
	ErrHandshake   = errors.New("TLS handshake failed")
)

// Handler is the protocol spoken on a connection. Its methods are never called at once.
type Handler interface {
	// Received is given all bytes not yet consumed, and returns how many more it
	// consumed. It may block. An error closes the connection, once output is sent.
	Received(data []byte) (consumed int, err error)
	// Closed is the last call. It gives the first cause: io.EOF if the peer left.
	Closed(cause error)
}

// Takeover is the error with which a Handler takes the socket for another
// protocol, once output is sent. The connection closes when it returns.
type Takeover func(net.Conn) error

func (Takeover) Error() string { return "connection taken over" }

// Conn is one client's socket and output queue.
type Conn struct {
	mu        sync.Mutex
	queue     *queue // nil when there is nothing to take
	pending   int    // bytes in queue and in the writer's hands
	writing   bool   // the writer token
	scheduled bool   // in a Feeder's or a flusher's list
	aborted   bool
	stall     *stall // while the socket is full, or much is pending
	cause     error

	subscriber atomic.Bool
	closing    atomic.Bool
	inputSize  atomic.Int64
	nextDue    *Conn // in the flusher's list
	flusher    *flusher

	hub     *Hub
	handler Handler
	socket  *net.TCPConn
	raw     syscall.RawConn
	secure  *secureLayer // nil without TLS
}

// Open makes a connection, with TLS if there is a config. Start must follow.
func (h *Hub) Open(socket *net.TCPConn, config *tls.Config) (*Conn, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	c := &Conn{hub: h, socket: socket, raw: raw, flusher: &h.flushers[h.opened.Add(1)%uint32(len(h.flushers))]}
	if config != nil {
		c.secure = newSecureLayer(socket, config)
	}
	return c, nil
}

// Start begins reading.
func (c *Conn) Start(handler Handler) {
	c.handler = handler
	c.hub.conns.Add(1)
	go c.serve()
}

// LocalAddr returns the address that the client connected to.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// RemoteAddr returns the client's address.
func (c *Conn) RemoteAddr() net.Addr { return c.socket.RemoteAddr() }

// Descriptor returns the socket's file descriptor, for display, or -1 once closed.
func (c *Conn) Descriptor() int {
	descriptor := -1
	_ = c.raw.Control(func(fd uintptr) { descriptor = int(fd) })
	return descriptor
}

// TLS reports whether the connection is encrypted.
func (c *Conn) TLS() bool { return c.secure != nil }

// SetSubscriber chooses which output limit applies.
func (c *Conn) SetSubscriber(subscriber bool) { c.subscriber.Store(subscriber) }

// Memory returns the bytes held for an incomplete command and those waiting to be sent.
func (c *Conn) Memory() (input, output int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return int(c.inputSize.Load()), c.pending
}

// Closing reports whether the connection is on its way out.
func (c *Conn) Closing() bool { return c.closing.Load() }

// Close stops reading, sends what is queued for at most closeTimeout, and closes.
// It does not wait.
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

const closeTimeout = 2 * time.Second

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
}

// drain reports whether all output could be sent within closeTimeout.
func (c *Conn) drain() bool {
	for start := now(); start.age() < closeTimeout; time.Sleep(time.Millisecond) {
		c.Flush()
		c.mu.Lock()
		drained, aborted := c.pending == 0 && !c.writing, c.aborted
		c.mu.Unlock()
		if drained || aborted {
			return !aborted
		}
	}
	return false
}

// stream returns the connection for plain blocking use.
func (c *Conn) stream() net.Conn {
	_ = c.socket.SetDeadline(time.Time{})
	if c.secure != nil {
		return c.secure.plain()
	}
	return c.socket
}

// Queue copies bytes to the end of the output. They go out with the next Flush.
// It does no I/O, so it may be called under a lock.
func (c *Conn) Queue(data []byte) {
	c.mu.Lock()
	c.enqueue([]block.Piece{{Bytes: data}})
	c.mu.Unlock()
}
