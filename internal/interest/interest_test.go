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
	var peer wants
	announce := func(next change, changed bool) {
		if changed && !peer.apply(0, next.appendTo(nil)) {
			t.Fatal("malformed change")
		}
	}
	c.patternsCost = patternBudget - patternCost("fits*")
	announce(c.add(pubsub.Pattern, "fits*"))
	announce(c.add(pubsub.Pattern, "over*"))
	announce(c.add(pubsub.Pattern, "also*"))
	announce(c.remove(pubsub.Pattern, "over*"))
	if peer.everything == 0 || len(peer.patterns.entries) != 1 || !slices.Contains(slices.Collect(c.all()), change{operation: wantEverything}) {
		t.Fatalf("over the budget, the peer has %d patterns and everything is %v", len(peer.patterns.entries), peer.everything)
	}
	if announce(c.remove(pubsub.Pattern, "also*")); peer.everything != 0 {
		t.Fatal("still asks for everything")
	}
}

func TestACostlyMatchIsNotAttempted(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		p.enable().subscribe(pubsub.Pattern, "x"+strings.Repeat("*a", 2000)+"*[b]*")
		p.expect(t, true, "x"+strings.Repeat("a", 4000))
		p.expect(t, false, "xaa")

		for _, pattern := range numbered("y*"+strings.Repeat("?", 100)+"[b", 100) {
			p.subscribe(pubsub.Pattern, pattern+"]*")
		}
		p.expect(t, true, "y"+strings.Repeat("a", 2000)) // each is cheap, but not all
		p.expect(t, false, "y"+strings.Repeat("a", 200))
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

func TestACatalogIsSentNoFasterThanItIsRead(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		channels := numbered("c", 2*copyWindow*chunkSize/changeHeader)
		p.subscribe(pubsub.Channel, channels...)
		p.subscriber.out.stalled.Store(true)
		p.publisher.Router.SetEnabled(true)
		settle()
		if sent := p.subscriber.out.bytes.Load(); sent < chunkSize || sent > (copyWindow+1)*chunkSize {
			t.Errorf("%d bytes are ahead of the next heartbeat", sent)
		}
		p.subscriber.out.stalled.Store(false)
		p.awaitLease()
		p.expect(t, true, channels[0], channels[len(channels)-1])
		p.expect(t, false, "other")
	})
}

func TestACopyEndsHoweverFastChangesCome(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		p.subscribe(pubsub.Channel, numbered("c", 2*copyWindow*chunkSize/changeHeader)...)
		p.publisher.Router.SetEnabled(true)
		chunky := strings.Repeat("x", chunkSize)
		for round := 0; !p.leased(); round++ {
			if round == 30 {
				t.Fatal("the copy has not caught up")
			}
			for range copyWindow {
				p.subscribe(pubsub.Pattern, chunky)
				p.unsubscribe(pubsub.Pattern, chunky)
			}
			time.Sleep(latency)
		}
	})
}

func TestSubscribesDoNotWaitForASweep(t *testing.T) {
	simulate(t, func(t *testing.T, p *pair) {
		p.enable().subscribe(pubsub.Channel, "old")
		synctest.Wait()
		p.publisher.Router.sweepDue = nil // so it never comes
		p.publisher.reset()
		if waited := p.subscribe(pubsub.Channel, "new"); waited > 2*latency {
			t.Errorf("waited %v", waited)
		}
		settle()
		p.expect(t, true, "old", "new", "other")
		if !p.subscriber.Announcer.watching.Load() {
			t.Error("the catalog was dropped")
		}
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

func FuzzChanges(f *testing.F) {
	f.Add(change{operation: addPattern, pattern: "a*"}.appendTo(change{hash: 7}.appendTo(nil)))
	f.Fuzz(func(t *testing.T, changes []byte) {
		var peer wants
		peer.apply(0, changes)
		peer.lookUp(changes, 0)
		peer.forget(allSeats, func() {})
		if wanting, _ := peer.lookUp(changes, 0); wanting != 0 || len(peer.channels.entries)+len(peer.patterns.entries) > 0 {
			t.Fatalf("left after forgetting: %+v", peer)
		}
	})
}
