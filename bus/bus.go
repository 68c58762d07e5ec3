package bus

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/bus/linger"
)

const heartbeatsPerTimeout = 4

// Bus is a node's end of all its links.
type Bus struct {
	boot      uint64
	slot      func(channel []byte) uint16
	tls       *tls.Config // nil without a secret
	log       zerolog.Logger
	rareLog   zerolog.Logger // for what strangers can cause at will
	handler   Handler
	strain    *linger.Strain
	listeners []net.Listener
	pending   pendingHandshakes
	gossip    chan net.Conn

	nodeID    atomic.Pointer[string]
	limits    atomic.Pointer[Limits]
	newLimits signal

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	peers   map[string]*Peer
	removed Stats
}

// Listen opens the bus port. Nothing is accepted until Start.
func Listen(config Config) (*Bus, error) {
	b := &Bus{
		boot: newID(), slot: config.Slot, log: config.Log,
		rareLog:   config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}),
		strain:    config.Strain,
		gossip:    make(chan net.Conn),
		newLimits: newSignal(),
		peers:     make(map[string]*Peer),
	}
	b.SetNodeID(config.NodeID)
	b.SetLimits(config.Limits)
	if config.Secret != "" {
		var err error
		if b.tls, err = newTLSConfig(config.Secret); err != nil {
			return nil, err
		}
	}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	for _, address := range config.Addresses {
		listener, err := new(net.ListenConfig).Listen(b.ctx, "tcp", address)
		if err != nil {
			b.Close()
			return nil, fmt.Errorf("open the bus port: %w", err)
		}
		b.listeners = append(b.listeners, listener)
	}
	return b, nil
}

// Start begins to accept connections. It must precede Connect.
func (b *Bus) Start(handler Handler) {
	b.handler = handler
	for _, listener := range b.listeners {
		b.goroutines.Go(func() { b.accept(listener) })
	}
	b.goroutines.Go(b.tick)
}

// tick drives all links from one timer, so that an idle node wakes rarely.
func (b *Bus) tick() {
	for {
		select {
		case <-time.After(b.limits.Load().Timeout / heartbeatsPerTimeout):
		case <-b.newLimits:
		case <-b.ctx.Done():
			return
		}
		for _, p := range b.Peers() {
			p.outbox.requestHeartbeat()
			p.sender.Tick()
		}
	}
}

// SetNodeID applies to later handshakes. After a change, Remove every peer.
func (b *Bus) SetNodeID(id string) { b.nodeID.Store(&id) }

// SetLimits applies at once to every link.
func (b *Bus) SetLimits(limits Limits) {
	limits = limits.withDefaults()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limits.Store(&limits)
	b.shareLimits()
	b.newLimits.raise()
}

func (b *Bus) shareLimits() {
	for _, p := range b.peers {
		p.sender.SetLimits(b.limits.Load().Share(len(b.peers)))
	}
}

// MaxMessageSize is the largest channel plus payload that may be sent.
func (b *Bus) MaxMessageSize() int { return b.limits.Load().MaxMessageSize() }

// Connect returns the peer with this id, and keeps dialing it at address, a
// host:port that is resolved at each attempt. It is idempotent and does not
// block. A new address keeps the backlog.
func (b *Bus) Connect(nodeID, address string) *Peer {
	p := b.ensurePeer(nodeID)
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.address == address || p.ctx.Err() != nil {
		return p
	}
	p.stopDialing()
	ctx, cancel := context.WithCancel(p.ctx)
	p.address, p.stopDialing = address, cancel
	b.goroutines.Go(func() { p.keepDialing(ctx, address, forControl, p.redialControl) })
	b.goroutines.Go(func() { p.keepDialing(ctx, address, forData, p.redialData) })
	return p
}

func (b *Bus) ensurePeer(nodeID string) *Peer {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.peers[nodeID]
	if p == nil {
		p = newPeer(b, nodeID)
		b.peers[nodeID] = p
		b.shareLimits()
		if b.ctx.Err() != nil {
			p.sender.Close()
		}
	}
	return p
}

// Peer returns a peer, or nil.
func (b *Bus) Peer(nodeID string) *Peer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.peers[nodeID]
}

// Peers returns all peers, also those that were admitted but never passed to
// Connect.
func (b *Bus) Peers() []*Peer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.peers))
}

// Remove closes a peer's connections and forgets its backlog. It does not block,
// and later sends to that Peer do nothing.
func (b *Bus) Remove(nodeID string) {
	b.mu.Lock()
	p := b.peers[nodeID]
	if p == nil {
		b.mu.Unlock()
		return
	}
	delete(b.peers, nodeID)
	b.removed.add(p.Stats())
	b.removed.QueuedBytes = 0
	b.shareLimits()
	b.mu.Unlock()
	p.cancel()
	p.sender.Close()
}

// Stats sums the counters of all peers, past and present.
func (b *Bus) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := b.removed
	for _, p := range b.peers {
		total.add(p.Stats())
	}
	return total
}

// Close ends every connection, releases waiting publishers and waits for all
// goroutines.
func (b *Bus) Close() {
	for _, listener := range b.listeners {
		_ = listener.Close()
	}
	b.cancel()
	for _, p := range b.Peers() {
		p.sender.Close()
	}
	b.goroutines.Wait()
}
