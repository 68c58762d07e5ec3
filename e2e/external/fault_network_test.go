//go:build external

package external

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

const insideVariable = "E2E_INSIDE_NAMESPACES"

// insideNamespaces reports whether this is the run of the test that has a network
// and mounts of its own, as their root. If not, it makes that run.
func insideNamespaces(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		shell(t, "ip link set lo up; echo 1 > /proc/sys/net/ipv4/ip_forward")
		return true
	}
	t.Parallel()
	cmd := exec.Command("unshare", "--map-root-user", "--net", "--mount", os.Args[0], "-test.parallel=8", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), insideVariable+"=yes")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
	return false
}

func shell(t *testing.T, format string, args ...any) {
	t.Helper()
	script := fmt.Sprintf(format, args...)
	if output, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
}

// network is nodes that each have a network namespace. The test's own is the
// router between them, so clients always get through.
type network struct {
	t     *testing.T
	table string
	hosts []host
}

// host is a node's IP address.
type host string

func (h host) addr() string { return string(h) + ":6379" }

var networks atomic.Int32

// startNetwork starts a cluster whose shards have two nodes each.
func startNetwork(t *testing.T, nodes int, args ...string) *network {
	t.Helper()
	id := networks.Add(1)
	n := &network{t: t, table: fmt.Sprint("net", id)}
	shell(t, `nft 'add table ip %[1]s; add chain ip %[1]s cuts { type filter hook forward priority 0; }'`, n.table)
	var peers []string
	for i := range nodes {
		n.hosts = append(n.hosts, host(fmt.Sprintf("10.%d.%d.2", id, i)))
		peers = append(peers, string(n.hosts[i]))
	}
	args = append(args, "--peers", strings.Join(peers, ","), "--replicas", "1", "--cluster-node-timeout", "1000",
		"--protected-mode", "no", "--cluster-secret", strings.Repeat("s", 32))
	for i, h := range n.hosts {
		link, router := fmt.Sprintf("n%dh%d", id, i), fmt.Sprintf("10.%d.%d.1", id, i)
		script := fmt.Sprintf(`ip link set lo up; ip link add name eth0 type veth peer name %s netns %d
			ip address add %s/24 dev eth0; ip link set eth0 up; ip route add default via %s; echo wired; exec "$@"`, link, os.Getpid(), h, router)
		cmd := harness.Command(t, append([]string{"serve", "--bind", string(h)}, args...)...)
		isolated := exec.Command("unshare", append([]string{"--net", "sh", "-ec", script, "sh"}, cmd.Args...)...)
		isolated.Dir, isolated.Env = cmd.Dir, launch.Environ()
		node := harness.StartProgram(t, isolated)
		node.WaitOutput("accepting clients")
		shell(t, "ip address add %s/24 dev %s; ip link set %[2]s up", router, link)
	}
	n.awaitWhole()
	return n
}

// cut drops every packet from some hosts to others.
func (n *network) cut(from, to []host) {
	n.t.Helper()
	list := func(hosts []host) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(hosts), "[]"), " ", ", ") }
	shell(n.t, "nft 'add rule ip %s cuts ip saddr { %s } ip daddr { %s } drop'", n.table, list(from), list(to))
}

func (n *network) split(one, other []host) {
	n.t.Helper()
	n.cut(one, other)
	n.cut(other, one)
}

func (n *network) heal() {
	n.t.Helper()
	shell(n.t, "nft flush chain ip %s cuts", n.table)
	n.awaitWhole()
}

// awaitWhole waits until all nodes serve, see no failure and agree on the roles.
func (n *network) awaitWhole() {
	n.t.Helper()
	harness.Eventually(n.t, "the cluster to be whole", func() bool {
		layout := n.do(n.hosts[0], "CLUSTER SLOTS").String()
		for _, h := range n.hosts {
			nodes := n.do(h, "CLUSTER NODES").Text
			if strings.Count(nodes, " connected") != len(n.hosts) || strings.Contains(nodes, "fail") ||
				n.standing(h) != "serving" || n.do(h, "CLUSTER SLOTS").String() != layout || strings.Count(layout, ":6379") != len(n.hosts) {
				return false
			}
		}
		return true
	})
}

func (n *network) do(h host, command string) harness.Reply {
	n.t.Helper()
	conn := harness.Dial(n.t, h.addr())
	defer conn.Close()
	return conn.Do(strings.Fields(command)...)
}

func (n *network) standing(h host) string {
	return n.do(h, "CLUSTER INFO").Fields()["cluster_standing"]
}

func (n *network) role(h host) string { return n.do(h, "INFO replication").Fields()["role"] }

func (n *network) listen(h host, command string) *harness.Conn {
	n.t.Helper()
	conn := harness.Dial(n.t, h.addr())
	conn.Check(command, "["+strings.ToLower(command)+" :1]")
	return conn
}
