package cluster

import (
	"cmp"
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// A claim gives a slot to a shard, or to none. The zero claim loses to all others.
type claim struct {
	Shard ID     `json:"shard,omitempty"`
	Epoch uint64 `json:"epoch"`
}

// beats orders claims: the highest epoch, then any shard before none, then the lowest id.
func (c claim) beats(other claim) bool {
	if c.Epoch != other.Epoch {
		return c.Epoch > other.Epoch
	}
	return c.Shard != "" && (other.Shard == "" || c.Shard < other.Shard)
}

// A span is a run of slots under one claim.
type span struct {
	First slots.Slot `json:"first"`
	Last  slots.Slot `json:"last"`
	claim
}

// A slotTable lists spans in ascending order. It is never changed in place.
type slotTable []span

// at returns a slot's claim, and the last slot of the span or gap that it is in.
func (t slotTable) at(slot slots.Slot) (claim, slots.Slot) {
	i, _ := slices.BinarySearchFunc(t, slot, func(s span, slot slots.Slot) int { return cmp.Compare(s.Last, slot) })
	switch {
	case i == len(t):
		return claim{}, slots.Count - 1
	case t[i].First > slot:
		return claim{}, t[i].First - 1
	}
	return t[i].claim, t[i].Last
}

// extend appends a span to a table that is being built.
func (t slotTable) extend(next span) slotTable {
	if next.claim == (claim{}) {
		return t
	}
	if end := len(t) - 1; end >= 0 && t[end].claim == next.claim && t[end].Last+1 == next.First {
		t[end].Last = next.Last
		return t
	}
	return append(t, next)
}

// merge returns the table with the winning claim for each slot.
func (t slotTable) merge(other slotTable) slotTable {
	if len(other) == 0 || slices.Equal(t, other) {
		return t
	}
	merged := make(slotTable, 0, len(t)+2)
	for first := slots.Slot(0); first < slots.Count; {
		winner, ourLast := t.at(first)
		theirs, theirLast := other.at(first)
		if theirs.beats(winner) {
			winner = theirs
		}
		last := min(ourLast, theirLast)
		merged = merged.extend(span{first, last, winner})
		first = last + 1
	}
	return merged
}

// excerpt returns the claims on ascending ranges, each passed through edit.
func (t slotTable) excerpt(ranges []slots.Range, edit func(claim) claim) slotTable {
	var part slotTable
	for _, r := range ranges {
		for first := r.First; first <= r.Last; {
			current, last := t.at(first)
			last = min(last, r.Last)
			part = part.extend(span{first, last, edit(current)})
			first = last + 1
		}
	}
	return part
}
