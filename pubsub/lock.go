package pubsub

import (
	"math/rand/v2"
	"runtime"
	"sync"

	"golang.org/x/sys/cpu"
)

// stripedLock is a reader-writer lock on which readers rarely share a cache
// line: a reader takes one stripe, and a writer takes them all.
type stripedLock []struct {
	sync.RWMutex
	_ cpu.CacheLinePad
}

func newStripedLock() stripedLock { return make(stripedLock, 2*runtime.GOMAXPROCS(0)) }

// stripe returns a stripe for a reader to use, as often as it likes.
func (l stripedLock) stripe() *sync.RWMutex { return &l[rand.IntN(len(l))].RWMutex }

func (l stripedLock) lock() {
	for i := range l {
		l[i].Lock()
	}
}

func (l stripedLock) unlock() {
	for i := range l {
		l[i].Unlock()
	}
}
