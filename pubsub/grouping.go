package pubsub

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"slices"
)

// Grouping groups a batch of messages by channel, so that what depends only on
// the channel is worked out once. The zero value is ready.
type Grouping struct {
	// Groups are in the order of their first messages.
	Groups []Group

	links   []messageLink // one per message
	groupAt []int32       // a hash table of indexes into Groups, plus one
}

// Group is the messages of a batch that have one channel, classic or shard.
type Group struct {
	Channel     []byte
	Shard       bool
	first, last int32 // messages
}

// none ends a list that is linked by index.
const none = -1

type messageLink struct{ group, nextInGroup int32 }

var groupSeed = maphash.MakeSeed()

// Fill groups a batch, without allocating once it has seen one as large.
func (g *Grouping) Fill(messages []Message) {
	size := 2 << bits.Len(uint(len(messages)))
	groupAt, links := zeroed(g.groupAt, size), slices.Grow(g.links[:0], len(messages))[:len(messages)]
	groups := g.Groups[:0]
	for i := range messages {
		m, index := &messages[i], int32(i)
		at := int(maphash.Bytes(groupSeed, m.Channel)) & (size - 1)
		for ; groupAt[at] != 0; at = (at + 1) & (size - 1) {
			if group := &groups[groupAt[at]-1]; group.Shard == m.Shard && bytes.Equal(group.Channel, m.Channel) {
				links[group.last].nextInGroup, group.last = index, index
				break
			}
		}
		if groupAt[at] == 0 {
			groups = append(groups, Group{Channel: m.Channel, Shard: m.Shard, first: index, last: index})
			groupAt[at] = int32(len(groups))
		}
		links[i] = messageLink{group: groupAt[at] - 1, nextInGroup: none}
	}
	g.Groups, g.links, g.groupAt = groups, links, groupAt
}

// GroupOf returns the index of message i's group.
func (g *Grouping) GroupOf(i int) int32 { return g.links[i].group }

// Clear lets go of the batch.
func (g *Grouping) Clear() { g.Groups = emptied(g.Groups) }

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
