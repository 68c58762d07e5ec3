package cluster

import (
	"slices"
	"testing"
	"time"
)

func TestKilledPrimaryIsReplacedAtOnceAndReturnsAsReplica(t *testing.T) {
	w, h := sixNodes(t)
	owned := h[3].view.Owned
	w.kill(h[0])
	w.within(200*time.Millisecond, leads(h[3], h[1:]...))
	w.expect(redirect(0, h[3], h[1], h[5]))
	if h[3].view.Owned != owned || h[3].view.Failovers != 1 {
		t.Fatal("want one failover that leaves the slots alone")
	}
	w.start(h[0])
	w.within(time.Second, all(agree(h...), leads(h[3], h...), serve(0, h[0])))
}

func TestFrozenPrimaryIsReplacedAfterTheTimeoutAndThawsAsReplica(t *testing.T) {
	w, h := sixNodes(t)
	h[0].frozen = true
	w.throughout(simTimeout-w.step, leads(h[0], h[1:]...))
	w.within(3*w.step, leads(h[3], h[1:]...))
	w.throughout(3*simTimeout, serve(0, h[3]))
	h[0].frozen = false
	w.within(time.Second, all(agree(h...), leads(h[3], h...)))
}

func TestOnlyTheLowestLiveReplicaTakesOver(t *testing.T) {
	w, h := formed(t, 5, 4)
	replicas := slices.Clone(h[1:])
	slices.SortFunc(replicas, func(a, b *host) int { return slices.Compare([]ID{a.self.ID}, []ID{b.self.ID}) })
	w.kill(h[0], replicas[0])
	w.run(3 * simTimeout)
	w.expect(leads(replicas[1], replicas[1:]...), each(replicas[2:], "never take over", func(h *host) bool { return h.failovers == 0 }))
}

func TestStarvedNodesBlameThemselves(t *testing.T) {
	w, h := sixNodes(t)
	w.now = w.now.Add(3 * simTimeout) // the whole machine stalls
	w.loss = 1                        // and heartbeats take a while to resume
	w.run(simTimeout / 2)
	w.expect(agree(h...))
	w.loss = 0
	w.throughout(2*simTimeout, all(agree(h...), leads(h[0], h...), leads(h[1], h...), leads(h[2], h...)))
}

func TestMinorityCutOffFromItsShardStopsServing(t *testing.T) {
	w, h := sixNodes(t)
	w.isolate(h[0], h[4]) // a primary, and another shard's replica
	w.throughout(2*simTimeout-w.step, stand(Serving, h...))
	w.within(3*w.step, all(stand(Isolated, h[0], h[4]), refuseSlot(0, ErrClusterDown, h[0], h[4])))
	w.throughout(2*simTimeout, all(leads(h[3], h[1], h[3]), leads(h[1], h[1], h[4]), stand(Serving, h[1], h[2], h[3], h[5])))
	w.heal()
	w.within(simTimeout, all(agree(h...), leads(h[3], h...), leads(h[1], h...)))
}

func TestMinorityWithItsWholeShardKeepsServing(t *testing.T) {
	w, h := sixNodes(t)
	w.isolate(h[0], h[3])
	w.throughout(4*simTimeout, serve(0, h[0], h[3]))
	w.expect(refuseSlot(0, ErrClusterDown, h[1], h[2]), serve(9000, h[1], h[4]))
}

func TestEqualHalvesBothKeepServing(t *testing.T) {
	w, h := sixNodes(t)
	w.isolate(h[:3]...)
	w.throughout(4*simTimeout, stand(Serving, h...))
	w.expect(leads(h[0], h[:3]...), leads(h[3], h[3:]...))
	w.heal()
	w.within(simTimeout, all(agree(h...), leads(h[3], h...)))
}

func TestReplicaKeepsServingWhileGossipIsSlowedByManyDeaths(t *testing.T) {
	w, h := sixNodes(t)
	w.gossipLag = 3 * simTimeout
	w.isolate(h[:3]...)
	w.throughout(6*simTimeout, stand(Serving, h...))
	w.expect(leads(h[3], h[3:]...))
}

func TestReplicaThatCannotHearALivePrimaryNorAnotherNodeRedirectsLater(t *testing.T) {
	w, h := sixNodes(t)
	w.partition(h[:2], h[3:4])
	w.within(6*simTimeout, all(stand(Detached, h[3]), redirect(0, h[0], h[3])))
}

func TestServeWhenDownAndANewTimeoutApplyAtOnce(t *testing.T) {
	w, h := sixNodes(t)
	settings := h[0].settings
	settings.NodeTimeout = 4 * simTimeout
	h[0].configure(settings)
	w.isolate(h[0])
	w.throughout(7*simTimeout, serve(0, h[0]))
	w.within(2*simTimeout, stand(Isolated, h[0]))
	settings.ServeWhenDown = true
	h[0].configure(settings)
	w.within(w.step, serve(0, h[0]))
}

func TestRefusalsDoNotLowerTheMemberCountButGoodbyesDo(t *testing.T) {
	w, h := sixNodes(t)
	w.kill(h[1:]...)
	w.within(2*simTimeout, stand(Isolated, h[0]))
	w.start(h[1:]...)
	w.within(simTimeout, agree(h...))
	for _, host := range h[1:] {
		w.stop(host)
	}
	w.throughout(3*simTimeout, serve(0, h[0]))
}

func TestReplicaThatCannotHearALivePrimaryRedirectsThere(t *testing.T) {
	w, h := sixNodes(t)
	w.partition(h[:1], h[3:4])
	w.throughout(4*simTimeout, all(leads(h[0], h...), serve(0, h[0])))
	w.expect(stand(Detached, h[3]), redirect(0, h[0], h[3]))
	w.heal()
	w.within(simTimeout, all(agree(h...), serve(0, h[3])))
}

func TestFirewallBetweenPrimaryAndReplicaStartsNoDuel(t *testing.T) {
	w, h := sixNodes(t)
	h[0].rejects, h[3].rejects = 1<<3, 1<<0
	w.run(20 * simTimeout)
	if total := h[0].failovers + h[3].failovers; total != 1 {
		t.Fatalf("%d failovers, want 1", total)
	}
	w.expect(serve(0, h[3]), redirect(0, h[3], h[0]))
}

func TestWholeShardDownAffectsOnlyItsSlots(t *testing.T) {
	w, h := sixNodes(t)
	w.kill(h[0], h[3])
	w.within(200*time.Millisecond, refuseSlot(0, ErrClusterDown, h[1], h[2], h[4], h[5]))
	w.throughout(3*simTimeout, all(serve(9000, h[1], h[4]), redirect(9000, h[1], h[2])))
	if got, want := h[1].view.Summary(), (Summary{SlotsAssigned: 16384, SlotsOK: 10923, SlotsFailed: 5461, Size: 3}); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	w.start(h[3])
	w.within(200*time.Millisecond, redirect(0, h[3], h[1], h[2]))
	w.within(2*simTimeout, leads(h[3], h[1:]...))
}

func TestRollingRestartAlwaysLeavesALivePrimary(t *testing.T) {
	w, h := sixNodes(t)
	for i, host := range h {
		mate, id := h[(i+3)%6], host.self.ID
		w.stop(host)
		w.expect(leads(mate, mate, h[(i+1)%6]))
		if health := mate.view.Node(id).Health; health != Left {
			t.Fatalf("%s is %v after its goodbye", host.name, health)
		}
		w.start(host)
		w.within(time.Second, agree(h...))
	}
}

func TestLastNodeToStopDoesNotAssumeThatTheOthersAreStillAway(t *testing.T) {
	w, h := formed(t, 2, 1)
	w.stop(h[0])
	w.stop(h[1])
	w.start(h[0])
	w.run(2 * simTimeout)
	w.start(h[1])
	if classic, shard := h[1].barriers(); !classic || !shard || h[1].view.Ready() {
		t.Fatal("it takes subscribers before its running peer knows that it is back")
	}
	w.within(time.Second, agree(h...))
}

func TestStoppingAllNodesTogetherKeepsTheRoles(t *testing.T) {
	w, h := formed(t, 2, 1)
	for _, next := range []status{leaving, left} {
		for _, host := range h {
			w.must(host, func(m *machine) error { m.setStatus(next); return nil })
			w.run(w.step)
		}
	}
	w.kill(h...)
	w.start(h[1])
	w.run(simTimeout / 2)
	w.start(h[0])
	w.within(time.Second, all(agree(h...), leads(h[0], h...)))
}

func TestLoweringTheTimeoutCondemnsNobody(t *testing.T) {
	w, h := sixNodes(t)
	w.loss = 1 // between two heartbeats
	w.run(simTimeout / 4)
	settings := h[3].settings
	settings.NodeTimeout = simTimeout / 4
	h[3].configure(settings)
	w.throughout(simTimeout/5, agree(h...))
}

func TestPartitionThatHealsLinkByLinkCausesNoFurtherFailover(t *testing.T) {
	for name, cutOff := range map[string][]int{"primary": {0}, "replica": {3}, "equal halves": {0, 1, 2}} {
		t.Run(name, func(t *testing.T) {
			w, h := sixNodes(t)
			var side []*host
			for _, i := range cutOff {
				side = append(side, h[i])
			}
			w.isolate(side...)
			w.run(4 * simTimeout)
			before := h[0].failovers + h[3].failovers
			w.heal()
			w.partition(h[:1], h[3:4])
			w.noProbes = true
			for range 10 { // one of them has heard of the takeover
				w.repair(h[0])
			}
			w.run(simTimeout / 2)
			w.heal()
			w.noProbes = false
			w.within(simTimeout, agree(h...))
			if more := h[0].failovers + h[3].failovers - before; more > 0 {
				t.Errorf("healing caused %d failovers", more)
			}
		})
	}
}
