package e2e

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestANodeTakesTheBatchPolicyExceptUnderSystemd(t *testing.T) {
	t.Parallel()
	if inherited, err := unix.SchedGetAttr(0, 0); err != nil || inherited.Policy != unix.SCHED_NORMAL {
		t.Skipf("the tests do not run with the usual policy: %+v, %v", inherited, err)
	}
	for env, want := range map[string]uint32{"INVOCATION_ID=": unix.SCHED_BATCH, "INVOCATION_ID=1": unix.SCHED_NORMAL} {
		node := harness.Start(t, launch.Options{Shards: 1, Env: []string{env}}).Nodes[0]
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", node.InfoInt("process_id")))
		if err != nil {
			t.Fatal(err)
		}
		matching := 0
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == want {
				matching++
			}
		}
		// Not all: one that was being born during the change may have the old policy.
		if matching <= len(threads)/2 {
			t.Errorf("with %s, %d of %d threads have policy %d", env, matching, len(threads), want)
		}
	}
}
