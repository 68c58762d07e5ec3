package wire

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/slotcast/slotcast/pubsub/block"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// lineEcho returns each whole line.
type lineEcho struct {
	conn   *Conn
	closed chan error
}

func (e *lineEcho) Received(data []byte) (int, error) {
	whole := bytes.LastIndexByte(data, '\n') + 1
	e.conn.Queue(data[:whole])
	e.conn.Pace()
	return whole, nil
}

func (e *lineEcho) Closed(cause error) { e.closed <- cause }

// connect returns both ends of a connection, and checks at the end that no block is left.
func connect(t *testing.T, secure bool) (*lineEcho, net.Conn) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	hub, err := NewHub(Limits{})
	must(err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	must(err)
	must(client.SetDeadline(time.Now().Add(time.Minute)))
	socket, err := listener.AcceptTCP()
	must(err)

	var config *tls.Config
	if secure {
		certified := httptest.NewTLSServer(nil)
		certified.Close()
		config, client = certified.TLS, tls.Client(client, &tls.Config{InsecureSkipVerify: true})
	}
	conn, err := hub.Open(socket, config)
	must(err)
	echo := &lineEcho{conn, make(chan error, 1)}
	conn.Start(echo)
	t.Cleanup(func() {
		_ = client.Close()
		hub.Close(t.Context())
		eventually(t, "all blocks to be released", func() bool { return block.Lent() == 0 })
	})
	roundTrip(t, client)
	return echo, client
}

func roundTrip(t *testing.T, client net.Conn) {
	t.Helper()
	const line = "hello\n"
	_, _ = io.WriteString(client, line)
	if got, err := io.ReadAll(io.LimitReader(client, int64(len(line)))); string(got) != line {
		t.Fatalf("echoed %q: %v", got, err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func plainAndSecure(t *testing.T, test func(t *testing.T, echo *lineEcho, client net.Conn)) {
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			echo, client := connect(t, secure)
			test(t, echo, client)
		})
	}
}

// feedUntilFull feeds a mix of copied and shared pieces, more than a socket holds.
func feedUntilFull(conn *Conn) (fed []byte) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	var feeder Feeder
	for len(fed) < 12<<20 {
		holder := block.Get(1 << random.IntN(18))
		piece := block.Piece{Bytes: holder.Bytes[:1+random.IntN(cap(holder.Bytes))]}
		_, _ = source.Read(piece.Bytes)
		if random.IntN(2) == 0 {
			piece.Block = holder
		}
		fed = append(fed, piece.Bytes...)
		feeder.Feed(conn, []block.Piece{piece})
		holder.Release()
		feeder.Dispatch()
	}
	return fed
}

func TestOutputSurvivesAFullSocketAndPrecedesClose(t *testing.T) {
	plainAndSecure(t, func(t *testing.T, echo *lineEcho, client net.Conn) {
		fed := feedUntilFull(echo.conn)
		got := make([]byte, len(fed)-1000)
		_, _ = io.ReadFull(client, got)
		echo.conn.Close(io.ErrClosedPipe)
		rest, err := io.ReadAll(client)
		if got = append(got, rest...); err != nil || !bytes.Equal(got, fed) {
			t.Errorf("read %d bytes that differ from the %d fed: %v", len(got), len(fed), err)
		}
	})
}

func TestCloseKeepsOutputForAClientThatStillSends(t *testing.T) {
	plainAndSecure(t, func(t *testing.T, echo *lineEcho, client net.Conn) {
		fed := make([]byte, 1<<20)
		echo.conn.Queue(fed)
		echo.conn.Close(io.ErrClosedPipe)
		if cause := <-echo.closed; !errors.Is(cause, io.ErrClosedPipe) {
			t.Errorf("closed for %v", cause)
		}
		for got := 0; got < len(fed); {
			_, _ = io.WriteString(client, "ping\n")
			n, err := client.Read(fed[got:min(got+32<<10, len(fed))])
			if got += n; err != nil && got < len(fed) {
				t.Fatalf("after %d of %d bytes: %v", got, len(fed), err)
			}
		}
	})
}

func TestAbortFreesAStuckConnection(t *testing.T) {
	plainAndSecure(t, func(t *testing.T, echo *lineEcho, _ net.Conn) {
		feedUntilFull(echo.conn)
		echo.conn.Abort(ErrOutputLimit)
		if cause := <-echo.closed; !errors.Is(cause, ErrOutputLimit) {
			t.Errorf("closed for %v", cause)
		}
		eventually(t, "its memory to be freed", func() bool { return block.Lent() == 0 })
	})
}

func TestIdleConnectionHoldsNothingAndWakes(t *testing.T) {
	plainAndSecure(t, func(t *testing.T, echo *lineEcho, client net.Conn) {
		// A reader counts as idle once it has no goroutine, or with TLS no buffer.
		idle := func() bool {
			return block.Lent() == 0 && (echo.conn.TLS() || !canPark || goleak.Find(
				goleak.IgnoreAnyFunction("github.com/slotcast/slotcast/internal/wire.(*flusher).run"),
				goleak.IgnoreAnyFunction("github.com/slotcast/slotcast/internal/wire.(*parkingLot).watch"),
			) == nil)
		}
		eventually(t, "idleness", idle)
		roundTrip(t, client)
		eventually(t, "idleness again", idle)
		_ = client.Close()
		if cause := <-echo.closed; !errors.Is(cause, io.EOF) {
			t.Errorf("closed for %v", cause)
		}
	})
}
