package direct

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

// pair returns both ends of a connection whose buffers are small, so that writes are partial.
func pair(t *testing.T) (net.Conn, net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close() })
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { far.Close() })
	if err := near.(*net.TCPConn).SetWriteBuffer(128 << 10); err != nil {
		t.Fatal(err)
	}
	return Wrap(near), Wrap(far)
}

func TestPiecesArriveWholeAndInOrder(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, sizes := rand.New(source), []int{0, 1, 100, 5000, 30_000}
	pieces := make([][]byte, 3*maxVectors)
	for i := range pieces {
		pieces[i] = make([]byte, sizes[random.IntN(len(sizes))])
		_, _ = source.Read(pieces[i])
	}
	near, far := pair(t)
	written := make(chan error, 1)
	go func() { written <- errors.Join(WriteAll(near, nil), WriteAll(near, pieces), near.Close()) }()
	got, err := io.ReadAll(far)
	if want := bytes.Join(pieces, nil); errors.Join(err, <-written) != nil || !bytes.Equal(got, want) {
		t.Errorf("got %d bytes and %v, want the %d that were written", len(got), err, len(want))
	}
}

func TestADeadlineLosesNothing(t *testing.T) {
	near, far := pair(t)
	_ = far.SetReadDeadline(time.Now())
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("reading past the deadline gave %v", err)
	}
	_ = near.SetWriteDeadline(time.Now().Add(50 * time.Millisecond))
	written, err := near.Write(make([]byte, 32<<20))
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("writing to a full socket gave %v", err)
	}
	near.Close()
	_ = far.SetReadDeadline(time.Time{})
	if read, err := io.Copy(io.Discard, far); err != nil || read != int64(written) {
		t.Errorf("read %d bytes and %v, after a write of %d", read, err, written)
	}
}

func TestWritingToAClosedPeerIsANetworkError(t *testing.T) {
	near, far := pair(t)
	far.Close()
	_, err := near.Write(make([]byte, 32<<20))
	if _, ok := errors.AsType[*net.OpError](err); !ok {
		t.Errorf("got %v", err)
	}
}
