package node

import (
	"os"
	"runtime"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/internal/usage"
)

// threadLimiter runs the node on one thread while it is one of many small
// processes on a machine with no time to spare, such as a cluster on a laptop. A
// thread that is woken to help then gets a core only after the work is done, and
// waking it costs all of them a fifth of their time.
type threadLimiter struct {
	log     zerolog.Logger
	last    reading
	limited bool
}

// reading is what the kernel has counted so far.
type reading struct {
	at          time.Time
	machineIdle time.Duration
	usage.Processor
}

func (l *threadLimiter) step() {
	l.follow(reading{time.Now(), usage.MachineIdle(), usage.ReadProcessor()})
}

func (l *threadLimiter) follow(next reading) {
	if os.Getenv("GOMAXPROCS") != "" {
		return
	}
	limited := next.machineIdle > 0 && !l.last.at.IsZero() && oneThreadIsBest(l.last, next, l.limited)
	l.last = next
	if limited == l.limited {
		return
	}
	l.limited = limited
	if limited {
		runtime.GOMAXPROCS(1)
	} else {
		runtime.SetDefaultGOMAXPROCS()
	}
	l.log.Debug().Int("threads", runtime.GOMAXPROCS(0)).Msg("the machine's load has changed")
}

// oneThreadIsBest asks more of a change than of staying as it is. A node that
// loses its core nearly as often as it runs out of work has work for more threads,
// and would get more of the machine with them.
func oneThreadIsBest(from, to reading, limited bool) bool {
	cores := func(d time.Duration) float64 { return d.Seconds() / to.at.Sub(from.at).Seconds() }
	spare, used := cores(to.machineIdle-from.machineIdle), cores(to.User+to.System-from.User-from.System)
	sleeps, preemptions := to.Sleeps-from.Sleeps, to.Preemptions-from.Preemptions
	if limited {
		return spare < 0.5 && used < 0.5 && sleeps > 2*preemptions
	}
	return spare < 0.1 && used < 0.35 && sleeps > 8*preemptions
}
