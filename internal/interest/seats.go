package interest

import (
	"iter"
	"math/bits"
)

// A seat is a peer's place at a table, and seats is a set of them. With 32 to a
// table, a channel's hash and all who want it take 8 bytes together.
type (
	seat  uint8
	seats uint32
)

const (
	seatsPerTable = 32
	allSeats      = ^seats(0)
)

func (s seat) only() seats { return 1 << s }

func (s seats) has(one seat) bool { return s&one.only() != 0 }

// first needs a set that is not empty.
func (s seats) first() seat { return seat(bits.TrailingZeros32(uint32(s))) }

func (s seats) each() iter.Seq[seat] {
	return func(yield func(seat) bool) {
		for rest := s; rest != 0 && yield(rest.first()); {
			rest &= rest - 1
		}
	}
}
