package load

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"
)

const (
	stampSize = 16
	dueBits   = 48
)

// stamp starts every payload that has room for it.
type stamp struct {
	channel uint32
	// sequence numbers the messages of one publisher on one channel.
	sequence uint32
	// origin is the publisher's index, above 48 bits of the time when the
	// message was due. It grows with each message, whatever the channel.
	origin uint64
}

func readStamp(payload *[stampSize]byte) stamp {
	return stamp{
		channel:  binary.LittleEndian.Uint32(payload[0:]),
		sequence: binary.LittleEndian.Uint32(payload[4:]),
		origin:   binary.LittleEndian.Uint64(payload[8:]),
	}
}

func (s stamp) write(payload *[stampSize]byte) {
	binary.LittleEndian.PutUint32(payload[0:], s.channel)
	binary.LittleEndian.PutUint32(payload[4:], s.sequence)
	binary.LittleEndian.PutUint64(payload[8:], s.origin)
}

func origin(publisher int, due time.Duration) uint64 {
	return uint64(publisher)<<dueBits | uint64(due)
}

func (s stamp) publisher() int { return int(s.origin >> dueBits) }

func (s stamp) due() time.Duration { return time.Duration(s.origin & (1<<dueBits - 1)) }

var errStray = errors.New("a subscriber received a message that was not published to it")

// ledger checks the stamps that one subscriber receives. A stream is the
// messages of one publisher on one channel.
type ledger struct {
	firstChannel uint32
	// expected is the next sequence number of each stream.
	expected []uint32
	// latest is the highest origin seen from each publisher.
	latest []uint64
	// skipped tells a late message from a repeated one.
	skipped             map[int][]span
	repeated, reordered int64
}

// span is a run of sequence numbers. They wrap, so it has a length, not an end.
type span struct{ first, length uint32 }

func newLedger(firstChannel, channels, publishers int) ledger {
	return ledger{
		firstChannel: uint32(firstChannel),
		expected:     make([]uint32, channels*publishers),
		latest:       make([]uint64, publishers),
	}
}

func (l *ledger) stream(s stamp) int {
	return int(s.channel-l.firstChannel)*len(l.latest) + s.publisher()
}

// enterIfNext enters a message if it is the one expected. It is small enough to
// be inlined.
func (l *ledger) enterIfNext(s stamp) bool {
	publisher := int(s.origin >> dueBits)
	stream := int(s.channel-l.firstChannel)*len(l.latest) + publisher
	if publisher < len(l.latest) && stream < len(l.expected) &&
		l.expected[stream] == s.sequence && l.latest[publisher] < s.origin {
		l.expected[stream]++
		l.latest[publisher] = s.origin
		return true
	}
	return false
}

// enter enters any message, and reports whether it is new.
func (l *ledger) enter(s stamp) (isNew bool, err error) {
	publisher, stream := s.publisher(), l.stream(s)
	if publisher >= len(l.latest) || stream >= len(l.expected) {
		return false, errStray
	}
	ahead := int32(s.sequence - l.expected[stream])
	if ahead < 0 && !l.takeSkipped(stream, s.sequence) {
		l.repeated++
		return false, nil
	}
	if ahead > 0 {
		if l.skipped == nil {
			l.skipped = map[int][]span{}
		}
		l.skipped[stream] = append(l.skipped[stream], span{l.expected[stream], uint32(ahead)})
	}
	if ahead >= 0 {
		l.expected[stream] = s.sequence + 1
	}
	if s.origin < l.latest[publisher] {
		l.reordered++
	} else {
		l.latest[publisher] = s.origin
	}
	return true, nil
}

// takeSkipped removes a sequence number from those skipped, if it is there.
func (l *ledger) takeSkipped(stream int, sequence uint32) bool {
	spans := l.skipped[stream]
	for i, gap := range slices.Backward(spans) {
		if before := sequence - gap.first; before < gap.length {
			halves := []span{{gap.first, before}, {sequence + 1, gap.length - before - 1}}
			halves = slices.DeleteFunc(halves, func(half span) bool { return half.length == 0 })
			l.skipped[stream] = slices.Replace(spans, i, i+1, halves...)
			return true
		}
	}
	return false
}
