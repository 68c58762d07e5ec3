package e2e

import (
	"slices"
	"strconv"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/proxy"
)

// impatient is for tests that wait for a node timeout.
var impatient = []string{"--cluster-node-timeout", "1000"}

// startProxy returns a proxy for a port, and the port at which it listens.
func startProxy(t *testing.T, target int) (*proxy.Proxy, int) {
	t.Helper()
	port := harness.FreePort(t) + launch.BusOffset
	p, err := proxy.Start(launch.Addr(port), launch.Addr(target))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p, port
}

// startBehindProxies starts a cluster in which a proxy carries all that is dialed to each node.
func startBehindProxies(t *testing.T, options launch.Options) (*harness.Cluster, []*proxy.Proxy) {
	t.Helper()
	c := harness.Prepare(t, options)
	var proxies []*proxy.Proxy
	for _, node := range c.Nodes {
		p, port := startProxy(t, node.BusPort())
		proxies = append(proxies, p)
		node.Args = append(node.Args, "--cluster-announce-bus-port", strconv.Itoa(port))
		node.Restart()
	}
	c.WaitReady()
	return c, proxies
}

func inBothRoutingModes(t *testing.T, test func(t *testing.T, args []string)) {
	for _, mode := range []string{"broadcast", "interest"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, append([]string{"--publish-routing", mode}, patient...))
		})
	}
}

func switchRouting(node *harness.Node) {
	other := map[string]string{"broadcast": "interest", "interest": "broadcast"}
	node.Dial().Check("CONFIG SET publish-routing "+other[node.ClusterInfo("cluster_publish_routing")], "+OK")
}

func awaitPrimary(t *testing.T, c *harness.Cluster, want *harness.Node, witnesses ...*harness.Node) {
	t.Helper()
	for _, witness := range witnesses {
		harness.EventuallyEqual(t, "the primary's port", want.Port, func() int { return c.ShardSeenBy(witness, chatA)[0].Port })
	}
}

func TestNothingIsLostWhileLinksReset(t *testing.T) {
	t.Parallel()
	inBothRoutingModes(t, func(t *testing.T, args []string) {
		const resets = 10
		c, proxies := startBehindProxies(t, launch.Options{Shards: 2, Replicas: 1, Args: args})
		a := startAudit(t, c)
		a.await()
		resumed := c.Sum("cluster_stats_links_resumed")
		for round := range resets {
			for _, p := range proxies {
				p.SetRate(proxy.Stalled)
			}
			sent := c.Sum("cluster_stats_messages_publish_sent")
			harness.Eventually(t, "messages in flight", func() bool { return c.Sum("cluster_stats_messages_publish_sent") > sent })
			for _, p := range proxies {
				p.Reset()
				p.SetRate(proxy.Unlimited)
			}
			if round >= resets/2 {
				switchRouting(c.Nodes[round%len(c.Nodes)])
			}
			a.await()
		}
		if c.Sum("cluster_stats_bytes_resent") == 0 {
			t.Error("no reset caught data in flight")
		}
		links := int64(len(c.Nodes) * (len(c.Nodes) - 1))
		if resumed = c.Sum("cluster_stats_links_resumed") - resumed; resumed > resets*links {
			t.Errorf("%d links connected %d times after %d resets", links, resumed, resets)
		}
	})
}

func TestRollingRestartMissesNoAcknowledgedMessage(t *testing.T) {
	t.Parallel()
	inBothRoutingModes(t, func(t *testing.T, args []string) {
		c := harness.StartCluster(t, args...)
		a := startAudit(t, c)
		for _, node := range c.Nodes {
			a.await()
			shard := c.Shard(chatA)
			a.stop(node)
			if node == shard[0] && shard[1].Info("role") != "master" {
				t.Error("a primary stopped without handing over")
			}
			node.Restart()
			a.join(node)
		}
		a.await()
		c.WaitReady()
	})
}

func TestFailoversEndNoSubscription(t *testing.T) {
	t.Parallel()
	inBothRoutingModes(t, func(t *testing.T, args []string) {
		// Subscribes wait half a timeout for a dead node that routed by interest.
		c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1, Args: append(args, "--cluster-node-timeout", "4000")})
		a := startAudit(t, c)
		for _, how := range []string{"", "FORCE", "TAKEOVER"} {
			a.await()
			replica := c.Shard(chatA)[1]
			replica.Dial().Check("CLUSTER FAILOVER "+how, "+OK")
			awaitPrimary(t, c, replica, c.Nodes...)
		}

		for range 2 {
			primary, replica := c.Shard(chatA)[0], c.Shard(chatA)[1]
			a.kill(primary)
			awaitPrimary(t, c, replica, slices.DeleteFunc(slices.Clone(c.Nodes), func(n *harness.Node) bool { return n == primary })...)
			a.await()
			primary.Restart()
			a.join(primary)
			switchRouting(replica)
			awaitPrimary(t, c, replica, primary)
			a.await()
		}
	})
}
