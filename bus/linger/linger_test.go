package linger

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// waited runs a writer for a simulated second beside a publisher, and returns
// the share of that time that it waited. The publisher may have at most window
// batches that are not yet written.
func waited(t *testing.T, every time.Duration, window int64, batch func(i int) int) float64 {
	return waitedAt(t, &Gate{Flood: Pipelines}, every, window, batch)
}

func waitedAt(t *testing.T, gate *Gate, every time.Duration, window int64, batch func(i int) int) (share float64) {
	synctest.Test(t, func(*testing.T) {
		work := make(chan struct{}, 1)
		var unwritten atomic.Int64
		go func() {
			defer close(work)
			for i := range int(time.Second / every) {
				if time.Sleep(every); unwritten.Load() >= window {
					continue
				}
				unwritten.Add(1)
				gate.Count(batch(i), Pipelined(batch(i)))
				select {
				case work <- struct{}{}:
				default:
				}
			}
		}()
		for range work {
			start := time.Now()
			gate.Wait()
			share += time.Since(start).Seconds()
			unwritten.Store(0)
			gate.Wrote()
		}
	})
	return share
}

const often, unlimited = 70 * time.Microsecond, 1 << 30

func deep(int) int   { return 256 }
func single(int) int { return 1 }

type shares map[string]struct{ got, least, most float64 }

func (s shares) check(t *testing.T) {
	t.Helper()
	for name, c := range s {
		if c.got < c.least || c.got > c.most {
			t.Errorf("%s: waited %.3f of the time, want %v to %v", name, c.got, c.least, c.most)
		}
	}
}

func TestOnlyASustainedFloodWaits(t *testing.T) {
	full := &Gate{Flood: Pipelines, Full: func() bool { return true }}
	shares{
		"deep pipelines":                {waited(t, often, unlimited, deep), 0.9, 1.01},
		"single messages":               {waited(t, often, unlimited, single), 0, 0},
		"a burst now and then":          {waited(t, 20*time.Millisecond, unlimited, deep), 0, 0},
		"a stream with some deep ones":  {waited(t, often, unlimited, func(i int) int { return []int{5, 5, 5, 40}[i%4] }), 0, 0},
		"publishers that await arrival": {waited(t, often, 4, deep), 0, 0.06},
		"enough for a write already":    {waitedAt(t, full, often, unlimited, deep), 0, 0},
	}.check(t)
}
