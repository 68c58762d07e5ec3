package interest

import (
	"slices"
	"sync"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

// Selection picks from one batch of messages, for one peer after another. A
// peer's table is asked once per channel, however many messages that has.
type Selection struct {
	grouping   pubsub.Grouping
	hashes     []uint32 // by group
	wanted     []uint8  // by group: 1 or 0
	picked     []int32  // with room for every message
	shardCount int      // of the messages
	now        time.Time
}

var selections = sync.Pool{New: func() any { return new(Selection) }}

// Select prepares a batch, without allocating. The caller must Release the result.
func Select(messages []pubsub.Message) *Selection {
	s := selections.Get().(*Selection)
	// Every subscription that must get these messages was acknowledged before now.
	s.now = time.Now()
	s.grouping.Fill(messages)
	s.hashes, s.shardCount = s.hashes[:0], 0
	for _, group := range s.grouping.Groups {
		s.hashes = append(s.hashes, hashBytes(group.Channel))
	}
	for i := range messages {
		if messages[i].Shard {
			s.shardCount++
		}
	}
	s.wanted = slices.Grow(s.wanted[:0], len(s.hashes))[:len(s.hashes)]
	s.picked = slices.Grow(s.picked[:0], len(messages))[:len(messages)]
	return s
}

// Release recycles the selection.
func (s *Selection) Release() {
	s.grouping.Clear()
	selections.Put(s)
}

// Pick lists the classic messages that a peer wants, and the shard messages if
// shard is set, until the next call. It also says how many classic ones it left
// out; when that is none, the list means nothing and all are to be sent.
func (s *Selection) Pick(peer *Peer, shard bool) (picked []int32, saved int) {
	if !s.markWanted(peer, shard) {
		return nil, 0
	}
	// Without a branch, which the processor would guess wrong at each wanted message.
	picked, count := s.picked, 0
	for i := range picked {
		picked[count] = int32(i)
		count += int(s.wanted[s.grouping.GroupOf(i)])
	}
	if saved = len(picked) - count; !shard {
		saved -= s.shardCount
	}
	return picked[:count], saved
}

// markWanted fills wanted, unless the peer is to be sent everything.
func (s *Selection) markWanted(peer *Peer, shard bool) (choosy bool) {
	peer.mu.RLock()
	defer peer.mu.RUnlock()
	wants := &peer.table
	if !s.now.Before(peer.leaseEnd) || wants.everything {
		return false
	}
	hasPatterns := len(wants.patterns) > 0
	clear(s.wanted)
	for i, hash := range s.hashes {
		pick := shard
		if group := &s.grouping.Groups[i]; !group.Shard {
			pick = wants.channels.has(hash) || hasPatterns && wants.matchesPattern(group.Channel)
		}
		if pick {
			s.wanted[i] = 1
		}
	}
	return true
}
