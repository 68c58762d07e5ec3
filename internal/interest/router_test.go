package interest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slotcast/slotcast/internal/control"
	"github.com/slotcast/slotcast/pubsub"
)

// crowd is a Router whose peers are played by the test, which also does the sweeping.
type crowd struct {
	*Router
	members []*member
}

type member struct {
	router *Router
	view   *Peer
	names  map[string]bool // channels, and patterns that end in a star
}

func (*member) ID() string         { return "peer" }
func (*member) SendControl([]byte) {}

func newCrowd(size int) *crowd {
	c := &crowd{Router: &New(control.NewExchange(), func() time.Duration { return testTimeout }).Router}
	c.SetEnabled(true)
	for range size {
		c.join()
	}
	c.sweep()
	return c
}

func (c *crowd) join() {
	m := &member{router: c.Router, names: map[string]bool{}}
	m.view = c.Add(m)
	c.members = append(c.members, m)
}

// announce also grants a lease, if the router has a session with the member.
func (m *member) announce(changes ...change) {
	var encoded []byte
	for _, c := range changes {
		encoded = c.appendTo(encoded)
	}
	for _, a := range []announcement{{Changes: encoded, Version: 1}, {Lease: time.Hour}} {
		a.Session, a.Number = m.view.session, m.view.received+1
		m.view.askedAt = time.Now()
		m.router.receive(m, a)
	}
}

func (m *member) toggle(name string) {
	c := change{operation: addChannel, hash: hashName(name)}
	if strings.HasSuffix(name, "*") {
		c = change{operation: addPattern, pattern: name}
	}
	if m.names[name] {
		c.operation++ // its removal
	}
	if m.announce(c); m.router.Leased(m) {
		m.names[name] = !m.names[name]
	}
}

func (m *member) expected(messages []pubsub.Message, mate bool) (picked []int32, saved int) {
	for i, message := range messages {
		channel := string(message.Channel)
		switch wanted := !m.router.Leased(m) || m.names[channel] || m.names[channel[:1]+"*"]; {
		case message.Shard && mate, !message.Shard && wanted:
			picked = append(picked, int32(i))
		case !message.Shard:
			saved++
		}
	}
	if saved == 0 {
		return nil, 0
	}
	return picked, saved
}

func TestEachPeerGetsItsShareWhilePeersComeAndGo(t *testing.T) {
	const size = 2*seatsPerTable + 5
	random := rand.New(rand.NewPCG(7, 0))
	channels := slices.Concat(numbered("a", 4), numbered("b", 4), numbered("c", 4))
	names := append([]string{"a*", "b*"}, channels...)
	c := newCrowd(size)
	for step := range 4000 {
		at := random.IntN(size)
		switch m := c.members[at]; random.IntN(30) {
		case 0:
			c.restart(m.view)
			clear(m.names)
		case 1:
			c.remove(m)
			c.members = slices.Delete(c.members, at, at+1)
			c.join()
			c.restart(m.view) // late, and no business of whoever gets its seat
		case 2, 3:
			c.sweep()
		default:
			m.toggle(names[random.IntN(len(names))])
		}

		messages := make([]pubsub.Message, 1+random.IntN(12))
		for i := range messages {
			messages[i] = pubsub.Message{Channel: []byte(channels[random.IntN(len(channels))]), Shard: random.IntN(4) == 0}
		}
		mates := []*Peer{c.members[random.IntN(size)].view, c.members[random.IntN(size)].view}
		selection := c.Select(pubsub.NewBatch(messages...), mates)
		for i, m := range c.members {
			want := fmt.Sprint(m.expected(messages, slices.Contains(mates, m.view)))
			if got := fmt.Sprint(selection.Share(m.view)); got != want {
				t.Fatalf("step %d: peer %d gets and is spared %s, want %s", step, i, got, want)
			}
		}
		selection.Release()
	}
	if tables := len(*c.tables.Load()); tables != 3 {
		t.Errorf("%d peers came to need %d tables", size, tables)
	}
}

func TestASweepSparesWhatOthersAnnounceMeanwhile(t *testing.T) {
	const leaver, stayer = seat(3), seat(31)
	var w wants
	announce := func(from seat, operation operation, hash uint32) {
		w.apply(from, change{operation: operation, hash: hash}.appendTo(nil))
	}
	// Enough for the map to be replaced by a smaller one on the way.
	for hash := range uint32(20 * maxCopiedEntries) {
		announce(leaver, addChannel, hash)
	}
	want, steps := map[uint32]seats{}, uint32(0)
	w.forget(leaver.only(), func() {
		if steps++; steps%100 == 0 {
			announce(stayer, addChannel, steps)
			want[steps] = stayer.only()
		}
	})
	if !maps.Equal(w.channels.entries, want) || w.channels.peak > maxCopiedEntries {
		t.Errorf("%d channels are left in room for %d, want %d", len(w.channels.entries), w.channels.peak, len(want))
	}
}
