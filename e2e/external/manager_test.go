//go:build external

package external

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// manager runs `redis-cli --cluster`, or Valkey's.
type manager struct {
	t       *testing.T
	program string
}

// run expects a subcommand to succeed and to print each of wants.
func (m manager) run(command string, wants ...string) {
	m.t.Helper()
	cmd := exec.Command(m.program, append([]string{"--cluster"}, strings.Fields(command+" --cluster-yes")...)...)
	cmd.Stdin = strings.NewReader("yes\n") // fix asks even so
	result := harness.StartProgram(m.t, cmd).Wait()
	output := result.Stdout + result.Stderr
	for _, want := range wants {
		if result.Status != 0 || !strings.Contains(output, want) {
			m.t.Fatalf("%s ended with status %d, and should have printed %q:\n%s", command, result.Status, want, output[max(0, len(output)-3000):])
		}
	}
}

func (m manager) check(seed *harness.Node) {
	m.t.Helper()
	m.run("check --cluster-search-multiple-owners "+seed.Addr(), "[OK] All nodes agree", "[OK] All 16384 slots covered")
}

func TestClusterManager(t *testing.T) {
	t.Parallel()
	for program, replicaFlag := range map[string]string{redisCLI: "--cluster-slave", valkeyCLI: "--cluster-replica"} {
		t.Run(filepath.Base(program), func(t *testing.T) {
			t.Parallel()
			manageACluster(t, manager{t, harness.Peer(t, program)}, replicaFlag)
		})
	}
}

func manageACluster(t *testing.T, m manager, replicaFlag string) {
	files := t.TempDir()
	file := func(i int) string { return filepath.Join(files, fmt.Sprint(i, ".conf")) }
	c := harness.Start(t, launch.Options{Shards: 8, Unjoined: true, NodeArgs: func(i int) []string {
		if err := os.WriteFile(file(i), []byte("cluster-node-timeout 20000\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{"--config", file(i)}
	}})
	seed, newPrimary, newReplica := c.Nodes[0], c.Nodes[6], c.Nodes[7]

	m.run("create "+strings.Join(c.Addrs()[:6], " ")+" --cluster-replicas 1", "[OK] All 16384 slots covered")
	m.check(seed)
	m.run("info "+seed.Addr(), "5461 slots | 1 ", "[OK] 0 keys in 3 ")
	m.run("call "+seed.Addr()+" PING", c.Nodes[5].Addr()+": PONG")

	m.run("add-node "+newPrimary.Addr()+" "+seed.Addr(), "[OK] New node added correctly")
	harness.Eventually(t, "the new node to be known", func() bool { return seed.ClusterInfoInt("cluster_known_nodes") == 7 })
	m.run(fmt.Sprintf("add-node %s %s %s --cluster-master-id %s", newReplica.Addr(), seed.Addr(), replicaFlag, newPrimary.ID()), "[OK] New node added correctly")

	// Slot 0 is the first to go, and the empty name is in it.
	var moving []*harness.Conn
	for _, node := range c.Shard("") {
		conn := node.Dial()
		conn.Send("SSUBSCRIBE", "")
		conn.Expect(`[ssubscribe "" :1]`)
		moving = append(moving, conn)
	}
	classic := seed.Dial()
	classic.Check("SUBSCRIBE news", "[subscribe news :1]")
	m.run(fmt.Sprintf("reshard %s --cluster-from %s --cluster-to %s --cluster-slots 20", seed.Addr(), seed.ID(), newPrimary.ID()), "Moving slot 19 ")
	for _, conn := range moving {
		conn.Expect(`[sunsubscribe "" :0]`)
	}
	if shard := c.Shard(""); len(moving) != 2 || len(shard) != 2 || shard[0] != newPrimary || shard[1] != newReplica {
		t.Fatalf("slot 0 went from %d nodes to %v", len(moving), shard)
	}

	// An open slot, and one that nobody owns.
	seed.Dial().Check("CLUSTER SETSLOT 100 MIGRATING "+newPrimary.ID(), "+OK")
	seed.Dial().Check("CLUSTER DELSLOTS 200", "+OK")
	m.run("fix "+seed.Addr(), "Fixing open slot 100", "Covering slot 200")
	m.check(seed)

	m.run(fmt.Sprintf("rebalance %s --cluster-weight %s=0", seed.Addr(), newPrimary.ID()), "Moving ")
	for _, node := range []*harness.Node{newReplica, newPrimary} {
		m.run("del-node "+seed.Addr()+" "+node.ID(), "Sending CLUSTER RESET SOFT")
	}
	m.check(seed)
	if known := seed.ClusterInfoInt("cluster_known_nodes"); known != 6 {
		t.Errorf("%d nodes are left, want 6", known)
	}

	m.run("set-timeout "+seed.Addr()+" 15000", "6 OK, 0 ERR")
	if text, err := os.ReadFile(file(5)); !strings.Contains(string(text), "cluster-node-timeout 15000") {
		t.Errorf("the config file holds %q (%v)", text, err)
	}
	c.Nodes[1].Dial().Check("PUBLISH news still", ":0")
	classic.Expect("[message news still]")
}
