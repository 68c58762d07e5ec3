package load

import (
	"encoding/binary"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// subscriber counts and checks the messages on one connection.
type subscriber struct {
	*Conn
	payloadSize int
	ledger      ledger
	outline     outline
	// A message that is cut off by the end of a read is never put together. Its
	// stamp is kept, and the bytes that it still owes are skipped.
	cutOff stamp
	owed   int
	// delivered counts new messages since the event loop last collected it.
	delivered int64

	// latency is nil if the load is not timed. Times count from epoch.
	latency *hdrhistogram.Histogram
	epoch   time.Time
	now     time.Duration
}

// outline recognises a message laid out like the previous one, whatever its
// channel: the same first bytes, the same length just before the payload, and
// CRLF just after.
type outline struct {
	start           uint64
	beforePayload   uint32
	payloadAt, size int
}

func outlineOf(data []byte, frame Frame) outline {
	return outline{
		start:         binary.LittleEndian.Uint64(data),
		beforePayload: binary.LittleEndian.Uint32(data[frame.PayloadAt-4:]),
		payloadAt:     frame.PayloadAt,
		size:          frame.Size,
	}
}

func (o *outline) fits(frame []byte) bool {
	return binary.LittleEndian.Uint64(frame) == o.start &&
		binary.LittleEndian.Uint32(frame[o.payloadAt-4:]) == o.beforePayload &&
		string(frame[len(frame)-len(lineEnd):]) == lineEnd
}

func (s *subscriber) stamped() bool { return s.payloadSize >= stampSize }

func (s *subscriber) scan(data []byte) (rest []byte, err error) {
	if s.latency != nil {
		s.now = time.Since(s.epoch)
	}
	if s.owed > 0 {
		if data, err = s.skipOwed(data); err != nil {
			return nil, err
		}
	}
	for {
		if data = s.scanFamiliar(data); len(data) == 0 {
			return nil, nil
		}
		rest, err := s.scanOne(data)
		if err != nil || len(rest) == len(data) {
			return rest, err
		}
		data = rest
	}
}

// scanFamiliar is the fast path. It consumes whole messages for as long as they
// fit the outline and come in order.
func (s *subscriber) scanFamiliar(data []byte) (rest []byte) {
	outline, stamped := s.outline, s.stamped()
	if outline.size == 0 {
		return data
	}
	var count int64
	for ; len(data) >= outline.size && outline.fits(data[:outline.size]); data = data[outline.size:] {
		if stamped {
			stamp := readStamp((*[stampSize]byte)(data[outline.payloadAt:]))
			if !s.ledger.enterIfNext(stamp) {
				break
			}
			if s.latency != nil {
				s.recordLatency(stamp)
			}
		}
		count++
	}
	s.delivered += count
	return data
}

// scanOne consumes one frame of any kind, or nothing if it needs more bytes.
func (s *subscriber) scanOne(data []byte) (rest []byte, err error) {
	frame, err := s.dialect.Next(data)
	switch {
	case err != nil || frame.Type == Incomplete:
		return data, err
	case frame.Type != Message:
		return data[frame.Size:], nil
	case frame.Size != frame.PayloadAt+s.payloadSize+len(lineEnd):
		return nil, errStray
	case s.stamped():
		if len(data) < frame.PayloadAt+stampSize {
			return data, nil
		}
		s.cutOff = readStamp((*[stampSize]byte)(data[frame.PayloadAt:]))
	}
	s.outline, s.owed = outlineOf(data, frame), frame.Size
	return s.skipOwed(data)
}

// skipOwed skips the rest of the current message, and counts it at its end.
func (s *subscriber) skipOwed(data []byte) (rest []byte, err error) {
	skipped := min(s.owed, len(data))
	if s.owed -= skipped; s.owed > 0 {
		return nil, nil
	}
	isNew := true
	if s.stamped() {
		isNew, err = s.ledger.enter(s.cutOff)
	}
	if isNew {
		s.delivered++
		if s.latency != nil {
			s.recordLatency(s.cutOff)
		}
	}
	return data[skipped:], err
}

func (s *subscriber) recordLatency(stamp stamp) {
	// The histogram's range covers any run, so this cannot fail.
	_ = s.latency.RecordValue(int64(max(s.now-stamp.due(), 0)))
}
