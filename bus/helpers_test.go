package bus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testSecret = "0123456789abcdef0123456789abcdef"

func testSlot(channel []byte) uint16 { return uint16(crc32.ChecksumIEEE(channel) % 16384) }

func slotsOf(channels ...string) (set SlotSet) {
	for _, channel := range channels {
		set.add(testSlot([]byte(channel)))
	}
	return set
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// node is a Bus with a Handler that records what it is told.
type node struct {
	*Bus
	id      string
	foreign atomic.Bool // it admits nobody

	mu      sync.Mutex
	numbers []uint64 // the number that starts each payload
	events  []string
	gaps    []*Gap
	gapAt   []int // len(numbers) at each gap
}

func startNode(t testing.TB, id string, config Config) *node {
	t.Helper()
	config.NodeID, config.Slot = id, testSlot
	if config.Addresses == nil {
		config.Addresses = []string{"127.0.0.1:0"}
	}
	b, err := Listen(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	n := &node{Bus: b, id: id}
	b.Start(n)
	return n
}

func (n *node) address() string { return n.listeners[0].Addr().String() }

func (n *node) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *node) record(format string, args ...any) {
	n.locked(func() { n.events = append(n.events, fmt.Sprintf(format, args...)) })
}

func (n *node) Admit(Caller) error {
	if n.foreign.Load() {
		return errors.New("foreign cluster")
	}
	return nil
}

func (n *node) Answer(from Caller, request []byte) []byte {
	return fmt.Appendf(nil, "%s heard %s from %s at %s", n.id, request, from.NodeID, from.RemoteIP)
}

func (n *node) Connected(p *Peer, d Direction)     { n.record("connected %s outbound=%t", p.ID(), d) }
func (n *node) Control(p *Peer, payload []byte)    { n.record("control %s %.20s", p.ID(), payload) }
func (n *node) Refused(p *Peer)                    { n.record("refused %s", p.ID()) }
func (n *node) Restarted(p *Peer, _ time.Duration) { n.record("restarted %s", p.ID()) }
func (n *node) Marker(_ *Peer, payload []byte)     { n.record("marker %s after %d", payload, n.count()) }

func (n *node) Deliver(_ *Peer, messages []Message) {
	n.locked(func() {
		for _, m := range messages {
			n.numbers = append(n.numbers, binary.BigEndian.Uint64(m.Payload))
		}
	})
}

func (n *node) Gap(_ *Peer, gap *Gap) {
	n.locked(func() { n.gaps, n.gapAt = append(n.gaps, gap), append(n.gapAt, len(n.numbers)) })
}

func (n *node) count() (count int) {
	n.locked(func() { count = len(n.numbers) })
	return count
}

func (n *node) saw(event string) (seen bool) {
	n.locked(func() { seen = slices.Contains(n.events, event) })
	return seen
}

func (n *node) await(t *testing.T, event string) {
	t.Helper()
	eventually(t, n.id+" sees "+event, func() bool { return n.saw(event) })
}

// awaitGap returns the first gap and how many messages came before it.
func (n *node) awaitGap(t *testing.T) (gap *Gap, at int) {
	t.Helper()
	eventually(t, n.id+" learns of a gap", func() bool {
		n.locked(func() {
			if len(n.gaps) > 0 {
				gap, at = n.gaps[0], n.gapAt[0]
			}
		})
		return gap != nil
	})
	return gap, at
}

// expectSequence waits for exactly the numbers from 0 to count-1, with no gap.
func (n *node) expectSequence(t *testing.T, count int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d messages arrive", count), func() bool { return n.count() >= count })
	n.locked(func() {
		for i, number := range n.numbers {
			if number != uint64(i) || i >= count {
				t.Fatalf("message %d of %d has number %d", i, count, number)
			}
		}
		if len(n.gaps) > 0 {
			t.Fatalf("%d gaps were reported", len(n.gaps))
		}
	})
}

func numbered(channel string, number, size int) Message {
	payload := make([]byte, size)
	binary.BigEndian.PutUint64(payload, uint64(number))
	return Message{Channel: []byte(channel), Payload: payload}
}

func send(link interface{ Send(*Frames, Kinds) }, messages ...Message) {
	frames := NewFrames(messages)
	defer frames.Release()
	link.Send(frames, All)
}

// proxy forwards TCP connections, and can reset or freeze them.
type proxy struct {
	net.Listener
	mu     sync.Mutex
	thawed *sync.Cond
	target string
	frozen bool
	conns  []*net.TCPConn
}

func startProxy(t *testing.T, target string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{Listener: listener, target: target}
	p.thawed = sync.NewCond(&p.mu)
	var accepting, forwarding sync.WaitGroup
	accepting.Go(func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			p.mu.Lock()
			if back, err := net.Dial("tcp", p.target); err == nil {
				p.conns = append(p.conns, front.(*net.TCPConn), back.(*net.TCPConn))
				forwarding.Go(func() { p.forward(front, back) })
				forwarding.Go(func() { p.forward(back, front) })
			} else {
				hangUp(front)
			}
			p.mu.Unlock()
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.reset()
		p.freeze(false)
		forwarding.Wait()
	})
	return p
}

func (p *proxy) forward(from, to net.Conn) {
	defer hangUp(to)
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		for p.frozen {
			p.thawed.Wait()
		}
		p.mu.Unlock()
		if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}

func (p *proxy) freeze(frozen bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = frozen
	p.thawed.Broadcast()
}

func (p *proxy) retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

func (p *proxy) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
	p.conns = nil
}

// linkedPair returns node a, node b, the proxy between them, and a's peer b,
// over which message 0 has been sent and acknowledged.
func linkedPair(t *testing.T, config Config) (a, b *node, between *proxy, toB *Peer) {
	t.Helper()
	a, b = startNode(t, "a", config), startNode(t, "b", config)
	between = startProxy(t, b.address())
	toB = a.Connect("b", between.Addr().String())
	send(toB, numbered("first", 0, 8))
	eventually(t, "the link is up", func() bool {
		return toB.Stats().QueuedBytes == 0 && !toB.Status().Acknowledged.IsZero()
	})
	return a, b, between, toB
}
