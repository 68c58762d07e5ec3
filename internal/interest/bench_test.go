package interest

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

const million = 1_000_000

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkPeerMemory reports what a million subscriptions cost each peer.
func BenchmarkPeerMemory(b *testing.B) {
	for name, kind := range map[string]pubsub.Kind{"channels": pubsub.Channel, "patterns": pubsub.Pattern} {
		b.Run(name, func(b *testing.B) {
			names := newCatalog()
			var changes []byte
			for _, name := range numbered("room.*.", million) {
				if c, changed := names.add(kind, name); changed {
					changes = c.appendTo(changes)
				}
			}
			var peer *wants
			before := liveHeap()
			for b.Loop() {
				peer = new(wants)
				peer.apply(0, changes)
			}
			b.ReportMetric((liveHeap()-before)/million, "heap-B/sub")
			b.ReportMetric(float64(len(changes))/million, "bus-B/sub")
			runtime.KeepAlive([]any{peer, changes, &names})
		})
	}
}

// BenchmarkResync announces a million channels again. Meanwhile it reports the
// longest that a client waits: one that subscribes on the announcing node, and
// one that publishes on the other.
func BenchmarkResync(b *testing.B) {
	p := newPair(b, 0)
	p.subscribe(pubsub.Channel, numbered("room.", million)...)
	p.enable()
	var subscribeStall, publishStall time.Duration
	for b.Loop() {
		p.subscriber.reset()
		p.publisher.reset()
		for leased := false; !leased; time.Sleep(100 * time.Microsecond) {
			subscribeStall = max(subscribeStall, p.subscribe(pubsub.Channel, "probe"))
			p.unsubscribe(pubsub.Channel, "probe")
			start := time.Now()
			leased = !p.sends("unwanted")
			publishStall = max(publishStall, time.Since(start))
		}
	}
	b.ReportMetric(subscribeStall.Seconds()*1000, "max-subscribe-ms")
	b.ReportMetric(publishStall.Seconds()*1000, "max-publish-ms")
}

// BenchmarkSelect shares out a batch of 256 channels, each of which one peer wants.
func BenchmarkSelect(b *testing.B) {
	for _, peers := range []int{11, 99} {
		b.Run(fmt.Sprint(peers, "-peers"), func(b *testing.B) {
			c := newCrowd(peers)
			var messages []pubsub.Message
			for i, channel := range numbered("room.", 256) {
				c.members[i%peers].announce(change{operation: addChannel, hash: hashName(channel)})
				messages = append(messages, pubsub.Message{Channel: []byte(channel)})
			}
			batch := pubsub.NewBatch(messages...)
			b.ReportAllocs()
			for b.Loop() {
				selection := c.Select(batch, nil)
				for _, m := range c.members {
					selection.Share(m.view)
				}
				selection.Release()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(messages)), "ns/message")
		})
	}
}
