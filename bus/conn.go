package bus

import (
	"crypto/tls"
	"math/rand/v2"
	"net"
	"sync"
	"time"
)

const handshakeTimeout = 5 * time.Second

// newID returns a random id that is not zero.
func newID() uint64 { return rand.Uint64() | 1 }

// hangUp closes a connection, if there is one, without waiting to send TLS's
// closing alert to a peer that may have stopped reading.
func hangUp(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if conn != nil {
		_ = conn.Close()
	}
}

// duplex runs both directions of a connection until either fails, and returns
// the first error. write must return once stop is closed.
func duplex(conn net.Conn, read func() error, write func(stop <-chan struct{}) error) error {
	errs := make(chan error, 2)
	stop := make(chan struct{})
	go func() {
		errs <- read()
		hangUp(conn)
		close(stop)
	}()
	errs <- write(stop)
	hangUp(conn)
	<-stop
	return <-errs
}

// A turn lets one connection at a time serve a stream: the newest.
type turn struct {
	mu   sync.Mutex
	conn net.Conn
	done chan struct{}
}

// take closes the previous connection and waits until it has been released.
func (t *turn) take(conn net.Conn) (release func()) {
	done := make(chan struct{})
	t.mu.Lock()
	previous, previousDone := t.conn, t.done
	t.conn, t.done = conn, done
	t.mu.Unlock()
	if previous != nil {
		hangUp(previous)
		<-previousDone
	}
	return func() {
		hangUp(conn)
		close(done)
	}
}

// A signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
