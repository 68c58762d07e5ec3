package wire

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

const canPark = true

// parkingLot watches idle connections through one epoll set, so that each needs
// no goroutine: a stack is several times the rest of an idle subscriber.
type parkingLot struct {
	fd   int
	file *os.File // lets Go's own poller wait on the set

	mu     sync.Mutex
	parked map[int32]*Conn
}

func newParkingLot() (*parkingLot, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	return &parkingLot{fd: fd, file: os.NewFile(uintptr(fd), "epoll"), parked: map[int32]*Conn{}}, nil
}

// park reports whether the lot took the connection. It will serve it again, on
// a new goroutine, when there is input or the socket is shut down.
func (l *parkingLot) park(c *Conn) bool {
	fd := c.Descriptor()
	l.mu.Lock()
	l.parked[int32(fd)] = c
	l.mu.Unlock()
	if unix.EpollCtl(l.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}) != nil {
		l.take(int32(fd))
		return false
	}
	return true
}

func (l *parkingLot) take(fd int32) *Conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.parked[fd]
	delete(l.parked, fd)
	return c
}

// watch runs until close.
func (l *parkingLot) watch() {
	raw, err := l.file.SyscallConn()
	if err != nil {
		return // already closed
	}
	events := make([]unix.EpollEvent, 128)
	_ = raw.Read(func(uintptr) bool {
		for {
			n, err := unix.EpollWait(l.fd, events, 0)
			if n <= 0 && err == nil {
				return false
			}
			for _, event := range events[:max(n, 0)] {
				_ = unix.EpollCtl(l.fd, unix.EPOLL_CTL_DEL, int(event.Fd), nil)
				go l.take(event.Fd).serve()
			}
			runtime.Gosched() // or a crowd that wakes at once fills the run queue ahead of active clients
		}
	})
}

func (l *parkingLot) close() { _ = l.file.Close() }
