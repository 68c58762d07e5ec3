package cluster

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/slotcast/slotcast/slots"
)

var schedules = flag.Int("schedules", defaultSchedules, "how many seeded schedules TestSimulation runs")

// TestSimulation puts clusters through seeded schedules of loss, delay,
// crashes, partitions and admin commands. Once the faults end, the nodes must
// agree, and each slot must be served by exactly the members of one shard.
// Replay a failure with -run 'TestSimulation/^SEED$'.
func TestSimulation(t *testing.T) {
	t.Parallel()
	for seed := range *schedules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := newSchedule(t, uint64(seed))
			for range 4 + s.random.IntN(12) {
				s.disturb(s.pick())
				s.run(s.upTo(simTimeout >> s.random.IntN(4)))
			}
			s.recover()
			s.checkSlots()
		})
	}
}

func TestSimulationIsDeterministic(t *testing.T) {
	t.Parallel()
	play := func() string {
		s := newSchedule(t, 7)
		for range 40 {
			s.disturb(s.pick())
			s.run(simTimeout / 2)
		}
		return s.String()
	}
	if first, second := play(), play(); first != second {
		t.Fatalf("one seed gave\n%s\nand then\n%s", first, second)
	}
}

// A schedule is a world, with a note of what its operator has done.
type schedule struct {
	*world
	// wanted lists, for each slot that was moved, the shards that may own it in the end.
	wanted  map[slots.Slot][]ID
	initial slotTable
	wiped   *host // the one host that may lose its disk
}

func newSchedule(t *testing.T, seed uint64) *schedule {
	shapes := [][2]int{{6, 1}, {4, 1}, {3, 0}, {6, 2}, {5, 1}, {2, 1}}
	shape := shapes[seed%uint64(len(shapes))]
	byMeet := seed%5 == 0
	if byMeet {
		shape[1] = -1
	}
	s := &schedule{world: newWorld(t, seed, shape[0], shape[1]), wanted: map[slots.Slot][]ID{}}
	s.step = simTimeout / 8
	s.loss, s.maxDelay = s.random.Float64()/10, s.upTo(simTimeout/8)
	for _, i := range s.random.Perm(len(s.hosts)) {
		s.start(s.hosts[i])
		s.run(s.upTo(simTimeout/2) - simTimeout/4)
	}
	if byMeet {
		s.meetAtRandom()
	} else {
		s.wiped = s.pick()
	}
	s.within(20*simTimeout, agree(s.hosts...))
	s.run(savePause)
	s.initial = s.hosts[0].state.Slots
	return s
}

// meetAtRandom gives two nodes the slots, and joins all by a random tree of concurrent MEETs.
func (s *schedule) meetAtRandom() {
	s.must(s.hosts[0], addSlots(0, 8191))
	s.must(s.hosts[1], addSlots(8192, slots.Count-1))
	for _, i := range s.random.Perm(len(s.hosts) - 1) {
		pair, flip := [2]*host{s.hosts[i+1], s.hosts[s.random.IntN(i+1)]}, s.random.IntN(2)
		pair[flip].meet(pair[1-flip].address)
	}
}

func (s *schedule) pick() *host { return s.hosts[s.random.IntN(len(s.hosts))] }

func (s *schedule) disturb(h *host) {
	other := s.pick()
	if h.machine == nil {
		if s.random.IntN(3) == 0 {
			s.move(h)
		}
		s.start(h)
		return
	}
	if h.frozen {
		h.frozen = false
		return
	}
	switch s.random.IntN(14) {
	case 0:
		s.kill(h)
	case 1:
		s.kill(h)
		s.start(h)
	case 2:
		h.frozen = true
	case 3:
		s.stop(h)
	case 4:
		s.isolate(h, other)
	case 5:
		if h != other {
			h.cut |= 1 << other.index
		}
	case 6:
		if h != other {
			h.rejects |= 1 << other.index
		}
	case 7:
		s.heal()
	case 8:
		s.loss, s.maxDelay = s.random.Float64()/2, s.upTo(simTimeout/2)
	case 9:
		if h == s.wiped && s.othersKnowAllOf(h) {
			s.kill(h)
			h.disk = nil
			s.start(h)
		}
	default:
		s.operate(h)
	}
}

// othersKnowAllOf reports whether losing a host's disk would lose no operator's command.
func (s *schedule) othersKnowAllOf(h *host) bool {
	return h.disk != nil && !slices.ContainsFunc(s.hosts, func(other *host) bool {
		known := other.disk.state
		own := known.node(h.self.ID)
		return own == nil || own.Shard != h.self.Shard || known.merge(state{Slots: h.state.Slots})
	})
}

// operate sends a command that the node may well refuse.
func (s *schedule) operate(h *host) {
	target := h.view.Nodes[s.random.IntN(len(h.view.Nodes))].Shard
	switch s.random.IntN(5) {
	case 0:
		_ = s.command(h, failover(FailoverMode(s.random.IntN(3))))
	case 1:
		// An operator who empties a shard that has slots unassigns them. This one does not.
		if s.mayLeave(h) {
			_ = s.command(h, replicate(target.Primary().ID))
		}
	default:
		slot, settled := slots.Slot(s.random.IntN(4)*5000), s.settled()
		if !s.hasMemberBesides(target.ID, nil) || s.command(h, moveSlot(slot, target.Primary().ID)) != nil {
			return
		}
		if settled {
			s.wanted[slot] = nil // no earlier command can be concurrent with this one
		} else if s.wanted[slot] == nil {
			first, _ := s.initial.at(slot)
			s.wanted[slot] = []ID{first.Shard}
		}
		s.wanted[slot] = append(s.wanted[slot], target.ID)
	}
}

func (s *schedule) settled() bool {
	return !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.machine == nil }) && agree(s.hosts...)() == nil
}

func (s *schedule) mayLeave(h *host) bool {
	shard := h.self.Shard
	hasSlots := slices.ContainsFunc(s.initial, func(first span) bool { return first.Shard == shard })
	for _, shards := range s.wanted {
		hasSlots = hasSlots || slices.Contains(shards, shard)
	}
	// A node that loses its disk may come back in its first shard, so it stays there.
	return h != s.wiped && (!hasSlots || s.hasMemberBesides(shard, h))
}

func (s *schedule) hasMemberBesides(shard ID, h *host) bool {
	return slices.ContainsFunc(s.hosts, func(other *host) bool {
		return other != h && other.disk != nil && other.disk.node(other.disk.Self).Shard == shard
	})
}

func (s *schedule) recover() {
	s.heal()
	s.loss, s.maxDelay = 0, 0
	for _, h := range s.hosts {
		if h.frozen = false; h.machine == nil {
			s.start(h)
		}
	}
	s.within(8*simTimeout, agree(s.hosts...))
	s.run(simTimeout) // for what was still on its way
	s.within(4*simTimeout, agree(s.hosts...))
}

func (s *schedule) checkSlots() {
	view := s.hosts[0].view
	if summary := view.Summary(); !summary.OK {
		s.t.Fatalf("slots were lost: %+v\n%s", summary, s)
	}
	probes := []slots.Slot{0, 5000, 10000, 15000}
	for _, a := range view.Assignments {
		probes = append(probes, a.First, a.Last)
	}
	for _, slot := range probes {
		owner := view.Owner(slot)
		first, _ := s.initial.at(slot)
		if wanted := s.wanted[slot]; !slices.Contains(wanted, owner.ID) && (wanted != nil || owner.ID != first.Shard) {
			s.t.Fatalf("slot %d is in shard %.6s, where no operator last put it\n%s", slot, owner.ID, s)
		}
		for _, h := range s.hosts {
			if h.view.Serves(slot) != (h.self.Shard == owner.ID) {
				s.t.Fatalf("slot %d is in shard %.6s, but %s disagrees\n%s", slot, owner.ID, h.name, s)
			}
		}
	}
}
