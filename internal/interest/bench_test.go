package interest

import (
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
			wants := newCatalog()
			var changes []byte
			for _, name := range numbered("room.*.", million) {
				if c, changed := wants.add(kind, name); changed {
					changes = c.appendTo(changes)
				}
			}
			var peer *table
			before := liveHeap()
			for b.Loop() {
				peer = new(table)
				peer.apply(changes)
			}
			b.ReportMetric((liveHeap()-before)/million, "heap-B/sub")
			b.ReportMetric(float64(len(changes))/million, "bus-B/sub")
			runtime.KeepAlive([]any{peer, changes, &wants})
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

// BenchmarkPick routes a batch of 256 to 11 peers, as on a cluster of 12.
func BenchmarkPick(b *testing.B) {
	p := newPair(b, 0)
	p.enable().subscribe(pubsub.Channel, numbered("room.", 24)...)
	var batch []pubsub.Message
	for _, channel := range numbered("room.", 256) {
		batch = append(batch, pubsub.Message{Channel: []byte(channel)})
	}
	b.ReportAllocs()
	for b.Loop() {
		selection := Select(batch)
		for range 11 {
			selection.Pick(p.view, false)
		}
		selection.Release()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(batch)), "ns/message")
}
