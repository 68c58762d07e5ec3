package interest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotcast/slotcast/internal/control"
	"github.com/slotcast/slotcast/pubsub"
)

// Source is the node's subscriptions, such as a *pubsub.Registry.
type Source interface {
	Watch(watcher pubsub.Watcher)
	Unwatch()
}

// Announcer tells the routers that ask what this node wants.
type Announcer struct {
	announcements control.Topic[announcement]
	timeout       func() time.Duration
	wake          signal
	watching      atomic.Bool

	mu       sync.Mutex // taken under the source's lock
	catalog  catalog
	version  uint64 // rises with each change
	needed   uint64 // the version of the last change that widened the interest
	sessions map[control.Link]*session
	progress chan struct{} // closed when a wait may be over; nil if nobody waits
}

// Appeared implements pubsub.Watcher.
func (a *Announcer) Appeared(kind pubsub.Kind, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c, changed := a.catalog.add(kind, name); changed {
		a.record(c)
		a.needed = a.version
	}
}

// Vanished implements pubsub.Watcher.
func (a *Announcer) Vanished(kind pubsub.Kind, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c, changed := a.catalog.remove(kind, name); changed {
		a.record(c)
	}
}

func (a *Announcer) record(c change) {
	a.version++
	for _, s := range a.sessions {
		if s.phase != opened {
			s.record(c)
		}
	}
	a.wake.raise()
}

// Pending reports whether Await would wait. It may be called under the source's lock.
func (a *Announcer) Pending() bool {
	if !a.watching.Load() {
		return false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return !a.safeAt(a.needed).IsZero()
}

// safeAt returns when the last lease ends whose holder has not confirmed a
// version, or the zero time if there is no such lease.
func (a *Announcer) safeAt(version uint64) (latest time.Time) {
	now := time.Now()
	for _, s := range a.sessions {
		if s.mayOverlook(version, now) && s.leaseEnd.After(latest) {
			latest = s.leaseEnd
		}
	}
	return latest
}

// Await waits until no peer can leave out a message for the subscriptions made
// so far, which takes one round trip and at worst one lease, or until ctx ends.
func (a *Announcer) Await(ctx context.Context) {
	a.mu.Lock()
	version := a.needed
	// Any later lease travels behind the changes, and so cannot hide them.
	deadline := a.safeAt(version)
	a.mu.Unlock()
	if deadline.IsZero() {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for ctx.Err() == nil {
		progress := a.progressToward(version)
		if progress == nil {
			return
		}
		select {
		case <-progress:
		case <-ctx.Done():
		}
	}
}

// progressToward returns nil if there is nothing left to wait for.
func (a *Announcer) progressToward(version uint64) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.safeAt(version).IsZero() {
		return nil
	}
	if a.progress == nil {
		a.progress = make(chan struct{})
	}
	return a.progress
}

func (a *Announcer) madeProgress() {
	if a.progress != nil {
		close(a.progress)
		a.progress = nil
	}
}

func (a *Announcer) receive(from control.Link, r request) {
	if known := a.apply(from, r); !known && r.Action != closeSession {
		a.announcements.Send(from, announcement{Session: r.Session, Ended: true})
	}
}

func (a *Announcer) apply(from control.Link, r request) (known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.madeProgress()
	s := a.sessions[from]
	if r.Action == openSession && (s == nil || r.Session > s.id) {
		s = &session{id: r.Session}
		a.sessions[from] = s
	}
	if s == nil || s.id != r.Session {
		return false
	}
	s.heard, s.confirmed = time.Now(), max(s.confirmed, r.Version)
	switch r.Action {
	case confirm:
		if !s.paced() && len(s.chunks) == 0 {
			return true
		}
		s.unconfirmed = max(s.unconfirmed-1, 0)
	case closeSession:
		delete(a.sessions, from)
	case askForLease:
		s.wantsLease = true
	case openSession:
	}
	a.wake.raise()
	return true
}

// remove ends the session of a router that is gone.
func (a *Announcer) remove(link control.Link) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.sessions, link)
	a.madeProgress()
	a.wake.raise()
}
