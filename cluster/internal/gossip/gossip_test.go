package gossip

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// loneHost has no peers, and hands the test the far end of each stream that it dials.
type loneHost struct{ dialed chan net.Conn }

func (h loneHost) Dial(context.Context, netip.AddrPort) (net.Conn, error) {
	near, far := net.Pipe()
	h.dialed <- far
	return near, nil
}

func (loneHost) Admits(_, _ string) bool { return true }
func (loneHost) Reachable() []Member     { return nil }
func (loneHost) Discovered(Member)       {}
func (loneHost) State() []byte           { return nil }
func (loneHost) Merge([]byte)            {}

var loopback = netip.MustParseAddrPort("127.0.0.1:0")

// startAlone runs gossip with a key and no peers, until the test ends.
func startAlone(t *testing.T) (*Gossip, loneHost, *net.UDPAddr) {
	host := loneHost{make(chan net.Conn, 1)}
	g, err := Listen([]netip.AddrPort{loopback}, bytes.Repeat([]byte{7}, 32), host, zerolog.Nop())
	check(t, err)
	t.Cleanup(func() { g.Close() })
	address := g.sockets[0].LocalAddr().(*net.UDPAddr)
	t.Cleanup(g.start(t.Context(), Identity{"node", "cluster", address.AddrPort(), time.Hour}))
	return g, host, address
}

func TestIncomingStreamsAreLimited(t *testing.T) {
	g, _, _ := startAlone(t)
	admitted := func() (net.Conn, bool) {
		near, far := net.Pipe()
		g.Accept(far)
		_, err := near.Write([]byte{244}) // starts a label, so the node waits for more
		return near, err == nil
	}
	var last net.Conn
	for i := range maxIncomingStreams + 1 {
		conn, ok := admitted()
		if ok != (i < maxIncomingStreams) {
			t.Fatalf("stream %d: admitted is %v", i+1, ok)
		} else if ok {
			last = conn
		}
	}
	last.Close()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Millisecond) {
		if _, ok := admitted(); ok {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("a closed stream still counts")
		}
	}
}

func TestReplayWithAnotherCipherVersionIsIgnored(t *testing.T) {
	g, host, address := startAlone(t)
	list := g.current.Load().list

	tap, err := listenUDP(loopback)
	check(t, err)
	defer tap.Close()
	tapped := &memberlist.Node{Name: "tap", Addr: address.IP, Port: tap.LocalAddr().(*net.UDPAddr).AddrPort().Port()}
	payload := bytes.Repeat([]byte{0xff}, 32) // read as padding, it is longer than the message

	check(t, list.SendBestEffort(tapped, payload))
	packet := make([]byte, maxPacketSize)
	n, err := tap.Read(packet)
	check(t, err)
	packet[labelSize] = 0
	_, err = tap.WriteTo(packet[:n], address)
	check(t, err)
	_, err = list.Ping(list.LocalNode().Name, address) // answered after the replay
	check(t, err)

	go func() { _ = list.SendReliable(tapped, payload) }()
	recorded, err := io.ReadAll(<-host.dialed)
	check(t, err)
	recorded[labelSize+streamHeaderSize] = 0
	near, far := net.Pipe()
	g.Accept(far)
	_, _ = near.Write(recorded)
	_, err = io.ReadAll(near) // ends when the node hangs up
	check(t, err)
}
