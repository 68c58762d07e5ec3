package pubsub

import (
	"iter"
	"slices"
	"sync"

	"github.com/slotcast/slotcast/pubsub/block"
)

// Fanout is a batch of messages matched against the registry. It holds off
// edits until Done, so its holder must not wait for anything.
//
// The work is per distinct channel and per subscriber, not per delivery.
// Subscribers that match the batch in the same way form an audience, whose
// messages are encoded once, in the order published, and handed to each as one run.
type Fanout[S any] struct {
	matched
	registry   *Registry[S]
	stripe     *sync.RWMutex
	audienceOf []int32 // by subscriber id; 0 for those who get nothing
	recipients []subscriberID
}

// matched is the part of a Fanout that does not depend on who the subscribers are.
type matched struct {
	batch     *Batch
	reach     []reach // by group
	routes    []route
	audiences []audience
	encoder
}

// reach is who receives a group's messages.
type reach struct {
	receivers  int32
	firstRoute int32
	echoed     bool // the publisher is among the receivers
}

// route is one way that a group reaches subscribers: by its channel, or by a pattern.
type route struct {
	group   int32
	topic   *topic
	glob    *Glob // nil for a channel
	echoed  bool
	headers [2][]byte // by protocol, encoded on first use
}

// audience is a set of routes: those of its parent, and one more.
type audience struct {
	parent, route int32
	// Members that the latest route reached have moved on to this child.
	splitBy, child int32
	runs           [2][]block.Piece // by protocol, encoded on first use
}

// Match finds the receivers of a batch, which must stay unchanged until Done. The
// publisher, which may be nil, is left out of Deliveries: its own copies come from AppendEcho.
func (r *Registry[S]) Match(batch *Batch, publisher *Subscriber[S]) *Fanout[S] {
	f, _ := r.fanouts.Get().(*Fanout[S])
	if f == nil {
		f = &Fanout[S]{registry: r, stripe: r.lock.stripe()}
	}
	f.batch = batch
	f.reach = zeroed(f.reach, len(f.batch.Groups))

	f.stripe.RLock()
	f.findRoutes()
	var publisherID subscriberID
	if publisher != nil {
		publisherID = publisher.id
	}
	f.formAudiences(publisherID)
	return f
}

// matchingBudget is how much MatchCost may be spent under the lock.
const matchingBudget = 1 << 20

// findRoutes lists each group's channel and matching patterns.
func (f *Fanout[S]) findRoutes() {
	r := f.registry
	tried, cost := 0, 0
	for i := range f.batch.Groups {
		g, kind := &f.batch.Groups[i], Channel
		if g.Shard {
			kind = Shard
		}
		if t := r.topics[kind].byName[string(g.Channel)]; t != nil {
			f.routes = append(f.routes, route{group: int32(i), topic: t})
		}
		if g.Shard || len(r.topics[Pattern].byName) == 0 {
			continue
		}
		for glob, t := range r.patterns.Candidates(g.Channel) {
			f.routes = append(f.routes, route{group: int32(i), topic: t, glob: glob})
			cost += MatchCost(t.name, g.Channel)
		}
		if cost > matchingBudget {
			// Crafted patterns must slow only this publisher. A topic that loses its
			// subscribers meanwhile stays valid, and empty.
			f.stripe.RUnlock()
			tried, cost = f.dropMismatches(tried), 0
			f.stripe.RLock()
		}
	}
	if cost > 0 {
		f.dropMismatches(tried)
	}
}

// dropMismatches tries the routes from an index on, and returns how many are left in all.
func (m *matched) dropMismatches(from int) int {
	kept := slices.DeleteFunc(m.routes[from:], func(rt route) bool {
		return rt.glob != nil && !rt.glob.Match(m.batch.Groups[rt.group].Channel)
	})
	m.routes = m.routes[:from+len(kept)]
	return len(m.routes)
}

// formAudiences starts everyone in the empty audience, and lets each route in
// turn split off the subscribers that it reaches.
func (f *Fanout[S]) formAudiences(publisher subscriberID) {
	if missing := len(f.registry.subscribers) - len(f.audienceOf); missing > 0 {
		f.audienceOf = append(f.audienceOf, make([]int32, missing)...)
	}
	f.audiences = append(f.audiences, audience{splitBy: none})
	for i := range f.routes {
		rt, index := &f.routes[i], int32(i)
		g := &f.reach[rt.group]
		for _, m := range rt.topic.members() {
			if m.id == publisher {
				if !g.echoed {
					g.echoed, g.firstRoute = true, index
				}
				rt.echoed = true
				g.receivers++
				continue
			}
			if m.muted {
				continue
			}
			g.receivers++
			from := f.audienceOf[m.id]
			if from == 0 {
				f.recipients = append(f.recipients, m.id)
			}
			if f.audiences[from].splitBy != index {
				f.audiences[from].splitBy, f.audiences[from].child = index, int32(len(f.audiences))
				f.audiences = append(f.audiences, audience{parent: from, route: index, splitBy: none})
			}
			f.audienceOf[m.id] = f.audiences[from].child
		}
	}
}

// Receivers returns the number of deliveries of message i, as PUBLISH reports it.
func (m *matched) Receivers(i int) int { return m.GroupReceivers(int(m.batch.GroupOf(i))) }

// GroupReceivers is Receivers for each message of a group.
func (m *matched) GroupReceivers(group int) int { return int(m.reach[group].receivers) }

// Deliveries yields each subscriber's sink with its messages, in the order
// published. The pieces are valid until Done. A subscriber that is owed more
// than maxBytes gets none, and must be disconnected.
func (f *Fanout[S]) Deliveries(maxBytes int) iter.Seq2[S, []block.Piece] {
	return func(yield func(S, []block.Piece) bool) {
		for _, id := range f.recipients {
			s := f.registry.subscribers[id]
			run := &f.audiences[f.audienceOf[id]].runs[s.protocol]
			if *run == nil {
				*run = f.encodeRun(f.audienceOf[id], s.protocol, maxBytes)
			}
			if !yield(s.Sink, *run) {
				return
			}
		}
	}
}

// Done ends the fan-out. It must not be used again.
func (f *Fanout[S]) Done() {
	f.stripe.RUnlock()
	for _, id := range f.recipients {
		f.audienceOf[id] = 0
	}
	f.recipients, f.batch = f.recipients[:0], nil
	f.routes, f.audiences = emptied(f.routes), emptied(f.audiences)
	f.release()
	f.registry.fanouts.Put(f)
}
