package wire

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/slotcast/slotcast/pubsub/block"
)

const (
	handshakeTimeout = 10 * time.Second
	recordSize       = 16 << 10
	// Records are sealed this many bytes at a time, and share one system call.
	sealSize = 16 * recordSize
)

// secureLayer sits between crypto/tls and the socket. crypto/tls can only write
// by blocking, so after the handshake its records are gathered here instead,
// and the holder of the writer token sends them as it would plain bytes.
type secureLayer struct {
	*net.TCPConn
	session *tls.Conn
	sealed  queue // belongs to the holder of the writer token

	mu       sync.Mutex // the reader writes records too, to answer a key update
	gathered *queue     // nil while writes go straight to the socket
}

func newSecureLayer(socket *net.TCPConn, config *tls.Config) *secureLayer {
	s := &secureLayer{TCPConn: socket}
	s.session = tls.Server(s, config)
	return s
}

// Write takes records from crypto/tls.
func (s *secureLayer) Write(records []byte) (int, error) {
	s.mu.Lock()
	if s.gathered == nil {
		s.mu.Unlock()
		return s.TCPConn.Write(records)
	}
	defer s.mu.Unlock()
	if s.gathered.size > 4*sealSize {
		return 0, errors.New("too many unanswered TLS key updates")
	}
	s.gathered.add(block.Piece{Bytes: records})
	return len(records), nil
}

func (s *secureLayer) handshake() error {
	_ = s.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := s.session.Handshake(); err != nil {
		return fmt.Errorf("%w: %w", ErrHandshake, err)
	}
	s.mu.Lock()
	s.gathered = new(queue)
	s.mu.Unlock()
	return s.SetDeadline(time.Time{})
}

// plain returns the session for blocking use, once all that was sealed is sent.
func (s *secureLayer) plain() *tls.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathered != nil {
		s.gathered.consume(s.gathered.size)
		s.gathered = nil
	}
	return s.session
}

// seal returns the records to send next, and encrypts more of text when there are none.
func (s *secureLayer) seal(text *queue) (*queue, error) {
	if s.sealed.size > 0 || text.size == 0 {
		return &s.sealed, nil
	}
	record := block.Get(recordSize)
	defer record.Release()
	for stop := max(text.size-sealSize, 0); text.size > stop; {
		data := text.unsent()[0].Bytes
		if len(data) < recordSize {
			data = coalesce(record.Bytes, text.unsent())
		}
		data = data[:min(len(data), sealSize)]
		if _, err := s.session.Write(data); err != nil {
			return &s.sealed, err
		}
		text.consume(len(data))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathered != nil {
		s.sealed, *s.gathered = *s.gathered, s.sealed
	}
	return &s.sealed, nil
}

// coalesce fills dst from the first pieces, so that small ones share a record.
func coalesce(dst []byte, pieces []block.Piece) []byte {
	for i := 0; i < len(pieces) && len(dst) < cap(dst); i++ {
		dst = dst[:len(dst)+copy(dst[len(dst):cap(dst)], pieces[i].Bytes)]
	}
	return dst
}

// discard drops the records of a connection that has failed.
func (s *secureLayer) discard() { s.sealed.consume(s.sealed.size) }

// readSecure reads a TLS connection. It cannot be parked, since crypto/tls may
// hold bytes that the socket no longer shows, but it does give up its buffer.
func (r *reader) readSecure() {
	s := r.conn.secure
	r.err = s.handshake()
	for r.err == nil {
		r.active = false
		_ = s.SetReadDeadline(time.Now().Add(parkAfter))
		for r.err == nil {
			n, err := s.session.Read(r.room())
			if n > 0 {
				r.received(n)
			}
			if r.err == nil {
				r.err = err
			}
		}
		if errors.Is(r.err, os.ErrDeadlineExceeded) {
			if r.err = nil; !r.active {
				r.rest()
				r.awaitSecure()
			}
		}
	}
}

// awaitSecure waits for one byte, with no buffer.
func (r *reader) awaitSecure() {
	var first [1]byte
	_ = r.conn.secure.SetReadDeadline(time.Time{})
	if _, r.err = r.conn.secure.session.Read(first[:]); r.err == nil {
		r.received(copy(r.room(), first[:]))
	}
}
