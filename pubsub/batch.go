package pubsub

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// Batch is messages in the order published, grouped by channel so that what
// depends only on the channel is worked out once. The zero value is empty.
type Batch struct {
	Messages []Message
	// Groups are in the order of their first messages.
	Groups []Group

	shardCount int
	links      []messageLink // one per message
	groupAt    []int32       // a hash table of indexes into Groups, plus one
}

// Group is the messages of a batch that have one channel, classic or shard.
type Group struct {
	Channel     []byte
	Shard       bool
	Size        int32
	first, last int32 // messages
}

// none ends a list that is linked by index.
const none = -1

type messageLink struct{ group, nextInGroup int32 }

var groupSeed = maphash.MakeSeed()

// NewBatch returns a Batch that is filled with these messages.
func NewBatch(messages ...Message) *Batch {
	b := new(Batch)
	b.Fill(messages)
	return b
}

// Fill replaces the messages, without allocating once it has held as many.
func (b *Batch) Fill(messages []Message) {
	size := 2 << bits.Len(uint(len(messages)))
	groupAt, links := zeroed(b.groupAt, size), slices.Grow(b.links[:0], len(messages))[:len(messages)]
	groups, shardCount := b.Groups[:0], 0
	for i := range messages {
		m, index := &messages[i], int32(i)
		at := int(maphash.Bytes(groupSeed, m.Channel)) & (size - 1)
		for ; groupAt[at] != 0; at = (at + 1) & (size - 1) {
			if group := &groups[groupAt[at]-1]; group.Shard == m.Shard && bytes.Equal(group.Channel, m.Channel) {
				links[group.last].nextInGroup, group.last = index, index
				group.Size++
				break
			}
		}
		if groupAt[at] == 0 {
			groups = append(groups, Group{Channel: m.Channel, Shard: m.Shard, Size: 1, first: index, last: index})
			groupAt[at] = int32(len(groups))
		}
		links[i] = messageLink{group: groupAt[at] - 1, nextInGroup: none}
		if m.Shard {
			shardCount++
		}
	}
	b.Messages, b.Groups, b.shardCount, b.links, b.groupAt = messages, groups, shardCount, links, groupAt
}

// Counts returns the number of messages of each kind.
func (b *Batch) Counts() (classic, shard int) { return len(b.Messages) - b.shardCount, b.shardCount }

// GroupOf returns the index of message i's group.
func (b *Batch) GroupOf(i int) int32 { return b.links[i].group }

// Clear lets go of the messages.
func (b *Batch) Clear() { b.Messages, b.Groups, b.shardCount = nil, emptied(b.Groups), 0 }

// zeroed returns n zeros, in the list's memory if they fit.
func zeroed[T any](list []T, n int) []T {
	list = slices.Grow(list[:0], n)[:n]
	clear(list)
	return list
}

// emptied keeps a slice's capacity, and lets go of what its elements point to.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
