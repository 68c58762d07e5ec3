package load

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// poller reports which sockets are ready, level-triggered. Its alarm is a
// timerfd because epoll's own timeout counts whole milliseconds.
type poller struct {
	epoll, timer int
	events       [maxEvents]unix.EpollEvent
	ready        [maxEvents]int
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &poller{epoll: epoll}
	if p.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC); err == nil {
		err = p.control(unix.EPOLL_CTL_ADD, p.timer, unix.EPOLLIN|unix.EPOLLET)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *poller) close() {
	_ = unix.Close(p.timer)
	_ = unix.Close(p.epoll)
}

func (p *poller) control(operation, fd int, events uint32) error {
	return unix.EpollCtl(p.epoll, operation, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (p *poller) watchReads(fd int) error { return p.control(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN) }

func (p *poller) watchWrites(fd int, on bool) error {
	if on {
		return p.control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN|unix.EPOLLOUT)
	}
	return p.control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN)
}

// setAlarm ends a wait after a positive delay. It replaces the previous alarm.
func (p *poller) setAlarm(after time.Duration) error {
	return unix.TimerfdSettime(p.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}, nil)
}

// poll returns the ready descriptors, valid until the next call.
func (p *poller) poll(block bool) ([]int, error) {
	timeout := 0
	if block {
		timeout = -1
	}
	n, err := unix.EpollWait(p.epoll, p.events[:], timeout)
	if err != nil {
		if errors.Is(err, unix.EINTR) {
			err = nil
		}
		return nil, err
	}
	ready := p.ready[:0]
	for _, event := range p.events[:n] {
		if fd := int(event.Fd); fd != p.timer {
			ready = append(ready, fd)
		}
	}
	return ready, nil
}
