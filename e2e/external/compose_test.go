//go:build docker

package external

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/launch"
)

const (
	composeProject = "slotcast-test"
	firstHostPort  = 7000
	firstPagePort  = 7100
	composeNodes   = 6
	// A channel outside the first node's shard.
	farChannel = "shard-chat-a"
)

// TestCompose takes one deployment through its life, since each start is slow.
// It needs the host's ports 7000-7005 and 7100-7105.
func TestCompose(t *testing.T) {
	d := &deployment{}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(d.compose(t, "logs", "--tail", "40"))
		}
		d.compose(t, "down", "--volumes", "--timeout", "0")
	})
	d.compose(t, "up", "-d", "--build", "--wait")

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"whole the moment that up returns", d.checkWhole},
		{"host and network clients both follow redirects", d.checkRedirects},
		{"non-root, published on loopback only", d.checkConfinement},
		{"live page", d.checkPage},
		{"bench profile", d.checkBench},
		{"a killed primary fails over and returns as a replica", d.checkFailover},
		{"ids and slots outlive down and up, now with a password", d.checkDownAndUp},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

type deployment struct{ password string }

func (d *deployment) checkWhole(t *testing.T) {
	for port := firstHostPort; port < firstHostPort+composeNodes; port++ {
		var roles []string
		for _, node := range d.view(t, port) {
			roles = append(roles, node.Role+" "+node.Health)
		}
		slices.Sort(roles)
		want := append(slices.Repeat([]string{"primary online"}, 3), slices.Repeat([]string{"replica online"}, 3)...)
		if !slices.Equal(roles, want) {
			t.Errorf("port %d sees %q", port, roles)
		}
	}
}

func (d *deployment) checkRedirects(t *testing.T) {
	application := harness.StartProgram(t, d.docker("run", "--rm", "--network", composeProject+"_default",
		"--env", "SLOTCAST_PASSWORD", "slotcast", "sub", "--addr", "node1:6379", "--shard", "--count", "1", farChannel))
	application.WaitOutput("subscribed to " + farChannel + " on node")
	if strings.Contains(application.Stderr(), "node1:") {
		t.Errorf("the container was not redirected: %s", application.Stderr())
	}

	redisCLI := exec.Command(harness.Peer(t, "redis/bin/redis-cli"), "-c", "-p", fmt.Sprint(firstHostPort), "SPUBLISH", farChannel, "hello")
	if d.password != "" {
		redisCLI.Env = append(os.Environ(), "REDISCLI_AUTH="+d.password)
	}
	mustRun(t, redisCLI)
	if got := application.Wait().Stdout; got != farChannel+"\thello\n" {
		t.Errorf("the container got %q", got)
	}
}

func (d *deployment) checkConfinement(t *testing.T) {
	for _, container := range strings.Fields(d.compose(t, "ps", "--quiet")) {
		if user := mustRun(t, d.docker("inspect", "--format", "{{.Config.User}}", container)); user != "65532:65532\n" {
			t.Errorf("a node runs as %q", user)
		}
		for mapping := range strings.Lines(mustRun(t, d.docker("port", container))) {
			if !strings.Contains(mapping, "-> 127.0.0.1:") {
				t.Errorf("published beyond loopback: %s", mapping)
			}
		}
	}
}

func (d *deployment) checkPage(t *testing.T) {
	want := http.StatusOK
	if d.password != "" {
		want = http.StatusUnauthorized
	}
	defer http.DefaultClient.CloseIdleConnections()
	response, err := http.Get("http://" + launch.Addr(firstPagePort) + "/")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		t.Errorf("the page answers %s, want %d", response.Status, want)
	}
}

func (d *deployment) checkBench(t *testing.T) {
	var report struct {
		Runs []struct{ Delivered, Lost int64 }
	}
	text := d.compose(t, "run", "--rm", "--no-TTY", "bench", "--duration", "500ms", "--json")
	if err := json.Unmarshal([]byte(text), &report); err != nil || len(report.Runs) != 2 {
		t.Fatalf("%v in %s", err, text)
	}
	for _, run := range report.Runs {
		if run.Delivered == 0 || run.Lost != 0 {
			t.Errorf("a run gave %+v", run)
		}
	}
}

func (d *deployment) checkFailover(t *testing.T) {
	const witness = firstHostPort + 1
	victim := launch.Addr(firstHostPort)
	before := d.view(t, witness)[victim]
	if before.Role != "primary" {
		t.Fatalf("node1 is a %s", before.Role)
	}
	d.compose(t, "kill", "node1")
	harness.Eventually(t, "node1's replica takes over", func() bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(d.view(t, witness))), func(node member) bool {
			return node.slots == before.slots && node.Role == "primary" && node.ID != before.ID
		})
	})
	d.compose(t, "start", "node1")
	after := before
	after.Role = "replica"
	harness.EventuallyEqual(t, "node1", after, func() member { return d.view(t, witness)[victim] })
}

func (d *deployment) checkDownAndUp(t *testing.T) {
	places := func() map[string]string {
		byAddr := map[string]string{}
		for addr, node := range d.view(t, firstHostPort+1) {
			byAddr[addr] = node.ID + " " + node.slots
		}
		return byAddr
	}
	before, oldAddresses := places(), d.containerAddresses(t)
	d.compose(t, "down")

	// Another network takes the old one's subnet, so that every address changes.
	mustRun(t, d.docker("network", "create", composeProject+"-squatter"))
	t.Cleanup(func() { mustRun(t, d.docker("network", "rm", composeProject+"-squatter")) })
	d.password = `pa$$ "word"`
	d.compose(t, "up", "-d", "--wait")

	if slices.ContainsFunc(d.containerAddresses(t), func(ip string) bool { return slices.Contains(oldAddresses, ip) }) {
		t.Errorf("a container kept one of the addresses %v", oldAddresses)
	}
	d.checkWhole(t)
	if after := places(); !maps.Equal(before, after) {
		t.Errorf("before: %v\nafter:  %v", before, after)
	}
	harness.Dial(t, launch.Addr(firstHostPort)).Check("PUBLISH a b", "-NOAUTH...")
	d.checkRedirects(t)
	d.checkPage(t)
}

// member is a node, and the slots of its shard.
type member struct {
	console.Node
	slots string
}

// view returns the cluster as the host sees it through one port, by address.
func (d *deployment) view(t *testing.T, port int) map[string]member {
	t.Helper()
	status, err := console.ReadStatus(context.Background(), console.Target{Addr: launch.Addr(port), Password: d.password}, 0)
	if err != nil {
		t.Fatal(err)
	}
	members := map[string]member{}
	for _, shard := range status.Shards {
		for _, node := range shard.Nodes {
			node.Load = nil
			members[node.Addr] = member{*node, fmt.Sprint(shard.Slots)}
		}
	}
	return members
}

func (d *deployment) containerAddresses(t *testing.T) []string {
	t.Helper()
	inspect := []string{"inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"}
	return strings.Fields(mustRun(t, d.docker(append(inspect, strings.Fields(d.compose(t, "ps", "--quiet"))...)...)))
}

func (d *deployment) compose(t *testing.T, args ...string) string {
	t.Helper()
	return mustRun(t, d.docker(append([]string{"compose", "-p", composeProject, "-f", "../../deploy/compose.yaml"}, args...)...))
}

func (d *deployment) docker(args ...string) *exec.Cmd {
	cmd := exec.Command("docker", args...)
	cmd.Env = append(launch.Environ(), "SLOTCAST_PASSWORD="+d.password)
	return cmd
}

// mustRun runs a program that must succeed, and returns its standard output.
func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, stdout, stderr.String())
	}
	return string(stdout)
}
