package gossip

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"
)

// A session is one memberlist, and its delegate. Its name in the pool is
// random, and its node is in its metadata: a node that restarts, even at
// another address, is simply a new member while the old one dies.
type session struct {
	*Gossip
	identity Identity
	list     *memberlist.Memberlist
	ctx      context.Context
	cancel   context.CancelFunc
	packets  chan *memberlist.Packet
	streams  chan net.Conn // has room for all that may be open
	incoming atomic.Int32

	mu    sync.Mutex
	alive map[string]int // live sessions by node
}

func newSession(ctx context.Context, g *Gossip, identity Identity) (*session, error) {
	identity.Timeout = max(identity.Timeout, minTimeout)
	s := &session{
		Gossip:   g,
		identity: identity,
		packets:  make(chan *memberlist.Packet, packetBacklog),
		streams:  make(chan net.Conn, maxIncomingStreams),
		alive:    make(map[string]int),
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	var err error
	if s.list, err = memberlist.Create(s.config()); err != nil {
		s.cancel()
		return nil, err
	}
	return s, nil
}

// minTimeout keeps the timers below from spinning.
const minTimeout = 100 * time.Millisecond

// MaxSlowdown is how many times more slowly gossip probes, at most, while its probes fail.
const MaxSlowdown = 4

// config has a silent node declared dead at about the time when the bus gives up on it.
func (s *session) config() *memberlist.Config {
	timeout := s.identity.Timeout
	config := memberlist.DefaultLANConfig()
	config.Name = rand.Text()
	config.Label = label
	config.SecretKey = s.key
	config.Transport, config.Delegate, config.Events, config.Alive = s, s, s, s
	config.LogOutput = logWriter{s.log}
	config.EnableCompression = false

	config.ProbeInterval = timeout / 6
	config.ProbeTimeout = timeout / 12
	config.SuspicionMult = 3
	config.SuspicionMaxTimeoutMult = 2
	config.AwarenessMaxMultiplier = MaxSlowdown
	config.GossipInterval = timeout / 12
	config.GossipToTheDeadTime = 2 * timeout
	config.PushPullInterval = timeout
	config.TCPTimeout = max(timeout, time.Second)
	return config
}

// close ends the session without a word: goodbyes go over the bus.
func (s *session) close() {
	s.cancel()
	_ = s.list.Shutdown() // it only reports the transport's error, and there is none
}

func (s *session) isAlive(node string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.alive[node] > 0
}

func (s *session) count(node string, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.alive[node] += change; s.alive[node] <= 0 {
		delete(s.alive, node)
	}
}

func parseMeta(member *memberlist.Node) (node, cluster string) {
	node, cluster, _ = strings.Cut(string(member.Meta), " ")
	return node, cluster
}

var errForeign = errors.New("it belongs to another cluster")

// memberlist calls the Notify methods with its own lock held.

func (s *session) NotifyAlive(member *memberlist.Node) error {
	if !s.host.Admits(parseMeta(member)) {
		return errForeign
	}
	return nil
}

func (s *session) NotifyJoin(member *memberlist.Node) {
	node, _ := parseMeta(member)
	s.count(node, +1)
	if ip, ok := netip.AddrFromSlice(member.Addr); ok && node != s.identity.Node {
		s.host.Discovered(Member{node, netip.AddrPortFrom(ip.Unmap(), member.Port)})
	}
}

func (s *session) NotifyLeave(member *memberlist.Node) {
	node, _ := parseMeta(member)
	s.count(node, -1)
}

func (s *session) NodeMeta(int) []byte { return []byte(s.identity.Node + " " + s.identity.Cluster) }

func (s *session) LocalState(bool) []byte                { return s.host.State() }
func (s *session) MergeRemoteState(state []byte, _ bool) { s.host.Merge(state) }

// Metadata never changes, and broadcasts are too small and too lossy for the state.

func (s *session) NotifyUpdate(*memberlist.Node)   {}
func (s *session) NotifyMsg([]byte)                {}
func (s *session) GetBroadcasts(int, int) [][]byte { return nil }
