package interest

import (
	"slices"
	"sync"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

// Selection is each peer's share of one batch. Making it takes a step per channel
// and one per copy that is to be sent, however many peers want nothing.
type Selection struct {
	batch  *pubsub.Batch
	wanted []seats  // by group; scratch space for each table in turn
	shares []shares // by table
}

type shares struct {
	choosy seats // can do without some classic message
	mates  seats
	picked [seatsPerTable][]int32 // for the choosy
}

var selections = sync.Pool{New: func() any { return new(Selection) }}

// Select shares out a batch, without allocating: classic messages to the peers
// that may want them, and shard messages to mates. The caller must Release the result.
func (r *Router) Select(batch *pubsub.Batch, mates []*Peer) *Selection {
	s, tables := selections.Get().(*Selection), *r.tables.Load()
	s.batch = batch
	s.wanted = slices.Grow(s.wanted[:0], len(batch.Groups))[:len(batch.Groups)]
	s.shares = slices.Grow(s.shares[:0], len(tables))[:len(tables)]
	// Every subscription that must get these messages was acknowledged before now.
	now := time.Now()
	for i, t := range tables {
		t.lookUp(batch.Groups, now, s.wanted)
		s.shares[i].deal(batch, s.wanted, seatsAt(t, mates))
	}
	return s
}

func seatsAt(t *table, peers []*Peer) (taken seats) {
	for _, p := range peers {
		if p.table == t {
			taken |= p.seat.only()
		}
	}
	return taken
}

func (s *shares) deal(batch *pubsub.Batch, wanted []seats, mates seats) {
	var choosy seats
	for i := range batch.Groups {
		if batch.Groups[i].Shard {
			wanted[i] = mates
		} else {
			choosy |= ^wanted[i]
		}
	}
	s.choosy, s.mates = choosy, mates
	if choosy == 0 {
		return
	}
	for to := range choosy.each() {
		s.picked[to] = s.picked[to][:0]
	}
	for i := range batch.Messages {
		for to := range (wanted[batch.GroupOf(i)] & choosy).each() {
			s.picked[to] = append(s.picked[to], int32(i))
		}
	}
}

// Share lists a peer's messages, and says how many classic ones it is spared.
// When that is none, there is no list, and it is to be sent what broadcast would send.
func (s *Selection) Share(peer *Peer) (picked []int32, saved int) {
	shares := &s.shares[peer.table.number]
	if !shares.choosy.has(peer.seat) {
		return nil, 0
	}
	picked = shares.picked[peer.seat]
	offered, shard := s.batch.Counts()
	if shares.mates.has(peer.seat) {
		offered += shard
	}
	return picked, offered - len(picked)
}

// Release recycles the selection.
func (s *Selection) Release() {
	s.batch = nil
	selections.Put(s)
}
