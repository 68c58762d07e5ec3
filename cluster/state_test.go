package cluster

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/slots"
)

func testID(n int) ID { return ID(fmt.Sprintf("%040x", n)) }

// randomPart returns a little state from a small universe, so that parts collide often.
func randomPart(random *rand.Rand) state {
	n, version, boot := random.IntN(6), random.Uint64N(3), random.Uint64N(2)
	r := record{
		ID: testID(n), Version: version, Boot: boot, Status: []status{active, active, forgotten}[random.IntN(3)],
		Address: Address{IP: netip.MustParseAddr("::1"), BusPort: 1},
		Name:    []string{"", "a:1", "b:1"}[n%3], Joined: int64(n % 2), Shard: testID(int(version + boot)),
	}
	first := slots.Slot(random.IntN(8) * 2048)
	s := span{first, min(first+slots.Slot(random.IntN(8000)), slots.Count-1), claim{[]ID{"", testID(1), testID(2)}[random.IntN(3)], 1 + random.Uint64N(3)}}
	return state{Clusters: []ID{testID(random.IntN(3))}, Nodes: []record{r}, Slots: slotTable{s}}
}

func TestMergeGivesOneResultInAnyOrderAndGrouping(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var parts []state
		var want state
		for range 8 {
			parts = append(parts, randomPart(random))
			want.merge(parts[len(parts)-1])
		}
		var groups [3]state
		for _, i := range random.Perm(len(parts)) {
			groups[random.IntN(3)].merge(parts[i])
			groups[random.IntN(3)].merge(parts[i])
		}
		var got state
		for _, group := range groups {
			got.merge(group)
		}
		if !reflect.DeepEqual(got, want) || got.merge(parts[0]) || got.validate() != nil {
			t.Fatalf("seed %d: got\n%+v\nwant\n%+v", seed, got, want)
		}
	}
}

func sampleMessage() *message {
	part := randomPart(rand.New(rand.NewPCG(1, 1)))
	return &message{Kind: kindFetch, From: part.Nodes[0], State: part, To: testID(9), Seq: 3, Dialed: netip.MustParseAddr("10.0.0.1"), Online: []ID{testID(1)}}
}

func TestMessageSurvivesTheWire(t *testing.T) {
	want := sampleMessage()
	if got, err := decodeMessage(want.encode()); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestBadMessagesAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*message){
		"is not an id":           func(m *message) { m.From.ID = "me" },
		"is not a host name":     func(m *message) { m.State.Nodes[0].Hostname = "a\r\n+OK" },
		"is not a node's status": func(m *message) { m.From.Status = "asleep" },
		"repeated":               func(m *message) { m.State.Nodes = append(m.State.Nodes, m.From) },
		"out of range":           func(m *message) { m.State.Slots[0].Last = slots.Count },
		"out of order":           func(m *message) { m.State.Slots = append(m.State.Slots, m.State.Slots[0]) },
		"over the limit":         func(m *message) { m.To = ID(strings.Repeat("x", MaxMessageSize)) },
	} {
		msg := sampleMessage()
		spoil(msg)
		if _, err := decodeMessage(msg.encode()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzMessage checks that no message that decodes leaves a node with a state that it could not read back.
func FuzzMessage(f *testing.F) {
	for k := kindPush; k <= kindRefusal; k++ {
		msg := sampleMessage()
		msg.Kind = k
		f.Add(msg.encode())
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		msg, err := decodeMessage(encoded)
		if err != nil {
			return
		}
		w := newWorld(t, 1, 1, -1)
		h := w.hosts[0]
		w.start(h)
		msg.To = h.self.ID
		h.answer(msg)
		h.receive(msg)
		h.flush()
		if err := h.saved().validate(); err != nil {
			t.Fatal(err)
		}
	})
}
