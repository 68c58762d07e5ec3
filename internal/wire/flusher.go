package wire

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/slotcast/slotcast/bus/linger"
)

// flusher writes to its share of the connections, in the order that they became
// due. The longer a round takes, the more each has queued by its turn, so
// batches grow with load.
type flusher struct {
	due       atomic.Pointer[Conn] // newest first, linked by nextDue
	busySince atomic.Int64         // the instant at which this round began, or 0
	wake      chan struct{}
	gate      linger.Gate
	_         cpu.CacheLinePad
}

// add takes a connection that the caller has marked as scheduled.
func (f *flusher) add(c *Conn) {
	for {
		newest := f.due.Load()
		c.nextDue = newest
		if f.due.CompareAndSwap(newest, c) {
			if newest == nil {
				f.busySince.CompareAndSwap(0, int64(now()))
				signal(f.wake)
			}
			return
		}
	}
}

func (f *flusher) run(stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-f.wake:
		}
		f.gate.Wait()
		runtime.Gosched() // publishers that are ready to run get into the same writes
		f.busySince.Store(int64(now()))
		for c := f.takeOldestFirst(); c != nil; {
			next := c.nextDue
			c.nextDue = nil
			c.flush(true)
			c = next
		}
		f.busySince.Store(0)
		f.gate.Wrote()
	}
}

func (f *flusher) takeOldestFirst() (oldest *Conn) {
	for c := f.due.Swap(nil); c != nil; {
		c.nextDue, oldest, c = oldest, c, c.nextDue
	}
	return oldest
}

// maxFlushLag is how far publishers may run ahead of a flusher.
const maxFlushLag = 20 * time.Millisecond

// awaitRound waits for the end of a round that has taken too long.
func (f *flusher) awaitRound() {
	since := f.busySince.Load()
	for since != 0 && instant(since).age() > maxFlushLag && f.busySince.Load() == since {
		time.Sleep(time.Millisecond)
	}
}
