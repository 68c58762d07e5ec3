package wire

import "time"

const (
	// From this much pending output, the publishers that feed a connection look after it.
	heavyBacklog = 256 << 10
	// From this much they are paced, unless the output limit asks for it sooner.
	paceBacklog = 4 << 20
	// Together, they then feed it no faster than this, unless it drains faster.
	pacePerByte = time.Millisecond / (64 << 10)
	maxPause    = 100 * time.Millisecond
	// A socket that takes nothing for this long is stuck, and nobody waits for it.
	stuckAfter = 200 * time.Millisecond
)

// stall is the state of a connection that is behind. Most never need one.
type stall struct {
	progressAt instant // when a full socket last took bytes; zero if it is not full
	overSoftAt instant
	pauseUntil instant
}

func (c *Conn) stalled() *stall {
	if c.stall == nil {
		c.stall = new(stall)
	}
	return c.stall
}

func (c *Conn) limit() *OutputLimit { return c.hub.limits.Load().of(c.subscriber.Load()) }

// paceFrom is well short of both limits, so that a draining subscriber meets neither.
func (l *OutputLimit) paceFrom() int {
	from := paceBacklog
	if l.Soft > 0 {
		from = min(from, l.Soft/2)
	}
	if l.Hard > 0 {
		from = min(from, l.Hard/4)
	}
	return from
}

func (l *OutputLimit) watchFrom() int { return min(heavyBacklog, l.paceFrom()) }

// watch applies the output limit to a backlog that has just grown by added bytes.
func (c *Conn) watch(limit *OutputLimit, added int) {
	if c.pending <= limit.paceFrom() {
		return
	}
	s, t := c.stalled(), now()
	s.pauseUntil = min(max(s.pauseUntil, t).add(time.Duration(added)*pacePerByte), t.add(maxPause))

	overSoft := limit.Soft > 0 && c.pending > limit.Soft
	switch {
	case !overSoft:
		s.overSoftAt = 0
	case s.overSoftAt == 0:
		s.overSoftAt = t
	}
	if limit.Hard > 0 && c.pending > limit.Hard || overSoft && s.overSoftAt.age() > limit.SoftFor {
		c.abortLocked(ErrOutputLimit)
	}
}

// relax notes that a writer has sent all that it took.
func (c *Conn) relax() {
	c.stall.progressAt = 0
	if c.pending <= c.limit().paceFrom() {
		c.stall = nil
	}
}

// Pace sends what it can of the output, and pauses the caller, who has just
// added to it, if the client is reading but far behind.
func (c *Conn) Pace() {
	c.Flush()
	c.mu.Lock()
	var until instant
	if c.stall != nil {
		until = c.stall.pauseUntil
	}
	c.mu.Unlock()
	if until != 0 {
		c.hub.CheckTotal()
	}
	for until != 0 && c.worthWaitingFor(until) {
		time.Sleep(time.Millisecond)
		c.Flush()
	}
}

func (c *Conn) worthWaitingFor(until instant) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.aborted || c.stall == nil || c.pending <= c.limit().paceFrom():
		return false
	case c.stall.progressAt == 0:
		return true // the socket has room, so the backlog is the server's own
	}
	return c.stall.progressAt.age() < stuckAfter && now() < until
}
