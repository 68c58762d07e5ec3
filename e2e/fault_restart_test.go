package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/slots"
)

func stateFileOf(node *harness.Node) string { return filepath.Join(node.Dir, "cluster-state.json") }

// crashOnceSaved kills a node whose state file knows the whole cluster.
func crashOnceSaved(t *testing.T, node *harness.Node, ids []string) {
	t.Helper()
	for _, id := range ids {
		harness.Eventually(t, "the state to be saved", func() bool {
			state, _ := os.ReadFile(stateFileOf(node))
			return strings.Contains(string(state), id)
		})
	}
	node.Kill()
}

func idsOf(c *harness.Cluster) (ids []string) {
	for _, node := range c.Nodes {
		ids = append(ids, node.ID())
	}
	return ids
}

// expectShardDelivery sends a message each way between the two nodes that must serve chatA.
func expectShardDelivery(one, other *harness.Node) {
	for from, to := range map[*harness.Node]*harness.Node{one: other, other: one} {
		subscriber := listenOn(to, "SSUBSCRIBE", chatA)
		from.Dial().Check("SPUBLISH "+chatA+" hi", ":...")
		subscriber.Expect("[smessage " + chatA + " hi]")
	}
}

func TestCrashedNodesReturnAsTheyWere(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	ids, shard := idsOf(c), c.Shard(chatA)
	expectAsBefore := func() {
		t.Helper()
		c.WaitReady()
		if now := idsOf(c); fmt.Sprint(now) != fmt.Sprint(ids) {
			t.Fatalf("the ids were %v, and are %v", ids, now)
		}
		for _, witness := range c.Nodes {
			harness.Eventually(t, "the shard's addresses to be known", func() bool {
				return strings.Contains(witness.Do("CLUSTER", "NODES").Text, shard[0].Addr()+"@")
			})
		}
		expectShardDelivery(shard[0], shard[1])
	}

	crashOnceSaved(t, shard[0], ids)
	shard[0].Port = harness.FreePort(t)
	shard[0].Restart()
	expectAsBefore()

	for _, node := range c.Nodes {
		crashOnceSaved(t, node, ids)
	}
	for _, node := range c.Nodes {
		node.Restart()
	}
	expectAsBefore()
}

func TestNodeThatKeepsLosingItsStateKeepsItsPlace(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	forgetful, mate := c.Shard(chatA)[0], c.Shard(chatA)[1]
	for range 4 {
		oldID := forgetful.ID()
		crashOnceSaved(t, forgetful, []string{oldID})
		if err := os.Remove(stateFileOf(forgetful)); err != nil {
			t.Fatal(err)
		}
		forgetful.Restart()
		for _, witness := range c.Nodes {
			harness.Eventually(t, "the dead id to go", func() bool { return nodeLine(witness, oldID) == "" })
		}
		c.WaitReady()
		awaitKnownNodes(t, 4, c.Nodes...)
		expectShardDelivery(forgetful, mate)
	}
}

func TestWholeShardDownAffectsOnlyItsSlots(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1, Args: patient})
	ids, dead, alive := idsOf(c), c.Shard(chatA), c.Shard(chatB)
	inShard, classic := listenOn(alive[1], "SSUBSCRIBE", chatB), listenOn(alive[1], "SUBSCRIBE", "news")
	for _, node := range dead {
		crashOnceSaved(t, node, ids)
	}
	publisher := alive[0].Dial()
	awaitReply := func(want string) {
		t.Helper()
		harness.Eventually(t, "the reply "+want, func() bool { return strings.HasPrefix(publisher.Do("SPUBLISH", chatA, "hi").String(), want) })
	}
	awaitReply("-CLUSTERDOWN ")
	publisher.Check("SPUBLISH "+chatB+" hi", ":0")
	publisher.Check("PUBLISH news hi", ":0")
	inShard.Expect("[smessage " + chatB + " hi]")
	classic.Expect("[message news hi]")

	dead[1].Restart()
	awaitReply("-MOVED ")
	dead[1].Dial().Check("SPUBLISH "+chatA+" hi", ":0")
}

func TestUnusableStateFileStopsTheNodeAndIsNamed(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{`{"version": 1, "self": "`: "is damaged", "": "is damaged", `{"version": 99}`: "has version 99"} {
		path := harness.WriteFile(t, "cluster-state.json", content)
		result := harness.Run(t, "serve", "--cluster-enabled", "yes", "--port", fmt.Sprint(harness.FreePort(t)), "--dir", filepath.Dir(path))
		if result.Status == 0 || !strings.Contains(result.Stderr, path+" "+want) {
			t.Errorf("with %q the node ended with status %d, saying %q", content, result.Status, result.Stderr)
		}
		if kept, _ := os.ReadFile(path); string(kept) != content {
			t.Errorf("%q was replaced by %q", content, kept)
		}
	}
}

func TestRestartedNodeRedirectsASlotThatMovedWhileItWasAway(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1, Args: patient})
	away := c.Shard(chatA)[1]
	crashOnceSaved(t, away, idsOf(c))
	others := slices.DeleteFunc(slices.Clone(c.Nodes), func(node *harness.Node) bool { return node == away })
	owner := c.MoveChannel(chatA)

	for _, node := range others {
		node.Freeze()
	}
	away.Restart()
	publisher := away.Dial()
	publisher.Send("SPUBLISH", chatA, "hi")
	away.Dial().Check("PING", "+PONG") // by now the publish waits, with only the state file to go by
	for _, node := range others {
		node.Thaw()
	}
	publisher.Expect(fmt.Sprintf("-MOVED %d %s", slots.Of([]byte(chatA)), owner.Addr()))
}
