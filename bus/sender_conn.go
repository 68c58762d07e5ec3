package bus

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"time"

	"github.com/slotcast/slotcast/bus/direct"
)

// resumeRequest opens a data connection: the Receiver says how far it got.
type resumeRequest struct{ Receiver, Stream, Next uint64 }

// resumeReply says where the frames that follow it start.
type resumeReply struct {
	Stream, Start uint64
	Clock         instant
}

const (
	ackSize      = 8
	maxWriteSize = 1 << 20
)

var errBadAck = errors.New("the receiver acknowledged data that was never sent")

// Serve sends over conn, from where the Receiver at its other end left off,
// until conn fails or a later call takes over. It closes conn.
func (s *Sender) Serve(conn net.Conn) error {
	defer s.turn.take(conn)()
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	var request resumeRequest
	if err := binary.Read(conn, binary.BigEndian, &request); err != nil {
		return err
	}
	if s.replacedBy(request.Receiver) {
		s.restart()
	}
	start, err := s.attach(conn, request)
	if err != nil {
		return err
	}
	defer s.detach()
	if err := binary.Write(conn, binary.BigEndian, resumeReply{s.stream, start, now()}); err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Time{})
	return duplex(conn,
		func() error { return s.readAcks(conn) },
		func(stop <-chan struct{}) error { return s.writeFrom(conn, start, stop) })
}

func (s *Sender) replacedBy(receiver uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.receiver != 0 && s.receiver != receiver
}

func (s *Sender) attach(conn net.Conn, request resumeRequest) (start uint64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, net.ErrClosed
	}
	start = s.queue.head
	if request.Stream == s.stream {
		start = max(start, request.Next)
	}
	s.written = max(s.written, s.queue.head)
	if err := s.advance(start); err != nil {
		return 0, err
	}
	if s.attached {
		s.stats.Resumes++
		s.stats.ResentBytes += s.written - start
	}
	s.conn, s.receiver, s.attached = conn, request.Receiver, true
	return start, nil
}

func (s *Sender) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn = nil
}

// advance forgets what the receiver has delivered.
func (s *Sender) advance(offset uint64) error {
	if offset < s.queue.head || offset > s.written {
		return errBadAck
	}
	bytes := int(offset - s.queue.head)
	s.queue.trim(offset)
	s.lastAck = now()
	s.relieve(bytes)
	return nil
}

func (s *Sender) readAcks(conn net.Conn) error {
	ack := make([]byte, ackSize)
	for {
		if _, err := io.ReadFull(conn, ack); err != nil {
			return err
		}
		err := net.ErrClosed
		s.mu.Lock()
		if s.conn == conn {
			err = s.advance(binary.BigEndian.Uint64(ack))
		}
		s.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// hasFullWrite reports whether what is unwritten would fill the receiver's buffer.
func (s *Sender) hasFullWrite() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queue.tail-s.written >= busyBufferSize
}

// writeFrom writes whatever is queued, so writes grow with load.
func (s *Sender) writeFrom(conn net.Conn, offset uint64, stop <-chan struct{}) error {
	var lent loan
	for {
		start := offset
		s.mu.Lock()
		if s.conn != conn {
			s.mu.Unlock()
			return net.ErrClosed
		}
		if offset < s.queue.head {
			s.mu.Unlock()
			return errBadAck
		}
		offset = s.queue.lend(&lent, offset, maxWriteSize)
		s.written = max(s.written, offset)
		s.mu.Unlock()

		// After an error the loan is left to the garbage collector.
		if err := direct.WriteAll(conn, lent.buffers); err != nil {
			return err
		}
		s.gate.Wrote()
		s.mu.Lock()
		lent.settle()
		s.mu.Unlock()
		if offset-start >= maxWriteSize {
			continue
		}

		select {
		case <-s.work:
			// Publishers that are ready to run get into the same write.
			runtime.Gosched()
			s.gate.Wait()
		case <-stop:
			return nil
		}
	}
}
