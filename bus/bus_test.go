package bus

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestControlDoesNotWaitBehindData(t *testing.T) {
	t.Parallel()
	a := startNode(t, "a", Config{Limits: Limits{Timeout: 200 * time.Millisecond}})
	b, err := Listen(Config{NodeID: "b", Addresses: []string{"127.0.0.1:0"}})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	stuck := stuckNode{&node{Bus: b, id: "b"}, make(chan struct{})}
	defer close(stuck.release)
	b.Start(stuck)

	toB := a.Connect("b", stuck.address())
	send(toB, numbered("channel", 0, 8), numbered("channel", 1, 8<<20))
	eventually(t, "delivery is stuck", func() bool { return b.Stats().Received.Classic.Messages > 0 })
	toB.SendControl(append([]byte("a large payload....."), make([]byte, 1<<20)...))
	queued := time.Now()
	stuck.await(t, "control a a large payload.....")
	eventually(t, "a later heartbeat is answered", func() bool { return toB.Status().Acknowledged.After(queued) })
}

type stuckNode struct {
	*node
	release chan struct{}
}

func (n stuckNode) Deliver(*Peer, []Message) { <-n.release }

func TestControlConnectionReturns(t *testing.T) {
	t.Parallel()
	a, b, between, toB := linkedPair(t, Config{Limits: Limits{Timeout: 100 * time.Millisecond}})
	between.freeze(true)
	eventually(t, "silence ends the connection", func() bool { return !toB.Status().Connected })
	if status := toB.Status(); status.Refused || status.Silence < 100*time.Millisecond {
		t.Errorf("a frozen peer has status %+v", status)
	}
	a.locked(func() { a.events = nil })
	b.locked(func() { b.events = nil })
	between.freeze(false)
	a.await(t, "connected b outbound=true")
	b.await(t, "connected a outbound=false")
}

func TestClosedPortIsNoticedWithoutATimeout(t *testing.T) {
	t.Parallel()
	a, b := startNode(t, "a", Config{Limits: Limits{Timeout: time.Hour}}), startNode(t, "b", Config{})
	toB := a.Connect("b", b.address())
	a.await(t, "connected b outbound=true")
	b.Close()
	a.await(t, "refused b")

	a.Connect("b", startNode(t, "b", Config{}).address())
	a.await(t, "restarted b")
	eventually(t, "the peer is back", func() bool { return toB.Status().Connected && !toB.Status().Refused })
}

func TestAnotherNodeAtTheAddressCountsAsRefusal(t *testing.T) {
	t.Parallel()
	a, c := startNode(t, "a", Config{}), startNode(t, "c", Config{})
	a.Connect("b", c.address())
	a.await(t, "refused b")
	if len(c.Peers()) != 0 {
		t.Error("the wrong node admitted the caller")
	}
}

func TestForeignClusterIsTurnedAwayUntilItJoins(t *testing.T) {
	t.Parallel()
	a, b := startNode(t, "a", Config{}), startNode(t, "b", Config{})
	b.foreign.Store(true)
	if _, _, err := a.dial(t.Context(), b.address(), "b", forData, nil); err == nil || !strings.Contains(err.Error(), "foreign cluster") {
		t.Fatalf("dialing gave %v", err)
	}
	reply, err := a.Call(t.Context(), b.address(), []byte("meet"))
	if want := "b heard meet from a at 127.0.0.1"; err != nil || string(reply) != want {
		t.Fatalf("the call gave %q, %v", reply, err)
	}
	send(a.Connect("b", b.address()), numbered("channel", 0, 8))
	b.foreign.Store(false)
	b.expectSequence(t, 1)
}

func TestOnlyTheSameSecretGetsIn(t *testing.T) {
	t.Parallel()
	secrets := []string{"", testSecret, strings.ToUpper(testSecret)}
	for _, mine := range secrets {
		for _, theirs := range secrets {
			a, b := startNode(t, "a", Config{Secret: mine}), startNode(t, "b", Config{Secret: theirs})
			if _, err := a.Call(t.Context(), b.address(), nil); (err == nil) != (mine == theirs) {
				t.Errorf("%q calling %q gave %v", mine, theirs, err)
			}
		}
	}
	// The listener must check for itself, and not count on the caller to give up.
	careless, b := startNode(t, "a", Config{Secret: secrets[2]}), startNode(t, "b", Config{Secret: testSecret})
	careless.tls = careless.tls.Clone()
	careless.tls.VerifyConnection = nil
	if _, err := careless.Call(t.Context(), b.address(), nil); err == nil {
		t.Error("a caller with another key got in")
	}
	if key := GossipKey(testSecret); len(key) != 32 || bytes.Equal(key, GossipKey(secrets[2])) {
		t.Error("the gossip key does not depend on the secret")
	}
}

func TestDrainWaitsForPeersInContact(t *testing.T) {
	t.Parallel()
	a, b, between, toB := linkedPair(t, Config{Limits: Limits{Timeout: time.Hour}})
	gone := startNode(t, "c", Config{})
	gone.Close()
	send(a.Connect("c", gone.address()), numbered("channel", 0, 8))
	between.freeze(true)
	send(toB, numbered("channel", 1, 8))
	toB.SendControl([]byte("goodbye"))

	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := a.awaitAcknowledgements(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("draining a frozen link gave %v", err)
	}
	between.freeze(false)
	if err := a.Drain(t.Context()); err != nil || b.count() != 2 || !b.saw("control a goodbye") {
		t.Fatalf("draining gave %v, with %d messages delivered", err, b.count())
	}
}

func dialRaw(t *testing.T, address string, opening []byte) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { hangUp(conn) })
	_, _ = conn.Write(opening)
	return conn
}

func TestGossipStreamsShareThePort(t *testing.T) {
	t.Parallel()
	a := startNode(t, "a", Config{Secret: testSecret, Addresses: []string{"127.0.0.1:0", "127.0.0.1:0"}})
	hangUp(dialRaw(t, a.listeners[1].Addr().String(), []byte("\xf4label")))
	stream := <-a.GossipStreams()
	defer hangUp(stream)
	if got, err := io.ReadAll(stream); err != nil || string(got) != "\xf4label" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestGarbageAndSilenceHarmNobody(t *testing.T) {
	t.Parallel()
	a, b, _, toB := linkedPair(t, Config{})
	random := rand.NewChaCha8([32]byte{})
	for _, opening := range []string{"GET / HTTP/1.1\r\n", "S", "T", "S\xff\xff\xff\xff", "S\x00\x00\x00\x20"} {
		noise := make([]byte, 100)
		_, _ = random.Read(noise)
		conn := dialRaw(t, b.address(), append([]byte(opening), noise...))
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the connection that began with %q stayed open", opening)
		}
	}
	for range maxPendingHandshakes + 10 {
		dialRaw(t, b.address(), nil)
	}
	if _, err := a.Call(t.Context(), b.address(), nil); err != nil {
		t.Errorf("silent connections locked a peer out: %v", err)
	}
	b.pending.mu.Lock()
	if pending := len(b.pending.conns); pending > maxPendingHandshakes {
		t.Errorf("%d handshakes are pending", pending)
	}
	b.pending.mu.Unlock()
	send(toB, numbered("channel", 1, 8))
	b.expectSequence(t, 2)
}

// exhaustedListener fails as a process with no file descriptor left does.
type exhaustedListener struct {
	net.Listener
	failures int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestAcceptErrorsAreSurvived(t *testing.T) {
	t.Parallel()
	b, err := Listen(Config{Addresses: []string{"127.0.0.1:0"}})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	b.listeners[0] = &exhaustedListener{b.listeners[0], 3}
	handler := &node{Bus: b}
	b.Start(handler)
	if _, err := startNode(t, "a", Config{}).Call(t.Context(), handler.address(), nil); err != nil {
		t.Error(err)
	}
}
