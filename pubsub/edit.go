package pubsub

import (
	"iter"
	"runtime"

	"github.com/slotcast/slotcast/slots"
)

// Edit is exclusive access to the registry, until Done. No publish runs
// meanwhile, so its holder must be brief and must not wait for anything.
type Edit[S any] struct{ r *Registry[S] }

// Edit waits for the fan-outs in progress, and holds back new ones.
func (r *Registry[S]) Edit() Edit[S] {
	r.lock.lock()
	return Edit[S]{r}
}

// Done ends the edit.
func (e Edit[S]) Done() { e.r.lock.unlock() }

func (e Edit[S]) breathe() {
	e.r.lock.unlock()
	runtime.Gosched()
	e.r.lock.lock()
}

// Subscribe adds a subscription, unless it exists. It is muted until Unmute, so
// that no message can overtake an acknowledgement that has to wait.
func (e Edit[S]) Subscribe(s *Subscriber[S], kind Kind, name []byte) {
	r := e.r
	if s.id == 0 {
		r.assignID(s)
	}
	if s.held == nil {
		s.held = new(held)
	}
	t := r.topics[kind].byName[string(name)]
	if t == nil {
		t = r.addTopic(kind, name)
	} else if t.member(s.id) != nil {
		return
	}
	t.add(member{id: s.id, place: uint32(len(s.topics[kind])), muted: true})
	s.topics[kind] = append(s.topics[kind], t)
	s.held.muted = append(s.held.muted, t)
	s.counts[kind].Add(1)
	r.subscriptions[kind]++
}

// Ended yields the shard channels whose end the subscriber must be told of after
// its acknowledgements: those that EndSlot held back, and muted ones in lost
// slots, which it ends. Call it between Subscribe and Unmute.
func (e Edit[S]) Ended(s *Subscriber[S], lost func(slots.Slot) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, name := range s.held.ended {
			if !yield(name) {
				return
			}
		}
		for _, t := range s.held.muted {
			if t.kind != Shard || !lost(t.slot) || t.member(s.id) == nil {
				continue
			}
			if e.r.leave(s, t); !yield(t.name) {
				return
			}
		}
	}
}

// Unmute starts delivery to the subscriber's new subscriptions.
func (e Edit[S]) Unmute(s *Subscriber[S]) {
	if s.held == nil {
		return
	}
	for _, t := range s.held.muted {
		if m := t.member(s.id); m != nil {
			m.muted = false
		}
	}
	s.held = nil
}

// Unsubscribe ends a subscription, if it exists.
func (e Edit[S]) Unsubscribe(s *Subscriber[S], kind Kind, name []byte) {
	if t := e.r.topics[kind].byName[string(name)]; t != nil {
		e.r.leave(s, t)
	}
}

// UnsubscribeOne ends one of the subscriber's subscriptions of a kind, of which
// it must have some, and returns its name.
func (e Edit[S]) UnsubscribeOne(s *Subscriber[S], kind Kind) string {
	t := s.topics[kind][len(s.topics[kind])-1]
	e.r.leave(s, t)
	return t.name
}

// UnsubscribeAll ends every subscription. It lets publishers in between steps.
func (e Edit[S]) UnsubscribeAll(s *Subscriber[S]) {
	steps := 0
	for kind := range Kind(kinds) {
		for len(s.topics[kind]) > 0 {
			e.UnsubscribeOne(s, kind)
			if steps++; steps%stepsPerHold == 0 {
				e.breathe()
			}
		}
	}
}

// EndSlot ends the shard subscriptions in a slot, and yields each. It lets
// publishers in between steps. Subscribers whose acknowledgements are waiting
// learn of it from Ended instead, after those.
func (e Edit[S]) EndSlot(slot slots.Slot) iter.Seq2[*Subscriber[S], string] {
	return func(yield func(*Subscriber[S], string) bool) {
		steps := 0
		// Walking backwards stays right under swapRemove, ours and others'.
		for i := len(e.r.bySlot[slot]) - 1; i >= 0; i = min(i, len(e.r.bySlot[slot])) - 1 {
			t := e.r.bySlot[slot][i]
			for j := len(t.members()) - 1; j >= 0; j-- {
				m := t.members()[j]
				if m.muted {
					continue
				}
				s := e.r.subscribers[m.id]
				e.r.leave(s, t)
				if steps++; s.held != nil {
					s.held.ended = append(s.held.ended, t.name)
				} else if !yield(s, t.name) {
					return
				}
			}
			if steps >= stepsPerHold {
				steps = 0
				e.breathe()
			}
		}
	}
}

func (r *Registry[S]) leave(s *Subscriber[S], t *topic) {
	i, found := t.find(s.id)
	if !found {
		return
	}
	place := t.members()[i].place
	var moved *topic
	s.topics[t.kind], moved = swapRemove(s.topics[t.kind], place)
	moved.member(s.id).place = place
	t.remove(i)
	s.counts[t.kind].Add(-1)
	r.subscriptions[t.kind]--

	if len(t.members()) == 0 {
		r.removeTopic(t)
	}
	if !s.Subscribed() {
		r.freeIDs = append(r.freeIDs, s.id)
		r.subscribers[s.id], s.id = nil, 0
	}
}

func (r *Registry[S]) assignID(s *Subscriber[S]) {
	if last := len(r.freeIDs) - 1; last >= 0 {
		s.id, r.freeIDs = r.freeIDs[last], r.freeIDs[:last]
		r.subscribers[s.id] = s
		return
	}
	s.id = subscriberID(len(r.subscribers))
	r.subscribers = append(r.subscribers, s)
}
