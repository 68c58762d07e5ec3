package bus

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestResetsLoseAndRepeatNothing(t *testing.T) {
	for name, secret := range map[string]string{"plain": "", "secret": testSecret} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, b, between, toB := linkedPair(t, Config{Secret: secret, Limits: Limits{Timeout: 20 * time.Second}})
			random := rand.New(rand.NewPCG(1, 2))
			next := 1
			for range 15 {
				midway := next + 500
				for range 20 {
					batch := make([]Message, 50)
					for i := range batch {
						size := 8 + random.IntN(300)
						if random.IntN(200) == 0 {
							size = minSharedPayload + random.IntN(200_000)
						}
						batch[i] = numbered("channel", next, size)
						next++
					}
					send(toB, batch...)
				}
				eventually(t, "data flows", func() bool { return b.count() > midway })
				between.reset()
			}
			b.expectSequence(t, next)
			eventually(t, "all is acknowledged", func() bool { return toB.Stats().QueuedBytes == 0 })
			if sent, got := toB.Stats(), b.Stats(); sent.Resumes < 14 || sent.Sent != got.Received {
				t.Errorf("sender has %+v, receiver %+v", sent, got)
			}
		})
	}
}

func TestDataLostInTransitIsResent(t *testing.T) {
	t.Parallel()
	_, b, between, toB := linkedPair(t, Config{})
	between.freeze(true)
	send(toB, numbered("channel", 1, 100))
	eventually(t, "the message is written", func() bool {
		toB.sender.mu.Lock()
		defer toB.sender.mu.Unlock()
		return toB.sender.written == toB.sender.queue.tail
	})
	between.reset()
	between.freeze(false)
	b.expectSequence(t, 2)
	if resent := toB.Stats().ResentBytes; resent != 109 {
		t.Errorf("resent %d bytes, want the one frame of 109", resent)
	}
}

func TestFullLinkThatDrainsOnlySlowsPublishers(t *testing.T) {
	t.Parallel()
	_, b, _, toB := linkedPair(t, Config{Limits: Limits{LinkBytes: 300 << 10, Timeout: 20 * time.Second}})
	for number := 1; number < 2000; number++ {
		send(toB, numbered("channel", number, 10_000))
		if queued := toB.Stats().QueuedBytes; queued > 311<<10 {
			t.Fatalf("%d bytes are queued", queued)
		}
	}
	b.expectSequence(t, 2000)
}

func TestFrozenPeerGetsAGapInPlace(t *testing.T) {
	t.Parallel()
	_, b, between, toB := linkedPair(t, Config{Limits: Limits{LinkBytes: 100_000, Timeout: 200 * time.Millisecond}})
	between.freeze(true)
	for number := 1; number <= 10; number++ {
		send(toB, numbered("kept", number, 10_000))
	}
	shard := numbered("lost-shard", 12, 8)
	shard.Shard = true
	send(toB, numbered("lost", 11, 8), shard)
	if stats := toB.Stats(); stats.Dropped != 2 || stats.GapsSent != 1 {
		t.Fatalf("sender has %+v", stats)
	}

	between.freeze(false)
	gap, at := b.awaitGap(t)
	if at != 11 || gap.Messages != 2 || gap.Classic != slotsOf("lost") || gap.Shard != slotsOf("lost-shard") {
		t.Errorf("a gap of %d after %d messages, or in the wrong slots", gap.Messages, at)
	}
	send(toB, numbered("kept", 13, 8))
	eventually(t, "the link works again", func() bool { return b.count() == 12 })
}

func TestOldBacklogBecomesAGap(t *testing.T) {
	t.Parallel()
	a, b, between, toB := linkedPair(t, Config{Limits: Limits{Timeout: 200 * time.Millisecond}})
	between.freeze(true)
	a.SetLimits(Limits{Timeout: 200 * time.Millisecond, MaxAge: time.Millisecond})
	send(toB, numbered("old", 1, 8))
	eventually(t, "the backlog expires", func() bool { return toB.Stats().QueuedBytes == 0 })
	a.SetLimits(Limits{})
	lastLoss := time.Now()
	send(toB, numbered("later", 2, 8))
	between.reset()
	between.freeze(false)

	gap, _ := b.awaitGap(t)
	if gap.Classic != slotsOf("old", "later") || gap.Shard != slotsOf() || gap.End.Before(lastLoss) {
		t.Errorf("a gap of %d that ends at %v, or in the wrong slots", gap.Messages, gap.End)
	}
}

func TestRestartedReceiverGetsAGapAndNoBacklog(t *testing.T) {
	t.Parallel()
	a, b, between, toB := linkedPair(t, Config{})
	b.Close()
	lastLoss := time.Now()
	send(toB, numbered("backlog", 1, 8))
	restarted := startNode(t, "b", Config{})
	between.retarget(restarted.address())
	a.await(t, "restarted b")
	send(toB, numbered("fresh", 2, 8))

	gap, at := restarted.awaitGap(t)
	if at != 0 || gap.Classic != slotsOf("backlog") || gap.End.Before(lastLoss) {
		t.Errorf("a gap after %d messages that ends at %v, or in the wrong slots", at, gap.End)
	}
	eventually(t, "the new message arrives", func() bool { return restarted.count() > 0 })
	restarted.locked(func() {
		if !slices.Equal(restarted.numbers, []uint64{2}) {
			t.Errorf("got messages %v", restarted.numbers)
		}
	})
}

// Whoever subscribed between the two has missed nothing, and must not be closed.
func TestGapEndsAtItsLastMessageNotAtTheDiscard(t *testing.T) {
	t.Parallel()
	_, b, _, toB := linkedPair(t, Config{})
	b.Close()
	before := now()
	send(toB, numbered("backlog", 1, 8))
	after := now()

	toB.sender.mu.Lock()
	defer toB.sender.mu.Unlock()
	toB.sender.discard()
	if end := toB.sender.lost.End; end < before || end > after {
		t.Errorf("the gap ends at %d, and its message was sent between %d and %d", end, before, after)
	}
}

func TestRestartedSenderStartsAfresh(t *testing.T) {
	t.Parallel()
	a, b, _, _ := linkedPair(t, Config{})
	a.Close()
	send(startNode(t, "a", Config{}).Connect("b", b.address()), numbered("channel", 1, 8))
	b.await(t, "restarted a")
	b.expectSequence(t, 2)
}

func TestSenderThatForgotItsPeerLeavesATotalGap(t *testing.T) {
	t.Parallel()
	a, b, _, _ := linkedPair(t, Config{})
	a.Remove("b")
	a.Connect("b", b.address())
	if gap, _ := b.awaitGap(t); gap.Shard != TotalGap().Shard {
		t.Error("the gap leaves slots out")
	}
	if sent := a.Stats().Sent.Classic.Messages; sent != 1 {
		t.Errorf("the total counts %d messages after a removal", sent)
	}
}

func TestTotalLimitIsSharedOut(t *testing.T) {
	t.Parallel()
	a, _, between, toB := linkedPair(t, Config{Limits: Limits{TotalBytes: 40_000, Timeout: 100 * time.Millisecond}})
	a.Connect("c", startNode(t, "c", Config{}).address())
	between.freeze(true)
	for number := range 5 {
		send(toB, numbered("channel", number, 10_000))
	}
	if dropped := toB.Stats().Dropped; dropped != 3 {
		t.Errorf("dropped %d messages, want the 3 that pass half of the total", dropped)
	}
}

func TestWaitingPublishersAreReleased(t *testing.T) {
	for name, release := range map[string]func(*node){
		"by a higher limit": func(n *node) { n.SetLimits(Limits{}) },
		"by removal":        func(n *node) { n.Remove("b") },
		"by closing":        func(n *node) { n.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, _, between, toB := linkedPair(t, Config{Limits: Limits{LinkBytes: 100, Timeout: time.Hour}})
			between.freeze(true)
			send(toB, numbered("channel", 1, 100))
			var publisher sync.WaitGroup
			publisher.Go(func() { send(toB, numbered("channel", 2, 100)) })
			eventually(t, "the publisher waits", func() bool {
				toB.sender.mu.Lock()
				defer toB.sender.mu.Unlock()
				return toB.sender.pressure.room != nil
			})
			release(a)
			publisher.Wait()
		})
	}
}

func TestPacedLinkDropsWithoutWaiting(t *testing.T) {
	t.Parallel()
	sender := NewSender(SenderConfig{Slot: testSlot, Paced: true, Limits: Limits{LinkBytes: 100, Timeout: time.Hour}})
	defer sender.Close()
	send(sender, numbered("channel", 0, 100))
	send(sender, numbered("channel", 1, 100))
	if dropped := sender.Stats().Dropped; dropped != 1 {
		t.Errorf("dropped %d messages", dropped)
	}
}

// The peer may be well: it had no chance to say so.
func TestSenderThatStoodStillGivesAFullLinkMoreTime(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	sender := NewSender(SenderConfig{Slot: testSlot, Limits: Limits{LinkBytes: 100, Timeout: timeout}})
	defer sender.Close()
	send(sender, numbered("channel", 0, 100))
	gaveUpAt := make(chan time.Time)
	go func() {
		send(sender, numbered("channel", 1, 100))
		gaveUpAt <- time.Now()
	}()
	var thawed time.Time // stays zero if this test was itself starved for the whole wait
	eventually(t, "the publisher waits", func() bool {
		sender.mu.Lock()
		defer sender.mu.Unlock()
		if sender.pressure.room != nil {
			time.Sleep(2 * timeout) // holding the lock stops the sender as a freeze would
			thawed = time.Now()
		}
		return !thawed.IsZero() || sender.dropping
	})
	if grace := (<-gaveUpAt).Sub(thawed); grace < timeout/8 {
		t.Errorf("gave up %v after thawing", grace)
	}
}

func TestMarkerKeepsItsPlace(t *testing.T) {
	t.Parallel()
	_, b, between, toB := linkedPair(t, Config{})
	between.freeze(true)
	send(toB, numbered("channel", 1, 8), numbered("channel", 2, 8))
	toB.Mark([]byte("here"))
	send(toB, numbered("channel", 3, 8))
	between.freeze(false)
	b.await(t, "marker here after 3")
}

func TestIdleLinkHoldsNoChunks(t *testing.T) {
	t.Parallel()
	_, _, _, toB := linkedPair(t, Config{})
	toB.sender.mu.Lock()
	defer toB.sender.mu.Unlock()
	if q := &toB.sender.queue; q.open != nil || len(q.segments) > 0 {
		t.Errorf("the queue holds %d segments or an open chunk", len(q.segments))
	}
}

// BenchmarkLink measures one message of 100 bytes, over loopback, in batches.
func BenchmarkLink(b *testing.B) {
	from := startNode(b, "a", Config{})
	to, err := Listen(Config{NodeID: "b", Addresses: []string{"127.0.0.1:0"}})
	if err != nil {
		b.Fatal(err)
	}
	defer to.Close()
	to.Start(deafNode{&node{Bus: to}})
	peer := from.Connect("b", to.listeners[0].Addr().String())
	batch := slices.Repeat([]Message{numbered("room:1", 0, 100)}, 256)
	b.ReportAllocs()
	for sent := 0; sent < b.N; sent += len(batch) {
		send(peer, batch...)
	}
	eventually(b, "all has arrived", func() bool { return to.Stats().Received.Classic.Messages >= uint64(b.N) })
}

type deafNode struct{ *node }

func (deafNode) Deliver(*Peer, []Message) {}
