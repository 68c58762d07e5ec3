package interest

import (
	"slices"
	"time"
)

const (
	// chunkSize keeps short the time for which a router's publishers wait while it
	// applies one announcement.
	chunkSize = 64 << 10
	// copyWindow is how many chunks of a catalog may be unconfirmed. Heartbeats
	// wait behind them, at a router that may be reading all its peers' catalogs.
	copyWindow = 4
)

// session is an announcer's record of one router.
type session struct {
	id    uint64
	phase phase
	heard time.Time

	chunks      [][]byte // changes that are yet to be sent
	sent        uint64   // the last announcement's Number
	copyEnd     uint64   // the Number of the catalog's last chunk, once complete
	unconfirmed int      // chunks that were sent while paced
	sentVersion uint64
	confirmed   uint64 // a version
	wantsLease  bool
	leaseEnd    time.Time // no earlier than the router reckons it
}

type phase uint8

const (
	opened   phase = iota // nothing is recorded yet
	copying               // the catalog is being recorded, and changes with it
	complete              // only changes are left to record
)

func (s *session) record(c change) {
	if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1]) >= chunkSize {
		s.chunks = append(s.chunks, nil)
	}
	last := &s.chunks[len(s.chunks)-1]
	*last = c.appendTo(*last)
}

// paced is true until the catalog is sent. Later changes must not wait, or they
// could pile up faster than they leave.
func (s *session) paced() bool { return s.phase != complete || s.sent < s.copyEnd }

// take returns what is due to be sent, given the announcer's present version.
func (s *session) take(version uint64, lease time.Duration, now time.Time) []announcement {
	var due []announcement
	add := func(changes []byte) {
		s.sent++
		due = append(due, announcement{Session: s.id, Number: s.sent, Changes: changes})
	}
	count := len(s.chunks)
	if s.paced() {
		count = min(count, copyWindow-s.unconfirmed)
		s.unconfirmed += count
	}
	for _, chunk := range s.chunks[:count] {
		add(chunk)
	}
	s.chunks = slices.Delete(s.chunks, 0, count)
	allSent := s.phase == complete && len(s.chunks) == 0
	hasNews := len(due) > 0 || s.sentVersion != version || s.wantsLease
	if !allSent || !hasNews {
		return due
	}

	if len(due) == 0 {
		add(nil)
	}
	last := &due[len(due)-1]
	last.Version, s.sentVersion = version, version
	if s.wantsLease {
		last.Lease, s.wantsLease = lease, false
		// The margin allows for clocks that run at different rates.
		if end := now.Add(lease + lease/100); end.After(s.leaseEnd) {
			s.leaseEnd = end
		}
	}
	return due
}

// mayOverlook reports whether the router could still leave out a message that
// is wanted since the given version.
func (s *session) mayOverlook(version uint64, now time.Time) bool {
	return s.confirmed < version && now.Before(s.leaseEnd)
}
