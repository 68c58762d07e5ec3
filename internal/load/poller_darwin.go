package load

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// poller reports which sockets are ready, level-triggered.
type poller struct {
	kqueue int
	events [maxEvents]unix.Kevent_t
	ready  [maxEvents]int
}

func newPoller() (*poller, error) {
	kqueue, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	return &poller{kqueue: kqueue}, nil
}

func (p *poller) close() { _ = unix.Close(p.kqueue) }

func (p *poller) change(event unix.Kevent_t) error {
	_, err := unix.Kevent(p.kqueue, []unix.Kevent_t{event}, nil, nil)
	return err
}

func (p *poller) watchReads(fd int) error {
	return p.change(unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD})
}

func (p *poller) watchWrites(fd int, on bool) error {
	event := unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_WRITE, Flags: unix.EV_DELETE}
	if on {
		event.Flags = unix.EV_ADD
	}
	return p.change(event)
}

// setAlarm ends a wait after a positive delay. It replaces the previous alarm.
func (p *poller) setAlarm(after time.Duration) error {
	return p.change(unix.Kevent_t{
		Filter: unix.EVFILT_TIMER,
		Flags:  unix.EV_ADD | unix.EV_ONESHOT,
		Fflags: unix.NOTE_NSECONDS | unix.NOTE_CRITICAL,
		Data:   int64(after),
	})
}

// poll returns the ready descriptors, valid until the next call.
func (p *poller) poll(block bool) ([]int, error) {
	timeout := &unix.Timespec{}
	if block {
		timeout = nil
	}
	n, err := unix.Kevent(p.kqueue, nil, p.events[:], timeout)
	if err != nil {
		if errors.Is(err, unix.EINTR) {
			err = nil
		}
		return nil, err
	}
	ready := p.ready[:0]
	for _, event := range p.events[:n] {
		if event.Filter != unix.EVFILT_TIMER {
			ready = append(ready, int(event.Ident))
		}
	}
	return ready, nil
}
