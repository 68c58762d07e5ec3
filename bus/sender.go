package bus

import (
	"cmp"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/bus/linger"
)

// SenderConfig is what a Sender needs.
type SenderConfig struct {
	Slot   func(channel []byte) uint16
	Limits Limits
	// Paced makes a link that falls behind slow its publishers a little and then
	// drop, rather than make them wait.
	Paced bool
	// Strain, if set, makes writes rarer while the machine is out of processor time.
	Strain *linger.Strain
	Log    zerolog.Logger
}

// Sender is the sending end of a link. It keeps a stream of frames until the
// [Receiver] acknowledges them, across any number of connections. The sequence
// number of a frame is its byte offset in the stream.
type Sender struct {
	stream uint64
	slot   func(channel []byte) uint16
	paced  bool
	log    zerolog.Logger
	work   signal
	gate   linger.Gate
	turn   turn

	mu     sync.Mutex
	limits Limits
	queue  queue
	stats  Stats
	closed bool

	conn     net.Conn // nil unless a connection is in step with the queue
	receiver uint64   // the id of the Receiver that the backlog is for, if known
	attached bool     // whether there ever was a connection
	written  uint64   // the highest offset handed to any connection
	lastAck  instant
	lastSend instant

	pressure pressure
	dropping bool
	lost     *loss // dropped, and not yet in the stream

	// Everything before offset checkpoint was queued by checkpointAt.
	checkpoint   uint64
	checkpointAt instant
}

// NewSender returns a Sender that queues until [Sender.Serve] connects it. Its
// owner must call [Sender.Tick] a few times per timeout.
func NewSender(config SenderConfig) *Sender {
	s := &Sender{
		stream: newID(), slot: config.Slot, paced: config.Paced, log: config.Log,
		work: newSignal(), limits: config.Limits.withDefaults(),
	}
	s.gate = linger.Gate{Flood: linger.Pipelines, Strain: config.Strain, Full: s.hasFullWrite}
	return s
}

// SetLimits applies at once.
func (s *Sender) SetLimits(limits Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = limits.withDefaults()
	s.pressure.wakePublishers()
}

// Send queues the messages of these kinds. It waits while the link is full.
func (s *Sender) Send(frames *Frames, kinds Kinds) {
	if frames.kinds&kinds != 0 {
		s.send(frames, selection{kinds: kinds})
	}
}

// SendSelected is Send for the messages with these indexes, which must ascend.
func (s *Sender) SendSelected(frames *Frames, indexes []int32) {
	if len(indexes) > 0 {
		s.send(frames, selection{indexes: indexes})
	}
}

func (s *Sender) send(frames *Frames, selected selection) {
	var pause time.Duration
	encoded := frames.encode(selected)
	s.gate.Count(len(frames.messages), linger.Pipelined(len(frames.messages)))
	s.mu.Lock()
	gaveUp := s.awaitRoom()
	switch {
	case s.closed:
	case s.dropping:
		s.drop(frames, selected)
	default:
		if s.queue.tail <= s.written { // or else the writer has been told already
			s.work.raise()
		}
		encoded.appendTo(&s.queue)
		s.stats.Sent.add(encoded.flow)
		s.lastSend = now()
		pause = s.noteQueued(int(encoded.flow.Classic.Bytes + encoded.flow.Shard.Bytes))
	}
	s.mu.Unlock()
	if gaveUp {
		s.log.Warn().Msg("link is full and not draining: dropping messages until it is half empty")
	}
	time.Sleep(pause)
}

// Mark queues a marker behind all messages sent so far. It never waits. A
// discarded backlog takes its markers along.
func (s *Sender) Mark(payload []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.reportLoss()
		s.queue.write(appendFrame(nil, frameMarker, nil, payload))
		s.work.raise()
	}
}

// PassOn queues a gap that this node was told of, for a link that relays.
func (s *Sender) PassOn(gap *Gap) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.lost = cmp.Or(s.lost, new(loss))
		s.lost.merge(lossOf(gap))
		s.stats.GapsSent++
		s.reportLoss()
	}
}

func (s *Sender) drop(frames *Frames, selected selection) {
	s.lost = cmp.Or(s.lost, new(loss))
	for _, i := range selected.indexesIn(frames) {
		m := &frames.messages[i]
		s.lost.add(m.Shard, s.slot(m.Channel))
		s.stats.Dropped++
	}
	s.lost.End = now()
}

// reportLoss puts the gap into the stream, ahead of whatever is queued next.
func (s *Sender) reportLoss() {
	if s.lost != nil {
		s.queue.write(s.lost.frame())
		s.lost = nil
		s.work.raise()
	}
}

// discard turns the backlog into a gap, and returns how many messages it held.
// The caller must hang up the connection, which has lost its place.
func (s *Sender) discard() (messages uint64) {
	var backlog loan
	s.queue.lend(&backlog, s.queue.head, math.MaxInt)
	lost, unread := cmp.Or(s.lost, new(loss)), backlog.buffers
	err := newFrameReader(&unread, maxFrameSize).each(func(f *frame, _ int) error {
		switch f.kind {
		case frameClassic, frameShard:
			lost.add(f.kind == frameShard, s.slot(f.name))
			messages++
		case frameGap:
			earlier, err := parseLoss(f.body)
			if err != nil {
				return err
			}
			lost.merge(earlier)
		case frameMarker:
		}
		return nil
	})
	if !errors.Is(err, io.EOF) { // the receiver acknowledged half a frame
		lost.merge(lossOf(TotalGap()))
	}
	backlog.settle()
	s.queue.trim(s.queue.tail)
	s.conn = nil
	if messages > 0 {
		lost.End = max(lost.End, s.lastSend)
		s.stats.Dropped += messages
		if !s.dropping {
			s.stats.GapsSent++
		}
	}
	if lost.End != 0 {
		s.lost = lost
	}
	return messages
}

// restart discards the backlog that was meant for a Receiver that is gone.
func (s *Sender) restart() {
	s.mu.Lock()
	conn := s.conn
	messages := s.discard()
	s.receiver = 0
	s.relieve(0)
	s.mu.Unlock()
	hangUp(conn)
	if messages > 0 {
		s.log.Warn().Uint64("messages", messages).Msg("discarded the backlog of a peer that restarted")
	}
}

// Tick discards a backlog that has grown too old, and closes a connection that
// has stopped acknowledging.
func (s *Sender) Tick() {
	var stale net.Conn
	var expired uint64
	s.mu.Lock()
	switch t := now(); {
	case s.queue.head >= s.checkpoint:
		s.checkpoint, s.checkpointAt = s.queue.tail, t
	case t.since(s.checkpointAt) >= s.limits.MaxAge:
		stale = s.conn
		expired = s.discard()
		// Filling up again would make publishers wait for the same peer twice.
		s.dropping = s.dropping || s.lost != nil
		s.pressure.wakePublishers()
	case t.since(max(s.checkpointAt, s.lastAck)) >= 2*s.limits.Timeout:
		stale = s.conn
	}
	s.mu.Unlock()
	hangUp(stale)
	if expired > 0 {
		s.log.Warn().Uint64("messages", expired).Msg("discarded a backlog that stayed unacknowledged for too long")
	}
}

// Flushed returns a function that reports whether everything queued by now, and
// any gap, has left the queue.
func (s *Sender) Flushed() func() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reportLoss()
	target := s.queue.tail
	return func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.queue.head >= target
	}
}

// Stats returns the counters of the sending side.
func (s *Sender) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.QueuedBytes = s.queue.size()
	return stats
}

// Close forgets the backlog, ends Serve and releases waiting publishers. Later
// sends do nothing.
func (s *Sender) Close() {
	s.mu.Lock()
	conn := s.conn
	s.closed, s.conn, s.lost = true, nil, nil
	s.queue.trim(s.queue.tail)
	s.pressure.wakePublishers()
	s.mu.Unlock()
	hangUp(conn)
}
