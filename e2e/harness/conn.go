package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Conn is a raw RESP connection. Replies and pushes are read in the order they
// arrive, and compared in the notation of Reply.String.
//
// Its methods end the test on an error, so they belong on the test's goroutine.
// TrySend and TryRead return the error, and serve any goroutine.
type Conn struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

// Dial connects to any RESP server, until the test ends.
func Dial(t testing.TB, addr string) *Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", addr, Patience)
	if err != nil {
		t.Fatal(err)
	}
	return Wrap(t, conn)
}

// Wrap speaks RESP over a connection that the test made, with TLS for example.
func Wrap(t testing.TB, conn net.Conn) *Conn {
	t.Cleanup(func() { _ = conn.Close() })
	return &Conn{Conn: conn, t: t, in: bufio.NewReader(conn)}
}

// TrySend writes one command.
func (c *Conn) TrySend(args ...string) error {
	command := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		command = fmt.Appendf(command, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return c.write(command)
}

func (c *Conn) write(data []byte) error {
	_ = c.SetWriteDeadline(time.Now().Add(Patience))
	_, err := c.Write(data)
	return err
}

// TryRead reads the next reply or push.
func (c *Conn) TryRead() (Reply, error) {
	_ = c.SetReadDeadline(time.Now().Add(Patience))
	return ReadReply(c.in)
}

// Send writes one command, and does not wait for its reply.
func (c *Conn) Send(args ...string) {
	c.t.Helper()
	c.check(c.TrySend(args...))
}

// SendRaw writes bytes as they are.
func (c *Conn) SendRaw(data string) {
	c.t.Helper()
	c.check(c.write([]byte(data)))
}

// Next reads the next reply or push.
func (c *Conn) Next() Reply {
	c.t.Helper()
	reply, err := c.TryRead()
	c.check(err)
	return reply
}

// Do sends a command, and reads the next reply or push.
func (c *Conn) Do(args ...string) Reply {
	c.t.Helper()
	c.Send(args...)
	return c.Next()
}

// Expect reads one reply or push for each of wants, and compares them. A want
// that ends in "..." matches whatever starts with the rest of it.
func (c *Conn) Expect(wants ...string) {
	c.t.Helper()
	for _, want := range wants {
		reply, err := c.TryRead()
		if err != nil {
			c.t.Fatalf("%s: %v\nwant %.500s", c.RemoteAddr(), err, want)
		}
		got := reply.String()
		if prefix, open := strings.CutSuffix(want, "..."); got != want && (!open || !strings.HasPrefix(got, prefix)) {
			c.t.Fatalf("%s:\n got %.500s\nwant %.500s", c.RemoteAddr(), got, want)
		}
	}
}

// Check sends a command, split at spaces, and expects what follows it:
//
//	conn.Check("SUBSCRIBE a b", "[subscribe a :1]", "[subscribe b :2]")
func (c *Conn) Check(command string, wants ...string) {
	c.t.Helper()
	c.Send(strings.Fields(command)...)
	c.Expect(wants...)
}

// ExpectNothing shows that nothing is queued for the connection, by a PING
// whose answer must come next.
func (c *Conn) ExpectNothing() {
	c.t.Helper()
	if got := c.Do("PING", "nothing").String(); got != "nothing" && got != "[pong nothing]" {
		c.t.Fatalf("%s: got %.500s, want nothing", c.RemoteAddr(), got)
	}
}

// ExpectClosed reads until the server closes the connection, and returns the
// whole replies that came first.
func (c *Conn) ExpectClosed() []Reply {
	c.t.Helper()
	var replies []Reply
	for {
		reply, err := c.TryRead()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
			return replies
		}
		if err != nil {
			c.t.Fatalf("%s did not close the connection: %v", c.RemoteAddr(), err)
		}
		replies = append(replies, reply)
	}
}

func (c *Conn) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%s: %v", c.RemoteAddr(), err)
	}
}
