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
	// Keyed by literal prefix, and under that by literal suffix, read backwards.
	anchored trie[trie[[]indexed[T]]]
	// Patterns with neither, such as "*.x.*", keyed by their longest literal.
	floating trie[[]indexed[T]]
}

type indexed[T comparable] struct {
	glob  *Glob
	value T
}

// A floating key is sought at every offset of a name, so its length is a cost.
const maxFloatingKey = 32

// Add files a value under a pattern.
func (x *PatternIndex[T]) Add(glob *Glob, value T) {
	x.edit(glob, func(bucket []indexed[T]) []indexed[T] { return append(bucket, indexed[T]{glob, value}) })
}

// Remove undoes Add. The glob may be another compilation of the same pattern.
func (x *PatternIndex[T]) Remove(glob *Glob, value T) {
	x.edit(glob, func(bucket []indexed[T]) []indexed[T] {
		return slices.DeleteFunc(bucket, func(entry indexed[T]) bool { return entry.value == value })
	})
}

func (x *PatternIndex[T]) edit(glob *Glob, change func([]indexed[T]) []indexed[T]) {
	editBucket := func(bucket *[]indexed[T]) bool {
		*bucket = change(*bucket)
		return len(*bucket) > 0
	}
	prefix, suffix, longest := glob.literals()
	if len(prefix) == 0 && len(suffix) == 0 && len(longest) > 0 {
		x.floating.edit(longest[:min(len(longest), maxFloatingKey)], editBucket)
		return
	}
	backwards := bytes.Clone(suffix)
	slices.Reverse(backwards)
	x.anchored.edit(prefix, func(bySuffix *trie[[]indexed[T]]) bool {
		bySuffix.edit(backwards, editBucket)
		return !bySuffix.isEmpty()
	})
}

// Candidates yields, once each, a superset of the patterns that match name.
func (x *PatternIndex[T]) Candidates(name []byte) iter.Seq2[*Glob, T] {
	return func(yield func(*Glob, T) bool) {
		if x.yieldAnchored(name, yield) && !x.floating.isEmpty() {
			x.yieldFloating(name, yield)
		}
	}
}

func (x *PatternIndex[T]) yieldAnchored(name []byte, yield func(*Glob, T) bool) bool {
	for byPrefix, rest := &x.anchored, name; byPrefix != nil; byPrefix, rest = byPrefix.forward(rest) {
		for node, front := &byPrefix.value, name; node != nil; node, front = node.backward(front) {
			if !yieldBucket(node.value, yield) {
				return false
			}
		}
	}
	return true
}

func (x *PatternIndex[T]) yieldFloating(name []byte, yield func(*Glob, T) bool) {
	seen := map[*Glob]bool{}
	for at := range name {
		for node, rest := x.floating.forward(name[at:]); node != nil; node, rest = node.forward(rest) {
			if !node.used || seen[node.value[0].glob] {
				continue
			}
			seen[node.value[0].glob] = true
			if !yieldBucket(node.value, yield) {
				return
			}
		}
	}
}

func yieldBucket[T comparable](bucket []indexed[T], yield func(*Glob, T) bool) bool {
	for _, entry := range bucket {
		if !yield(entry.glob, entry.value) {
			return false
		}
	}
	return true
}
