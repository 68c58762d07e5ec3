package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAnyStartOrderFormsTheSameCluster(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		w := newWorld(t, seed, 6, 1)
		h := w.hosts
		for _, i := range w.random.Perm(6) {
			w.run(w.upTo(2 * simTimeout))
			w.start(h[i])
		}
		w.within(time.Second, agree(h...))
		for i, want := range []string{"[0-5460]", "[5461-10922]", "[10923-16383]"} {
			w.expect(leads(h[i], h...))
			if shard := h[i+3].view.Self.Shard; fmt.Sprint(shard.Ranges) != want || shard.Primary().ID != h[i].self.ID {
				t.Fatalf("%s should replicate %s with %s\n%s", h[i+3].name, h[i].name, want, w)
			}
		}
	}
}

func TestHalfOfTheListFormsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 6, 1)
	half := w.hosts[:3]
	w.start(half...)
	w.throughout(5*simTimeout, all(alone(half...), each(half, "be unready", func(h *host) bool { return !h.view.Ready() })))
	w.expect(warned("3 of the 6 listed peers", half...))
}

func TestNodesWithDifferentListsFormNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 2, 0)
	w.start(w.hosts[0])
	w.list, _ = newFounders(w.list.names, 1)
	w.start(w.hosts[1])
	w.throughout(3*simTimeout, alone(w.hosts...))
	w.expect(warned("other peers or replicas", w.hosts...))
}

func TestBadListsAreRefused(t *testing.T) {
	for want, names := range map[string][]string{
		"cannot make a shard":     {"a:1"},
		"listed twice":            {"a:1", "a:1"},
		"not a host and a port":   {"a:1", "b"},
		`"b c:1" is not a host a`: {"a:1", "b c:1"},
	} {
		if _, err := newFounders(names, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", names, err, want)
		}
	}
}

func TestUnlistedNodeJoinsWithoutSlots(t *testing.T) {
	w, _ := sixNodes(t)
	extra := w.addHost()
	w.start(extra)
	w.within(time.Second, agree(w.hosts...))
	w.expect(redirect(0, w.hosts[0], extra), leads(extra, w.hosts...))
}

func TestNodeWaitsForItsOwnNameToResolve(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 3, 0)
	late := w.hosts[0]
	delete(w.names, late.name)
	w.start(w.hosts...)
	w.throughout(5*simTimeout, alone(late))
	w.names[late.name] = late
	w.within(2*simTimeout, all(agree(w.hosts...), serve(0, late)))
}

func TestNodeWaitsForItsOwnPortToAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 3, 0)
	late := w.hosts[0]
	late.rejects = 1 << late.index
	w.start(w.hosts...)
	w.throughout(2*simTimeout, alone(late))
	late.rejects = 0
	w.within(2*simTimeout, all(agree(w.hosts...), serve(0, late)))
}

func TestNodeWithoutItsStateFileTakesItsOldPlace(t *testing.T) {
	w, h := sixNodes(t)
	w.must(h[0], moveSlot(9000, h[0].self.ID))
	for round := range 10 {
		w.kill(h[0])
		if h[0].disk = nil; round%2 == 1 {
			w.move(h[0])
		}
		w.run(time.Duration(round%3) * simTimeout)
		w.start(h[0])
		w.within(2*simTimeout, all(agree(h...), serve(9000, h[0], h[3])))
	}
	if records := len(h[1].state.Nodes); records != 6 {
		t.Fatalf("dead ids piled up: %d records", records)
	}
}

func TestReplacedNodeThatReturnsStartsAfresh(t *testing.T) {
	w, h := sixNodes(t)
	ghost := w.addHost()
	w.kill(h[0])
	ghost.disk, h[0].disk = h[0].disk, nil
	w.start(h[0])
	w.within(simTimeout, agree(h...))
	w.start(ghost)
	w.within(simTimeout, all(alone(ghost), warned("forgotten or replaced", ghost), agree(h...)))
}

func TestLiveNodeKeepsItsPlace(t *testing.T) {
	w, h := sixNodes(t)
	usurper := w.addHost()
	w.names[h[0].name] = usurper
	w.start(usurper)
	w.within(5*simTimeout, agree(w.hosts...))
	w.expect(serve(0, h[0]), redirect(0, h[0], usurper), warned("holds the place", usurper))
}

func TestWholeClusterRestartsOnNewAddresses(t *testing.T) {
	w, h := sixNodes(t)
	before := h[0].view
	w.kill(h...)
	for _, host := range h {
		w.move(host)
	}
	for _, host := range h {
		w.start(host)
		w.run(w.step)
	}
	w.within(2*simTimeout, agree(h...))
	for _, host := range h {
		was, is := before.Node(host.self.ID), h[0].view.Node(host.self.ID)
		if was == nil || is.Bus() != host.address || is.Shard.ID != was.Shard.ID || is.IsPrimary() != was.IsPrimary() {
			t.Fatalf("%s changed in more than its address\n%s", host.name, w)
		}
	}
}

func TestCopiedStateFileIsReported(t *testing.T) {
	w, h := sixNodes(t)
	twin := w.addHost()
	twin.disk = h[0].disk
	w.start(twin)
	w.within(20*simTimeout, warned("another process", h[0]))
}

func TestMeetMergesTwoClusters(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 4, -1)
	h := w.hosts
	w.start(h...)
	w.must(h[0], addSlots(0, 9000))
	w.must(h[2], addSlots(8000, 16383))
	w.must(h[0], meet(h[1]))
	w.must(h[3], meet(h[2]))
	w.throughout(simTimeout, all(serve(8500, h[0], h[2])))
	w.expect(agree(h[:2]...), agree(h[2:]...))

	w.must(h[1], meet(h[3]))
	w.within(time.Second, agree(h...))
	if h[0].view.Serves(8500) == h[2].view.Serves(8500) || !h[1].view.Summary().OK {
		t.Fatalf("a slot that both sides had should be with just one\n%s", w)
	}
}

func TestMeetGivesUpAloud(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 2, -1)
	w.start(w.hosts[0])
	w.must(w.hosts[0], meet(w.hosts[0]))
	w.must(w.hosts[0], meet(w.hosts[1]))
	w.run(2 * minMeetPatience)
	w.expect(alone(w.hosts[0]), warned("no node answers at bus address "+w.hosts[1].address.String(), w.hosts[0]))
}

func TestForeignClusterAtAKnownAddressStaysApart(t *testing.T) {
	w, h := formed(t, 3, 0)
	w.kill(h[2])
	h[2].disk = nil
	w.list, _ = newFounders([]string{h[2].name}, 0)
	w.start(h[2])
	w.run(5 * simTimeout)
	w.expect(agree(h[2]), serve(0, h[2]), refuseSlot(16383, ErrClusterDown, h[0], h[1]))
}

func TestLargeClusterFormsInAFewMessagesPerPairAndThenFallsQuiet(t *testing.T) {
	const n = 30
	w, h := formed(t, n, 1)
	if perPair := w.sent / (n * (n - 1)); perPair > 5 {
		t.Errorf("forming took %d messages from each node to each other", perPair)
	}
	w.sent = 0
	w.throughout(3*simTimeout, agree(h...))
	if w.sent > 0 {
		t.Errorf("idle nodes sent %d messages", w.sent)
	}
}

func TestReturningNodeIsNotReadyBeforeItKnowsWhatItMissed(t *testing.T) {
	w, h := sixNodes(t)
	away := h[5]
	w.stop(away)
	newcomer := w.addHost()
	w.start(newcomer)
	w.run((patienceForOwnPort + 2) * simTimeout)
	w.must(h[2], moveSlot(16383, h[0].self.ID))

	// Its heartbeats are answered before any of its peers' are.
	w.start(away)
	w.deliver()
	away.tick(func(id ID) observation { return w.observe(away, id) })
	w.act(away)
	w.deliver()
	w.expect(each([]*host{away}, "be forming, or up to date", func(h *host) bool {
		return h.view.Forming || h.view.Node(newcomer.self.ID) != nil && !h.view.Serves(16383)
	}))
	w.within(simTimeout/2, agree(w.hosts...))
}
