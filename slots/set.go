package slots

import (
	"iter"
	"math/bits"
	"strconv"
)

// Range is the slots from First to Last, both included.
type Range struct{ First, Last Slot }

// String spells the range as CLUSTER NODES does: "5" or "5-9".
func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(int(r.First))
	}
	return strconv.Itoa(int(r.First)) + "-" + strconv.Itoa(int(r.Last))
}

// Len returns the number of slots in the range.
func (r Range) Len() int { return int(r.Last-r.First) + 1 }

// Set is a set of slots. The zero value is empty.
type Set [Count / 64]uint64

// Add puts a slot into the set.
func (s *Set) Add(slot Slot) { s[slot/64] |= 1 << (slot % 64) }

// AddRange puts every slot of r into the set.
func (s *Set) AddRange(r Range) {
	for slot := r.First; slot <= r.Last; slot++ {
		s.Add(slot)
	}
}

// Has reports whether the slot is in the set.
func (s *Set) Has(slot Slot) bool { return s[slot/64]&(1<<(slot%64)) != 0 }

// Len returns the number of slots in the set.
func (s *Set) Len() int {
	n := 0
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Without returns the slots that are in s and not in other.
func (s *Set) Without(other *Set) *Set {
	var rest Set
	for i := range s {
		rest[i] = s[i] &^ other[i]
	}
	return &rest
}

// All yields the slots in ascending order.
func (s *Set) All() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Slot(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Ranges returns the set as the fewest ranges, in ascending order.
func (s *Set) Ranges() []Range {
	var ranges []Range
	for slot := range s.All() {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last == slot-1 {
			ranges[last].Last = slot
		} else {
			ranges = append(ranges, Range{slot, slot})
		}
	}
	return ranges
}
