package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/proxy"
)

// publishBacklog publishes more than a throttled link can carry in a test's time.
func publishBacklog(node *harness.Node, channel string) {
	publisher := node.Dial()
	for range 100 {
		publisher.Send("PUBLISH", channel, strings.Repeat("x", 32<<10))
		publisher.Expect(":0")
	}
}

const trickle = 200 << 10

func TestFrozenPrimaryIsReplacedAndItsSubscribersAreTold(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 1, Replicas: 2, Args: append([]string{"--cluster-link-sendbuf-limit", "1mb"}, impatient...)})
	shard := c.Shard(chatA)
	frozen, from, healthy := shard[0], shard[1], shard[2]
	missed, byPattern := listenOn(frozen, "SUBSCRIBE", "flood"), listenOn(frozen, "PSUBSCRIBE", "other.*")
	unaffected, spared := listenOn(frozen, "SUBSCRIBE", "quiet"), listenOn(healthy, "SUBSCRIBE", "flood")

	frozen.Freeze()
	publisher := from.Dial()
	for i := range 64 {
		payload := fmt.Sprint(i, strings.Repeat("x", 64<<10))
		publisher.Send("PUBLISH", "flood", payload)
		publisher.Expect(":0")
		spared.Expect("[message flood " + payload + "]")
	}
	if queued := from.ClusterInfoInt("cluster_links_queued_bytes"); queued > 2<<20+128<<10 {
		t.Errorf("two links of 1 MiB hold %d bytes", queued)
	}
	if gaps := from.ClusterInfoInt("cluster_stats_gaps_sent"); gaps != 1 || from.ClusterInfoInt("cluster_stats_messages_dropped") == 0 {
		t.Errorf("publishers waited for %d gaps, want one that counts its drops", gaps)
	}
	harness.Eventually(t, "a replica to take over", func() bool { return c.ShardSeenBy(from, chatA)[0] != frozen })

	frozen.Thaw()
	for i, message := range missed.ExpectClosed() {
		if !strings.HasPrefix(message.Items[2].Text, fmt.Sprint(i, "x")) {
			t.Fatalf("message %d is missing ahead of the disconnection", i)
		}
	}
	byPattern.ExpectClosed()
	frozen.WaitLog("gap: ")
	harness.EventuallyEqual(t, "the thawed node's role", "slave", func() string { return frozen.Info("role") })
	publisher.Check("PUBLISH quiet still", ":0")
	unaffected.Expect("[message quiet still]")
}

func TestNodeThatStopsWithABacklogReportsAGap(t *testing.T) {
	t.Parallel()
	for name, rate := range map[string]int64{"slow link": trickle, "link down in one direction": proxy.Stalled} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"--shutdown-timeout", "1", "--cluster-node-timeout", "4000"}
			c, proxies := startBehindProxies(t, launch.Options{Shards: 2, Args: args})
			from, to := c.Nodes[0], c.Nodes[1]
			missed, unaffected := listenOn(to, "SUBSCRIBE", "lost"), listenOn(to, "SUBSCRIBE", "quiet")
			proxies[1].SetRate(rate)
			publishBacklog(from, "lost")
			_ = from.Stop()
			missed.ExpectClosed()
			unaffected.ExpectNothing()
		})
	}
}

func TestGapIsAssumedAfterAPeerThatCouldNotDialCrashes(t *testing.T) {
	t.Parallel()
	c, proxies := startBehindProxies(t, launch.Options{Shards: 2, Args: impatient})
	from, to := c.Nodes[0], c.Nodes[1]
	subscriber, id := listenOn(to, "SUBSCRIBE", "news"), to.ID()
	proxies[1].SetRate(proxy.Stalled)
	from.Dial().Check("PUBLISH news lost", ":0")
	harness.Eventually(t, "the link to time out", func() bool { return strings.Contains(nodeLine(from, id), " disconnected") })
	from.Restart()
	subscriber.ExpectClosed()
}

// startReplicaBehindProxy returns a primary, the proxy in front of it, and a subscriber to "news" on its replica.
func startReplicaBehindProxy(t *testing.T, primaryArgs ...string) (*harness.Node, *proxy.Proxy, *harness.Conn) {
	t.Helper()
	primary := harness.StartNode(t, primaryArgs...)
	between, port := startProxy(t, primary.Port)
	replica := harness.StartNode(t, append([]string{"--replicaof", launch.Addr(port)}, patient...)...)
	awaitLink(t, replica, "up")
	return primary, between, listenTo(replica, "news")
}

func TestStoppingPrimaryWaitsForALinkThatIsDown(t *testing.T) {
	t.Parallel()
	primary, between, subscriber := startReplicaBehindProxy(t, patient...)
	between.SetRate(proxy.Stalled)
	between.Reset()
	harness.EventuallyEqual(t, "connected_slaves", 0, func() int64 { return primary.InfoInt("connected_slaves") })
	publisher := primary.Dial()
	publisher.Check("PUBLISH news last", ":0")
	primary.Signal(syscall.SIGTERM)
	harness.Eventually(t, "publishes to be refused", func() bool { return publisher.Do("PUBLISH", "other", "").IsError() })
	between.SetRate(proxy.Unlimited)
	subscriber.Expect("[message news last]")
}

func TestReplicaAssumesAGapAfterItsPrimaryStopsWithABacklog(t *testing.T) {
	t.Parallel()
	primary, between, subscriber := startReplicaBehindProxy(t, append([]string{"--shutdown-timeout", "0"}, impatient...)...)
	between.SetRate(trickle)
	publishBacklog(primary, "news")
	_ = primary.Stop()
	between.Reset()
	primary.Restart()
	subscriber.ExpectClosed()
}

func TestReplicaAssumesAGapIfPublishersReachARestartedPrimaryFirst(t *testing.T) {
	t.Parallel()
	primary, between, subscriber := startReplicaBehindProxy(t, patient...)
	_ = primary.Stop()
	between.SetRate(proxy.Stalled)
	primary.Restart()
	primary.Dial().Check("PUBLISH news early", ":0")
	between.SetRate(proxy.Unlimited)
	subscriber.ExpectClosed()
}
