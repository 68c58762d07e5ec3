// Package pubsub knows who subscribes to what, and turns a batch of published
// messages into the bytes that each subscriber is owed. It does no I/O.
//
// Publishers read the Registry through a Fanout and subscribers change it
// through an Edit. The two exclude each other, so a batch falls wholly before
// or wholly after a change, and that is what makes subscription edges exact.
package pubsub

import (
	"sync"
	"sync/atomic"

	"github.com/slotcast/slotcast/resp"
	"github.com/slotcast/slotcast/slots"
)

// Message is one published message. Its bytes belong to the caller.
type Message = struct {
	Channel, Payload []byte
	Shard            bool
}

// Kind is one of the three separate namespaces that a client can subscribe in.
type Kind uint8

// The kinds of subscription.
const (
	Channel Kind = iota
	Pattern
	Shard

	kinds = 3
)

// Subscriber is one client's side of the registry. S is where its messages go.
type Subscriber[S any] struct {
	Sink S

	id       subscriberID // while it has a subscription
	protocol resp.Protocol
	topics   [kinds][]*topic
	counts   [kinds]atomic.Int32 // the lengths of topics, readable without the lock
	held     *held               // from Subscribe to Unmute
}

// held is what waits for a subscriber's acknowledgements to be sent.
type held struct {
	muted []*topic
	ended []string // shard channels that lost their slot meanwhile
}

// subscriberID is small and dense, so that a fan-out can index by it. Zero is none.
type subscriberID uint32

// Count returns the number of subscriptions of one kind.
func (s *Subscriber[S]) Count(kind Kind) int { return int(s.counts[kind].Load()) }

// Subscribed reports whether there is a subscription of any kind.
func (s *Subscriber[S]) Subscribed() bool {
	return s.counts[Channel].Load()|s.counts[Pattern].Load()|s.counts[Shard].Load() != 0
}

// Protocol returns how the subscriber's messages are encoded. Outside an Edit,
// only the goroutine that sets it may ask.
func (s *Subscriber[S]) Protocol() resp.Protocol { return s.protocol }

// SetProtocol changes it. Once there has been a subscription, the caller must hold an Edit.
func (s *Subscriber[S]) SetProtocol(protocol resp.Protocol) { s.protocol = protocol }

// Watcher learns of each channel and pattern, though not shard channels, when it
// gains its first subscriber and loses its last. It is called inside an Edit,
// and so must not block or use the registry.
type Watcher interface {
	Appeared(kind Kind, name string)
	Vanished(kind Kind, name string)
}

// Registry holds all subscriptions of a node.
type Registry[S any] struct {
	lock    stripedLock
	fanouts sync.Pool

	topics        [kinds]topicTable
	patterns      PatternIndex[*topic]
	bySlot        map[slots.Slot][]*topic // shard channels
	subscribers   []*Subscriber[S]        // by id
	freeIDs       []subscriberID
	subscriptions [kinds]int
	watcher       Watcher
}

// NewRegistry returns an empty registry.
func NewRegistry[S any]() *Registry[S] {
	return &Registry[S]{
		lock:        newStripedLock(),
		bySlot:      map[slots.Slot][]*topic{},
		subscribers: make([]*Subscriber[S], 1),
	}
}

// Watch reports all present channels and patterns to w before it returns, and
// all changes until Unwatch. The two must alternate, and never run at once.
func (r *Registry[S]) Watch(w Watcher) { r.setWatcher(w, r.report) }

// Unwatch ends the reports.
func (r *Registry[S]) Unwatch() { r.setWatcher(nil, func(t *topic) { t.reported = false }) }

func (r *Registry[S]) setWatcher(w Watcher, update func(*topic)) {
	edit := r.Edit()
	defer edit.Done()
	r.watcher = w
	for _, kind := range []Kind{Channel, Pattern} {
		for t := range r.topics[kind].all(edit.breathe) {
			update(t)
		}
	}
}

func (r *Registry[S]) report(t *topic) {
	if r.watcher != nil && t.kind != Shard && !t.reported {
		t.reported = true
		r.watcher.Appeared(t.kind, t.name)
	}
}

func (r *Registry[S]) addTopic(kind Kind, name []byte) *topic {
	t := &topic{name: string(name), kind: kind, slot: slots.Of(name)}
	r.topics[kind].add(t)
	switch kind {
	case Pattern:
		r.patterns.Add(Compile(t.name), t)
	case Shard:
		t.placeInSlot = uint32(len(r.bySlot[t.slot]))
		r.bySlot[t.slot] = append(r.bySlot[t.slot], t)
	case Channel:
	}
	r.report(t)
	return t
}

func (r *Registry[S]) removeTopic(t *topic) {
	r.topics[t.kind].remove(t)
	switch t.kind {
	case Pattern:
		r.patterns.Remove(Compile(t.name), t)
	case Shard:
		rest, moved := swapRemove(r.bySlot[t.slot], t.placeInSlot)
		r.bySlot[t.slot], moved.placeInSlot = rest, t.placeInSlot
	case Channel:
	}
	if t.reported && r.watcher != nil {
		r.watcher.Vanished(t.kind, t.name)
	}
}

// swapRemove overwrites list[i] with the last element, which it returns.
func swapRemove[T any](list []T, i uint32) (rest []T, moved T) {
	last := len(list) - 1
	moved = list[last]
	list[i] = moved
	clear(list[last:])
	if last < cap(list)/4 {
		return append([]T(nil), list[:last]...), moved
	}
	return list[:last], moved
}
