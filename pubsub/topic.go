package pubsub

import (
	"iter"
	"maps"

	"github.com/slotcast/slotcast/slots"
)

// topic is a channel, pattern or shard channel with at least one subscriber.
// Most have just one, which is kept inline: a topic then takes 48 bytes.
type topic struct {
	name        string
	crowd       *crowd // replaces only, from the second subscriber on
	only        [1]member
	placeInSlot uint32
	slot        slots.Slot
	kind        Kind
	reported    bool // to the watcher
}

// member is one subscription, as its topic sees it.
type member struct {
	id    subscriberID
	place uint32 // of the topic in the subscriber's list
	muted bool   // not yet acknowledged, so it receives nothing
}

type crowd struct {
	members []member
	places  map[subscriberID]uint32 // once members are too many to scan
}

const maxScannedMembers = 32

func (t *topic) members() []member {
	switch {
	case t.crowd != nil:
		return t.crowd.members
	case t.only[0].id != 0:
		return t.only[:]
	}
	return nil
}

// find returns the index of a subscriber among the members.
func (t *topic) find(id subscriberID) (uint32, bool) {
	if t.crowd != nil && t.crowd.places != nil {
		i, found := t.crowd.places[id]
		return i, found
	}
	for i, m := range t.members() {
		if m.id == id {
			return uint32(i), true
		}
	}
	return 0, false
}

// member returns a subscriber's membership, or nil.
func (t *topic) member(id subscriberID) *member {
	if i, found := t.find(id); found {
		return &t.members()[i]
	}
	return nil
}

func (t *topic) add(m member) {
	if t.crowd == nil {
		if t.only[0].id == 0 {
			t.only[0] = m
			return
		}
		t.crowd, t.only[0] = &crowd{members: []member{t.only[0]}}, member{}
	}
	c := t.crowd
	c.members = append(c.members, m)
	if c.places == nil && len(c.members) > maxScannedMembers {
		c.places = map[subscriberID]uint32{}
	}
	for c.places != nil && len(c.places) < len(c.members) {
		c.places[c.members[len(c.places)].id] = uint32(len(c.places))
	}
}

// remove takes out the member at an index that find returned.
func (t *topic) remove(i uint32) {
	c := t.crowd
	if c == nil {
		t.only[0] = member{}
		return
	}
	id := c.members[i].id
	var moved member
	c.members, moved = swapRemove(c.members, i)
	if c.places != nil {
		c.places[moved.id] = i
		delete(c.places, id)
	}
}

// stepsPerHold is how much work a long job does before it lets others at the lock.
const stepsPerHold = 512

// topicTable is the topics of one kind, by name.
type topicTable struct {
	byName map[string]*topic
	peak   int
}

func (tt *topicTable) add(t *topic) {
	if tt.byName == nil {
		tt.byName = map[string]*topic{}
	}
	tt.byName[t.name] = t
	tt.peak = max(tt.peak, len(tt.byName))
}

func (tt *topicTable) remove(t *topic) {
	delete(tt.byName, t.name)
	// Go's maps never shrink. Copy what is left of a burst while that is cheap.
	if left := len(tt.byName); left < 8*stepsPerHold && left < tt.peak/16 {
		tt.byName, tt.peak = maps.Collect(maps.All(tt.byName)), left
	}
}

// all yields every topic that outlasts the walk, and calls breathe now and
// then, which may release the lock for a moment.
func (tt *topicTable) all(breathe func()) iter.Seq[*topic] {
	return func(yield func(*topic) bool) {
		steps := 0
		for _, t := range tt.byName {
			if len(t.members()) > 0 && !yield(t) {
				return
			}
			if steps++; steps%stepsPerHold == 0 {
				breathe()
			}
		}
	}
}
