package load

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"time"
)

const (
	dialTimeout     = 10 * time.Second
	exchangeTimeout = 30 * time.Second
	// requestsPerExchange keeps the replies to a long list of requests within
	// the socket buffers while it is being written.
	requestsPerExchange = 1000
)

// Dialer opens connections that are ready to publish or subscribe.
type Dialer struct {
	Dialect Dialect
	// TLS is nil for plain TCP.
	TLS *tls.Config
}

// Conn is a connection with blocking calls, for setting a load up.
type Conn struct {
	dialect Dialect
	socket  *socket
	// stream is the socket, or TLS on top of it.
	stream net.Conn
	// partial holds received bytes that do not yet make a frame.
	partial       []byte
	subscriptions int
}

// Dial connects to a server and greets it.
func (d Dialer) Dial(ctx context.Context, address string) (*Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, KeepAlive: -1}
	tcp, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	// Closing by reset leaves no TIME_WAIT, which would use up the local ports.
	_ = tcp.(*net.TCPConn).SetLinger(0)
	c := &Conn{dialect: d.Dialect, socket: &socket{Conn: tcp, fd: attached}}
	c.stream = c.socket
	if d.TLS != nil {
		config := d.TLS.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(address)
		}
		c.stream = tls.Client(c.socket, config)
	}
	// Even an empty write completes the TLS handshake.
	if err := c.exchange(ctx, d.Dialect.Greeting()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

// Subscribe returns once the server has acknowledged every name.
func (c *Conn) Subscribe(ctx context.Context, kind Kind, names []string) error {
	for chunk := range slices.Chunk(names, requestsPerExchange) {
		if err := c.exchange(ctx, c.dialect.Subscribe(kind, chunk, c.subscriptions)); err != nil {
			return err
		}
		c.subscriptions += len(chunk)
	}
	return nil
}

// Publish sends one message to each name, and awaits the replies.
func (c *Conn) Publish(ctx context.Context, kind Kind, names []string, payload []byte) error {
	envelope := c.dialect.Envelope()
	for chunk := range slices.Chunk(names, requestsPerExchange) {
		pipeline := []byte(envelope.Open)
		for _, name := range chunk {
			head, _ := c.dialect.PublishHead(kind, []byte(name), len(payload))
			pipeline = append(append(append(pipeline, head...), payload...), lineEnd...)
		}
		request := Request{append(pipeline, envelope.Close...), envelope.replies(len(chunk))}
		if err := c.exchange(ctx, request); err != nil {
			return err
		}
	}
	return nil
}

func (e Envelope) replies(messages int) int {
	return messages*e.RepliesPerMessage + e.RepliesPerPipeline
}

// AwaitMessages returns once count messages have arrived.
func (c *Conn) AwaitMessages(ctx context.Context, count int) error {
	return c.roundTrip(ctx, nil, Message, count)
}

func (c *Conn) exchange(ctx context.Context, request Request) error {
	return c.roundTrip(ctx, request.Bytes, Reply, request.Replies)
}

func (c *Conn) roundTrip(ctx context.Context, request []byte, want FrameType, count int) error {
	_ = c.stream.SetDeadline(time.Now().Add(exchangeTimeout))
	defer context.AfterFunc(ctx, func() { _ = c.stream.SetDeadline(time.Now()) })()
	_, err := c.stream.Write(request)
	if err == nil {
		err = c.await(want, count)
	}
	if err != nil {
		return c.blame(err)
	}
	return nil
}

func (c *Conn) await(want FrameType, count int) error {
	const bytesPerFrame, mostBytes = 256, 64 << 10
	room := min(count*bytesPerFrame, mostBytes)
	buffer, data := c.partial, c.partial
	for count > 0 {
		frame, err := c.dialect.Next(data)
		if err != nil {
			return err
		}
		if frame.Type == Incomplete || frame.Size > len(data) {
			buffer = slices.Grow(append(buffer[:0], data...), room)
			n, err := c.stream.Read(buffer[len(buffer):cap(buffer)])
			if err != nil {
				return err
			}
			data = buffer[:len(buffer)+n]
			continue
		}
		data = data[frame.Size:]
		if frame.Type == want {
			count--
		}
	}
	c.partial = append([]byte(nil), data...)
	return nil
}

func (c *Conn) blame(err error) error { return fmt.Errorf("%s: %w", c.socket.RemoteAddr(), err) }

// send writes as much of data as the detached socket takes. The rest stays in
// socket.unsent, which may alias data.
func (c *Conn) send(data []byte) error {
	if c.socket.encrypted {
		c.socket.sealed = c.socket.sealed[:0]
		if _, err := c.stream.Write(data); err != nil {
			return err
		}
		data = c.socket.sealed
	}
	c.socket.unsent = data
	return c.socket.flush()
}

// scanner consumes what it can of a connection's input and returns the rest.
type scanner interface {
	scan(data []byte) (rest []byte, err error)
}

// receive passes all that has arrived on a detached socket to the scanner, by
// way of a buffer that connections share.
func (c *Conn) receive(buffer []byte, to scanner) error {
	c.socket.readable = true
	for {
		kept := copy(buffer, c.partial)
		if kept == len(buffer) {
			return fmt.Errorf("the server sent a reply of over %d bytes", kept)
		}
		n, readErr := c.stream.Read(buffer[kept:])
		if n > 0 {
			rest, err := to.scan(buffer[:kept+n])
			if err != nil {
				return err
			}
			c.partial = append(c.partial[:0], rest...)
		}
		if readErr == errWouldBlock { //nolint:errorlint // never wrapped, and this runs for every read
			return nil
		}
		if readErr != nil {
			return fmt.Errorf("%w: %w", errDisconnected, readErr)
		}
	}
}
