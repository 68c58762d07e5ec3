package e2e

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestTopologyRepliesNameTheAddressThatSuitsTheClient(t *testing.T) {
	t.Parallel()
	published := harness.FreePorts(t, 2)
	c := harness.Start(t, launch.Options{Shards: 2, Args: patient, NodeArgs: func(i int) []string {
		return []string{
			"--cluster-announce-hostname", fmt.Sprintf("node%d.invalid", i),
			"--published-port", strconv.Itoa(published + i), "--published-address", fmt.Sprintf("outside.invalid:700%d", i),
		}
	}})
	owner := c.Nodes[1]
	inside, outside := c.Nodes[0].Dial3(), harness.Dial(t, launch.Addr(published))
	expand := strings.NewReplacer("ID", owner.ID(), "PORT", strconv.Itoa(owner.Port)).Replace
	expect := func(conn *harness.Conn, moved, inSlots, inShards string) {
		t.Helper()
		conn.Check("SPUBLISH "+chatA+" hi", expand("-MOVED "+chatASlot+" "+moved))
		if got, want := conn.Do("CLUSTER", "SLOTS").Items[1].String(), expand("[:8192 :16383 "+inSlots+"]"); got != want {
			t.Errorf("SLOTS has %s, want %s", got, want)
		}
		if got := conn.Do("CLUSTER", "SHARDS").Items[1].String(); !strings.Contains(got, expand(inShards)) {
			t.Errorf("SHARDS has %s, want %s in it", got, expand(inShards))
		}
	}

	expect(inside, "127.0.0.1:PORT", "[127.0.0.1 :PORT ID %[hostname node1.invalid]]",
		"%[slots [:8192 :16383] nodes [%[id ID port :PORT ip 127.0.0.1 endpoint 127.0.0.1 hostname node1.invalid role master replication-offset :0 health online]]]")
	inside.Check("CONFIG SET cluster-preferred-endpoint-type hostname", "+OK")
	expect(inside, "node1.invalid:PORT", "[node1.invalid :PORT ID %[ip 127.0.0.1]]", "endpoint node1.invalid ")
	inside.Check("CONFIG SET cluster-preferred-endpoint-type unknown-endpoint", "+OK")
	expect(inside, ":PORT", "[_ :PORT ID %[ip 127.0.0.1 hostname node1.invalid]]", `endpoint "" `)
	expect(outside, "outside.invalid:7001", "[outside.invalid :7001 ID []]", "port :7001 ip outside.invalid endpoint outside.invalid role")

	if line, want := nodeLine(c.Nodes[0], owner.ID()), fmt.Sprintf(" %s@%d,node1.invalid master - ", owner.Addr(), owner.BusPort()); !strings.Contains(line, want) {
		t.Errorf("NODES has %q, want %q in it", line, want)
	}
	if nodes := outside.Do("CLUSTER", "NODES").Text; !strings.Contains(nodes, " outside.invalid:7001@") {
		t.Errorf("NODES tells outsiders %q", nodes)
	}
}

func TestClusterOverIPv6WithAnnouncedAndChosenPorts(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	_ = probe.Close()

	busPort := harness.FreePort(t) + launch.BusOffset
	common := append([]string{"--cluster-enabled", "yes", "--bind", "::1 127.0.0.1"}, patient...)
	first := harness.StartNode(t, common...)
	second := harness.StartNode(t, append(common, "--cluster-port", strconv.Itoa(busPort), "--cluster-announce-port", "7777")...)
	second.Dial().Check("CLUSTER ADDSLOTS "+chatASlot, "+OK")
	conn := harness.Dial(t, net.JoinHostPort("::1", strconv.Itoa(first.Port)))
	conn.Check(fmt.Sprintf("CLUSTER MEET ::1 %d %d", second.Port, busPort), "+OK")
	awaitKnownNodes(t, 2, first, second)

	conn.Check("SPUBLISH "+chatA+" hi", "-MOVED "+chatASlot+" ::1:7777")
	conn.Check("SUBSCRIBE news", "[subscribe news :1]")
	second.Dial().Check("PUBLISH news hi", ":0")
	conn.Expect("[message news hi]")
}

func TestBusSecretKeepsOthersOutInBothDirections(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s", 32)
	c := harness.Start(t, launch.Options{Shards: 2, Args: append([]string{"--cluster-secret", secret}, patient...)})
	member := c.Nodes[0]
	var strangers []*harness.Node
	for _, args := range [][]string{nil, {"--cluster-secret", strings.Repeat("t", 32)}} {
		stranger := harness.StartNode(t, append(args, "--cluster-enabled", "yes", "--cluster-node-timeout", "300")...)
		stranger.Do(strings.Fields(meetCommand(member))...)
		member.Do(strings.Fields(meetCommand(stranger))...)
		stranger.WaitLog("cluster-secret")
		strangers = append(strangers, stranger)
	}
	member.WaitLog("cluster-secret")

	friend := harness.StartNode(t, "--cluster-enabled", "yes", "--cluster-secret", secret)
	friend.Dial().Check(meetCommand(member), "+OK")
	awaitKnownNodes(t, 3, member, c.Nodes[1], friend)
	awaitKnownNodes(t, 1, strangers...)
	subscriber := listenOn(friend, "SUBSCRIBE", "news")
	member.Dial().Check("PUBLISH news hi", ":0")
	subscriber.Expect("[message news hi]")
}
