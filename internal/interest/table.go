package interest

import "github.com/slotcast/slotcast/pubsub"

// table is a router's copy of what one peer wants. The zero value wants nothing.
type table struct {
	everything bool
	channels   hashSet
	patterns   map[string]*pubsub.Glob
	index      pubsub.PatternIndex[string]
}

// apply reports whether the changes were well formed.
func (t *table) apply(changes []byte) bool {
	for len(changes) > 0 {
		c, rest, ok := cutChange(changes)
		if !ok {
			return false
		}
		changes = rest
		switch c.operation {
		case addChannel:
			t.channels.add(c.hash)
		case removeChannel:
			t.channels.remove(c.hash)
		case addPattern:
			t.addPattern(c.pattern)
		case removePattern:
			t.removePattern(c.pattern)
		case wantEverything, wantOnlyListed:
			t.everything = c.operation == wantEverything
		}
	}
	return true
}

func (t *table) addPattern(pattern string) {
	if t.patterns[pattern] != nil {
		return
	}
	if t.patterns == nil {
		t.patterns = map[string]*pubsub.Glob{}
	}
	glob := pubsub.Compile(pattern)
	t.patterns[pattern] = glob
	t.index.Add(glob, pattern)
}

func (t *table) removePattern(pattern string) {
	if glob := t.patterns[pattern]; glob != nil {
		delete(t.patterns, pattern)
		t.index.Remove(glob, pattern)
	}
}

// maxMatchCost bounds a pattern's length times a channel's. Beyond it, sending
// the message is cheaper than finding out whether it is wanted.
const maxMatchCost = 1 << 20

func (t *table) matchesPattern(channel []byte) bool {
	for glob, pattern := range t.index.Candidates(channel) {
		if len(pattern)*len(channel) > maxMatchCost || glob.Match(channel) {
			return true
		}
	}
	return false
}
