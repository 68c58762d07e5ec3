// Package proxy stands in front of a port and breaks the traffic to it on
// demand, for the fault tests and benchmarks.
package proxy

import (
	"errors"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Unlimited and Stalled are the extremes of SetRate.
const (
	Unlimited = math.MaxInt64
	Stalled   = 0
)

// Proxy forwards TCP in both directions, and UDP toward its target.
type Proxy struct {
	target     string
	listener   net.Listener
	packets    net.PacketConn
	rate       atomic.Int64
	forwarded  atomic.Int64
	goroutines sync.WaitGroup

	mu     sync.Mutex
	pairs  map[*pair]bool
	closed bool
}

// pair is one forwarded connection.
type pair struct {
	client, server *net.TCPConn
	wasReset       atomic.Bool
}

// Start listens at address, until Close.
func Start(address, target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	packets, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	p := &Proxy{target: target, listener: listener, packets: packets, pairs: map[*pair]bool{}}
	p.SetRate(Unlimited)
	p.goroutines.Go(p.accept)
	p.goroutines.Go(p.forwardPackets)
	return p, nil
}

// SetRate limits each direction of each connection, in bytes per second. A
// stalled proxy also drops packets.
func (p *Proxy) SetRate(bytesPerSecond int64) { p.rate.Store(bytesPerSecond) }

// Forwarded returns the bytes that have passed, in both directions.
func (p *Proxy) Forwarded() int64 { return p.forwarded.Load() }

// Reset breaks every connection, and loses whatever is on its way.
func (p *Proxy) Reset() {
	p.mu.Lock()
	pairs := p.pairs
	p.pairs = map[*pair]bool{}
	p.mu.Unlock()
	for pair := range pairs {
		pair.reset()
	}
}

// Close ends all connections, and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	_ = p.listener.Close()
	_ = p.packets.Close()
	p.Reset()
	p.goroutines.Wait()
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.goroutines.Go(func() {
			defer client.Close()
			if server, err := net.Dial("tcp", p.target); err == nil {
				defer server.Close()
				p.serve(&pair{client: client.(*net.TCPConn), server: server.(*net.TCPConn)})
			}
		})
	}
}

func (p *Proxy) serve(c *pair) {
	p.mu.Lock()
	closed := p.closed
	p.pairs[c] = true
	p.mu.Unlock()
	if closed {
		return
	}
	var back sync.WaitGroup
	back.Go(func() { p.forward(c, c.server, c.client) })
	p.forward(c, c.client, c.server)
	back.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.pairs, c)
}

func (p *Proxy) forward(c *pair, from, to *net.TCPConn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		rate := p.rate.Load()
		for ; rate == Stalled && !c.wasReset.Load(); rate = p.rate.Load() {
			time.Sleep(time.Millisecond)
		}
		if rate != Stalled {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		if err != nil {
			_ = to.CloseWrite()
			return
		}
		p.forwarded.Add(int64(n))
		if _, err := to.Write(buffer[:n]); err != nil {
			c.reset()
			return
		}
	}
}

func (c *pair) reset() {
	for _, conn := range []*net.TCPConn{c.client, c.server} {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
	c.wasReset.Store(true)
}

func (p *Proxy) forwardPackets() {
	target, err := net.ResolveUDPAddr("udp", p.target)
	packet := make([]byte, 64<<10)
	for err == nil {
		var n int
		if n, _, err = p.packets.ReadFrom(packet); err == nil && p.rate.Load() != Stalled {
			p.forwarded.Add(int64(n))
			_, _ = p.packets.WriteTo(packet[:n], target)
		}
	}
}
