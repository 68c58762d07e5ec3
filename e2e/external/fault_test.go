//go:build external

package external

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestPartitions(t *testing.T) {
	if !insideNamespaces(t) {
		return
	}
	for name, test := range map[string]func(*testing.T, *network){
		"a primary alone":       primaryAlone,
		"equal halves":          equalHalves,
		"one way":               oneWay,
		"primary from replica":  primaryFromReplica,
		"a subscriber vanishes": subscriberVanishes,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, startNetwork(t, 4, "--cluster-link-sendbuf-limit", "1mb", "--publish-routing", "interest"))
		})
	}
}

// shards returns the primary and replica that serve the channel "b", and the other shard's two.
func (n *network) shards() (primary, replica host, others []host) {
	members := n.do(n.hosts[0], "CLUSTER SLOTS").Items[0].Items[2:]
	primary, replica = host(members[0].Items[0].Text), host(members[1].Items[0].Text)
	for _, h := range n.hosts {
		if h != primary && h != replica {
			others = append(others, h)
		}
	}
	return primary, replica, others
}

func (n *network) awaitRole(h host, want string) {
	n.t.Helper()
	harness.EventuallyEqual(n.t, "the role of "+string(h), want, func() string { return n.role(h) })
}

func primaryAlone(t *testing.T, n *network) {
	primary, replica, others := n.shards()
	stranded, classic, safe := n.listen(primary, "SSUBSCRIBE b"), n.listen(primary, "SUBSCRIBE news"), n.listen(replica, "SSUBSCRIBE b")
	n.split([]host{primary}, append(others, replica))
	n.do(replica, "PUBLISH news during")
	n.awaitRole(replica, "master")
	stranded.ExpectClosed()
	harness.Dial(t, primary.addr()).Check("SSUBSCRIBE b", "-CLUSTERDOWN ...")
	n.do(replica, "SPUBLISH b during")
	safe.Expect("[smessage b during]")

	n.heal()
	n.awaitRole(primary, "slave")
	classic.Expect("[message news during]")
	n.do(primary, "SPUBLISH b after")
	safe.Expect("[smessage b after]")
}

func equalHalves(t *testing.T, n *network) {
	primary, replica, others := n.shards()
	here, there := n.listen(primary, "SSUBSCRIBE b"), n.listen(replica, "SSUBSCRIBE b")
	n.split([]host{primary, others[0]}, []host{replica, others[1]})
	n.awaitRole(replica, "master")
	harness.Dial(t, primary.addr()).Check("SPUBLISH b here", ":1")
	harness.Dial(t, replica.addr()).Check("SPUBLISH b there", ":1")
	n.heal()
	here.Expect("[smessage b here]", "[smessage b there]")
	there.Expect("[smessage b there]", "[smessage b here]")
}

func oneWay(t *testing.T, n *network) {
	from, _, others := n.shards()
	to := others[0]
	missed, unaffected, spared := n.listen(to, "SUBSCRIBE flood"), n.listen(to, "SUBSCRIBE quiet"), n.listen(others[1], "SUBSCRIBE flood")
	n.cut([]host{from}, []host{to})
	publisher := harness.Dial(t, from.addr())
	for i := range 100 {
		payload := fmt.Sprint(i, strings.Repeat("x", 64<<10))
		publisher.Do("PUBLISH", "flood", payload)
		spared.Expect("[message flood " + payload + "]")
	}
	info := n.do(from, "CLUSTER INFO").Fields()
	queued := harness.Reply{Text: info["cluster_links_queued_bytes"]}.Int()
	if queued > 3<<20 || info["cluster_stats_messages_dropped"] == "0" {
		t.Errorf("%d bytes are queued, and %s messages dropped", queued, info["cluster_stats_messages_dropped"])
	}
	n.heal()
	missed.ExpectClosed()
	publisher.Check("PUBLISH quiet still", ":0")
	unaffected.Expect("[message quiet still]")
}

func primaryFromReplica(t *testing.T, n *network) {
	primary, replica, _ := n.shards()
	stranded, safe := n.listen(replica, "SSUBSCRIBE b"), n.listen(primary, "SSUBSCRIBE b")
	n.split([]host{primary}, []host{replica})
	stranded.ExpectClosed()
	harness.Dial(t, replica.addr()).Check("SSUBSCRIBE b", "-MOVED 3300 "+primary.addr())
	n.heal()
	if role := n.role(primary); role != "master" {
		t.Errorf("a primary that the others could reach became a %s", role)
	}
	n.do(replica, "SPUBLISH b after")
	safe.Expect("[smessage b after]")
}

func subscriberVanishes(t *testing.T, n *network) {
	node := n.hosts[0]
	n.do(node, "CONFIG SET tcp-keepalive 1")
	subscriber := n.listen(node, "SUBSCRIBE news")
	_, port, _ := strings.Cut(subscriber.LocalAddr().String(), ":")
	shell(t, `nft 'add chain ip %[1]s clients { type filter hook input priority 0; }; add rule ip %[1]s clients ip saddr %s tcp dport %s drop'`, n.table, node, port)
	harness.EventuallyEqual(t, "the subscribers", "[news :0]", func() string { return n.do(node, "PUBSUB NUMSUB news").String() })
}

func TestFullDiskIsSurvivedAndLogged(t *testing.T) {
	if !insideNamespaces(t) {
		return
	}
	disk := t.TempDir()
	shell(t, "mount -t tmpfs -o size=64k tmpfs %q", disk)
	t.Cleanup(func() { shell(t, "umount --lazy %q", disk) })
	port := harness.FreePort(t)
	node := harness.StartProgram(t, harness.Command(t, "serve", "--cluster-enabled", "yes", "--port", fmt.Sprint(port), "--dir", disk))
	node.WaitOutput("accepting clients")
	conn := harness.Dial(t, launch.Addr(port))
	conn.Check("CLUSTER ADDSLOTS 0", "+OK")

	filler := filepath.Join(disk, "filler")
	shell(t, "! head -c 100000 /dev/zero > %q", filler)
	conn.Do("CLUSTER", "ADDSLOTSRANGE", "1", "16383")
	node.WaitOutput("no space left on device")
	conn.Check("SPUBLISH b hi", ":0")
	shell(t, "rm %q", filler)
	node.WaitOutput("the state file is saved again")
}
