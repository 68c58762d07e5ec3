package wire

import (
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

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
	bulk      bool   // the latest output came from a deep pipeline
	aborted   bool
	stall     *stall // while the socket is full, or much is pending
	cause     error

	subscriber atomic.Bool
	closing    atomic.Bool
	inputSize  atomic.Int64
	nextDue    *Conn // in the flusher's list
	serial     uint32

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
	c := &Conn{hub: h, socket: socket, raw: raw, serial: h.opened.Add(1)}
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

// Queue copies bytes to the end of the output. They go out with the next Flush.
// It does no I/O, so it may be called under a lock.
func (c *Conn) Queue(data []byte) {
	c.mu.Lock()
	c.enqueue([]block.Piece{{Bytes: data}})
	c.mu.Unlock()
}
