package interest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

// These tests run on synctest's clock, so their durations are exact.
const latency = time.Millisecond

func simulate(t *testing.T, test func(t *testing.T, p *pair)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newPair(t, latency)) })
}

func settle() { time.Sleep(10 * latency) }

func (p *pair) expect(t *testing.T, sent bool, channels ...string) {
	t.Helper()
	for _, channel := range channels {
		if p.sends(channel) != sent {
			t.Fatalf("%.40q: sent is %v, want %v", channel, !sent, sent)
		}
	}
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func TestOnlyWantedMessagesAreSent(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		p.subscribe(pubsub.Channel, "early")
		p.enable()
		p.subscribe(pubsub.Channel, "late", "")
		p.subscribe(pubsub.Pattern, "news.*.eu")
		p.subscribe(pubsub.Shard, "sharded")
		p.expect(t, true, "early", "late", "", "news.sport.eu")
		p.expect(t, false, "other", "news.sport.us", "sharded")

		p.unsubscribe(pubsub.Channel, "early")
		p.unsubscribe(pubsub.Pattern, "news.*.eu")
		time.Sleep(10 * testTimeout)
		p.expect(t, false, "early", "news.sport.eu")
		p.expect(t, true, "late")
	})
}

func TestShardMessagesArePickedOnlyForTheShard(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		p.enable().subscribe(pubsub.Channel, "a")
		a, shardA, b := pubsub.Message{Channel: []byte("a")}, pubsub.Message{Channel: []byte("a"), Shard: true}, pubsub.Message{Channel: []byte("b")}
		selection := Select([]pubsub.Message{a, shardA, b, a, b, shardA})
		defer selection.Release()
		for shard, want := range map[bool][]int32{false: {0, 3}, true: {0, 1, 3, 5}} {
			if picked, saved := selection.Pick(p.view, shard); saved != 2 || !slices.Equal(picked, want) {
				t.Errorf("shard %v: picked %v and saved %d", shard, picked, saved)
			}
		}
	})
}

func TestBroadcastCostsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		expectIdle := func() {
			t.Helper()
			before := p.subscriber.out.bytes.Load() + p.publisher.out.bytes.Load()
			waited := p.subscribe(pubsub.Channel, time.Now().String())
			time.Sleep(10 * testTimeout)
			sent := p.subscriber.out.bytes.Load() + p.publisher.out.bytes.Load() - before
			synctest.Wait()
			if held := len(p.subscriber.Announcer.catalog.channels); waited != 0 || sent != 0 || held != 0 {
				t.Fatalf("waited %v, sent %d bytes and holds %d hashes", waited, sent, held)
			}
			p.expect(t, true, "anything")
		}
		expectIdle()
		p.enable().publisher.Router.SetEnabled(false)
		settle()
		expectIdle()
	})
}

func TestSubscribesShareOneRoundTrip(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		if waited := p.enable().subscribe(pubsub.Channel, numbered("c", 500)...); waited != 2*latency {
			t.Errorf("new channels waited %v", waited)
		}
		p.unsubscribe(pubsub.Channel, "c0")
		if waited := p.subscribe(pubsub.Channel, "c1"); waited != 0 {
			t.Errorf("a known channel waited %v", waited)
		}
	})
}

func TestAnUnreachableRouterIsWaitedForOnceAndSendsEverything(t *testing.T) {
	for name, wires := range map[string]func(*pair) []*wire{
		"deaf":   func(p *pair) []*wire { return []*wire{p.subscriber.out} },
		"mute":   func(p *pair) []*wire { return []*wire{p.publisher.out} },
		"frozen": func(p *pair) []*wire { return []*wire{p.publisher.out, p.subscriber.out} },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, p *pair) {
				for _, w := range wires(p.enable()) {
					w.stalled.Store(true)
				}
				var waited time.Duration
				for _, channel := range numbered("c", 100) {
					waited += p.subscribe(pubsub.Channel, channel)
					p.expect(t, true, channel)
					time.Sleep(testTimeout / 10)
				}
				if waited == 0 || waited > testTimeout*3/4 {
					t.Errorf("subscribes waited %v in all", waited)
				}
				p.expect(t, true, "unwanted")

				for _, w := range wires(p) {
					w.stalled.Store(false)
				}
				time.Sleep(testTimeout)
				p.expect(t, false, "unwanted")
				p.expect(t, true, numbered("c", 100)...)
			})
		})
	}
}

func TestChannelsWithOneHashDoNotCancelEachOther(t *testing.T) {
	var first, second string
	for i, seen := 0, map[uint32]string{}; first == ""; i++ {
		second = strconv.Itoa(i)
		first, seen[hashName(second)] = seen[hashName(second)], second
	}
	simulate(t, func(t *testing.T, p *pair) {
		p.enable().subscribe(pubsub.Channel, first, second)
		p.unsubscribe(pubsub.Channel, first)
		settle()
		p.expect(t, true, second)
		p.unsubscribe(pubsub.Channel, second)
		settle()
		p.expect(t, false, second)
	})
}

func TestTooManyPatternsAskForEverything(t *testing.T) {
	c := newCatalog()
	var peer table
	announce := func(next change, changed bool) {
		if changed && !peer.apply(next.appendTo(nil)) {
			t.Fatal("malformed change")
		}
	}
	c.patternsCost = patternBudget - patternCost("fits*")
	announce(c.add(pubsub.Pattern, "fits*"))
	announce(c.add(pubsub.Pattern, "over*"))
	announce(c.add(pubsub.Pattern, "also*"))
	announce(c.remove(pubsub.Pattern, "over*"))
	if !peer.everything || len(peer.patterns) != 1 || !slices.Contains(slices.Collect(c.all()), change{operation: wantEverything}) {
		t.Fatalf("over the budget, the peer has %d patterns and everything is %v", len(peer.patterns), peer.everything)
	}
	if announce(c.remove(pubsub.Pattern, "also*")); peer.everything {
		t.Fatal("still asks for everything")
	}
}

func TestACostlyMatchIsNotAttempted(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		p.enable().subscribe(pubsub.Pattern, "x"+strings.Repeat("*a", 2000)+"*[b]*")
		p.expect(t, true, "x"+strings.Repeat("a", 4000))
		p.expect(t, false, "xaa")
	})
}

func TestChangesDuringAResyncAreKept(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		old, added := numbered("old", 3*chunkSize/changeHeader), numbered("new", 300)
		p.subscribe(pubsub.Channel, old...)
		p.publisher.Router.SetEnabled(true)
		time.Sleep(latency) // the copy starts now
		for i := range added {
			p.unsubscribe(pubsub.Channel, old[i])
			p.subscribe(pubsub.Channel, added[i])
		}
		p.awaitLease()
		settle()
		p.expect(t, false, old[:len(added)]...)
		p.expect(t, true, slices.Concat(old[len(added):], added)...)
	})
}

func TestNoAcknowledgedSubscriptionIsEverOverlooked(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			simulate(t, func(t *testing.T, p *pair) { runSchedule(t, p.enable(), rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func runSchedule(t *testing.T, p *pair, random *rand.Rand) {
	channels, subscribed := numbered("c", 8), map[string]bool{}
	ends := []*end{p.publisher, p.subscriber}
	for range 200 {
		channel, e := channels[random.IntN(len(channels))], ends[random.IntN(2)]
		switch random.IntN(10) {
		case 0:
			e.reset()
		case 1:
			e.out.stalled.Store(random.IntN(3) == 0)
		case 2:
			p.publisher.Router.SetEnabled(random.IntN(4) > 0)
		case 3, 4:
			time.Sleep(time.Duration(random.Int64N(int64(3 * testTimeout >> random.IntN(12)))))
		case 5, 6:
			delete(subscribed, channel)
			p.unsubscribe(pubsub.Channel, channel)
		default:
			subscribed[channel] = true
			p.subscribe(pubsub.Channel, channel)
		}
		for channel := range subscribed {
			p.expect(t, true, channel)
		}
	}

	p.publisher.out.stalled.Store(false)
	p.subscriber.out.stalled.Store(false)
	p.publisher.Router.SetEnabled(true)
	time.Sleep(testTimeout)
	for _, channel := range channels {
		p.expect(t, subscribed[channel], channel)
	}
}

func TestHashSetAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var set hashSet
	want := map[uint32]bool{}
	// The set fills and drains twice, through several sizes.
	for step := range 120_000 {
		hash := shorten(random.Uint64N(6000) * 2654435761)
		if set.has(hash) != want[hash] {
			t.Fatalf("step %d: has(%d) is %v", step, hash, !want[hash])
		}
		if filling := step/30_000%2 == 0; filling == (random.IntN(50) > 0) {
			set.add(hash)
			want[hash] = true
		} else {
			set.remove(hash)
			delete(want, hash)
		}
		if set.count != len(want) || len(set.cells) > max(minCells, 6*(set.count+1)) {
			t.Fatalf("step %d: %d hashes in %d cells, want %d", step, set.count, len(set.cells), len(want))
		}
	}
}

func FuzzChanges(f *testing.F) {
	f.Add(change{operation: addPattern, pattern: "a*"}.appendTo(change{hash: 7}.appendTo(nil)))
	f.Fuzz(func(_ *testing.T, changes []byte) {
		var peer table
		peer.apply(changes)
		peer.matchesPattern(changes)
	})
}
