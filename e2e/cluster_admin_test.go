package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func meetCommand(node *harness.Node) string {
	return fmt.Sprintf("CLUSTER MEET %s %d", launch.Host, node.Port)
}

func awaitKnownNodes(t *testing.T, want int64, nodes ...*harness.Node) {
	t.Helper()
	awaitClusterInfo(t, "cluster_known_nodes", want, nodes)
}

func TestMovingASlotEndsItsSubscriptions(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1, Args: patient})
	source, target := c.Shard(chatA), c.Shard(chatB)
	const staying = "foo" // slot 12182
	classic := listenOn(source[0], "SUBSCRIBE", chatA)
	var subscribers []*harness.Conn
	for _, node := range source {
		conn := node.Dial3()
		conn.Check("SSUBSCRIBE "+staying, ">[ssubscribe "+staying+" :1]")
		conn.Check("SSUBSCRIBE "+chatA, ">[ssubscribe "+chatA+" :2]")
		subscribers = append(subscribers, conn)
	}

	// An open slot stays with its owner.
	importer := target[0].Dial()
	importer.Check("CLUSTER SETSLOT "+chatASlot+" IMPORTING "+source[0].ID(), "+OK")
	source[0].Dial().Check("CLUSTER SETSLOT "+chatASlot+" MIGRATING "+target[0].ID(), "+OK")
	if line := nodeLine(source[0], source[0].ID()); !strings.HasSuffix(line, " ["+chatASlot+"->-"+target[0].ID()+"]") {
		t.Errorf("the source describes itself as %q", line)
	}
	importer.Check("ASKING", "+OK")
	importer.Check("SPUBLISH "+chatA+" hi", ":0")
	importer.Check("SPUBLISH "+chatA+" hi", chatAMovedTo(source[0]))

	// Whatever either member has acknowledged arrives before the end.
	const messages = 300
	payload, publisher := strings.Repeat("x", 4000), source[1].Dial()
	for range messages {
		publisher.Send("SPUBLISH", chatA, payload)
	}
	publisher.Expect(slices.Repeat([]string{":1"}, messages)...)
	importer.Check("CLUSTER SETSLOT "+chatASlot+" NODE "+target[0].ID(), "+OK")
	for _, conn := range subscribers {
		conn.Expect(slices.Repeat([]string{">[smessage " + chatA + " xxx..."}, messages)...)
		conn.Expect(">[sunsubscribe " + chatA + " :1]")
		conn.Check("SSUBSCRIBE "+chatA, chatAMovedTo(target[0]))
	}

	moved := listenOn(target[0], "SSUBSCRIBE", chatA)
	target[1].Dial().Check("SPUBLISH "+chatA+" there", ":0")
	moved.Expect("[smessage " + chatA + " there]")
	publisher.Check("SPUBLISH "+staying+" still", ":1")
	for _, conn := range subscribers {
		conn.Expect(">[smessage " + staying + " still]")
	}
	classic.ExpectNothing()
}

func TestClusterBuiltAndRearrangedByHand(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 3, Unjoined: true, Args: patient})
	low, high, third := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	low.Dial().Check("SPUBLISH "+chatA+" hi", "-CLUSTERDOWN Hash slot not served")
	low.Dial().Check("CLUSTER ADDSLOTSRANGE 0 8191", "+OK")
	high.Dial().Check("CLUSTER ADDSLOTSRANGE 8192 16383", "+OK")
	high.Dial().Check(meetCommand(low), "+OK")
	third.Dial().Check(meetCommand(high)+" "+strconv.Itoa(high.BusPort()), "+OK")
	awaitKnownNodes(t, 3, c.Nodes...)
	third.Dial().Check("CLUSTER REPLICATE "+high.ID(), "+OK")
	if replicas := low.Do("CLUSTER", "REPLICAS", high.ID()); len(replicas.Items) != 1 || !strings.HasPrefix(replicas.Items[0].Text, third.ID()) {
		t.Errorf("CLUSTER REPLICAS gave %s", replicas)
	}

	// A failover ends no subscription.
	subscriber := listenOn(third, "SSUBSCRIBE", chatA)
	third.Dial().Check("CLUSTER FAILOVER", "+OK")
	harness.EventuallyEqual(t, "the primary", third, func() *harness.Node { return c.Shard(chatA)[0] })
	low.Dial().Check("SPUBLISH "+chatA+" hi", chatAMovedTo(third))
	high.Dial().Check("SPUBLISH "+chatA+" hi", ":0")
	subscriber.Expect("[smessage " + chatA + " hi]")

	// A replica that changes shard ends the old one's subscriptions, and hears the new one.
	subscriber = listenOn(high, "SSUBSCRIBE", chatA)
	high.Dial().Check("CLUSTER REPLICATE "+low.ID(), "+OK")
	subscriber.Expect("[sunsubscribe " + chatA + " :0]")
	subscriber.Check("SSUBSCRIBE "+chatB, "[ssubscribe "+chatB+" :1]")
	low.Dial().Check("SPUBLISH "+chatB+" hi", ":0")
	subscriber.Expect("[smessage " + chatB + " hi]")

	// A node that is reset serves nothing, and can join again under its new id.
	oldID := high.ID()
	classic := listenOn(high, "SUBSCRIBE", "old-news")
	high.Dial().Check("CLUSTER RESET", "+OK")
	subscriber.Expect("[sunsubscribe " + chatB + " :0]")
	high.Dial().Check("CLUSTER SLOTS", "[]")
	low.Dial().Check("CLUSTER FORGET "+oldID, "+OK")
	awaitKnownNodes(t, 2, low, third)
	high.Dial().Check(meetCommand(low), "+OK")
	awaitKnownNodes(t, 3, c.Nodes...)
	subscriber.Check("SUBSCRIBE news", "[subscribe news :1]")
	third.Dial().Check("PUBLISH news hi", ":0")
	subscriber.Expect("[message news hi]")
	classic.ExpectNothing()

	// A node that is forgotten while it runs does not keep subscribers that it can no longer serve.
	low.Dial().Check("CLUSTER FORGET "+high.ID(), "+OK")
	classic.ExpectClosed()
}

func TestASlotThatComesStraightBackStillEndsItsSubscriptions(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 1, Replicas: 1, Args: patient})
	primary := c.Shard(chatA)[0]
	subscriber, admin := listenOn(primary, "SSUBSCRIBE", chatA), primary.Dial3()
	admin.SendRaw("CLUSTER DELSLOTS " + chatASlot + "\r\nCLUSTER ADDSLOTS " + chatASlot + "\r\nSSUBSCRIBE " + chatA + "\r\n")
	admin.Expect("+OK", "+OK", ">[ssubscribe "+chatA+" :1]")
	subscriber.Expect("[sunsubscribe " + chatA + " :0]")
	admin.Check("SPUBLISH "+chatA+" hi", ":1", ">[smessage "+chatA+" hi]")
}

func TestClusterCommandsRefuseBadArguments(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t, "--cluster-enabled", "yes").Dial()
	for command, want := range map[string]string{
		"ADDSLOTS 16384":           "ERR Invalid or out of range slot",
		"ADDSLOTS 1 1":             "ERR Slot 1 specified multiple times",
		"ADDSLOTSRANGE 1 2 3":      "ERR wrong number of arguments for 'cluster|addslotsrange' command",
		"DELSLOTSRANGE 2 1":        "ERR start slot number 2 is greater than end slot number 1",
		"SETSLOT 1 NODE":           "ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP",
		"MEET nowhere 7000":        "ERR Invalid node address specified: nowhere:7000",
		"MEET 127.0.0.1 60000":     "ERR Invalid node address specified: 127.0.0.1:60000",
		"MEET 127.0.0.1 7000 next": "ERR Invalid bus port specified: next",
		"FAILOVER NOW":             "ERR syntax error",
		"RESET ALL":                "ERR syntax error",
		"SET-CONFIG-EPOCH -1":      "ERR Invalid config epoch specified: -1",
		"GETKEYSINSLOT 1 -1":       "ERR Invalid slot or number of keys",
		"REPLICAS nobody":          "ERR Unknown node nobody",
	} {
		conn.Check("CLUSTER "+command, "-"+want)
	}
	conn.Check("CLUSTER SLOTS", "[]")
}
