package bus

import (
	"encoding/binary"
	"math"
	"time"
)

// SlotSet is a set of hash slots: bit slot%64 of word slot/64.
type SlotSet [256]uint64

func (s *SlotSet) add(slot uint16) { s[slot/64] |= 1 << (slot % 64) }

// Gap describes messages that a link dropped.
type Gap struct {
	// Classic and Shard hold the slots of their channels.
	Classic, Shard SlotSet
	// Messages is how many they were at most, or 0 if that is unknown.
	Messages uint64
	// End is the local time after which a new subscriber has missed nothing.
	End time.Time
}

// TotalGap returns the gap to assume when anything may have been lost until now.
func TotalGap() *Gap {
	gap := &Gap{End: time.Now()}
	for i := range gap.Classic {
		gap.Classic[i], gap.Shard[i] = math.MaxUint64, math.MaxUint64
	}
	return gap
}

// loss is a gap as its sender knows it, and the body of a gap frame.
type loss struct {
	Classic, Shard SlotSet
	Messages       uint64
	End            instant
}

func lossOf(gap *Gap) *loss {
	return &loss{Classic: gap.Classic, Shard: gap.Shard, Messages: gap.Messages, End: now()}
}

func (l *loss) gap(end time.Time) *Gap {
	return &Gap{Classic: l.Classic, Shard: l.Shard, Messages: l.Messages, End: end}
}

func (l *loss) add(shard bool, slot uint16) {
	l.Messages++
	if shard {
		l.Shard.add(slot)
	} else {
		l.Classic.add(slot)
	}
}

func (l *loss) merge(other *loss) {
	l.Messages += other.Messages
	l.End = max(l.End, other.End)
	for i := range l.Classic {
		l.Classic[i] |= other.Classic[i]
		l.Shard[i] |= other.Shard[i]
	}
}

func (l *loss) frame() []byte {
	body, _ := binary.Append(nil, binary.BigEndian, l) // cannot fail: the size is fixed
	return appendFrame(nil, frameGap, nil, body)
}

func parseLoss(body []byte) (*loss, error) {
	l := new(loss)
	if _, err := binary.Decode(body, binary.BigEndian, l); err != nil {
		return nil, errMalformed
	}
	return l, nil
}
