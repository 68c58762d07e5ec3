package pubsub

import (
	"bytes"
	"iter"
	"slices"
)

// PatternIndex finds the few patterns that could match a name, by their literal
// parts, so that those that cannot cost nothing. The zero value is empty.
// Lookups may run together; Add and Remove need exclusive access.
type PatternIndex[T comparable] struct {
	// Keyed by a pattern's longest inner literal, such as ".x." in "a*.x.*b".
	// Most have none, and are at the root.
	byInner trie[byAnchors[T]]
}

// byAnchors is keyed by literal prefix, and under that by literal suffix, read backwards.
type byAnchors[T comparable] = trie[trie[bucket[T]]]

// An inner literal is sought at every offset of a name, so its length is a cost.
const maxInnerKey = 32

// Add files a value, which must not be in the index yet, under a pattern.
func (x *PatternIndex[T]) Add(glob *Glob, value T) {
	x.edit(glob, func(b *bucket[T]) { b.add(indexed[T]{glob, value}) })
}

// Remove undoes Add. The glob may be another compilation of the same pattern.
func (x *PatternIndex[T]) Remove(glob *Glob, value T) {
	x.edit(glob, func(b *bucket[T]) { b.remove(value) })
}

func (x *PatternIndex[T]) edit(glob *Glob, change func(*bucket[T])) {
	prefix, inner, suffix := glob.literals()
	backwards := bytes.Clone(suffix)
	slices.Reverse(backwards)
	x.byInner.edit(inner[:min(len(inner), maxInnerKey)], func(byPrefix *byAnchors[T]) bool {
		byPrefix.edit(prefix, func(bySuffix *trie[bucket[T]]) bool {
			bySuffix.edit(backwards, func(b *bucket[T]) bool {
				change(b)
				return len(b.entries) > 0
			})
			return !bySuffix.isEmpty()
		})
		return !byPrefix.isEmpty()
	})
}

// Candidates yields, once each, a superset of the patterns that match name.
func (x *PatternIndex[T]) Candidates(name []byte) iter.Seq2[*Glob, T] {
	return func(yield func(*Glob, T) bool) {
		if yieldAnchored(&x.byInner.value, name, yield) && len(x.byInner.children) > 0 {
			x.yieldByInner(name, yield)
		}
	}
}

// MatchCost is what it takes to try one candidate on a name, in byte comparisons at worst.
func MatchCost(pattern string, name []byte) int {
	const perCandidate = 256
	return perCandidate + len(pattern)*len(name)
}

func (x *PatternIndex[T]) yieldByInner(name []byte, yield func(*Glob, T) bool) {
	seen := map[*byAnchors[T]]bool{}
	for at := range name {
		for node, rest := x.byInner.forward(name[at:]); node != nil; node, rest = node.forward(rest) {
			if !node.used || seen[&node.value] {
				continue
			}
			seen[&node.value] = true
			if !yieldAnchored(&node.value, name, yield) {
				return
			}
		}
	}
}

func yieldAnchored[T comparable](root *byAnchors[T], name []byte, yield func(*Glob, T) bool) bool {
	for byPrefix, rest := root, name; byPrefix != nil; byPrefix, rest = byPrefix.forward(rest) {
		for node, front := &byPrefix.value, name; node != nil; node, front = node.backward(front) {
			for _, entry := range node.value.entries {
				if !yield(entry.glob, entry.value) {
					return false
				}
			}
		}
	}
	return true
}
