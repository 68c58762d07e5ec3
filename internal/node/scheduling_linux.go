package node

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// stopPreempting moves the process from Linux's usual scheduling policy to
// SCHED_BATCH, and leaves any other alone. It keeps its share of the cores, but a
// thread that is woken no longer takes a core at once. On a machine with none
// free that is mostly the core of the client or peer that woke it, which has more
// to send.
func stopPreempting() error {
	if os.Getenv("INVOCATION_ID") != "" {
		// Units often have a SystemCallFilter that kills a process for trying.
		return errors.New("under systemd, that is up to the unit's CPUSchedulingPolicy")
	}
	// A thread starts with its parent's policy, so one may slip in behind a pass.
	const passes = 3
	for range passes {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			attr, err := unix.SchedGetAttr(id, 0)
			if err == nil && attr.Policy == unix.SCHED_NORMAL {
				err = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: attr.Nice}, 0)
			}
			if err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	return nil
}
