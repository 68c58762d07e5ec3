package bus

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	maxBatch = 512
	// Data is acknowledged after ackBytes or ackDelay, whichever comes first. On a
	// quiet link an acknowledgement costs as much as a message, so they are rare.
	// But a full link waits for one, and may have only 100 ms of patience.
	ackBytes = 256 << 10
	ackDelay = 50 * time.Millisecond
)

// Sink takes a link's stream, in order and one call at a time. Byte slices are
// only valid during the call.
type Sink interface {
	Deliver(messages []Message)
	Marker(payload []byte)
	Gap(gap *Gap)
}

// Receiver is the receiving end of a link. It hands each frame of a [Sender]'s
// stream to its Sink once, across any number of connections.
type Receiver struct {
	id   uint64
	sink Sink
	turn turn

	// The connection whose turn it is owns these.
	stream, next   uint64
	lastDelivery   instant
	resumedAt      instant
	resumedAtThere instant // the sender's clock, no later than resumedAt

	mu    sync.Mutex
	stats Stats
	heard instant
}

// NewReceiver returns a Receiver that starts wherever its first Sender is. If
// another Sender follows, it reports a [TotalGap].
func NewReceiver(sink Sink) *Receiver { return &Receiver{id: newID(), sink: sink} }

// Stats returns the counters of the receiving side.
func (r *Receiver) Stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stats
}

// Heard returns when bytes last arrived.
func (r *Receiver) Heard() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heard.time()
}

// Serve receives from conn until it fails or a later call takes over. It closes
// conn.
func (r *Receiver) Serve(conn net.Conn) error {
	defer r.turn.take(conn)()
	if err := r.resume(conn); err != nil {
		return err
	}
	reader := newFrameReader(conn, maxFrameSize)
	ack := make([]byte, ackSize)
	// The read deadline is the acknowledgement timer. recent counts the bytes
	// since it last fired, and an idle connection has no deadline.
	var unacknowledged, recent int
	var timing bool
	for {
		n, readErr := reader.fill()
		if n > 0 {
			if err := r.dispatch(reader); err != nil {
				return err
			}
		}
		due := errors.Is(readErr, os.ErrDeadlineExceeded)
		if readErr != nil && !due {
			return readErr
		}
		unacknowledged += n
		recent += n
		// Part of a frame is acknowledged too, with the old offset, to show life.
		if unacknowledged >= ackBytes || due && unacknowledged > 0 {
			binary.BigEndian.PutUint64(ack, r.next)
			if _, err := conn.Write(ack); err != nil {
				return err
			}
			unacknowledged = 0
		}
		switch {
		case due && recent < idleBufferSize:
			reader.shrink()
			_ = conn.SetReadDeadline(time.Time{})
			timing, recent = false, 0
		case due || !timing:
			_ = conn.SetReadDeadline(time.Now().Add(ackDelay))
			timing, recent = true, 0
		}
	}
}

func (r *Receiver) resume(conn net.Conn) error {
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := binary.Write(conn, binary.BigEndian, resumeRequest{r.id, r.stream, r.next}); err != nil {
		return err
	}
	var reply resumeReply
	if err := binary.Read(conn, binary.BigEndian, &reply); err != nil {
		return err
	}
	r.resumedAt, r.resumedAtThere = now(), reply.Clock
	if r.stream != 0 && r.stream != reply.Stream {
		r.reportGap(TotalGap())
	}
	r.stream, r.next = reply.Stream, reply.Start
	return conn.SetDeadline(time.Time{})
}

// batch collects messages that still lie in the read buffer.
type batch struct {
	messages []Message
	flow     Flow
}

var batches = sync.Pool{New: func() any { return &batch{messages: make([]Message, 0, maxBatch)} }}

// dispatch hands over every complete frame in the reader's buffer.
func (r *Receiver) dispatch(reader *frameReader) error {
	b := batches.Get().(*batch)
	defer batches.Put(b)
	var f frame
	for {
		size, err := reader.next(&f)
		if size == 0 {
			r.deliver(b)
			return err
		}
		switch f.kind {
		case frameClassic, frameShard:
			shard := f.kind == frameShard
			b.messages = b.messages[:len(b.messages)+1]
			m := &b.messages[len(b.messages)-1]
			m.Channel, m.Payload, m.Shard = f.name, f.body, shard
			b.flow.count(shard, size)
			if len(b.messages) == maxBatch {
				r.deliver(b)
			}
		case frameMarker:
			r.deliver(b)
			r.sink.Marker(f.body)
		case frameGap:
			r.deliver(b)
			lost, err := parseLoss(f.body)
			if err != nil {
				return err
			}
			r.reportGap(lost.gap(r.gapEnd(lost)))
		}
		r.next += uint64(size)
	}
}

func (r *Receiver) deliver(b *batch) {
	r.mu.Lock()
	r.stats.Received.add(b.flow)
	r.heard = now()
	r.mu.Unlock()
	if len(b.messages) > 0 {
		r.sink.Deliver(b.messages)
		r.lastDelivery = now()
		clear(b.messages)
		*b = batch{messages: b.messages[:0]}
	}
}

// gapEnd translates a gap's end to the local clock, erring on the late side. A
// subscriber that came later but saw older messages would still see a hole.
func (r *Receiver) gapEnd(lost *loss) time.Time {
	if lost.End > r.resumedAtThere {
		return time.Now()
	}
	return max(r.resumedAt-(r.resumedAtThere-lost.End), r.lastDelivery, 1).time()
}

func (r *Receiver) reportGap(gap *Gap) {
	r.mu.Lock()
	r.stats.GapsReceived++
	r.mu.Unlock()
	r.sink.Gap(gap)
}
