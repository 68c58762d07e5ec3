package interest

import (
	"math/bits"
	"math/rand/v2"
)

// hashSet holds non-zero hashes by linear probing. Each message is looked up
// once per peer, and this is several times quicker than a map, and shrinks.
// Past its smallest size it is between a sixth and a half full.
type hashSet struct {
	cells []uint32 // zero is empty; the length is a power of two
	count int
	// A secret multiplier stops clients from choosing names that pile up.
	multiplier uint32
	shift      int
}

// In a table this sparse, most misses end at their first cell.
const minCells = 1024

func (s *hashSet) home(hash uint32) int { return int(hash * s.multiplier >> s.shift) }

// find returns the hash's cell, or else the empty one where it belongs.
func (s *hashSet) find(hash uint32) int {
	i := s.home(hash)
	for s.cells[i] != 0 && s.cells[i] != hash {
		i = (i + 1) & (len(s.cells) - 1)
	}
	return i
}

func (s *hashSet) has(hash uint32) bool { return s.count > 0 && s.cells[s.find(hash)] != 0 }

func (s *hashSet) add(hash uint32) {
	if hash == 0 || s.has(hash) {
		return
	}
	if s.count++; s.count > len(s.cells)/2 {
		s.resize(max(minCells, 2*len(s.cells)))
	}
	s.cells[s.find(hash)] = hash
}

func (s *hashSet) remove(hash uint32) {
	if !s.has(hash) {
		return
	}
	// Close the hole with any later hash that would be unreachable behind it.
	hole, mask := s.find(hash), len(s.cells)-1
	for i := (hole + 1) & mask; s.cells[i] != 0; i = (i + 1) & mask {
		if (i-s.home(s.cells[i]))&mask >= (i-hole)&mask {
			s.cells[hole], hole = s.cells[i], i
		}
	}
	s.cells[hole] = 0
	if s.count--; s.count < len(s.cells)/6 && len(s.cells) > minCells {
		s.resize(len(s.cells) / 2)
	}
}

func (s *hashSet) resize(size int) {
	old := s.cells
	s.cells, s.shift = make([]uint32, size), 32-bits.TrailingZeros(uint(size))
	if old == nil {
		s.multiplier = rand.Uint32() | 1
	}
	for _, hash := range old {
		if hash != 0 {
			s.cells[s.find(hash)] = hash
		}
	}
}
