//go:build external

package external

import (
	"encoding/json"
	"os/exec"
	"strconv"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
)

func TestBenchMeasuresOtherClusters(t *testing.T) {
	t.Parallel()
	for name, countsBytes := range map[string]bool{"redis": false, "valkey": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr := startForeignCluster(t, name+"/bin/"+name)
			result := harness.Run(t, "bench", "--addr", addr, "--duration", "200ms", "--json")
			var report bench.Report
			if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Status != 0 || len(report.Runs) != 2 {
				t.Fatalf("got %v, %+v", err, result)
			}
			for i, busMessages := range []float64{2, 0} {
				run := report.Runs[i]
				if run.Delivered == 0 || *run.BusMessagesPerPublish != busMessages || run.CPUPerPublish == nil ||
					run.BusUnheardShare != nil || (run.BusBytesPerPublish != nil) != countsBytes {
					t.Errorf("%s has the wrong figures in %s", run.Command, result.Stdout)
				}
			}
		})
	}
}

// startForeignCluster starts three primaries with the programs whose paths
// begin with stem, and returns the address of one.
func startForeignCluster(t *testing.T, stem string) string {
	var addrs []string
	for range 3 {
		port := harness.FreePort(t)
		server := exec.Command(harness.Peer(t, stem+"-server"),
			"--bind", launch.Host, "--port", strconv.Itoa(port), "--cluster-enabled", "yes", "--dir", t.TempDir())
		harness.StartProgram(t, server).WaitOutput("Ready to accept connections")
		addrs = append(addrs, launch.Addr(port))
	}
	create := exec.Command(harness.Peer(t, stem+"-cli"), append([]string{"--cluster-yes", "--cluster", "create"}, addrs...)...)
	if result := harness.StartProgram(t, create).Wait(); result.Status != 0 {
		t.Fatalf("creating the cluster: %+v", result)
	}
	for _, addr := range addrs {
		conn := harness.Dial(t, addr)
		harness.EventuallyEqual(t, "cluster_state", "ok", func() string { return conn.Do("CLUSTER", "INFO").Fields()["cluster_state"] })
	}
	harness.EventuallyEqual(t, "the probe's error", nil, func() error { return load.Probe(t.Context(), load.Unsharded(addrs...)) })
	return addrs[0]
}
