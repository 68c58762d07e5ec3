// Package usage reports the memory and processor time that this process uses,
// and the time that the machine has left.
package usage

import (
	"runtime/metrics"
	"syscall"
	"time"
)

// Memory is in bytes, as the Go runtime counts them.
type Memory struct {
	// InUse is heap objects, live or not yet collected, and stacks.
	InUse int64
	// Held is all that the runtime has taken from the system and not given back.
	Held int64
}

// ReadMemory does not stop the world.
func ReadMemory() Memory {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return Memory{InUse: value(0) + value(1), Held: value(2) - value(3)}
}

// Processor is the time spent so far, and how often a thread has left its core.
type Processor struct {
	User, System time.Duration
	// A thread sleeps when it has nothing to do, and is preempted when it has.
	Sleeps, Preemptions int64
}

// ReadProcessor counts all threads.
func ReadProcessor() Processor {
	var spent syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &spent) // fails only on a bad argument
	return Processor{time.Duration(spent.Utime.Nano()), time.Duration(spent.Stime.Nano()), spent.Nvcsw, spent.Nivcsw}
}
