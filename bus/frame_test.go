package bus

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"testing"
	"testing/iotest"
	"time"
)

// transcript is a Sink that keeps copies.
type transcript struct {
	messages []Message
	others   int
}

func (s *transcript) Marker([]byte) { s.others++ }
func (s *transcript) Gap(*Gap)      { s.others++ }

func (s *transcript) Deliver(messages []Message) {
	for _, m := range messages {
		s.messages = append(s.messages, Message{Channel: bytes.Clone(m.Channel), Payload: bytes.Clone(m.Payload), Shard: m.Shard})
	}
}

// replay is a connection that reads from memory and discards writes.
type replay struct {
	net.Conn
	source io.Reader
}

func (r replay) Read(p []byte) (int, error)    { return r.source.Read(p) }
func (replay) Write(p []byte) (int, error)     { return len(p), nil }
func (replay) Close() error                    { return nil }
func (replay) SetDeadline(time.Time) error     { return nil }
func (replay) SetReadDeadline(time.Time) error { return nil }

func receive(stream io.Reader) *transcript {
	var got transcript
	handshake := bytes.NewReader(make([]byte, binary.Size(resumeReply{})))
	_ = NewReceiver(&got).Serve(replay{source: io.MultiReader(handshake, stream)})
	return &got
}

func TestAnySelectionArrivesIntact(t *testing.T) {
	t.Parallel()
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	sizes := []int{0, 1, 100, 127, 128, minSeparatePayload, chunkSize, minSharedPayload}
	for range 50 {
		var q queue
		var want []Message
		var counted uint64
		for range 3 {
			batch := make([]Message, random.IntN(8))
			for i := range batch {
				m := Message{Channel: make([]byte, random.IntN(40)), Payload: make([]byte, sizes[random.IntN(len(sizes))]), Shard: random.IntN(2) == 0}
				_, _ = source.Read(m.Channel)
				_, _ = source.Read(m.Payload)
				batch[i] = m
			}
			frames := NewFrames(batch)
			for range 3 { // as for one link after another
				selected := selection{kinds: Kinds(random.IntN(4))}
				for i, m := range batch {
					if selected.kinds == 0 && random.IntN(2) == 0 || selected.kinds&kindOf(&m) != 0 {
						selected.indexes, want = append(selected.indexes, int32(i)), append(want, m)
					}
				}
				encoded := frames.encode(selected)
				encoded.appendTo(&q)
				counted += encoded.flow.Classic.Bytes + encoded.flow.Shard.Bytes
			}
			frames.Release()
		}
		var all loan
		q.lend(&all, 0, math.MaxInt)
		if got := receive(iotest.HalfReader(&all.buffers)); !reflect.DeepEqual(got.messages, want) || counted != q.tail {
			t.Fatalf("got %d messages, want %d; counted %d bytes of %d", len(got.messages), len(want), counted, q.tail)
		}
	}
}

func TestFrameOverhead(t *testing.T) {
	if size := len(appendFrame(nil, frameShard, []byte("room:1"), make([]byte, 100))); size != 108 {
		t.Errorf("a 100-byte message on a 6-byte channel takes %d bytes", size)
	}
}

func TestMemoryFollowsBytesNotDeclaredLengths(t *testing.T) {
	claim := binary.AppendUvarint([]byte{0}, maxFrameSize)
	reader := newFrameReader(bytes.NewReader(append(claim, make([]byte, 300_000)...)), maxFrameSize)
	_ = reader.each(func(*frame, int) error { return nil })
	if size := len(reader.buffer); size > 600_000 {
		t.Errorf("300 kB took a buffer of %d bytes", size)
	}
}

// FuzzFrames checks that no stream upsets either end of a link, and that where
// reads split it makes no difference.
func FuzzFrames(f *testing.F) {
	message := appendFrame(nil, frameClassic, []byte("news"), []byte("hello"))
	f.Add(slices.Concat(message, appendFrame(nil, frameMarker, nil, []byte("m")), message))
	f.Add(slices.Concat((&loss{Messages: 1, End: 1}).frame(), appendFrame(nil, frameShard, nil, nil)))
	f.Add(bytes.Repeat([]byte{0xff}, 30))
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, split := receive(bytes.NewReader(stream)), receive(iotest.OneByteReader(bytes.NewReader(stream)))
		if !reflect.DeepEqual(whole, split) {
			t.Fatalf("read whole: %+v; byte by byte: %+v", whole, split)
		}
		sender := NewSender(SenderConfig{Slot: testSlot})
		sender.queue.write(stream)
		if discarded := sender.discard(); discarded != uint64(len(whole.messages)) {
			t.Fatalf("discarded %d messages, but %d would arrive", discarded, len(whole.messages))
		}
		_, _ = readGreeting[hello](bytes.NewReader(stream))
	})
}
