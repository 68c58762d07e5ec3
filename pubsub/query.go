package pubsub

import (
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// Totals counts, by Kind, the names that have a subscriber and the subscriptions to them.
type Totals struct {
	Names, Subscriptions [kinds]int
	Subscribers          int
}

// read takes the lock for reading, until the result is called.
func (r *Registry[S]) read() (done func()) {
	stripe := r.lock.stripe()
	stripe.RLock()
	return stripe.RUnlock
}

// Totals returns the present counts.
func (r *Registry[S]) Totals() Totals {
	defer r.read()()
	totals := Totals{Subscriptions: r.subscriptions, Subscribers: len(r.subscribers) - 1 - len(r.freeIDs)}
	for kind := range r.topics {
		totals.Names[kind] = len(r.topics[kind].byName)
	}
	return totals
}

// Count returns the number of subscribers of one name.
func (r *Registry[S]) Count(kind Kind, name []byte) int {
	defer r.read()()
	if t := r.topics[kind].byName[string(name)]; t != nil {
		return len(t.members())
	}
	return 0
}

// Names returns the names of a kind that have a subscriber, in no order.
func (r *Registry[S]) Names(kind Kind) []string {
	names := make([]string, 0, r.Totals().Names[kind])
	done := r.read()
	for t := range r.topics[kind].all(func() { done(); done = r.read() }) {
		names = append(names, t.name)
	}
	done()
	return names
}

// NamesOf returns one subscriber's names of a kind.
func (r *Registry[S]) NamesOf(s *Subscriber[S], kind Kind) []string {
	topics := r.topicsOf(s, kind)
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = t.name
	}
	return names
}

// ListensIn reports whether the subscriber has a channel of a kind in any of the slots.
func (r *Registry[S]) ListensIn(s *Subscriber[S], kind Kind, set *slots.Set) bool {
	return slices.ContainsFunc(r.topicsOf(s, kind), func(t *topic) bool { return set.Has(t.slot) })
}

// topicsOf returns a copy, whose names and slots may be read without the lock.
func (r *Registry[S]) topicsOf(s *Subscriber[S], kind Kind) []*topic {
	defer r.read()()
	return slices.Clone(s.topics[kind])
}

// Receivers returns the subscribers that a message on a channel would reach,
// whether it were classic or shard.
func (r *Registry[S]) Receivers(channel []byte) []*Subscriber[S] {
	f := r.Match(NewBatch(Message{Channel: channel}, Message{Channel: channel, Shard: true}), nil)
	defer f.Done()
	receivers := make([]*Subscriber[S], len(f.recipients))
	for i, id := range f.recipients {
		receivers[i] = r.subscribers[id]
	}
	return receivers
}
