package pubsub

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/pubsub/block"
	"github.com/slotcast/slotcast/resp"
	"github.com/slotcast/slotcast/slots"
)

// modelClient keeps its subscriptions the obvious way, to check the registry against.
type modelClient struct {
	Subscriber[*modelClient]
	names    [kinds]map[string]bool
	received []byte
}

func newModelClient(protocol resp.Protocol) *modelClient {
	c := &modelClient{names: [kinds]map[string]bool{{}, {}, {}}}
	c.Sink = c
	c.SetProtocol(protocol)
	return c
}

// owed returns the pushes for one message. Those of patterns have no set order.
func (c *modelClient) owed(m Message) (pushes []string) {
	push := func(words ...string) {
		out := c.protocol.AppendPush(nil, len(words)+2)
		for _, word := range append(words, string(m.Channel), string(m.Payload)) {
			out = resp.AppendBulk(out, word)
		}
		pushes = append(pushes, string(out))
	}
	if m.Shard && c.names[Shard][string(m.Channel)] {
		push("smessage")
	}
	if !m.Shard && c.names[Channel][string(m.Channel)] {
		push("message")
	}
	for pattern := range c.names[Pattern] {
		if !m.Shard && referenceMatch(pattern, string(m.Channel)) {
			push("pmessage", pattern)
		}
	}
	return pushes
}

func publishAndCheck(t *testing.T, r *Registry[*modelClient], clients []*modelClient, messages []Message) {
	t.Helper()
	publisher := clients[0]
	fanout := r.Match(NewBatch(messages...), &publisher.Subscriber)
	defer fanout.Done()
	for c, run := range fanout.Deliveries(math.MaxInt) {
		for _, piece := range run {
			c.received = append(c.received, piece.Bytes...)
		}
	}
	for i, m := range messages {
		if fanout.Echoes(i) {
			publisher.received = fanout.AppendEcho(publisher.received, publisher.protocol, i, math.MaxInt)
		}
		receivers := 0
		for _, c := range clients {
			for owed := c.owed(m); len(owed) > 0; receivers++ {
				next := slices.IndexFunc(owed, func(push string) bool { return strings.HasPrefix(string(c.received), push) })
				if next < 0 {
					t.Fatalf("message %d: got %.80q, want one of %.80q", i, c.received, owed)
				}
				c.received = c.received[len(owed[next]):]
				owed = slices.Delete(owed, next, next+1)
			}
		}
		if got := fanout.Receivers(i); got != receivers {
			t.Fatalf("message %d: counted %d receivers, want %d", i, got, receivers)
		}
	}
	for _, c := range clients {
		if len(c.received) > 0 {
			t.Fatalf("a client got more than it was owed: %.80q", c.received)
		}
	}
}

func TestFanoutKeepsOrderUnderChurn(t *testing.T) {
	random, r := rand.New(rand.NewPCG(3, 3)), NewRegistry[*modelClient]()
	var clients []*modelClient
	for i := range 3 * maxScannedMembers {
		clients = append(clients, newModelClient(resp.Protocol(i%2)))
	}
	for round := range 60 {
		edit := r.Edit()
		for range 100 {
			c, kind, name := clients[random.IntN(len(clients))], Kind(random.IntN(kinds)), randomText(random, "ab*", 1)
			if leaving := round%20 >= 12; leaving || random.IntN(8) == 0 {
				edit.Unsubscribe(&c.Subscriber, kind, []byte(name))
				delete(c.names[kind], name)
			} else {
				edit.Subscribe(&c.Subscriber, kind, []byte(name))
				edit.Unmute(&c.Subscriber)
				c.names[kind][name] = true
			}
			if c.Count(kind) != len(c.names[kind]) {
				t.Fatalf("counted %d subscriptions, want %d", c.Count(kind), len(c.names[kind]))
			}
		}
		edit.Done()

		messages := make([]Message, 1+random.IntN(12))
		for i := range messages {
			size := []int{0, 1, 30, 30, 30, 900, minSharedPayload}[random.IntN(7)]
			messages[i] = Message{
				Channel: []byte(randomText(random, "abc", 1)), Shard: random.IntN(3) == 0,
				Payload: []byte(strings.Repeat(string(rune('A'+i)), size)),
			}
		}
		publishAndCheck(t, r, clients, messages)
	}

	edit := r.Edit()
	for _, c := range clients {
		edit.UnsubscribeAll(&c.Subscriber)
	}
	edit.Done()
	if totals := r.Totals(); totals != (Totals{}) || block.Lent() != 0 {
		t.Errorf("left behind: %+v, and %d bytes of blocks", totals, block.Lent())
	}
}

func subscribe(r *Registry[*modelClient], c *modelClient, kind Kind, names ...string) {
	edit := r.Edit()
	defer edit.Done()
	for _, name := range names {
		edit.Subscribe(&c.Subscriber, kind, []byte(name))
	}
	edit.Unmute(&c.Subscriber)
}

func TestLargePayloadIsStoredOnceForAllAudiences(t *testing.T) {
	r := NewRegistry[*modelClient]()
	for i := range 50 {
		subscribe(r, newModelClient(resp.Protocol(i%2)), Pattern, "a"+strings.Repeat("*", i))
	}
	fanout := r.Match(NewBatch(Message{Channel: []byte("a"), Payload: make([]byte, 1<<20)}), nil)
	defer fanout.Done()
	delivered := 0
	for range fanout.Deliveries(math.MaxInt) {
		delivered++
	}
	if delivered != 50 || block.Lent() > 1<<20+50<<10 {
		t.Errorf("%d deliveries take %d bytes", delivered, block.Lent())
	}
}

func TestMutedSubscriptionsGetNothingAndEndApart(t *testing.T) {
	r, heard, waiting := NewRegistry[*modelClient](), newModelClient(resp.RESP2), newModelClient(resp.RESP2)
	subscribe(r, heard, Shard, "{a}1", "{a}2", "b")
	edit := r.Edit()
	edit.Subscribe(&waiting.Subscriber, Shard, []byte("{a}1"))
	edit.Done()
	if got := r.Receivers([]byte("{a}1")); len(got) != 1 || got[0].Sink != heard {
		t.Errorf("%d receivers, want only the acknowledged one", len(got))
	}

	slot := slots.Of([]byte("a"))
	lost := func(s slots.Slot) bool { return s == slot }
	edit = r.Edit()
	defer edit.Done()
	for s, name := range edit.EndSlot(slot) {
		if s.Sink != heard || name == "b" {
			t.Errorf("EndSlot ended %q for the wrong client or slot", name)
		}
	}
	ended := slices.Collect(edit.Ended(&waiting.Subscriber, lost))
	if heard.Count(Shard) != 1 || waiting.Subscribed() || !slices.Equal(ended, []string{"{a}1"}) {
		t.Errorf("%d subscriptions left, and Ended gave %q", heard.Count(Shard), ended)
	}
}

func TestSlotLossWaitsForARepeatedSubscribesAcknowledgement(t *testing.T) {
	r, c := NewRegistry[*modelClient](), newModelClient(resp.RESP2)
	subscribe(r, c, Shard, "a")
	edit := r.Edit()
	defer edit.Done()
	edit.Subscribe(&c.Subscriber, Shard, []byte("a"))
	for range edit.EndSlot(slots.Of([]byte("a"))) {
		t.Error("sunsubscribe would overtake the acknowledgement")
	}
	regained := func(slots.Slot) bool { return false }
	if ended := slices.Collect(edit.Ended(&c.Subscriber, regained)); c.Subscribed() || !slices.Equal(ended, []string{"a"}) {
		t.Errorf("the client is told of %q", ended)
	}
}

type countingWatcher map[string]int

func (w countingWatcher) Appeared(_ Kind, name string) { w[name]++ }
func (w countingWatcher) Vanished(_ Kind, name string) { w[name]-- }

func TestWatcherHearsOfEachNameOnceDespiteChurn(t *testing.T) {
	r, c := NewRegistry[*modelClient](), newModelClient(resp.RESP2)
	const names = 8 * stepsPerHold
	for i := range names {
		subscribe(r, c, Channel, fmt.Sprint("old", i))
	}
	r.Watch(countingWatcher{})
	r.Unwatch()

	watcher, watching := countingWatcher{}, make(chan struct{})
	go func() { r.Watch(watcher); close(watching) }()
	for i := range names / 2 {
		subscribe(r, c, Channel, fmt.Sprint("new", i))
		edit := r.Edit()
		edit.Unsubscribe(&c.Subscriber, Channel, fmt.Append(nil, "old", i))
		edit.Done()
	}
	<-watching
	for _, name := range r.Names(Channel) {
		watcher[name]--
	}
	if maps.DeleteFunc(watcher, func(_ string, n int) bool { return n == 0 }); len(watcher) > 0 {
		t.Errorf("%d names were reported too often or too seldom", len(watcher))
	}
}
