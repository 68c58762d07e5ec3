package interest

import (
	"iter"

	"github.com/slotcast/slotcast/pubsub"
)

// Patterns cannot be hashed, so what they cost a peer is bounded in another way:
// a node with more than its budget asks for everything.
const (
	patternBudget   = 24 << 20
	patternOverhead = 384 // roughly what a peer spends to index one
)

// catalog is what this node wants, in the terms that peers are told.
type catalog struct {
	// Names are counted by hash, so that one cannot withdraw another's interest.
	channels     map[uint32]uint32
	patterns     map[string]struct{}
	patternsCost int
	overBudget   int // patterns that are not listed
}

func newCatalog() catalog {
	return catalog{channels: map[uint32]uint32{}, patterns: map[string]struct{}{}}
}

// add returns the change to announce, if this one makes any.
func (c *catalog) add(kind pubsub.Kind, name string) (_ change, changed bool) {
	if kind == pubsub.Channel {
		hash := hashName(name)
		c.channels[hash]++
		return change{operation: addChannel, hash: hash}, c.channels[hash] == 1
	}
	if c.patternsCost+patternCost(name) > patternBudget {
		c.overBudget++
		return change{operation: wantEverything}, c.overBudget == 1
	}
	c.patterns[name] = struct{}{}
	c.patternsCost += patternCost(name)
	return change{operation: addPattern, pattern: name}, true
}

// remove undoes add.
func (c *catalog) remove(kind pubsub.Kind, name string) (_ change, changed bool) {
	if kind == pubsub.Channel {
		hash := hashName(name)
		if c.channels[hash]--; c.channels[hash] > 0 {
			return change{}, false
		}
		delete(c.channels, hash)
		return change{operation: removeChannel, hash: hash}, true
	}
	if _, listed := c.patterns[name]; !listed {
		c.overBudget--
		return change{operation: wantOnlyListed}, c.overBudget == 0
	}
	delete(c.patterns, name)
	c.patternsCost -= patternCost(name)
	return change{operation: removePattern, pattern: name}, true
}

func patternCost(pattern string) int { return len(pattern) + patternOverhead }

// all yields the changes that fill an empty table. The catalog may change between two of them.
func (c *catalog) all() iter.Seq[change] {
	return func(yield func(change) bool) {
		for hash := range c.channels {
			if !yield(change{operation: addChannel, hash: hash}) {
				return
			}
		}
		for pattern := range c.patterns {
			if !yield(change{operation: addPattern, pattern: pattern}) {
				return
			}
		}
		if c.overBudget > 0 {
			yield(change{operation: wantEverything})
		}
	}
}
