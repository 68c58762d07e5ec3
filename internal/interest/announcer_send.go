package interest

import (
	"runtime"
	"time"

	"github.com/slotcast/slotcast/internal/control"
)

// The methods in this file run on one goroutine, which keeps each session's
// announcements in order without a lock being held while they are sent.

// serve does whatever is due.
func (a *Announcer) serve(source Source) {
	fresh, wanted := a.openedSessions()
	switch {
	case wanted && !a.watching.Load():
		a.watching.Store(true)
		source.Watch(a)
	case !wanted && a.watching.Load():
		source.Unwatch()
		a.watching.Store(false)
		a.mu.Lock()
		a.catalog = newCatalog()
		a.mu.Unlock()
	}
	if len(fresh) > 0 {
		a.copyCatalog(fresh)
	}
	a.flush()
}

func (a *Announcer) openedSessions() (fresh []*session, anySession bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.sessions {
		if s.phase == opened {
			fresh = append(fresh, s)
		}
	}
	return fresh, len(a.sessions) > 0
}

// copyCatalog sends the whole catalog, a chunk at a time. In between, clients
// subscribe and the other sessions are served. A name that comes or goes
// meanwhile is recorded as a change, whether or not the walk meets it.
func (a *Announcer) copyCatalog(sessions []*session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range sessions {
		s.phase = copying
	}
	size := 0
	for c := range a.catalog.all() {
		for _, s := range sessions {
			s.record(c)
		}
		if size += changeHeader + len(c.pattern); size >= chunkSize {
			size = 0
			a.mu.Unlock()
			a.flush()
			runtime.Gosched() // or a client that the unlock woke might find no free core
			a.mu.Lock()
		}
	}
	for _, s := range sessions {
		s.phase, s.heard, s.copyEnd = complete, time.Now(), s.sent+uint64(len(s.chunks))
	}
}

func (a *Announcer) flush() {
	for link, due := range a.takeDue() {
		for _, next := range due {
			a.announcements.Send(link, next)
		}
	}
}

// takeDue also ends the sessions of routers that have fallen silent, so that
// changes do not pile up for them.
func (a *Announcer) takeDue() map[control.Link][]announcement {
	due, timeout := map[control.Link][]announcement{}, a.timeout()
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	for link, s := range a.sessions {
		if s.phase == complete && now.Sub(s.heard) > 2*timeout && now.After(s.leaseEnd) {
			delete(a.sessions, link)
			due[link] = []announcement{{Session: s.id, Ended: true}}
		} else {
			due[link] = s.take(a.version, timeout/leasesPerTimeout, now)
		}
	}
	return due
}
