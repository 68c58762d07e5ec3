package node

import (
	"runtime/debug"

	"github.com/slotcast/slotcast/internal/usage"
)

const (
	// A node that moves fewer client bytes than this between steps has time to spare.
	quietTraffic = 256 << 10
	minTrim      = 2 << 20
)

// memoryTrimmer gives memory back to the system when a burst is over. The hot path
// allocates nothing, so without this the collector would not run for minutes.
type memoryTrimmer struct {
	traffic                        func() int64
	lastTraffic, lastHeld, trimmed int64
}

func newMemoryTrimmer(traffic func() int64) *memoryTrimmer {
	return &memoryTrimmer{traffic: traffic, trimmed: usage.ReadMemory().Held}
}

func (t *memoryTrimmer) step() {
	moved, held := t.traffic(), usage.ReadMemory().Held
	quiet := moved-t.lastTraffic < quietTraffic && held-t.lastHeld < minTrim
	t.lastTraffic, t.lastHeld, t.trimmed = moved, held, min(t.trimmed, held)
	if quiet && held-t.trimmed > max(minTrim, t.trimmed/8) {
		debug.FreeOSMemory()
		debug.FreeOSMemory() // pooled buffers outlive one collection
		t.trimmed = usage.ReadMemory().Held
	}
}
