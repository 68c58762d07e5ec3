package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// Two channels whose slots are in different shards of three.
const (
	chatA, chatASlot = "shard-chat-a", "12115"
	chatB, chatBSlot = "shard-chat-b", "7984"
)

// patient keeps a busy machine from looking like a fault, in tests of healthy clusters.
var patient = []string{"--cluster-node-timeout", "20000"}

func chatAMovedTo(node *harness.Node) string { return "-MOVED " + chatASlot + " " + node.Addr() }

// listenOn returns a connection that has subscribed to one name.
func listenOn(node *harness.Node, command, name string) *harness.Conn {
	conn := node.Dial()
	conn.Check(command+" "+name, fmt.Sprintf("[%s %s :1]", strings.ToLower(command), name))
	return conn
}

func awaitClusterInfo(t *testing.T, field string, want int64, nodes []*harness.Node) {
	t.Helper()
	for _, node := range nodes {
		harness.EventuallyEqual(t, field, want, func() int64 { return node.ClusterInfoInt(field) })
	}
}

// busGrowth returns a function that waits for a field of CLUSTER INFO to have
// grown by an amount, over all nodes, since this call.
func busGrowth(t *testing.T, c *harness.Cluster, field string) (expect func(int64)) {
	field = "cluster_stats_" + field
	before := c.Sum(field)
	return func(want int64) {
		t.Helper()
		harness.EventuallyEqual(t, field, want, func() int64 { return c.Sum(field) - before })
	}
}

func TestClusterRouting(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, patient...)
	primary, replica, outsider := c.Shard(chatA)[0], c.Shard(chatA)[1], c.Outsider(chatA)
	payload := strings.Repeat("x", 100)

	// Slots and redirects.
	conn := outsider.Dial()
	conn.Check("CLUSTER KEYSLOT "+chatA, ":"+chatASlot)
	conn.Check("CLUSTER KEYSLOT {"+chatB+"}.more", ":"+chatBSlot)
	conn.Check("SSUBSCRIBE "+chatA, chatAMovedTo(primary))
	conn.Check("SPUBLISH x{"+chatA+"} hi", chatAMovedTo(primary))
	conn.Check("SSUBSCRIBE "+chatA+" "+chatB, "-CROSSSLOT Keys in request don't hash to the same slot")
	conn.Check("SUNSUBSCRIBE "+chatA, "[sunsubscribe "+chatA+" :0]")
	conn.Check("PUBSUB SHARDNUMSUB "+chatA, "["+chatA+" :0]")

	// A shard message crosses once, from either member to the other.
	sent, received := busGrowth(t, c, "messages_publishshard_sent"), busGrowth(t, c, "messages_publishshard_received")
	members := []*harness.Conn{listenOn(primary, "SSUBSCRIBE", chatA), listenOn(replica, "SSUBSCRIBE", chatA)}
	for _, from := range []*harness.Node{primary, replica} {
		from.Dial().Check("SPUBLISH "+chatA+" hi", ":1")
		for _, member := range members {
			member.Expect("[smessage " + chatA + " hi]")
		}
	}
	sent(2)
	received(2)

	// A classic message crosses once to each other node, and the reply counts this one.
	sent, received = busGrowth(t, c, "messages_publish_sent"), busGrowth(t, c, "messages_publish_received")
	var everywhere []*harness.Conn
	for _, node := range c.Nodes {
		everywhere = append(everywhere, listenOn(node, "SUBSCRIBE", "news-1"))
	}
	replica.Dial().Check("PUBLISH news-1 "+payload, ":1")
	for _, subscriber := range everywhere {
		subscriber.Expect("[message news-1 " + payload + "]")
	}
	sent(5)
	received(5)
	if bytes := c.Sum("cluster_stats_bytes_publish_sent"); bytes < 5*106 || bytes > 5*122 || bytes != c.Sum("cluster_stats_bytes_publish_received") {
		t.Errorf("five copies of 106 bytes took %d on the bus", bytes)
	}

	classic, shard := busGrowth(t, c, "messages_publish_unheard"), busGrowth(t, c, "messages_publishshard_unheard")
	primary.Dial().Check("PUBLISH nobody hi", ":0")
	primary.Dial().Check("SPUBLISH nobody{"+chatA+"} hi", ":0")
	classic(5)
	shard(1)
	for _, subscriber := range slices.Concat(members, everywhere) {
		subscriber.ExpectNothing()
	}

	expectOneOrderAcrossKinds(primary, replica, outsider)
}

// expectOneOrderAcrossKinds pipelines classic and shard messages by turns.
func expectOneOrderAcrossKinds(publisher, shardMate, outsider *harness.Node) {
	const messages, shardChannel = 600, "order{" + chatA + "}"
	both, classicOnly := listenOn(shardMate, "SSUBSCRIBE", shardChannel), listenOn(outsider, "SUBSCRIBE", "order")
	both.Check("SUBSCRIBE order", "[subscribe order :1]")
	var pipeline strings.Builder
	for i := range messages {
		fmt.Fprintf(&pipeline, "PUBLISH order %d\r\nSPUBLISH %s %d\r\n", i, shardChannel, i)
	}
	publisher.Dial().SendRaw(pipeline.String())
	for i := range messages {
		classic := fmt.Sprintf("[message order %d]", i)
		both.Expect(classic, fmt.Sprintf("[smessage %s %d]", shardChannel, i))
		classicOnly.Expect(classic)
	}
}

func TestClusterFormsInAnyOrderAndKeepsItsState(t *testing.T) {
	t.Parallel()
	c := harness.Prepare(t, launch.Options{Shards: 2, Replicas: 1})
	for _, i := range []int{3, 1, 2, 0} {
		c.Nodes[i].Restart()
	}
	c.WaitReady()
	expectDelivery := func() {
		t.Helper()
		shard := c.Shard(chatA)
		subscriber := listenOn(shard[1], "SSUBSCRIBE", chatA)
		shard[0].Dial().Check("SPUBLISH "+chatA+" hi", ":0")
		subscriber.Expect("[smessage " + chatA + " hi]")
	}
	expectDelivery()

	// A change by the operator shows that the state comes from the files, not from --peers.
	c.MoveChannel("")
	places := func() (all []string) {
		for _, node := range c.Nodes {
			shardID := node.Do("CLUSTER", "MYSHARDID").Text
			all = append(all, fmt.Sprint(node.ID(), shardID, slices.Contains(c.ShardSeenBy(node, ""), node)))
		}
		return all
	}
	before := places()
	for _, node := range c.Nodes {
		if err := node.Stop(); err != nil {
			t.Fatal(err)
		}
	}
	for _, node := range c.Nodes {
		node.Restart()
	}
	c.WaitReady()
	if after := places(); !slices.Equal(before, after) {
		t.Errorf("ids, shards and slot 0 were\n%q\nand are\n%q", before, after)
	}
	expectDelivery()
}

func TestClusterWideCounts(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1})
	for _, node := range c.Nodes {
		listenOn(node, "SUBSCRIBE", "news")
	}
	for _, node := range c.Shard(chatA) {
		listenOn(node, "SSUBSCRIBE", chatA)
	}
	asker, victim := c.Outsider(chatA), c.Shard(chatA)[1]
	conn := asker.Dial()
	conn.Check("PUBSUB NUMSUB news", "[news :1]")
	conn.Check("PUBSUB CLUSTERNUMSUB news "+chatA, "[news :4 "+chatA+" :0]")
	conn.Check("PUBSUB CLUSTERSHARDNUMSUB news "+chatA, "[news :0 "+chatA+" :2]")
	conn.Check("PUBSUB CLUSTERNUMSUB", "[]")

	id := victim.ID()
	victim.Freeze()
	conn.Check("PUBSUB CLUSTERNUMSUB news", "-ERR cannot count the subscribers of node ...")

	victim.Kill()
	harness.Eventually(t, "the killed node to be down", func() bool { return strings.Contains(nodeLine(asker, id), ",fail ") })
	conn.Check("PUBSUB CLUSTERNUMSUB news", "[news :3]")
}

func TestANodeThatMayBeCutOffGivesNoClusterWideCount(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Args: []string{"--cluster-node-timeout", "500"}})
	asker, id := c.Nodes[0], c.Nodes[1].ID()
	c.Nodes[1].Freeze()
	harness.Eventually(t, "the frozen node to be down", func() bool { return strings.Contains(nodeLine(asker, id), ",fail ") })
	asker.Dial().Check("PUBSUB CLUSTERNUMSUB news", "-ERR cannot count subscribers: 1 of 2 nodes are silent...")
}

func TestStandaloneNodeIsNoCluster(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	listenOn(node, "SUBSCRIBE", "news")
	conn := node.Dial()
	conn.Check("CLUSTER SLOTS", "-ERR This instance has cluster support disabled")
	conn.Check("PUBSUB CLUSTERNUMSUB news", "[news :1]")
}

// nodeLine returns a node's line in a witness's CLUSTER NODES, or nothing.
func nodeLine(witness *harness.Node, id string) string {
	for line := range strings.Lines(witness.Do("CLUSTER", "NODES").Text) {
		if strings.HasPrefix(line, id) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
