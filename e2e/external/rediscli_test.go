//go:build external

package external

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
)

const (
	redisCLI  = "redis/bin/redis-cli"
	valkeyCLI = "valkey/bin/valkey-cli"
)

func startCLI(t *testing.T, node *harness.Node, command string) *harness.Program {
	t.Helper()
	args := append([]string{"-c", "-p", strconv.Itoa(node.Port)}, strings.Fields(command)...)
	return harness.StartProgram(t, exec.Command(harness.Peer(t, redisCLI), args...))
}

func TestRedisCLISessions(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, "--cluster-node-timeout", "20000")
	outsider, shard := c.Outsider("shard-chat-a"), c.Shard("shard-chat-a")
	expect := func(node *harness.Node, command, want string) {
		t.Helper()
		if got := strings.TrimSpace(startCLI(t, node, command).Wait().Stdout); got != want {
			t.Fatalf("%s printed %q, want %q", command, got, want)
		}
	}
	subscribe := func(node *harness.Node, command string) *harness.Program {
		t.Helper()
		subscriber := startCLI(t, node, command)
		subscriber.WaitOutput("\n1\n")
		return subscriber
	}

	expect(outsider, "CLUSTER KEYSLOT shard-chat-a", "12115")
	expect(outsider, "CLUSTER KEYSLOT shard-chat-b", "7984")
	expect(outsider, "SSUBSCRIBE shard-chat-a shard-chat-b", "CROSSSLOT Keys in request don't hash to the same slot")

	redirected, onReplica := subscribe(outsider, "SSUBSCRIBE shard-chat-a"), subscribe(shard[1], "SSUBSCRIBE shard-chat-a")
	shard[0].Dial().Check("PUBSUB SHARDNUMSUB shard-chat-a", "[shard-chat-a :1]")
	expect(outsider, "SPUBLISH shard-chat-a aaaa", "1")
	redirected.WaitOutput("smessage\nshard-chat-a\naaaa\n")
	onReplica.WaitOutput("smessage\nshard-chat-a\naaaa\n")

	var subscribers []*harness.Program
	for _, node := range c.Nodes {
		subscribers = append(subscribers, subscribe(node, "SUBSCRIBE news"))
	}
	expect(outsider, "PUBLISH news hello", "1")
	for _, subscriber := range subscribers {
		subscriber.WaitOutput("message\nnews\nhello\n")
	}

	if classic, sharded := c.Sum("cluster_stats_messages_publish_sent"), c.Sum("cluster_stats_messages_publishshard_sent"); classic != 5 || sharded != 1 {
		t.Errorf("one PUBLISH took %d bus messages and one SPUBLISH %d, want 5 and 1", classic, sharded)
	}
}
