package bus

import (
	"cmp"
	"time"
)

// Limits bound what a link holds and how long it waits. A zero field takes its
// default.
type Limits struct {
	// LinkBytes is the unacknowledged data at which a link is full: 32 MiB.
	LinkBytes int
	// TotalBytes is shared out evenly among a Bus's links: 256 MiB.
	TotalBytes int
	// MaxAge is how long unacknowledged data is kept: 30 s.
	MaxAge time.Duration
	// Timeout is the node timeout: 2 s. Heartbeats go out four times as often.
	Timeout time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{
		LinkBytes:  cmp.Or(l.LinkBytes, 32<<20),
		TotalBytes: cmp.Or(l.TotalBytes, 256<<20),
		MaxAge:     cmp.Or(l.MaxAge, 30*time.Second),
		Timeout:    cmp.Or(l.Timeout, 2*time.Second),
	}
}

// MaxMessageSize is the largest channel plus payload that may be sent.
func (l Limits) MaxMessageSize() int { return min(l.withDefaults().LinkBytes, maxFrameSize) }

// Share returns the limits for each of so many links. Their shares of the total
// are fixed, so that stuck links cannot take the room of healthy ones.
func (l Limits) Share(links int) Limits {
	l = l.withDefaults()
	l.LinkBytes = min(l.LinkBytes, l.TotalBytes/links)
	return l
}
