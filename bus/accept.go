package bus

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/slotcast/slotcast/bus/direct"
)

const maxPendingHandshakes = 512

// pendingHandshakes are the connections that have not yet said who they are.
// The oldest makes way for a new one, so silent strangers lock no peer out.
type pendingHandshakes struct {
	mu    sync.Mutex
	conns []net.Conn
}

func (p *pendingHandshakes) add(conn net.Conn) {
	var oldest net.Conn
	p.mu.Lock()
	if len(p.conns) == maxPendingHandshakes {
		oldest = p.conns[0]
		p.conns = slices.Delete(p.conns, 0, 1)
	}
	p.conns = append(p.conns, conn)
	p.mu.Unlock()
	hangUp(oldest)
}

func (p *pendingHandshakes) remove(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = slices.DeleteFunc(p.conns, func(c net.Conn) bool { return c == conn })
}

func (b *Bus) accept(listener net.Listener) {
	var delay time.Duration
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			b.rareLog.Warn().Err(err).Msg("cannot accept a connection on the bus port")
			delay = min(max(2*delay, 5*time.Millisecond), time.Second)
			select {
			case <-time.After(delay):
			case <-b.ctx.Done():
			}
			continue
		}
		delay = 0
		b.pending.add(socket)
		b.goroutines.Go(func() {
			defer context.AfterFunc(b.ctx, func() { hangUp(socket) })()
			if err := b.serve(socket); err != nil {
				b.pending.remove(socket)
				hangUp(socket)
				b.log.Debug().Err(err).Stringer("from", socket.RemoteAddr()).Msg("bus connection ended")
			}
		})
	}
}

// isGossip reports whether memberlist starts streams with this byte: a message
// type, or the mark of a label.
func isGossip(first byte) bool { return first <= 13 || first == 244 }

// serve handles one incoming connection. Unless it fails, it has closed the
// socket or passed it on.
func (b *Bus) serve(socket net.Conn) error {
	_ = socket.SetDeadline(time.Now().Add(handshakeTimeout))
	first := make([]byte, 1)
	if _, err := io.ReadFull(socket, first); err != nil {
		return err
	}
	switch {
	case isGossip(first[0]):
		return b.passToGossip(socket, first)
	case first[0] != openPlain && first[0] != openSecure:
		return errMalformed
	case first[0] != b.opening():
		b.rareLog.Warn().Stringer("from", socket.RemoteAddr()).
			Msg("refused a bus connection: only one of the two nodes has a cluster-secret")
		return errWrongSecret
	}
	conn := direct.Wrap(socket)
	if b.tls != nil {
		conn = tls.Server(conn, b.tls)
	}
	greeting, request, err := b.receiveHello(conn)
	if err != nil {
		return err
	}
	b.pending.remove(socket)
	if greeting.Purpose == forCall {
		defer hangUp(conn)
		return writeBlob(conn, b.handler.Answer(callerOf(conn, greeting), request))
	}
	return b.ensurePeer(greeting.From).serveInbound(conn, greeting)
}

// GossipStreams yields the connections whose first byte is memberlist's, with
// that byte still unread.
func (b *Bus) GossipStreams() <-chan net.Conn { return b.gossip }

func (b *Bus) passToGossip(socket net.Conn, first []byte) error {
	_ = socket.SetDeadline(time.Time{})
	select {
	case b.gossip <- &gossipConn{socket, io.MultiReader(bytes.NewReader(first), socket)}:
		b.pending.remove(socket)
		return nil
	case <-time.After(handshakeTimeout):
		return errors.New("nobody takes gossip streams")
	case <-b.ctx.Done():
		return net.ErrClosed
	}
}

type gossipConn struct {
	net.Conn
	reader io.Reader
}

func (c *gossipConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
