package server

import (
	"net"
	"testing"
	"time"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

// newUnreadClient returns a client that runs only what the test dispatches.
func newUnreadClient(t *testing.T) *client {
	t.Helper()
	s, err := New(Options{Settings: config.NewStore(config.Default())})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.hub.Close(t.Context()) })
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	socket, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	conn, err := s.hub.Open(socket, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := s.addClient(conn, plainPort)
	c.turn = s.takeTurn()
	return c
}

func TestAGapClosesOnlySubscribersAcknowledgedBeforeItsEnd(t *testing.T) {
	c := newUnreadClient(t)
	var all slots.Set
	all.AddRange(slots.Range{Last: slots.Count - 1})
	expectClosed := func(when string, gapEnd time.Time, want int) {
		t.Helper()
		if closed := c.server.DisconnectMissed(&all, &all, gapEnd); closed != want {
			t.Errorf("a gap that ends %s closed %d, want %d", when, closed, want)
		}
	}

	c.dispatch([][]byte{[]byte("SUBSCRIBE"), []byte("news")})
	c.endEdit() // as while it waits for the cluster's barrier
	whileWaiting := time.Now()
	expectClosed("while the subscriber waits", whileWaiting, 0)

	c.commitNow()
	expectClosed("before the acknowledgement", whileWaiting, 0)
	expectClosed("after it", time.Now(), 1)
}
