package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/slots"
)

func TestRefusalsUseRedisWords(t *testing.T) {
	w, h := sixNodes(t)
	stranger := ID(strings.Repeat("f", idLength))
	w.must(h[0], delSlots(7, 7))
	for _, c := range []struct {
		on      *host
		command func(*machine) error
		want    string
	}{
		{h[1], addSlots(7, 8), "Slot 8 is already busy"},
		{h[1], delSlots(6, 7), "Slot 7 is already unassigned"},
		{h[1], func(m *machine) error {
			return m.claimSlots([]slots.Range{{First: 7, Last: 7}, {First: 7, Last: 7}}, m.self.Shard)
		}, "Slot 7 specified multiple times"},
		{h[0], mark(OpenSlot{1, true, h[1].self.ID}), "I'm already the owner of hash slot 1"},
		{h[0], mark(OpenSlot{9000, false, h[1].self.ID}), "I'm not the owner of hash slot 9000"},
		{h[0], mark(OpenSlot{1, false, stranger}), "I don't know about node " + string(stranger)},
		{h[0], moveSlot(1, h[4].self.ID), "Target node is not a master"},
		{h[3], moveSlot(1, h[1].self.ID), "Please use SETSLOT only with masters."},
		{h[0], replicate(stranger), "Unknown node " + string(stranger)},
		{h[0], replicate(h[0].self.ID), "Can't replicate myself"},
		{h[3], replicate(h[4].self.ID), "I can only replicate a master, not a replica."},
		{h[0], replicate(h[1].self.ID), "To set a master the node must be empty and without assigned slots."},
		{h[0], forget(h[0].self.ID), "I tried hard but I can't forget myself..."},
		{h[0], failover(FailoverForce), "You should send CLUSTER FAILOVER to a replica"},
		{h[0], func(m *machine) error { return m.setConfigEpoch(9) }, "The user can assign a config epoch only when the node does not know any other node."},
	} {
		before := c.on.view
		if err := w.command(c.on, c.command); err == nil || err.Error() != "ERR "+c.want || c.on.view != before {
			t.Errorf("got %v, want ERR %s and no change", err, c.want)
		}
	}
}

func TestReshardMovesOneSlotAtATime(t *testing.T) {
	w, h := sixNodes(t)
	source, target := h[0], h[1]
	for slot := range slots.Slot(300) {
		w.must(target, mark(OpenSlot{slot, true, source.self.ID}))
		w.must(source, mark(OpenSlot{slot, false, target.self.ID}))
		w.expect(serve(slot, source), each(h[:2], "show the open slot", func(h *host) bool { return len(h.view.OpenSlots) == 1 }))
		w.must(target, moveSlot(slot, target.self.ID))
		w.expect(serve(slot, target, h[4]), redirect(slot, target, source, h[3], h[2]))
		w.must(source, moveSlot(slot, target.self.ID))
	}
	w.expect(agree(h...), each(h, "have no open slot", func(h *host) bool { return len(h.view.OpenSlots) == 0 }))
	if table := h[5].state.Slots; len(table) != 4 || table[0].Epoch != 1 {
		t.Fatalf("want the moved slots as one span, written once: %v", table)
	}
}

func TestCommandsOnDifferentNodesWinInTheOrderGiven(t *testing.T) {
	w, h := sixNodes(t)
	w.loss, w.maxDelay = 0.05, 200*time.Millisecond
	for round := range 30 {
		last := h[round%3]
		w.must(h[(round+1)%3], moveSlot(5, h[(round+1)%3].self.ID))
		w.must(h[(round+2)%3], delSlots(5, 5))
		w.must(last, addSlots(5, 5))
		w.expect(serve(5, last), redirect(5, last, h[(round+1)%3], h[(round+2)%3]))
	}
}

func TestChangeReachesANodeThatItsAuthorCannot(t *testing.T) {
	w, h := sixNodes(t)
	w.partition(h[1:2], h[:1])
	w.must(h[1], moveSlot(5, h[1].self.ID))
	w.within(3*simTimeout, redirect(5, h[1], h[0]))
}

func TestGainingASlotHoldsShardSubscribersUntilPeersConfirm(t *testing.T) {
	w, h := sixNodes(t)
	barriers := func(classic, shard bool, hosts ...*host) func() error {
		return each(hosts, "have other barriers", func(h *host) bool {
			gotClassic, gotShard := h.barriers()
			return gotClassic == classic && gotShard == shard
		})
	}
	h[2].frozen = true
	if err := h[1].setSlotNode(5, h[1].self.ID); err != nil {
		t.Fatal(err)
	}
	w.run(w.step)
	w.throughout(simTimeout/2, all(barriers(false, true, h[1], h[4]), barriers(false, false, h[0], h[3])))
	w.within(simTimeout/2+w.step, barriers(false, false, h[1], h[4]))

	w.kill(h[5])
	w.start(h[5])
	w.throughout(simTimeout/2, barriers(true, true, h[5]))
	h[2].frozen = false
	w.within(simTimeout/4, barriers(false, false, h...))
}

func TestReplicaChangesShard(t *testing.T) {
	w, h := sixNodes(t)
	w.must(h[3], replicate(h[1].self.ID))
	w.expect(agree(h...), leads(h[1], h...), serve(9000, h[3]), redirect(0, h[0], h[3]))
}

func TestManualFailoverModes(t *testing.T) {
	w, h := sixNodes(t)
	w.must(h[3], failover(FailoverDefault))
	w.expect(leads(h[3], h...))

	w.isolate(h[0])
	w.run(simTimeout + w.step)
	got := []error{w.command(h[0], failover(FailoverDefault)), w.command(h[0], failover(FailoverForce)), w.command(h[0], failover(FailoverTakeover))}
	if want := []error{ErrPrimaryDown, ErrMinority, nil}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	w.heal()
	w.within(simTimeout, all(agree(h...), leads(h[0], h...)))
}

func TestForgottenPrimaryIsSucceededAndStartsAfresh(t *testing.T) {
	w, h := sixNodes(t)
	id := h[0].self.ID
	w.must(h[3], forget(id))
	w.must(h[1], forget(id))
	w.within(w.step, all(agree(h[1:]...), leads(h[3], h[1:]...), alone(h[0])))

	w.must(h[0], meet(h[1]))
	w.within(time.Second, agree(h...))
	w.must(h[0], replicate(h[3].self.ID))
	w.expect(leads(h[3], h...), serve(0, h[0]))
}

func TestForgettingAWholeShardUnassignsItsSlots(t *testing.T) {
	w, h := formed(t, 3, 0)
	id := h[0].self.ID
	w.kill(h[0])
	w.run(w.step)
	w.must(h[1], forget(id))
	w.expect(refuseSlot(0, ErrSlotNotServed, h[1:]...))
	w.must(h[2], addSlots(0, 5460))
	w.start(h[0])
	w.within(simTimeout, all(agree(h[1:]...), serve(0, h[2]), alone(h[0])))
}

func TestResetNodeDoesNotRejoinByItsList(t *testing.T) {
	w, h := sixNodes(t)
	w.must(h[0], func(m *machine) error { m.reset(); return nil })
	w.kill(h[0])
	w.start(h[0])
	w.throughout(3*simTimeout, alone(h[0]))
	w.expect(leads(h[3], h[1:]...))
}

func TestEpochsAreShownAndNothingMore(t *testing.T) {
	w, h := sixNodes(t)
	for _, wantBumped := range []bool{true, false} {
		w.must(h[0], func(m *machine) error {
			if epoch, bumped := m.bumpEpoch(); epoch != 4 || bumped != wantBumped {
				t.Errorf("got %d, %v; want 4, %v", epoch, bumped, wantBumped)
			}
			return nil
		})
	}
	w.expect(each(h, "show epoch 4", func(h *host) bool { return h.view.CurrentEpoch == 4 }), leads(h[0], h...))
}
