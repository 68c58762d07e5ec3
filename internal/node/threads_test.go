package node

import (
	"runtime"
	"testing"
	"time"

	"github.com/slotcast/slotcast/internal/usage"
)

// second is what happens in one.
type second struct {
	spareCores, usedCores float64
	sleeps, preemptions   int64
}

// Typical figures, from two cores.
var (
	oneOfTwelve          = second{0, 0.14, 1846, 85}
	oneOfTwelveLimited   = second{0.02, 0.13, 781, 136}
	besideBusyLoops      = second{0, 0.26, 2015, 794}
	starvedAndLimited    = second{0, 0.35, 190, 1567}
	aloneWithItsClients  = second{0, 1.1, 9000, 200}
	quietOnAQuietMachine = second{1.9, 0.01, 40, 0}
)

func threadsAfter(idleKnown bool, seconds ...second) int {
	var limiter threadLimiter
	defer runtime.SetDefaultGOMAXPROCS()
	at, idle, spent := time.Now(), time.Hour, usage.Processor{}
	for _, s := range append([]second{{}}, seconds...) {
		at, idle = at.Add(time.Second), idle+time.Duration(s.spareCores*float64(time.Second))
		spent.User += time.Duration(s.usedCores * float64(time.Second))
		spent.Sleeps, spent.Preemptions = spent.Sleeps+s.sleeps, spent.Preemptions+s.preemptions
		if !idleKnown {
			idle = 0
		}
		limiter.follow(reading{at, idle, spent})
	}
	return runtime.GOMAXPROCS(0)
}

func TestThreadsFollowTheMachinesLoad(t *testing.T) {
	t.Setenv("GOMAXPROCS", "")
	runtime.SetDefaultGOMAXPROCS()
	all := runtime.GOMAXPROCS(0)
	if all == 1 {
		t.Skip("needs two cores")
	}
	for name, c := range map[string]struct{ got, want int }{
		"a crowded machine":       {threadsAfter(true, oneOfTwelve, oneOfTwelveLimited), 1},
		"the crowd falls quiet":   {threadsAfter(true, oneOfTwelve, quietOnAQuietMachine), all},
		"the load moves here":     {threadsAfter(true, oneOfTwelve, aloneWithItsClients), all},
		"it runs out of turns":    {threadsAfter(true, oneOfTwelve, starvedAndLimited), all},
		"other programs are busy": {threadsAfter(true, besideBusyLoops), all},
		"the node is busy itself": {threadsAfter(true, aloneWithItsClients), all},
		"idle time is unknown":    {threadsAfter(false, oneOfTwelve), all},
	} {
		if c.got != c.want {
			t.Errorf("%s: %d threads, want %d", name, c.got, c.want)
		}
	}
	t.Setenv("GOMAXPROCS", "2")
	if got := threadsAfter(true, oneOfTwelve); got != all {
		t.Errorf("the operator's GOMAXPROCS was changed to %d", got)
	}
}
