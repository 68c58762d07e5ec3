package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func startReplicaOf(t *testing.T, primary *harness.Node, args ...string) *harness.Node {
	t.Helper()
	replica := harness.StartNode(t, append(args, "--replicaof", primary.Addr())...)
	awaitLink(t, replica, "up")
	return replica
}

func follow(replica, primary *harness.Node) {
	replica.Dial().Check("REPLICAOF 127.0.0.1 "+strconv.Itoa(primary.Port), "+OK")
}

func awaitLink(t *testing.T, replica *harness.Node, status string) {
	t.Helper()
	harness.EventuallyEqual(t, "master_link_status", status, func() string { return replica.Info("master_link_status") })
}

func awaitLinkError(t *testing.T, replica *harness.Node, text string) {
	t.Helper()
	harness.Eventually(t, "the link is down with "+text, func() bool {
		return strings.Contains(replica.Do("INFO", "replication").Fields()["master_link_error"], text)
	})
}

func listenTo(node *harness.Node, channel string) *harness.Conn {
	conn := node.Dial()
	conn.Check("SUBSCRIBE "+channel, "[subscribe "+channel+" :1]")
	return conn
}

func TestReplicaChainIsOneWay(t *testing.T) {
	t.Parallel()
	top := harness.StartNode(t)
	middle := startReplicaOf(t, top)
	bottom := startReplicaOf(t, middle)
	atTop, atMiddle, atBottom := listenTo(top, "news"), listenTo(middle, "news"), listenTo(bottom, "news")
	atBottom.Check("SSUBSCRIBE room", "[ssubscribe room :1]")

	middle.Dial().Check("PUBLISH news local", ":1")
	top.Dial().Check("PUBLISH news global", ":1")
	top.Dial().Check("SPUBLISH room hello", ":0")
	atTop.Expect("[message news global]")
	atMiddle.Expect("[message news local]", "[message news global]")
	atBottom.Expect("[message news global]", "[smessage room hello]")

	harness.EventuallyEqual(t, "the primary's ROLE", fmt.Sprintf("[master :2 [[127.0.0.1 %d 2]]]", middle.Port),
		func() string { return top.Do("ROLE").String() })
	harness.EventuallyEqual(t, "the replica's ROLE", fmt.Sprintf("[slave 127.0.0.1 :%d connected :2]", middle.Port),
		func() string { return bottom.Do("ROLE").String() })
	if role, below := middle.Info("role"), middle.InfoInt("connected_slaves"); role != "slave" || below != 1 {
		t.Errorf("the middle node is a %s with %d replicas", role, below)
	}

	middle.Dial().Check("SLAVEOF no one", "+OK")
	top.Dial().Check("PUBLISH news unheard", ":1")
	middle.Dial().Check("PUBLISH news promoted", ":1")
	atMiddle.Expect("[message news promoted]")
	atBottom.Expect("[message news promoted]")
	harness.EventuallyEqual(t, "connected_slaves", 0, func() int64 { return top.InfoInt("connected_slaves") })
}

func TestReplicasJoinTwoDatacentersBothWays(t *testing.T) {
	t.Parallel()
	east, west := harness.StartNode(t), harness.StartNode(t)
	eastInWest, westInEast := startReplicaOf(t, east), startReplicaOf(t, west)
	fromEast := []*harness.Conn{listenTo(east, "news"), listenTo(eastInWest, "news")}
	fromWest := []*harness.Conn{listenTo(west, "news"), listenTo(westInEast, "news")}
	for _, round := range []string{"1", "2"} {
		east.Dial().Check("PUBLISH news east"+round, ":1")
		west.Dial().Check("PUBLISH news west"+round, ":1")
		for i := range 2 {
			fromEast[i].Expect("[message news east" + round + "]")
			fromWest[i].Expect("[message news west" + round + "]")
		}
	}
}

func TestReplicaLoopCirculatesNothing(t *testing.T) {
	t.Parallel()
	a := harness.StartNode(t)
	b := startReplicaOf(t, a)
	c := startReplicaOf(t, b)
	listeners := []*harness.Conn{listenTo(a, "news"), listenTo(b, "news"), listenTo(c, "news")}

	// The loop closes while a message is on its way round.
	b.Freeze()
	a.Dial().Check("PUBLISH news once", ":1")
	follow(a, c)
	awaitLinkError(t, a, "loop")
	b.Thaw()
	awaitLinkError(t, b, "loop")
	awaitLinkError(t, c, "loop")

	b.Dial().Check("REPLICAOF NO ONE", "+OK")
	b.Dial().Check("PUBLISH news after", ":1")
	for _, listener := range listeners {
		listener.Expect("[message news once]", "[message news after]")
	}
	awaitLink(t, a, "up")

	follow(b, b)
	awaitLinkError(t, b, "loop")
}

func TestReplicaLinkResumesWithoutLossOrRepeat(t *testing.T) {
	t.Parallel()
	primary := harness.StartNode(t)
	replica := startReplicaOf(t, primary)
	listener, publisher := listenTo(replica, "n"), primary.Dial()
	const rounds, each = 5, 400
	for round := range rounds {
		for i := range each {
			publisher.Send("PUBLISH", "n", strconv.Itoa(round*each+i))
			if i == each/2 {
				publisher.Send("CLIENT", "KILL", "TYPE", "replica")
			}
		}
		for i := range each {
			listener.Expect(fmt.Sprintf("[message n %d]", round*each+i))
			if publisher.Expect(":0"); i == each/2 {
				publisher.Expect(":1")
			}
		}
	}
	listener.ExpectNothing()
}

func TestReplicaOutlivesItsPrimary(t *testing.T) {
	t.Parallel()
	primary := harness.StartNode(t, patient...)
	replica := startReplicaOf(t, primary)
	listener := listenTo(replica, "news")
	primary.Dial().Check("PUBLISH news last", ":0")
	_ = primary.Stop()
	awaitLink(t, replica, "down")
	replica.Dial().Check("ROLE", fmt.Sprintf("[slave 127.0.0.1 :%d connect :-1]", primary.Port))

	primary.Restart()
	awaitLink(t, replica, "up")
	primary.Dial().Check("PUBLISH news first", ":0")
	listener.Expect("[message news last]", "[message news first]")
}

func TestReplicaAssumesAGapAfterAnUnheardPrimaryRestarts(t *testing.T) {
	t.Parallel()
	primary := harness.StartNode(t, impatient...)
	replica := startReplicaOf(t, primary, impatient...)
	listener := listenTo(replica, "news")
	primary.Freeze()
	awaitLink(t, replica, "down")
	primary.Restart()
	listener.ExpectClosed()
}

func TestReplicaAssumesAGapAfterTheMiddleOfAChainRestarts(t *testing.T) {
	t.Parallel()
	middle := startReplicaOf(t, harness.StartNode(t))
	listener := listenTo(startReplicaOf(t, middle), "news")
	middle.Restart()
	listener.ExpectClosed()
}

func TestReplicaGapReachesThoseWhoMissedSomething(t *testing.T) {
	t.Parallel()
	primary := harness.StartNode(t, "--cluster-link-sendbuf-limit", "1mb")
	lenient := startReplicaOf(t, primary, "--cluster-gap-action", "continue")
	strict := startReplicaOf(t, lenient)
	kept, closed, unaffected := listenTo(lenient, "lost"), listenTo(strict, "lost"), listenTo(strict, "quiet")

	lenient.Freeze()
	publisher := primary.Dial()
	for range 3 {
		publisher.Send("PUBLISH", "filler", strings.Repeat("x", 600<<10))
		publisher.Expect(":0")
	}
	publisher.Check("PUBLISH lost message", ":0")
	publisher.Send("PUBLISH", "filler", strings.Repeat("x", 2<<20))
	publisher.Expect("-ERR message of ...")
	lenient.Thaw()

	if got := closed.ExpectClosed(); len(got) > 0 {
		t.Errorf("the subscriber got %v", got)
	}
	lenient.WaitLog("gap: ")
	harness.Eventually(t, "the link has drained", func() bool { return strings.Contains(primary.Info("slave0"), "queued_bytes=0,") })
	publisher.Check("PUBLISH lost again", ":0")
	publisher.Check("PUBLISH quiet still", ":0")
	kept.Expect("[message lost again]")
	unaffected.Expect("[message quiet still]")
}

func TestReplicaNeedsTheRightsToEverything(t *testing.T) {
	t.Parallel()
	primary := harness.StartNode(t)
	admin := primary.Dial()
	admin.Check("ACL SETUSER link on >s3cret-word &* +@all -@admin", "+OK")
	admin.Check("CONFIG SET requirepass other", "+OK")
	replica := harness.StartNode(t, "--replicaof", primary.Addr())
	awaitLinkError(t, replica, "NOAUTH")
	replica.Dial().Check("CONFIG SET masteruser link masterauth wrong", "+OK")
	awaitLinkError(t, replica, "WRONGPASS")
	replica.Dial().Check("CONFIG SET masterauth s3cret-word", "+OK")
	awaitLinkError(t, replica, "NOPERM")
	admin.Check("ACL SETUSER link -@all +repllink", "+OK")
	awaitLink(t, replica, "up")

	listener := listenTo(replica, "news")
	admin.Check("PUBLISH news allowed", ":0")
	listener.Expect("[message news allowed]")
	admin.Check("ACL SETUSER link resetchannels &news", "+OK")
	awaitLinkError(t, replica, "all channels")
	if strings.Contains(replica.Log()+primary.Log(), "s3cret-word") {
		t.Error("the password was logged")
	}
}

func TestReplicaOverTLS(t *testing.T) {
	t.Parallel()
	own, foreign, port := harness.NewCertificate(t), harness.NewCertificate(t), harness.FreePort(t)
	primary := harness.StartNode(t, append(own.Args(), "--tls-port", strconv.Itoa(port))...)
	link := []string{"--replicaof", launch.Addr(port), "--tls-replication", "yes"}
	awaitLinkError(t, harness.StartNode(t, append(foreign.Args(), link...)...), "certificate")
	replica := harness.StartNode(t, append(own.Args(), link...)...)
	awaitLink(t, replica, "up")

	listener, large := listenTo(replica, "news"), strings.Repeat("x", 1<<20)
	primary.Dial().Check("CLIENT KILL TYPE replica", ":1")
	primary.Do("PUBLISH", "news", large)
	if got := listener.Next(); got.Items[2].Text != large {
		t.Error("the message arrived changed")
	}
}

func TestReplicaOfRefusals(t *testing.T) {
	t.Parallel()
	member := harness.StartNode(t, "--cluster-enabled", "yes")
	member.Dial().Check("REPLICAOF NO ONE", "-ERR REPLICAOF not allowed in cluster mode.")
	member.Dial().Check("ROLE", "[master :0 []]")

	node := harness.StartNode(t)
	conn := node.Dial()
	conn.Check("REPLICAOF 127.0.0.1 65536", "-ERR Invalid master port")
	conn.Send("REPLICAOF", "", "1")
	conn.Expect("-ERR Invalid master host...")
	conn.Check("REPLLINK 99 id 1", "-ERR unsupported link version...")
	follow(node, member)
	conn.Check("SLAVEOF 127.0.0.1 "+strconv.Itoa(member.Port), "+OK Already connected to specified master")
	conn.Check("CONFIG GET replicaof", fmt.Sprintf(`[replicaof "127.0.0.1 %d"]`, member.Port))
	awaitLinkError(t, node, "cluster mode")
}

func TestReplicaRoleInACluster(t *testing.T) {
	t.Parallel()
	shard := harness.Start(t, launch.Options{Shards: 1, Replicas: 1}).Shard("any")
	primary, replica := shard[0], shard[1]
	primary.Dial().Check("ROLE", fmt.Sprintf("[master :0 [[127.0.0.1 %d 0]]]", replica.Port))
	replica.Dial().Check("ROLE", fmt.Sprintf("[slave 127.0.0.1 :%d connected :0]", primary.Port))
	awaitLink(t, replica, "up")
}
