package linger

import (
	"testing"
	"time"
)

// onMachine returns a gate on a machine that has some idle cores, after it has
// had none for a while.
func onMachine(busyFor time.Duration, idleCores float64) *Gate {
	var start time.Time
	idleTime := func() time.Duration {
		if start.IsZero() {
			start = time.Now()
		}
		idle := time.Duration(idleCores * float64(max(time.Since(start)-busyFor, 0)))
		return time.Hour + idle.Truncate(idleTick)
	}
	return &Gate{Flood: Pipelines, Strain: &Strain{idleTime: idleTime}}
}

func TestASlowFloodWaitsWhileTheMachineHasNoIdleTime(t *testing.T) {
	// Too few messages to be a flood on a machine with time to spare.
	const slow, rare = 600 * time.Microsecond, 3 * time.Millisecond
	shallow := func(int) int { return 16 }
	mixed := func(i int) int { return []int{5, 5, 16}[i%3] }
	unknown := &Gate{Flood: Pipelines, Strain: &Strain{idleTime: func() time.Duration { return 0 }}}
	shares{
		"no idle time":                  {waitedAt(t, onMachine(0, 0), slow, unlimited, shallow), 0.8, 1.01},
		"half a core idle":              {waitedAt(t, onMachine(0, 0.5), slow, unlimited, shallow), 0, 0.05},
		"a busy spell that ends":        {waitedAt(t, onMachine(300*time.Millisecond, 1), slow, unlimited, shallow), 0.15, 0.45},
		"idle time is unknown":          {waitedAt(t, unknown, slow, unlimited, shallow), 0, 0.05},
		"single messages":               {waitedAt(t, onMachine(0, 0), often, unlimited, single), 0, 0},
		"a stream with some pipelines":  {waitedAt(t, onMachine(0, 0), often, unlimited, mixed), 0, 0.05},
		"others keep the machine busy":  {waitedAt(t, onMachine(0, 0), rare, unlimited, shallow), 0, 0.05},
		"publishers that await arrival": {waitedAt(t, onMachine(0, 0), often, 4, shallow), 0, 0.3},
	}.check(t)
}
