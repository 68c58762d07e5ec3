package bus

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"
)

const (
	minRedialDelay = 5 * time.Millisecond
	maxRedialDelay = 500 * time.Millisecond
)

// Peer is another node.
type Peer struct {
	id     string
	bus    *Bus
	log    zerolog.Logger
	ctx    context.Context
	cancel context.CancelFunc

	sender                    *Sender
	outbox                    outbox
	controlIn, controlOut     turn
	redialControl, redialData signal

	// Bus.mu guards these.
	address     string
	stopDialing context.CancelFunc

	connected                                   atomic.Bool
	acknowledged, heard, refusedAt, restartedAt atomic.Int64 // instants

	// confession is the gap frame that precedes all control frames once Drain has
	// given up on the peer. echoed is when a heartbeat of the peer's was last
	// answered, and confessedEnd the End of the peer's own confession.
	confession           atomic.Pointer[[]byte]
	echoed, confessedEnd atomic.Int64

	mu      sync.Mutex
	process *process
	stats   Stats // of control connections, and of earlier processes' Receivers
}

// A process is one run of a peer, named by its boot id.
type process struct {
	boot      uint64
	receiver  *Receiver
	ctx       context.Context // ends its connections
	cancel    context.CancelFunc
	announced chan struct{}
}

func newPeer(b *Bus, id string) *Peer {
	p := &Peer{
		id: id, bus: b, log: b.log.With().Str("peer", id).Logger(),
		outbox:        outbox{work: newSignal()},
		redialControl: newSignal(), redialData: newSignal(),
		stopDialing: func() {},
	}
	p.ctx, p.cancel = context.WithCancel(b.ctx)
	p.sender = NewSender(SenderConfig{Slot: b.slot, Strain: b.strain, Log: p.log})
	return p
}

// ID returns the peer's node id.
func (p *Peer) ID() string { return p.id }

// Send is [Sender.Send] on the link to the peer.
func (p *Peer) Send(frames *Frames, kinds Kinds) { p.sender.Send(frames, kinds) }

// SendSelected is [Sender.SendSelected] on the link to the peer.
func (p *Peer) SendSelected(frames *Frames, indexes []int32) { p.sender.SendSelected(frames, indexes) }

// Mark is [Sender.Mark] on the link to the peer.
func (p *Peer) Mark(payload []byte) { p.sender.Mark(payload) }

// Status reports on the contact with the peer. It takes no lock.
func (p *Peer) Status() Status {
	acknowledged, refusedAt := instant(p.acknowledged.Load()), instant(p.refusedAt.Load())
	status := Status{
		Connected:    p.connected.Load(),
		Refused:      refusedAt != 0,
		Acknowledged: acknowledged.time(),
	}
	bothWays := min(acknowledged, instant(p.echoed.Load()))
	if contact := max(bothWays, instant(p.restartedAt.Load())); contact != 0 {
		status.Silence = cmp.Or(refusedAt, now()).since(contact)
	}
	return status
}

// Stats returns the peer's counters.
func (p *Peer) Stats() Stats {
	stats := p.sender.Stats()
	p.mu.Lock()
	defer p.mu.Unlock()
	stats.add(p.stats)
	if p.process != nil {
		stats.add(p.process.receiver.Stats())
	}
	return stats
}

// meet returns the process that a handshake named. If that replaces another, the
// backlog goes at once, so that nothing sent from now on falls into the gap.
func (p *Peer) meet(boot uint64) *process {
	p.mu.Lock()
	old := p.process
	if old != nil && old.boot == boot {
		p.mu.Unlock()
		<-old.announced
		return old
	}
	current := &process{boot: boot, receiver: NewReceiver(peerSink{p}), announced: make(chan struct{})}
	current.ctx, current.cancel = context.WithCancel(p.ctx)
	p.process = current
	if old != nil {
		p.stats.add(old.receiver.Stats())
	}
	p.mu.Unlock()

	defer close(current.announced)
	if old != nil {
		<-old.announced
		old.cancel()
		silence := p.Status().Silence
		p.restartedAt.Store(int64(now()))
		p.clearRefused()
		p.sender.restart()
		p.bus.handler.Restarted(p, silence)
	}
	return current
}

func (p *Peer) serveInbound(conn net.Conn, greeting hello) error {
	process := p.meet(greeting.Boot)
	defer context.AfterFunc(process.ctx, func() { hangUp(conn) })()
	// The peer is evidently up, so there is no reason to back off.
	p.redialControl.raise()
	p.redialData.raise()
	if greeting.Purpose == forData {
		return process.receiver.Serve(conn)
	}
	return p.receiveControl(conn)
}

// keepDialing keeps one outbound connection up until ctx ends.
func (p *Peer) keepDialing(ctx context.Context, address string, why purpose, redial signal) {
	delay, complained := minRedialDelay, false
	for {
		conn, boot, err := p.bus.dial(ctx, address, p.id, why, nil)
		if err == nil {
			err = p.serveOutbound(ctx, conn, boot, why)
			p.log.Debug().Err(err).Msg("bus connection ended")
			delay, complained = minRedialDelay, false
		} else if why == forControl && ctx.Err() == nil {
			p.outbox.clear()
			if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, errOtherNode) {
				p.setRefused()
			} else if !complained {
				p.log.Info().Err(err).Str("address", address).Msg("cannot connect to a peer; still trying")
				complained = true
			}
		}
		select {
		case <-time.After(delay):
			delay = min(2*delay, maxRedialDelay, p.bus.limits.Load().Timeout/heartbeatsPerTimeout)
		case <-redial:
		case <-ctx.Done():
			return
		}
	}
}

func (p *Peer) serveOutbound(ctx context.Context, conn net.Conn, boot uint64, why purpose) error {
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	defer context.AfterFunc(p.meet(boot).ctx, func() { hangUp(conn) })()
	if why == forData {
		return p.sender.Serve(conn)
	}
	p.clearRefused()
	return p.sendControl(conn)
}

func (p *Peer) setRefused() {
	if p.refusedAt.CompareAndSwap(0, int64(now())) {
		p.sender.setPeerGone(true)
		p.bus.handler.Refused(p)
	}
}

func (p *Peer) clearRefused() {
	p.refusedAt.Store(0)
	p.sender.setPeerGone(false)
}

// peerSink passes a peer's stream to the Handler.
type peerSink struct{ peer *Peer }

func (s peerSink) Deliver(messages []Message) { s.peer.bus.handler.Deliver(s.peer, messages) }
func (s peerSink) Marker(payload []byte)      { s.peer.bus.handler.Marker(s.peer, payload) }
func (s peerSink) Gap(gap *Gap)               { s.peer.bus.handler.Gap(s.peer, gap) }
