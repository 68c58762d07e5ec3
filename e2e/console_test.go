package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/launch"
)

// consoleTool starts sub, pub, status or health against a node.
func consoleTool(t *testing.T, node *harness.Node, command string, args ...string) *harness.Program {
	t.Helper()
	return harness.StartProgram(t, harness.Command(t, append([]string{command, "--addr", node.Addr()}, args...)...))
}

// consoleOutput runs such a tool, which must succeed, and returns what it printed.
func consoleOutput(t *testing.T, node *harness.Node, command string, args ...string) string {
	t.Helper()
	result := consoleTool(t, node, command, args...).Wait()
	if result.Status != 0 {
		t.Fatalf("%s %v: %+v", command, args, result)
	}
	return result.Stdout + result.Stderr
}

// startPubLines starts a pub that publishes what the test writes.
func startPubLines(t *testing.T, node *harness.Node, args ...string) (*harness.Program, io.WriteCloser) {
	t.Helper()
	cmd := harness.Command(t, append([]string{"pub", "--addr", node.Addr()}, args...)...)
	lines, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return harness.StartProgram(t, cmd), lines
}

func TestSubPrintsWhatPubSends(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	classic := consoleTool(t, node, "sub", "--count", "5", "help", "news", "news")
	pattern := consoleTool(t, node, "sub", "--count", "1", "--raw", "--pattern", "n*")
	shard := consoleTool(t, node, "sub", "--shard", "news")
	for _, sub := range []*harness.Program{classic, pattern, shard} {
		sub.WaitOutput("subscribed to")
	}

	if said := consoleOutput(t, node, "pub", "news", "two\nlines\x1b[2J"); !strings.Contains(said, "to 2 subscribers") {
		t.Errorf("pub says %q", said)
	}
	pub, lines := startPubLines(t, node, "help")
	fmt.Fprint(lines, "\ufeffgrüße\r\n\nno newline")
	_ = lines.Close()
	pub.WaitOutput("published 3 messages")
	consoleOutput(t, node, "pub", "--", "news", "--shard")
	consoleOutput(t, node, "pub", "--shard", "news", "-1")
	shard.WaitOutput("news\t-1")
	shard.Signal(syscall.SIGINT)

	for sub, want := range map[*harness.Program]string{
		classic: "news\t" + `"two\nlines\x1b[2J"` + "\nhelp\tgrüße\nhelp\t\nhelp\tno newline\nnews\t--shard\n",
		pattern: "two\nlines\x1b[2J\n",
		shard:   "news\t-1\n",
	} {
		if got := sub.Wait(); got.Status != 0 || got.Stdout != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestToolsExplainRefusals(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--requirepass", "sesame", "--user", "reader on >pw &news +subscribe")
	nobody := launch.Addr(harness.FreePort(t))
	for _, command := range [][]string{{"sub", "a"}, {"pub", "a", "b"}, {"status"}, {"health"}} {
		run := func(flags ...string) harness.Result {
			return harness.Run(t, slices.Insert(slices.Clone(command), 1, flags...)...)
		}
		expectOneLineError(t, run("--addr", nobody), "nothing listens on "+nobody)
		expectOneLineError(t, run("--addr", node.Addr()), "needs a password")
		expectOneLineError(t, run("--addr", node.Addr(), "--password", "wrong"), "WRONGPASS")
		expectOneLineError(t, run("--addr", node.Addr(), "--user", "reader", "--password", "pw"), "NOPERM")
	}
	reader := consoleTool(t, node, "sub", "--user", "reader", "--password", "pw", "news")
	reader.WaitOutput("subscribed to")
	consoleOutput(t, node, "pub", "--password", "sesame", "news", "hello")
	reader.WaitOutput("news\thello")
}

func TestSubAndPubFollowASlotThatMoves(t *testing.T) {
	t.Parallel()
	const channel, slot, staying = "shard-chat-a", "12115", "shard-chat-b"
	cluster := harness.Start(t, launch.Options{Shards: 2})
	from, to := cluster.Shard(channel)[0], cluster.Outsider(channel)
	sub := consoleTool(t, to, "sub", "--shard", channel, staying)
	sub.WaitOutput("subscribed to " + channel + " on " + from.Addr())
	sub.WaitOutput("subscribed to " + staying + " on " + to.Addr())
	pub, lines := startPubLines(t, to, "--shard", channel)
	fmt.Fprintln(lines, "before")
	sub.WaitOutput("before")

	for _, node := range []*harness.Node{to, from} {
		node.Dial().Check("CLUSTER SETSLOT "+slot+" NODE "+to.ID(), "+OK")
	}
	sub.WaitOutput("lost " + channel + " on " + from.Addr() + ": the slot moved")
	sub.WaitOutput("subscribed again to " + channel + " on " + to.Addr())
	fmt.Fprintln(lines, "after")
	sub.WaitOutput("after")
	pub.Signal(syscall.SIGINT)
	if result := pub.Wait(); result.Status != 0 || strings.Contains(sub.Stderr(), "lost "+staying) {
		t.Errorf("pub ended with %+v, and sub said %s", result, sub.Stderr())
	}
}

func TestSubAndPubOutliveTheirNode(t *testing.T) {
	t.Parallel()
	const channel = "shard-chat-a"
	cluster := harness.StartCluster(t)
	shard := cluster.Shard(channel)
	subs := []*harness.Program{consoleTool(t, shard[0], "sub", "--shard", channel), consoleTool(t, shard[0], "sub", channel)}
	for _, sub := range subs {
		sub.WaitOutput("subscribed to")
	}
	pub, lines := startPubLines(t, shard[0], "--shard", channel)
	fmt.Fprintln(lines, "before")
	subs[0].WaitOutput("before")

	// Unlike a kill, a stop cannot come between that message and pub's reply.
	if err := shard[0].Stop(); err != nil {
		t.Fatal(err)
	}
	for _, sub := range subs {
		sub.WaitOutput("lost " + channel + " on " + shard[0].Addr())
		sub.WaitOutput("subscribed again")
	}
	fmt.Fprintln(lines, "after")
	pub.WaitOutput("cannot publish on " + shard[0].Addr())
	subs[0].WaitOutput("after")
	consoleOutput(t, shard[1], "pub", channel, "classic")
	subs[1].WaitOutput("classic")
}

func TestSubLeavesAFrozenNode(t *testing.T) {
	t.Parallel()
	nodes := harness.Start(t, launch.Options{Shards: 1, Replicas: 1}).Nodes
	sub := consoleTool(t, nodes[0], "sub", "news")
	sub.WaitOutput("subscribed to")
	nodes[0].Freeze()
	sub.WaitOutput("the node does not answer")
	sub.WaitOutput("subscribed again to news on " + nodes[1].Addr())
}

func TestStatusShowsShardsHealthAndRates(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	first := cluster.Nodes[0]
	publisher := first.Dial()
	status := consoleTool(t, first, "status", "--json", "--interval", "300ms")
	harness.Eventually(t, "status prints", func() bool {
		publisher.Check("PUBLISH news hello", ":0")
		return status.Stdout() != "" || status.Stderr() != ""
	})
	var got console.Status
	if err := json.Unmarshal([]byte(status.Wait().Stdout), &got); err != nil || got.State != "ok" || len(got.Shards) != 2 {
		t.Fatalf("%v in %s", err, status.Stdout())
	}
	node := got.Shards[0].Nodes[0]
	if fmt.Sprint(got.Shards[0].Slots) != "[[0 8191]]" || node.ID != first.ID() || node.Role != "primary" ||
		*node.Load.PublishRate == 0 || *node.Load.ByteRate == 0 || *node.Load.SPublishRate != 0 {
		t.Errorf("got %s", status.Stdout())
	}
	consoleOutput(t, first, "health")

	for _, member := range cluster.Shard("shard-chat-a") {
		member.Kill()
	}
	harness.EventuallyEqual(t, "cluster_state", "fail", func() string { return first.ClusterInfo("cluster_state") })
	if table := consoleOutput(t, first, "status", "--interval", "1ms"); !strings.Contains(table, "state fail: 2 shards, 2 of 4 nodes online") {
		t.Errorf("got\n%s", table)
	}
	expectOneLineError(t, consoleTool(t, first, "health").Wait(), "cluster_state is fail")
}

func TestStatusOfAStandaloneNode(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	if got := consoleOutput(t, node, "status"); !strings.Contains(got, "is a standalone primary") {
		t.Errorf("got %q", got)
	}
	consoleOutput(t, node, "health")

	absent := strconv.Itoa(harness.FreePort(t))
	node.Do("REPLICAOF", "127.0.0.1", absent)
	if got := consoleOutput(t, node, "status"); !strings.Contains(got, "replica of 127.0.0.1:"+absent+", with its link down") {
		t.Errorf("got %q", got)
	}
}

func TestToolsStayOnTLSThroughRedirects(t *testing.T) {
	t.Parallel()
	certificate, port := harness.NewCertificate(t), harness.FreePorts(t, 2)
	harness.Start(t, launch.Options{Shards: 2, Args: certificate.Args(), NodeArgs: func(index int) []string {
		return []string{"--tls-port", fmt.Sprint(port + index)}
	}})
	secure := func(command string, args ...string) *harness.Program {
		return harness.StartProgram(t, harness.Command(t, append([]string{command, "--addr", launch.Addr(port),
			"--cacert", certificate.File, "--cert", certificate.File, "--key", certificate.KeyFile}, args...)...))
	}
	sub := secure("sub", "--shard", "shard-chat-a")
	sub.WaitOutput("on " + launch.Addr(port+1))
	secure("pub", "--shard", "shard-chat-a", "hello")
	sub.WaitOutput("hello")
	secure("status", "--interval", "1ms").WaitOutput("2 of 2 nodes online")
	expectOneLineError(t, harness.Run(t, "health", "--addr", launch.Addr(port), "--tls"), "certificate")
}
