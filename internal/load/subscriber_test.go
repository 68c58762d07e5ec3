package load

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/resp"
)

const testChannels, testPublishers = 12, 3

func newTestSubscriber(payloadSize int) *subscriber {
	return &subscriber{Conn: &Conn{dialect: RESP{}}, payloadSize: payloadSize, ledger: newLedger(0, testChannels, testPublishers)}
}

// publishedStamps returns what the publishers might send, in order.
func publishedStamps(random *rand.Rand, count int, firstSequence uint32) []stamp {
	var sent [testChannels][testPublishers]uint32
	stamps := make([]stamp, count)
	for i := range stamps {
		channel, publisher := random.IntN(testChannels), random.IntN(testPublishers)
		stamps[i] = stamp{uint32(channel), firstSequence + sent[channel][publisher], origin(publisher, time.Duration(i+1))}
		sent[channel][publisher]++
	}
	return stamps
}

// encode spells a delivery whose payload looks like RESP itself.
func encode(s stamp, payloadSize int, words ...string) []byte {
	payload := bytes.Repeat([]byte("\r\n*3"), payloadSize)[:payloadSize]
	if payloadSize >= stampSize {
		s.write((*[stampSize]byte)(payload))
	}
	return resp.AppendCommand(nil, append(words, fmt.Sprint("room.", s.channel), string(payload))...)
}

func feed(s *subscriber, stream []byte, nextSize func() int) (err error) {
	var rest []byte
	for len(stream) > 0 && err == nil {
		size := min(nextSize(), len(stream))
		rest, err = s.scan(slices.Concat(rest, stream[:size]))
		stream = stream[size:]
	}
	return err
}

func TestMessagesAreCountedHoweverReadsCutThem(t *testing.T) {
	const messages = 200
	random := rand.New(rand.NewPCG(1, 2))
	for _, payloadSize := range []int{0, 1, 15, 16, 100, 5000} {
		for _, longestRead := range []int{2, 40, 1000, 1 << 20} {
			var stream []byte
			for _, s := range publishedStamps(random, messages, 0) {
				switch random.IntN(10) {
				case 0:
					stream = append(stream, "*3\r\n$12\r\nsunsubscribe\r\n$7\r\nmessage\r\n:0\r\n"...)
					stream = append(stream, encode(s, payloadSize, "pmessage", "room.*")...)
				case 1:
					stream = append(append(stream, '>'), encode(s, payloadSize, "message")[1:]...)
				default:
					stream = append(stream, encode(s, payloadSize, "smessage")...)
				}
			}
			s := newTestSubscriber(payloadSize)
			err := feed(s, stream, func() int { return longestRead/2 + random.IntN(longestRead/2+1) })
			if err != nil || s.delivered != messages || s.ledger.repeated+s.ledger.reordered != 0 {
				t.Errorf("payload %d, reads up to %d: %d delivered, %d repeated, %d reordered, error %v",
					payloadSize, longestRead, s.delivered, s.ledger.repeated, s.ledger.reordered, err)
			}
		}
	}
}

func TestFaultsAreCountedAsASetWouldCountThem(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		const firstSequence = math.MaxUint32 - 2 // so that the numbers wrap
		stamps := publishedStamps(random, 300, firstSequence)
		for range random.IntN(40) {
			i, j := random.IntN(len(stamps)), random.IntN(len(stamps))
			switch random.IntN(3) {
			case 0:
				stamps = slices.Delete(stamps, i, i+1)
			case 1:
				stamps = slices.Insert(stamps, i, stamps[j])
			default:
				stamps[i], stamps[j] = stamps[j], stamps[i]
			}
		}

		var stream []byte
		var reordered int
		var latest [testPublishers]uint64
		seen := map[stamp]bool{}
		for _, s := range stamps {
			stream = append(stream, encode(s, 20, "message")...)
			if !seen[s] && s.origin < latest[s.publisher()] {
				reordered++
			}
			seen[s], latest[s.publisher()] = true, max(latest[s.publisher()], s.origin)
		}

		s := newTestSubscriber(20)
		for i := range s.ledger.expected {
			s.ledger.expected[i] = firstSequence
		}
		err := feed(s, stream, func() int { return 1 + random.IntN(2000) })
		got := [...]int{int(s.delivered), int(s.ledger.repeated), int(s.ledger.reordered)}
		if want := [...]int{len(seen), len(stamps) - len(seen), reordered}; err != nil || got != want {
			t.Fatalf("seed %d: delivered, repeated and reordered are %v, want %v; error %v", seed, got, want, err)
		}
	}
}

func TestStrayMessagesAreErrors(t *testing.T) {
	first := encode(stamp{origin: 1}, 20, "message")
	for name, stray := range map[string][]byte{
		"another channel":   encode(stamp{channel: testChannels, origin: 2}, 20, "message"),
		"another publisher": encode(stamp{origin: origin(testPublishers, 2)}, 20, "message"),
		"another size":      encode(stamp{sequence: 1, origin: 2}, 21, "message"),
	} {
		if _, err := newTestSubscriber(20).scan(slices.Concat(first, stray)); !errors.Is(err, errStray) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatIsNotAMessageIsExplained(t *testing.T) {
	for input, want := range map[string]string{
		"-NOPERM no\x1b[2J\r\n":        `the server answered "NOPERM no\x1b[2J"`,
		"HTTP/1.1 400 Bad Request\r\n": "not RESP",
		"\r\n":                         "not RESP",
	} {
		if _, err := newTestSubscriber(0).scan([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", input, err, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(encode(stamp{origin: 1}, 16, "message"), uint8(16), uint8(7))
	f.Add([]byte("%1\r\n+a\r\n*2\r\n:1\r\n$-1\r\n*3\r\n$7\r\nmessage\r\n$0\r\n\r\n$0\r\n\r\n"), uint8(0), uint8(200))
	f.Fuzz(func(_ *testing.T, stream []byte, payloadSize, readSize uint8) {
		_ = feed(newTestSubscriber(int(payloadSize)), stream, func() int { return 1 + int(readSize) })
	})
}

func BenchmarkScan(b *testing.B) {
	const messages = 1000
	var stream []byte
	for i := range messages {
		stream = append(stream, encode(stamp{sequence: uint32(i), origin: uint64(i + 1)}, 100, "smessage")...)
	}
	s := newTestSubscriber(100)
	for b.Loop() {
		clear(s.ledger.expected)
		clear(s.ledger.latest)
		if _, err := s.scan(stream); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(s.delivered), "ns/message")
}
