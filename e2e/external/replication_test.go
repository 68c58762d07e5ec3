//go:build external

package external

import (
	"os/exec"
	"strconv"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestReplicaOfRedisSaysThatItIsNotSupported(t *testing.T) {
	t.Parallel()
	port := harness.FreePort(t)
	server := exec.Command(harness.Peer(t, "redis/bin/redis-server"),
		"--bind", "127.0.0.1", "--port", strconv.Itoa(port), "--save", "", "--dir", t.TempDir())
	harness.StartProgram(t, server).WaitOutput("Ready to accept connections")

	replica := harness.StartNode(t, "--replicaof", launch.Addr(port))
	replica.WaitLog("replicating from Redis or Valkey is not supported")
	if status := replica.Info("master_link_status"); status != "down" {
		t.Errorf("the link is %s", status)
	}
}
