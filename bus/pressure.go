package bus

import (
	"cmp"
	"time"
)

const (
	// A full link that drains more slowly, in bytes per second, is given up on.
	minDrainRate = 1 << 20
	// A paced link that is over half full pauses publishers for pacePause per
	// paceBytes, while acknowledgements are at most paceSilence apart.
	paceBytes   = 64 << 10
	pacePause   = time.Millisecond
	paceSilence = 250 * time.Millisecond
)

// pressure is the state of a link that is over half full.
type pressure struct {
	since    instant // the start of the current measurement of its rate
	fullAt   instant // when a publisher first found it full since then
	drained  int     // bytes acknowledged since then
	unpaced  int     // bytes queued since the last pause
	room     chan struct{}
	peerGone bool
}

func (p *pressure) wakePublishers() {
	if p.room != nil {
		close(p.room)
		p.room = nil
	}
}

// awaitRoom returns once the link has room, is dropping or is closed, and
// reports whether this call gave up on it. It releases s.mu while it waits.
// A link with any room takes a whole batch, so large messages cannot starve.
func (s *Sender) awaitRoom() (gaveUp bool) {
	p := &s.pressure
	for s.queue.size() >= s.limits.LinkBytes && !s.dropping && !s.closed {
		patience := p.patience(s.limits.Timeout)
		if s.paced || patience <= 0 {
			s.dropping = true
			s.stats.GapsSent++
			p.wakePublishers()
			return true
		}
		if p.room == nil {
			p.room = make(chan struct{})
		}
		room, asleep := p.room, now()
		s.mu.Unlock()
		select {
		case <-room:
		case <-time.After(patience):
		}
		s.mu.Lock()
		if now().since(asleep) > patience+s.limits.Timeout/2 {
			p.fullAt = 0 // this process was not running
		}
	}
	return false
}

// patience returns how much longer to wait for a full link. It always gets a
// little time, since it may be this process that has been standing still.
func (p *pressure) patience(timeout time.Duration) time.Duration {
	t := now()
	p.since, p.fullAt = cmp.Or(p.since, t), cmp.Or(p.fullAt, t)
	if p.peerGone {
		timeout /= 8
	}
	return max(timeout-t.since(p.since), timeout/4-t.since(p.fullAt))
}

// noteQueued returns how long the publisher of these bytes should pause.
func (s *Sender) noteQueued(bytes int) time.Duration {
	if s.queue.size() <= s.limits.LinkBytes/2 {
		return 0
	}
	p := &s.pressure
	if p.since == 0 {
		p.since = now()
	}
	if !s.paced || now().since(s.lastAck) > paceSilence {
		return 0
	}
	p.unpaced += bytes
	pauses := p.unpaced / paceBytes
	p.unpaced %= paceBytes
	return time.Duration(pauses) * pacePause
}

// relieve notes that the receiver is there and has taken some bytes.
func (s *Sender) relieve(bytes int) {
	p := &s.pressure
	p.drained += bytes
	switch {
	case s.queue.size() <= s.limits.LinkBytes/2:
		p.since, p.fullAt, p.drained = 0, 0, 0
		s.dropping = false
		s.reportLoss()
	case float64(p.drained) >= minDrainRate*s.limits.Timeout.Seconds():
		p.since, p.fullAt, p.drained = now(), 0, 0
	}
	p.wakePublishers()
}

// setPeerGone shortens the wait for a peer whose port refuses connections: its
// backlog will most likely be discarded anyway.
func (s *Sender) setPeerGone(gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pressure.peerGone = gone
	s.pressure.wakePublishers()
}
