// Package harness lets tests drive real slotcast processes: it builds the
// binary, starts nodes and clusters, breaks them, and talks raw RESP to them.
//
// Whatever a test starts ends with that test. A data race or a panic in a node
// fails it, and a failed test shows its nodes' logs.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

// raceEnv spares a race-enabled child the second that it sleeps before exiting.
const raceEnv = "GORACE=atexit_sleep_ms=0"

var binaryDir string

// Main is the body of TestMain. It fails the run if goroutines are left over.
func Main(m *testing.M, options ...goleak.Option) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "slotcast-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	goleak.VerifyTestMain(m, append(options, goleak.Cleanup(func(status int) {
		_ = os.RemoveAll(binaryDir)
		os.Exit(status)
	}))...)
}

// Binary returns the path of slotcast, which is built on first use, with the
// race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaryDir, "slotcast")
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", RaceEnabled()), "-ldflags=-w", "-o", path,
		"github.com/slotcast/slotcast/cmd/slotcast")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build slotcast: %w\n%s", err, output)
	}
	return path, nil
})

// RaceEnabled reports whether the tests, and so the nodes, run under the race
// detector, which multiplies their memory.
func RaceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
