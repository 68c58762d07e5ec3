package bus

import "time"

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
		if p.since == 0 {
			p.since = now()
		}
		patience := s.limits.Timeout
		if p.peerGone {
			patience /= 8
		}
		patience -= now().since(p.since)
		if s.paced || patience <= 0 {
			s.dropping = true
			s.stats.GapsSent++
			p.wakePublishers()
			return true
		}
		if p.room == nil {
			p.room = make(chan struct{})
		}
		room := p.room
		s.mu.Unlock()
		select {
		case <-room:
		case <-time.After(patience):
		}
		s.mu.Lock()
	}
	return false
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
		p.since, p.drained = 0, 0
		s.dropping = false
		s.reportLoss()
	case float64(p.drained) >= minDrainRate*s.limits.Timeout.Seconds():
		p.since, p.drained = now(), 0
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
