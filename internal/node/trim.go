package node

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/slotcast/slotcast/internal/usage"
)

const (
	trimInterval = 250 * time.Millisecond
	// A node that moves fewer client bytes than this in an interval has time to spare.
	quietTraffic = 256 << 10
	minTrim      = 2 << 20
)

// trimMemory gives memory back to the system when a burst is over. The hot path
// allocates nothing, so without this the collector would not run for minutes.
func trimMemory(ctx context.Context, traffic func() int64) {
	ticker := time.NewTicker(trimInterval)
	defer ticker.Stop()
	trimmed := usage.ReadMemory().Held
	var lastTraffic, lastHeld int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		moved, held := traffic(), usage.ReadMemory().Held
		quiet := moved-lastTraffic < quietTraffic && held-lastHeld < minTrim
		lastTraffic, lastHeld, trimmed = moved, held, min(trimmed, held)
		if quiet && held-trimmed > max(minTrim, trimmed/8) {
			debug.FreeOSMemory()
			debug.FreeOSMemory() // pooled buffers outlive one collection
			trimmed = usage.ReadMemory().Held
		}
	}
}
