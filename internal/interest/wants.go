package interest

import (
	"maps"

	"github.com/slotcast/slotcast/pubsub"
)

// wants is what the peers at one table have announced, merged, so that a channel
// is looked up once for all of them. The zero value wants nothing.
type wants struct {
	everything seats
	listed     seats // have announced anything
	patterned  seats // have announced a pattern
	channels   seatsBy[uint32]
	patterns   seatsBy[string]
	index      pubsub.PatternIndex[string]
}

// apply reports whether a peer's changes were well formed.
func (w *wants) apply(from seat, changes []byte) bool {
	peer := from.only()
	for len(changes) > 0 {
		c, rest, ok := cutChange(changes)
		if !ok {
			return false
		}
		changes = rest
		w.listed |= peer
		switch c.operation {
		case addChannel:
			w.channels.add(c.hash, peer)
		case removeChannel:
			w.channels.remove(c.hash, peer)
		case addPattern:
			w.patterned |= peer
			if w.patterns.add(c.pattern, peer) {
				w.index.Add(pubsub.Compile(c.pattern), c.pattern)
			}
		case removePattern:
			w.removePattern(c.pattern, peer)
		case wantEverything:
			w.everything |= peer
		case wantOnlyListed:
			w.everything &^= peer
		}
	}
	return true
}

func (w *wants) removePattern(pattern string, peers seats) {
	if w.patterns.remove(pattern, peers) {
		w.index.Remove(pubsub.Compile(pattern), pattern)
	}
}

// forget drops all that some peers want. It calls step after each entry, and
// the other peers' changes may be applied during those calls.
func (w *wants) forget(peers seats, step func()) {
	if w.listed&peers == 0 {
		return
	}
	w.everything &^= peers
	w.listed &^= peers
	w.patterned &^= peers
	for hash, wanting := range w.channels.entries {
		if wanting&peers != 0 {
			w.channels.remove(hash, peers)
		}
		step()
	}
	for pattern := range w.patterns.entries {
		w.removePattern(pattern, peers)
		step()
	}
}

// Beyond this much pubsub.MatchCost for one channel, sending a message is cheaper
// than finding out whether it is wanted. It takes a few milliseconds at most.
const maxMatchCost = 8 << 20

// lookUp adds those who want a channel to the given peers, and says what its patterns cost.
func (w *wants) lookUp(channel []byte, peers seats) (_ seats, cost int) {
	peers |= w.everything | w.channels.entries[hashBytes(channel)]
	if w.patterned&^peers == 0 {
		return peers, 0
	}
	for glob, pattern := range w.index.Candidates(channel) {
		cost += pubsub.MatchCost(pattern, channel)
		if cost > maxMatchCost {
			peers |= w.patterned
		} else if glob.Match(channel) {
			peers |= w.patterns.entries[pattern]
		}
		if w.patterned&^peers == 0 {
			break
		}
	}
	return peers, cost
}

// seatsBy says who wants each key, and holds no key that nobody wants.
type seatsBy[K comparable] struct {
	entries map[K]seats
	peak    int
}

func (m *seatsBy[K]) add(key K, peers seats) (appeared bool) {
	if m.entries == nil {
		m.entries = map[K]seats{}
	}
	before := len(m.entries)
	m.entries[key] |= peers
	m.peak = max(m.peak, len(m.entries))
	return len(m.entries) > before
}

// A map with this many entries is copied in well under a millisecond.
const maxCopiedEntries = 4096

func (m *seatsBy[K]) remove(key K, peers seats) (vanished bool) {
	switch wanting := m.entries[key]; {
	case wanting&peers == 0:
		return false
	case wanting&^peers != 0:
		m.entries[key] = wanting &^ peers
		return false
	}
	delete(m.entries, key)
	if left := len(m.entries); left < maxCopiedEntries && left < m.peak/16 { // Go's maps never shrink
		m.entries, m.peak = maps.Collect(maps.All(m.entries)), left
	}
	return true
}
