package usage

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestIdleTimeIsTheKernels(t *testing.T) {
	before := MachineIdle()
	text, err := os.ReadFile("/proc/uptime")
	if err != nil {
		t.Skip(err)
	}
	want, err := time.ParseDuration(strings.Fields(string(text))[1] + "s")
	if after := MachineIdle(); err != nil || before > want+time.Second || after < want-time.Second {
		t.Errorf("got %v and then %v, around %q", before, after, text)
	}
}
