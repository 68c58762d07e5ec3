package cluster

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/slotcast/slotcast/slots"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting until", what)
		}
	}
}

// A liveNode is a real Cluster, with real gossip, on a bus made of function calls.
type liveNode struct {
	options Options
	cluster atomic.Pointer[Cluster] // nil while stopped
	all     []*liveNode
	mute    atomic.Bool // drops what it sends to linked peers

	mu  sync.Mutex
	log bytes.Buffer
}

// liveNodes prepares n nodes on free ports. With replicas of 0 or more they all hold a peers list.
func liveNodes(t *testing.T, n, replicas int) []*liveNode {
	t.Parallel()
	nodes := make([]*liveNode, n)
	var names []string
	for i := range nodes {
		socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		check(t, err)
		defer socket.Close()
		addr := socket.LocalAddr().(*net.UDPAddr).AddrPort()
		names = append(names, strings.Replace(addr.String(), "127.0.0.1", "localhost", 1))
		nodes[i] = &liveNode{all: nodes}
		nodes[i].options = Options{
			Dir: t.TempDir(), Bind: []netip.AddrPort{addr}, GossipKey: bytes.Repeat([]byte{7}, 32),
			Settings: Settings{Address: Address{Port: 1, BusPort: addr.Port()}, NodeTimeout: time.Second},
			Log:      zerolog.New(nodes[i]).Level(zerolog.InfoLevel).With().Timestamp().Logger(),
		}
		t.Cleanup(func() {
			if nodes[i].stop(t); t.Failed() {
				t.Logf("log of node %d:\n%s", i, &nodes[i].log)
			}
		})
	}
	for _, node := range nodes {
		if replicas >= 0 {
			node.options.Peers, node.options.Replicas = names, replicas
		}
	}
	return nodes
}

func (n *liveNode) start(t *testing.T) *Cluster {
	c, err := Open(n.options)
	check(t, err)
	n.cluster.Store(c) // as a real node listens before it starts
	c.Start(n)
	return c
}

func (n *liveNode) stop(t *testing.T) {
	if c := n.cluster.Swap(nil); c != nil {
		check(t, c.Close())
	}
}

func startAll(t *testing.T, nodes []*liveNode) (clusters []*Cluster) {
	for _, node := range nodes {
		clusters = append(clusters, node.start(t))
	}
	return clusters
}

func awaitCluster(t *testing.T, clusters ...*Cluster) {
	t.Helper()
	eventually(t, "the nodes know each other", func() bool {
		return !slices.ContainsFunc(clusters, func(c *Cluster) bool {
			view := c.Topology()
			return !view.Ready() || len(view.Nodes) != len(clusters) || c.BarrierPending(true, true) ||
				slices.ContainsFunc(view.Nodes, func(n *Node) bool { return n.Health != Online || !c.gossip.Alive(string(n.ID)) })
		})
	})
}

func (n *liveNode) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.log.Write(line)
}

func (n *liveNode) logged(text string) func() bool {
	return func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		return strings.Contains(n.log.String(), text)
	}
}

func (n *liveNode) find(match func(*Node) bool) (*Cluster, error) {
	for _, other := range n.all {
		if c := other.cluster.Load(); c != nil && match(c.Topology().Self) {
			return c, nil
		}
	}
	return nil, syscall.ECONNREFUSED
}

func withID(id ID) func(*Node) bool { return func(n *Node) bool { return n.ID == id } }

func at(addr netip.AddrPort) func(*Node) bool {
	return func(n *Node) bool { return addr.Addr().Is4() && n.BusPort == addr.Port() }
}

func (n *liveNode) Apply(*Topology) {}

func (n *liveNode) Send(to ID, message []byte) {
	if c, err := n.find(withID(to)); err == nil && !n.mute.Load() {
		c.Receive(message)
	}
}

func (n *liveNode) Contact(peer ID) Contact {
	if _, err := n.find(withID(peer)); err != nil {
		return Contact{Refused: time.Now()}
	}
	return Contact{Heard: time.Now()}
}

func (n *liveNode) Request(_ context.Context, addr netip.AddrPort, request []byte) ([]byte, error) {
	c, err := n.find(at(addr))
	if err != nil {
		return nil, err
	}
	return c.Answer(request)
}

func (n *liveNode) DialGossip(_ context.Context, addr netip.AddrPort) (net.Conn, error) {
	c, err := n.find(at(addr))
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	c.AcceptGossip(far)
	return near, nil
}

func TestLifeOfACluster(t *testing.T) {
	nodes := liveNodes(t, 4, 1)
	c := startAll(t, nodes)
	awaitCluster(t, c...)
	if view := c[2].Topology(); !view.Summary().OK || !view.Serves(0) || view.Serves(8192) || view.Self.Bus() != nodes[2].options.Bind[0] {
		t.Fatalf("the first replica is %+v in %+v", view.Self, view.Self.Shard)
	}

	id := c[0].Topology().Self.ID
	nodes[0].stop(t)
	eventually(t, "the replica takes over", nodes[2].logged("replica took over"))
	eventually(t, "gossip declares the death", func() bool { return !c[2].gossip.Alive(string(id)) })
	c[0] = nodes[0].start(t)
	awaitCluster(t, c...)
	if self := c[0].Topology().Self; self.ID != id || self.IsPrimary() {
		t.Fatalf("the old primary came back as %+v", self)
	}

	c[2].HandOver(t.Context())
	c[2].Goodbye(t.Context())
	eventually(t, "the goodbye is heard", nodes[1].logged("node said goodbye"))
	if c[2].Topology().Ready() || !c[0].Topology().Self.IsPrimary() {
		t.Fatal("the role was not handed over")
	}
	nodes[2].stop(t)
	if err := c[2].Reset(); !errors.Is(err, ErrStopping) {
		t.Fatalf("a command after Close gave %v", err)
	}
}

func TestCommandsReturnOnceEveryNodeKnows(t *testing.T) {
	nodes := liveNodes(t, 3, -1)
	for _, node := range nodes {
		node.options.Settings.NodeTimeout = 5 * time.Second
	}
	c := startAll(t, nodes)
	check(t, c[0].SetConfigEpoch(1))
	check(t, c[0].AddSlots([]slots.Range{{First: 0, Last: slots.Count - 1}}))
	check(t, c[1].Meet(nodes[0].options.Bind[0]))
	check(t, c[2].Meet(nodes[0].options.Bind[0]))
	awaitCluster(t, c...)
	source, target := c[0].Topology().Self.ID, c[1].Topology().Self.ID
	check(t, c[2].Replicate(target))
	for slot := range slots.Slot(200) {
		check(t, c[1].SetSlotImporting(slot, source))
		check(t, c[0].SetSlotMigrating(slot, target))
		check(t, c[1].SetSlotNode(slot, target))
		if c[0].Topology().Serves(slot) || !c[2].Topology().Serves(slot) {
			t.Fatalf("SETSLOT %d returned before every node knew", slot)
		}
	}
}

func TestBarrierHoldsUntilAPeerConfirms(t *testing.T) {
	nodes := liveNodes(t, 2, 0)
	for _, node := range nodes {
		node.options.Settings.NodeTimeout = 8 * time.Second
	}
	c := startAll(t, nodes)
	awaitCluster(t, c...)
	nodes[1].mute.Store(true)
	moved := make(chan error)
	go func() { moved <- c[0].SetSlotNode(9000, c[0].Topology().Self.ID) }()
	eventually(t, "the slot is gained", func() bool { return c[0].Topology().Serves(9000) })
	if !c[0].BarrierPending(false, true) || c[0].BarrierPending(true, false) {
		t.Fatal("want a barrier for shard subscribers alone")
	}
	nodes[1].mute.Store(false)
	c[0].AwaitBarrier()
	if c[0].BarrierPending(true, true) || c[1].Topology().Serves(9000) {
		t.Fatal("AwaitBarrier returned before the peer knew")
	}
	check(t, <-moved)
}

func TestGossipRepairsWhatLinksLose(t *testing.T) {
	nodes := liveNodes(t, 2, 0)
	c := startAll(t, nodes)
	awaitCluster(t, c...)
	for _, node := range nodes { // which takes a new gossip session
		node.options.Settings.NodeTimeout /= 4
		check(t, node.cluster.Load().Configure(node.options.Settings))
		node.mute.Store(true)
	}
	stranger, err := net.Dial("udp", nodes[1].options.Bind[0].String())
	check(t, err)
	defer stranger.Close()
	for _, garbage := range []string{"", "\xf4", "\xf4\x08slotcast\x00", strings.Repeat("x", 9000)} {
		_, err := stranger.Write([]byte(garbage))
		check(t, err)
	}
	check(t, c[0].DelSlots([]slots.Range{{First: 9000, Last: 9000}}))
	eventually(t, "the change gets through", func() bool { return !c[1].Topology().Serves(9000) })
}

func TestFailingSavesAreSurvivedAndLogged(t *testing.T) {
	node := liveNodes(t, 1, -1)[0]
	c := node.start(t)
	away := node.options.Dir + ".away"
	check(t, os.Rename(node.options.Dir, away))
	check(t, c.AddSlots([]slots.Range{{First: 1, Last: 2}}))
	if c.Save() == nil || !c.Topology().Serves(1) || !node.logged("cannot save state file")() {
		t.Fatal("want a failed save, a log line, and the slots served")
	}
	check(t, os.Rename(away, node.options.Dir))
	eventually(t, "the save is tried again", node.logged("saved again"))
	node.stop(t)
	if !node.start(t).Topology().Serves(1) {
		t.Fatal("the slots were not saved")
	}
}
