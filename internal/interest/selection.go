package interest

import (
	"slices"
	"sync"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

// Selection picks from one batch of messages, for one peer after another.
type Selection struct {
	// Picked says, after Pick, whether to send each message.
	Picked []bool

	messages []pubsub.Message
	hashes   []uint32
	now      time.Time
}

var selections = sync.Pool{New: func() any { return new(Selection) }}

// Select prepares a batch, without allocating. The caller must Release the result.
func Select(messages []pubsub.Message) *Selection {
	s := selections.Get().(*Selection)
	// Every subscription that must get these messages was acknowledged before now.
	s.messages, s.now = messages, time.Now()
	s.Picked = slices.Grow(s.Picked[:0], len(messages))[:len(messages)]
	s.hashes = slices.Grow(s.hashes[:0], len(messages))[:len(messages)]
	for i := range messages {
		if !messages[i].Shard {
			s.hashes[i] = hashBytes(messages[i].Channel)
		}
	}
	return s
}

// Release recycles the selection.
func (s *Selection) Release() {
	s.messages = nil
	selections.Put(s)
}

// Pick picks the classic messages that a peer wants, and the shard messages if
// shard is set. It returns how many it picked, and how many classic ones it
// left out; when that is none, Picked means nothing and all are to be sent.
func (s *Selection) Pick(peer *Peer, shard bool) (picked, saved int) {
	peer.mu.RLock()
	defer peer.mu.RUnlock()
	wants := &peer.table
	if !s.now.Before(peer.leaseEnd) || wants.everything {
		return len(s.messages), 0
	}
	hasPatterns := len(wants.patterns) > 0
	for i := range s.messages {
		pick := shard
		if m := &s.messages[i]; !m.Shard {
			pick = wants.channels.has(s.hashes[i]) || hasPatterns && wants.matchesPattern(m.Channel)
			if !pick {
				saved++
			}
		}
		if s.Picked[i] = pick; pick {
			picked++
		}
	}
	return picked, saved
}
