package bus

import (
	"encoding/binary"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	maxOutboxSize = 64 << 20
	stampSize     = 8
)

// outbox is what waits for the outbound control connection.
type outbox struct {
	work signal

	mu           sync.Mutex
	conn         net.Conn // nil while there is none
	frames       []byte
	count        uint64
	heartbeatDue bool
}

// SendControl queues a copy of a payload of at most 16 MiB, and never waits. The
// queue is lost when the connection breaks, when a dial fails, or when it passes
// 64 MiB, which breaks the connection. [Handler.Connected] follows any loss.
func (p *Peer) SendControl(payload []byte) {
	o := &p.outbox
	var overrun net.Conn
	o.mu.Lock()
	if len(o.frames)+len(payload) > maxOutboxSize {
		overrun, o.conn, o.frames, o.count = o.conn, nil, nil, 0
	} else {
		o.frames = appendFrame(o.frames, framePayload, nil, payload)
		o.count++
	}
	o.mu.Unlock()
	hangUp(overrun)
	o.work.raise()
}

func (o *outbox) requestHeartbeat() {
	o.mu.Lock()
	o.heartbeatDue = true
	o.mu.Unlock()
	o.work.raise()
}

func (o *outbox) attach(conn net.Conn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.conn = conn
}

func (o *outbox) clear() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.frames, o.count = nil, 0
}

// take empties the outbox. A heartbeat goes last, so that its echo also confirms
// every payload before it.
func (o *outbox) take(conn net.Conn) (frames []byte, count uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.conn != conn {
		return nil, 0
	}
	frames, count = o.frames, o.count
	if o.heartbeatDue {
		frames = appendFrame(frames, frameHeartbeat, nil, binary.BigEndian.AppendUint64(nil, uint64(now())))
		count++
	}
	o.frames, o.count, o.heartbeatDue = nil, 0, false
	return frames, count
}

// sendControl serves the outbound control connection.
func (p *Peer) sendControl(conn net.Conn) error {
	defer p.controlOut.take(conn)()
	_ = conn.SetWriteDeadline(time.Time{})
	p.outbox.attach(conn)
	p.connected.Store(true)
	defer func() {
		p.connected.Store(false)
		p.outbox.attach(nil)
		p.outbox.clear()
	}()
	p.outbox.requestHeartbeat()
	p.bus.handler.Connected(p, Outbound)

	return duplex(conn, func() error { return p.readEchoes(conn) }, func(stop <-chan struct{}) error {
		for {
			if frames, count := p.outbox.take(conn); count > 0 {
				if err := p.writeControl(conn, frames, count); err != nil {
					return err
				}
			}
			select {
			case <-p.outbox.work:
			case <-stop:
				return nil
			}
		}
	})
}

// readEchoes gives a connection up after two timeouts of silence: a new one
// finds a healed network sooner than TCP's retransmissions do.
func (p *Peer) readEchoes(conn net.Conn) error {
	extend := func() error { return conn.SetReadDeadline(time.Now().Add(2 * p.bus.limits.Load().Timeout)) }
	if err := extend(); err != nil {
		return err
	}
	return newFrameReader(conn, uint64(binary.Size(loss{}))).each(func(f *frame, size int) error {
		if f.kind == frameGap {
			return p.hearConfession(f.body)
		}
		if f.kind != frameEcho || len(f.body) != stampSize {
			return errMalformed
		}
		p.noteControl(size)
		sentAt := min(int64(binary.BigEndian.Uint64(f.body)), int64(now()))
		p.echoed.CompareAndSwap(0, sentAt) // a peer that never dials back is silent from here
		p.acknowledged.Store(sentAt)
		return extend()
	})
}

// receiveControl serves the inbound control connection.
func (p *Peer) receiveControl(conn net.Conn) error {
	defer p.controlIn.take(conn)()
	_ = conn.SetDeadline(time.Time{})
	p.bus.handler.Connected(p, Inbound)
	var echo []byte
	return newFrameReader(conn, maxPayloadSize).each(func(f *frame, size int) error {
		p.noteControl(size)
		switch {
		case f.kind == framePayload:
			p.bus.handler.Control(p, f.body)
			return nil
		case f.kind == frameHeartbeat && len(f.body) == stampSize:
			echo = appendFrame(echo[:0], frameEcho, nil, f.body)
			at := now()
			err := p.writeControl(conn, echo, 1)
			if err == nil {
				p.echoed.Store(int64(at))
			}
			return err
		case f.kind == frameGap:
			return p.hearConfession(f.body)
		default:
			return errMalformed
		}
	})
}

func (p *Peer) writeControl(conn net.Conn, frames []byte, count uint64) error {
	if confession := p.confession.Load(); confession != nil {
		frames = slices.Concat(*confession, frames)
	}
	p.mu.Lock()
	p.stats.ControlSent.add(Traffic{count, uint64(len(frames))})
	p.mu.Unlock()
	_, err := conn.Write(frames)
	return err
}

func (p *Peer) noteControl(frameSize int) {
	p.heard.Store(int64(now()))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.ControlReceived.add(Traffic{1, uint64(frameSize)})
}
