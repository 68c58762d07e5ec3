package load

import (
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	// errWouldBlock is a temporary net.Error, which crypto/tls survives.
	errWouldBlock   error = unix.EAGAIN
	errDisconnected       = errors.New("the server closed the connection")
)

// attached is the descriptor of a socket that Go's runtime still polls.
const attached = -1

// socket starts as an ordinary connection, and never blocks once detached.
// A goroutine per connection would cost a wake-up and a failed read each time
// that data arrives, which is as much as the server spends on sending it.
type socket struct {
	net.Conn
	fd int
	// readable is cleared by a short read, which saves the read that would fail.
	readable bool
	unsent   []byte

	// Under TLS, records are gathered in sealed and read ahead into readAhead,
	// so that a system call moves many of them.
	encrypted         bool
	sealed            []byte
	readAhead, unread []byte
}

// detach takes the descriptor away from Go's poller. Under TLS, readAhead is a
// buffer that the socket may use until a read reports errWouldBlock.
func (s *socket) detach(readAhead []byte) error {
	raw, err := s.Conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return err
	}
	var dupErr error
	if err := raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil {
		return err
	}
	s.encrypted, s.readAhead = readAhead != nil, readAhead
	return errors.Join(dupErr, s.Conn.Close())
}

func (s *socket) Close() error {
	fd := s.fd
	if fd == attached {
		return s.Conn.Close()
	}
	s.fd = attached
	return unix.Close(fd)
}

func (s *socket) Read(p []byte) (int, error) {
	switch {
	case s.fd == attached:
		return s.Conn.Read(p)
	case !s.encrypted:
		return s.readOnce(p)
	case len(s.unread) == 0:
		n, err := s.readOnce(s.readAhead)
		if err != nil {
			return 0, err
		}
		s.unread = s.readAhead[:n]
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *socket) readOnce(p []byte) (int, error) {
	if !s.readable {
		return 0, errWouldBlock
	}
	n, err := unix.Read(s.fd, p)
	s.readable = n == len(p)
	switch {
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// Write is only called by crypto/tls once the socket is detached.
func (s *socket) Write(p []byte) (int, error) {
	if s.fd == attached {
		return s.Conn.Write(p)
	}
	s.sealed = append(s.sealed, p...)
	return len(p), nil
}

// flush writes as much of unsent as the kernel takes.
func (s *socket) flush() error {
	n, err := unix.Write(s.fd, s.unsent)
	if err == nil {
		s.unsent = s.unsent[n:]
	} else if !errors.Is(err, errWouldBlock) {
		return err
	}
	return nil
}
