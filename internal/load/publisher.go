package load

import (
	"bytes"
	"slices"
	"time"
)

// publisher keeps one pipeline in flight on one connection.
type publisher struct {
	*Conn
	index    int
	layout   *layout
	envelope Envelope
	// choices is the table that channels are drawn from.
	choices []uint32
	random  uint64
	// sequences holds the next sequence number of each channel.
	sequences []uint32
	lastDue   time.Duration

	// buffer holds the envelope's opening, a full pipeline of frames and room
	// for the closing. Only names and stamps change between pipelines.
	buffer                       []byte
	frameSize, nameAt, payloadAt int
	// The closing of a short pipeline covers the start of the next frame.
	frameStart []byte
	closedAt   int

	// sent counts the messages of this run.
	sent     int64
	awaited  int
	inFlight bool
}

func newPublisher(conn *Conn, index int, layout *layout, kind Kind, pipeline int, choices []uint32) *publisher {
	head, nameAt := conn.dialect.PublishHead(kind, layout.name(0), layout.Payload)
	frame := slices.Concat(head, bytes.Repeat([]byte{'x'}, layout.Payload), []byte(lineEnd))
	envelope := conn.dialect.Envelope()
	return &publisher{
		Conn:       conn,
		index:      index,
		layout:     layout,
		envelope:   envelope,
		choices:    choices,
		random:     uint64(index+1) * 0x9E3779B97F4A7C15,
		sequences:  make([]uint32, layout.Channels),
		buffer:     slices.Concat([]byte(envelope.Open), bytes.Repeat(frame, pipeline), []byte(envelope.Close)),
		frameSize:  len(frame),
		nameAt:     nameAt,
		payloadAt:  len(head),
		frameStart: bytes.Clone(frame[:len(envelope.Close)]),
		closedAt:   len(envelope.Open),
	}
}

// publish sends a pipeline of messages, the first due at due and the others
// spacing nanoseconds apart.
func (p *publisher) publish(count int, due time.Duration, spacing float64) error {
	start := len(p.envelope.Open)
	end := start + count*p.frameSize
	copy(p.buffer[p.closedAt:], p.frameStart)
	p.patch(p.buffer[start:end], due, spacing)
	p.closedAt = end
	end += copy(p.buffer[end:], p.envelope.Close)

	p.sent += int64(count)
	p.awaited = p.envelope.replies(count)
	return p.send(p.buffer[:end])
}

// patch gives each frame a channel and a stamp.
func (p *publisher) patch(frames []byte, firstDue time.Duration, spacing float64) {
	names, nameSize, stamped := p.layout.names, p.layout.nameSize, p.layout.Numbered()
	random, due, offset := p.random, p.lastDue, 0.0
	for ; len(frames) > 0; frames = frames[p.frameSize:] {
		// A linear congruential generator; its high bits are the good ones.
		random = random*6364136223846793005 + 1442695040888963407
		channel := p.choices[(random>>32)*uint64(len(p.choices))>>32]
		copy(frames[p.nameAt:], names[int(channel)*nameSize:][:nameSize])
		if stamped {
			// Due times never repeat, so that they also give the order.
			due = max(due+1, firstDue+time.Duration(offset))
			offset += spacing
			stamp{channel, p.sequences[channel], origin(p.index, due)}.write((*[stampSize]byte)(frames[p.payloadAt:]))
			p.sequences[channel]++
		}
	}
	p.random, p.lastDue = random, due
}

func (p *publisher) scan(data []byte) (rest []byte, err error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	replies, err := p.dialect.CountReplies(data[:end])
	p.awaited -= replies
	return data[end:], err
}

func (p *publisher) blocked() bool { return len(p.socket.unsent) > 0 }
