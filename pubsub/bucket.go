package pubsub

import "slices"

// bucket is the patterns that their literal parts cannot tell apart.
type bucket[T comparable] struct {
	entries []indexed[T]
	places  map[T]uint32 // once entries are too many to scan
}

type indexed[T comparable] struct {
	glob  *Glob
	value T
}

const maxScannedEntries = 32

func (b *bucket[T]) add(entry indexed[T]) {
	b.entries = append(b.entries, entry)
	if b.places == nil && len(b.entries) > maxScannedEntries {
		b.places = map[T]uint32{}
	}
	for i := len(b.places); b.places != nil && i < len(b.entries); i++ {
		b.places[b.entries[i].value] = uint32(i)
	}
}

func (b *bucket[T]) remove(value T) {
	i, found := b.find(value)
	if !found {
		return
	}
	var moved indexed[T]
	b.entries, moved = swapRemove(b.entries, i)
	if b.places != nil {
		b.places[moved.value] = i
		delete(b.places, value)
	}
}

func (b *bucket[T]) find(value T) (uint32, bool) {
	if b.places != nil {
		i, found := b.places[value]
		return i, found
	}
	i := slices.IndexFunc(b.entries, func(entry indexed[T]) bool { return entry.value == value })
	return uint32(i), i >= 0
}
