package mesh

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/slots"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testNode is a Mesh, and a Local that records what it is told.
type testNode struct {
	*Mesh
	*pubsub.Registry[int]
	stop func()

	reading   sync.Mutex // held to stall delivery
	delivered atomic.Int64
	endedAt   chan int64  // how many messages had been delivered
	missed    chan [2]int // how many classic and shard slots
}

func (n *testNode) Deliver(messages []bus.Message) (int, int) {
	n.reading.Lock()
	defer n.reading.Unlock()
	n.delivered.Add(int64(len(messages)))
	return 0, 0
}

func (n *testNode) DisconnectMissed(classic, shard *slots.Set, _ time.Time) int {
	n.missed <- [2]int{classic.Len(), shard.Len()}
	return 1
}

func (n *testNode) EndShardSubscriptions(*slots.Set)      { n.endedAt <- n.delivered.Load() }
func (*testNode) DisconnectShardSubscribers(string)       {}
func (*testNode) CountSubscribers(bool, [][]byte) []int64 { return nil }

func (n *testNode) linkTo(other *testNode) *bus.Peer {
	return n.bus.Peer(string(other.Topology().Self.ID))
}

func (n *testNode) set(t *testing.T, name, value string) {
	t.Helper()
	must(t, n.settings.Set(config.Pair{Name: name, Value: value}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const testTimeout = 20 * time.Second

// startNodes forms shards of a primary and one replica.
func startNodes(t *testing.T, shards int) []*testNode {
	first := harness.FreePorts(t, 2*shards)
	var peers []string
	for i := range 2 * shards {
		peers = append(peers, launch.Addr(first+i))
	}
	var nodes []*testNode
	for i := range peers {
		settings := config.Default()
		settings.Port, settings.Dir, settings.ClusterNodeTimeout = first+i, t.TempDir(), testTimeout
		settings.ClusterEnabled, settings.Peers, settings.Replicas = true, peers, 1
		m, err := New(Options{Settings: config.NewStore(settings), Bind: []netip.Addr{netip.MustParseAddr(launch.Host)}})
		must(t, err)
		n := &testNode{Mesh: m, Registry: pubsub.NewRegistry[int](), endedAt: make(chan int64, 8), missed: make(chan [2]int, 8)}
		n.stop = sync.OnceFunc(func() { m.Stop(context.Background()) })
		t.Cleanup(n.stop)
		nodes = append(nodes, n)
	}
	for _, n := range nodes {
		n.Start(n)
	}
	for _, n := range nodes {
		harness.Eventually(t, "the cluster to form", func() bool { return n.Topology().Ready() && len(n.Topology().Nodes) == len(nodes) })
	}
	return nodes
}

var mixedBatch = pubsub.NewBatch(bus.Message{Channel: []byte("a")}, bus.Message{Channel: []byte("b"), Shard: true})

func TestForwardDoesNotAllocate(t *testing.T) {
	if harness.RaceEnabled() {
		t.Skip("the race detector empties pools at random")
	}
	nodes := startNodes(t, 1)
	for _, mode := range []string{"broadcast", "interest"} {
		nodes[0].set(t, "publish-routing", mode)
		harness.EventuallyEqual(t, "the lease", mode == "interest", func() bool { return nodes[0].Stats().Links[0].ByInterest })
		if allocations := testing.AllocsPerRun(2000, func() { _ = nodes[0].Forward(mixedBatch) }); allocations != 0 {
			t.Errorf("%s: %v allocations for a batch", mode, allocations)
		}
	}
}

func TestALostSlotWaitsForMessagesOnTheirWay(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 1)
	primary, replica := nodes[0], nodes[1]
	primary.reading.Lock()
	must(t, replica.Forward(mixedBatch))
	must(t, primary.Admin().DelSlots([]slots.Range{{}}))
	<-replica.endedAt
	must(t, primary.Admin().AddSlots([]slots.Range{{}}))
	if !primary.BarrierPending(false, true) {
		t.Error("new subscribers are let in before the old ones are gone")
	}
	primary.reading.Unlock()
	if delivered := <-primary.endedAt; delivered != 2 {
		t.Errorf("subscriptions ended after %d messages of 2", delivered)
	}
	primary.AwaitBarrier(false, true)
}

func TestMessagesAcceptedBeforeAChangeOfShardReachTheOldOne(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 2)
	mover := nodes[3]
	oldPrimary, newPrimary := nodes[1], nodes[0]
	if oldPrimary.Topology().Self.Shard.ID != mover.Topology().Self.Shard.ID {
		oldPrimary, newPrimary = newPrimary, oldPrimary
	}
	channel := []byte("a")
	for !mover.Topology().Serves(slots.Of(channel)) {
		channel = append(channel, 'a')
	}
	must(t, mover.Admin().Replicate(newPrimary.Topology().Self.ID))
	must(t, mover.Forward(pubsub.NewBatch(bus.Message{Channel: channel, Shard: true})))
	harness.EventuallyEqual(t, "messages at the old primary", 1, oldPrimary.delivered.Load)
}

func TestStopDeliversEveryAcceptedMessage(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 1)
	var accepted atomic.Int64
	var publishers sync.WaitGroup
	for range 2 {
		publishers.Go(func() {
			for !errors.Is(nodes[0].Forward(mixedBatch), cluster.ErrStopping) {
				accepted.Add(2)
			}
		})
	}
	harness.Eventually(t, "traffic", func() bool { return nodes[1].delivered.Load() > 0 })
	nodes[0].stop()
	publishers.Wait()
	if delivered := nodes[1].delivered.Load(); delivered != accepted.Load() {
		t.Errorf("%d messages were accepted and %d delivered", accepted.Load(), delivered)
	}
	if !nodes[1].Topology().Self.IsPrimary() {
		t.Error("the replica did not take over")
	}
}

func TestWhenAGapIsAssumed(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 2)
	n, handler := nodes[0], busHandler{nodes[0].Mesh}
	mate, outsider := n.routes.Load().peers[0].link, n.routes.Load().peers[1].link
	expectGaps := func(want uint64) {
		t.Helper()
		if got := n.Stats().GapsAssumed; got != want {
			t.Fatalf("%d gaps are assumed, want %d", got, want)
		}
	}

	handler.Restarted(mate, testTimeout/2)
	expectGaps(0)
	for link, want := range map[*bus.Peer][2]int{mate: {slots.Count, slots.Count}, outsider: {slots.Count, 0}} {
		if handler.Restarted(link, 2*testTimeout); <-n.missed != want {
			t.Errorf("the gap is not in %d classic and %d shard slots", want[0], want[1])
		}
	}
	expectGaps(2)

	// Silence after a goodbye hides nothing, even once the node is known to be back.
	leaver, before := n.linkTo(nodes[1]), n.routes.Load()
	nodes[1].stop()
	harness.Eventually(t, "the goodbye", func() bool { return !leadsTo(n.routes.Load().peers, leaver) })
	n.assumeGap(leaver, 2*testTimeout, before)
	expectGaps(2)

	n.set(t, "cluster-gap-action", "continue")
	handler.Gap(mate, &bus.Gap{Messages: 1})
	if len(n.missed) > 0 {
		t.Error("subscribers were closed in spite of cluster-gap-action")
	}
}

func TestPeerBusAddresses(t *testing.T) {
	settings := &config.Settings{Port: 7000, ClusterPort: 9000, Peers: []string{"a", "b:7000", "c:7001", "d:7001@9001", "e@9002", "::1", "[::2]", "[::3]:1"}}
	want := []string{"a:9000", "b:9000", "c:17001", "d:9001", "e:9002", "[::1]:9000", "[::2]:9000", "[::3]:10001"}
	if got := peerBusAddresses(settings); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnnouncedIP(t *testing.T) {
	bind := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("192.0.2.1")}
	for setting, want := range map[string]string{"": "192.0.2.1", "2001:db8::1": "2001:db8::1", "localhost": "127.0.0.1"} {
		if got, err := announcedIP(&config.Settings{ClusterAnnounceIP: setting}, bind); got.String() != want {
			t.Errorf("%q gave %v, %v", setting, got, err)
		}
	}
}
