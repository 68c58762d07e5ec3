// Package gossip runs hashicorp/memberlist for a cluster node. It discovers
// nodes, says which of them third parties still hold alive, and repairs the
// cluster's state by push/pull. It shares the bus's port: it opens that port
// for UDP, and is handed the TCP streams that are meant for it.
package gossip

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// Member is a node at a bus address.
type Member struct {
	Node    string
	Address netip.AddrPort
}

// Host is the node that gossips. Apart from Dial, its methods must not block.
type Host interface {
	// Dial opens a stream that the other end passes to Accept.
	Dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error)
	// Admits reports whether a node belongs to this cluster.
	Admits(node, cluster string) bool
	// Reachable lists the peers that ought to be in the gossip pool.
	Reachable() []Member
	// Discovered reports a node that has entered the pool.
	Discovered(Member)
	// State and Merge are the two ends of push/pull.
	State() []byte
	Merge(state []byte)
}

// Identity is what a node gossips as. With the zero Identity it stays silent.
type Identity struct {
	Node, Cluster string
	Address       netip.AddrPort
	Timeout       time.Duration // the node timeout, from which all timings follow
}

// Gossip is one node's part in the pool.
type Gossip struct {
	host    Host
	key     []byte
	log     zerolog.Logger
	sockets []*net.UDPConn
	readers sync.WaitGroup

	wanted  Identity
	changes chan Identity
	current atomic.Pointer[session] // nil while silent
}

// Listen opens the UDP sockets. A key of 32 bytes encrypts all gossip.
func Listen(addrs []netip.AddrPort, key []byte, host Host, log zerolog.Logger) (*Gossip, error) {
	g := &Gossip{host: host, key: key, log: log, changes: make(chan Identity, 1)}
	for _, addr := range addrs {
		socket, err := listenUDP(addr)
		if err != nil {
			g.Close()
			return nil, err
		}
		g.sockets = append(g.sockets, socket)
		g.readers.Go(func() { g.readPackets(socket) })
	}
	return g, nil
}

// Close closes the sockets, after Run has returned.
func (g *Gossip) Close() {
	for _, socket := range g.sockets {
		socket.Close()
	}
	g.readers.Wait()
}

// Become changes the identity, without blocking. Only one goroutine may call it.
func (g *Gossip) Become(identity Identity) {
	if identity == g.wanted {
		return
	}
	g.wanted = identity
	select {
	case <-g.changes:
	default:
	}
	g.changes <- identity
}

// Alive reports whether the pool holds a node alive.
func (g *Gossip) Alive(node string) bool {
	s := g.current.Load()
	return s != nil && s.isAlive(node)
}

// Accept takes over a stream.
func (g *Gossip) Accept(conn net.Conn) {
	if s := g.current.Load(); s != nil {
		s.accept(conn)
	} else {
		conn.Close()
	}
}

// Run gossips until ctx ends. memberlist cannot change its address or its
// timings, so each identity gets a session of its own.
func (g *Gossip) Run(ctx context.Context) {
	stop := func() {}
	defer func() { stop() }()
	for {
		select {
		case identity := <-g.changes:
			stop()
			stop = g.start(ctx, identity)
		case <-ctx.Done():
			return
		}
	}
}

func (g *Gossip) start(ctx context.Context, identity Identity) (stop func()) {
	if identity == (Identity{}) {
		return func() {}
	}
	s, err := newSession(ctx, g, identity)
	if err != nil {
		g.log.Error().Err(err).Msg("cannot start gossip")
		return func() {}
	}
	g.current.Store(s)
	var rejoining sync.WaitGroup
	rejoining.Go(s.rejoin)
	return func() {
		g.current.Store(nil)
		s.close()
		rejoining.Wait()
	}
}

// rejoin brings peers that the bus reaches into the pool. memberlist never
// looks at a dead node again, so no partition would heal without this.
func (s *session) rejoin() {
	shortest := s.identity.Timeout / 8
	for pause := shortest; ; {
		absent := slices.DeleteFunc(s.host.Reachable(), func(m Member) bool { return s.isAlive(m.Node) })
		if len(absent) == 0 {
			pause = shortest
		} else if _, err := s.list.Join([]string{absent[rand.IntN(len(absent))].Address.String()}); err != nil {
			s.log.Trace().Err(err).Msg("cannot rejoin a peer's gossip")
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, s.identity.Timeout) // overload makes nodes absent too
		case <-s.ctx.Done():
			return
		}
	}
}
