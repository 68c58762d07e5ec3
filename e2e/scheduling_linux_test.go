package e2e

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/slotcast/slotcast/e2e/harness"
)

func TestEveryThreadOfANodeHasTheBatchPolicy(t *testing.T) {
	t.Parallel()
	if inherited, err := unix.SchedGetAttr(0, 0); err != nil || inherited.Policy != unix.SCHED_NORMAL {
		t.Skipf("the tests do not run with the usual policy: %+v, %v", inherited, err)
	}
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", harness.StartNode(t).InfoInt("process_id")))
	if err != nil {
		t.Fatal(err)
	}
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attr, err := unix.SchedGetAttr(id, 0); err != nil || attr.Policy != unix.SCHED_BATCH {
			t.Errorf("thread %d has %+v, %v", id, attr, err)
		}
	}
}
