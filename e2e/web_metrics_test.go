package e2e

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// metric adds up the series that a query selects: a name, then any labels, split at spaces.
func (s httpSite) metric(query string) (sum float64) {
	s.t.Helper()
	words := strings.Fields(query)
	selected := regexp.MustCompile(`(?m)^slotcast_` + words[0] + `(\{.*\})? (\S+)$`)
	for _, series := range selected.FindAllStringSubmatch(s.expect("/metrics", "200"), -1) {
		if !slices.ContainsFunc(words[1:], func(label string) bool { return !strings.Contains(series[1], label) }) {
			value, err := strconv.ParseFloat(series[2], 64)
			if err != nil {
				s.t.Fatal(err)
			}
			sum += value
		}
	}
	return sum
}

func (s httpSite) awaitMetrics(wants map[string]float64) {
	s.t.Helper()
	for query, want := range wants {
		harness.EventuallyEqual(s.t, query, want, func() float64 { return s.metric(query) })
	}
}

func peerLabel(node *harness.Node) string { return ` peer="` + node.Addr() + `"` }

// channelOfWatched returns a shard channel that the first node does, or does not, serve.
func channelOfWatched(c *harness.Cluster, served bool) string {
	for i := 0; ; i++ {
		if channel := "private" + strconv.Itoa(i); slices.Contains(c.Shard(channel), c.Nodes[0]) == served {
			return channel
		}
	}
}

func TestMetricsCountBothKindsByPeer(t *testing.T) {
	t.Parallel()
	c, site := startWatched(t, launch.Options{Shards: 2, Replicas: 1})
	node, channel := c.Nodes[0], channelOfWatched(c, true)
	mate, outsider := c.Shard(channel)[1], c.Outsider(channel)
	listenTo(node, "private")
	node.Dial().Check("PSUBSCRIBE priv* other*", "[psubscribe priv* :1]", "[psubscribe other* :2]")
	publisher := node.Dial()
	for range 3 {
		publisher.Check("PUBLISH private hello", ":2")
	}
	publisher.Check("SPUBLISH "+channel+" hello", ":0")
	publisher.Check("SPUBLISH "+channelOfWatched(c, false)+" hello", "-MOVED...")
	outsider.Dial().Check("PUBLISH nobody hello", ":0")

	const classic, shard = ` kind="classic"`, ` kind="shard"`
	site.awaitMetrics(map[string]float64{
		"messages_published_total" + classic:                          3,
		"messages_published_total" + shard:                            1,
		"messages_delivered_total" + classic:                          6,
		"bus_messages_sent_total" + classic:                           9,
		"bus_messages_sent_total" + classic + peerLabel(outsider):     3,
		"bus_messages_sent_total" + shard:                             1,
		"bus_messages_sent_total" + shard + peerLabel(mate):           1,
		"bus_messages_received_total" + classic + peerLabel(outsider): 1,
		"bus_messages_unheard_total" + classic:                        1,
		"bus_sent_bytes_total" + classic:                              float64(node.ClusterInfoInt("cluster_stats_bytes_publish_sent")),
		"bus_connected":                                               3,
		"redirects_total":                                             1,
		"connections":                                                 3,
		"subscriptions" + classic:                                     1,
		`subscriptions kind="pattern"`:                                2,
		`cluster_nodes health="online"`:                               4,
		"primary":                                                     1,
		"ready":                                                       1,
	})
	if strings.Contains(site.expect("/metrics", "200"), "private") {
		t.Error("a channel's name is in the metrics")
	}
}

func TestMetricsShowWhatInterestRoutingSaved(t *testing.T) {
	t.Parallel()
	c, site := startWatched(t, launch.Options{Shards: 3, Args: []string{"--publish-routing", "interest"}})
	listenTo(c.Nodes[1], "news")
	// On a starved machine a lease can lapse, and then a message is sent after all.
	publisher := c.Nodes[0].Dial()
	harness.Eventually(t, "a message is saved", func() bool {
		publisher.Check("PUBLISH news hello", ":0")
		return site.metric("bus_messages_saved_total") > 0
	})
	published := site.metric("messages_published_total")
	site.awaitMetrics(map[string]float64{
		"bus_interest_routed":                             2,
		"bus_messages_sent_total" + peerLabel(c.Nodes[1]): published,
		"bus_messages_saved_total":                        published - site.metric("bus_messages_sent_total"+peerLabel(c.Nodes[2])),
	})
}

func TestMetricsCountAGapAndAResumedLink(t *testing.T) {
	t.Parallel()
	c, site := startWatched(t, launch.Options{Shards: 2})
	peer, publisher := c.Nodes[1], c.Nodes[0].Dial()
	publisher.Check("PUBLISH news delivered", ":0")
	awaitClusterInfo(t, "cluster_links_queued_bytes", 0, c.Nodes)

	peer.Kill()
	for range 3 {
		publisher.Check("PUBLISH news dropped", ":0")
	}
	peer.Restart()
	site.awaitMetrics(map[string]float64{
		"bus_gaps_sent_total" + peerLabel(peer):        1,
		"bus_messages_dropped_total" + peerLabel(peer): 3,
		"bus_resends_total" + peerLabel(peer):          1,
	})
}

func TestMetricsCountAFailover(t *testing.T) {
	t.Parallel()
	site := newHTTPSite(t)
	c := harness.Prepare(t, launch.Options{Shards: 1, Replicas: 1})
	primary, replica := c.Nodes[0], c.Nodes[1]
	replica.Args = append(slices.Clip(replica.Args), "--http", site.addr)
	primary.Restart()
	replica.Restart()
	c.WaitReady()
	site.awaitMetrics(map[string]float64{"failovers_total": 0, "primary": 0})
	primary.Kill()
	site.awaitMetrics(map[string]float64{"failovers_total": 1, "primary": 1, `cluster_nodes health="failed"`: 1, "bus_connected": 0})
}

func TestMetricsCountAnEviction(t *testing.T) {
	t.Parallel()
	site := newHTTPSite(t)
	node := harness.StartNode(t, "--http", site.addr, "--client-output-buffer-limit", "pubsub 1mb 0 0")
	listenTo(node, "news")
	node.Do("PUBLISH", "news", strings.Repeat("x", 16<<20))
	site.awaitMetrics(map[string]float64{`evictions_total reason="output_limit"`: 1, "subscriptions": 0})
}

func TestMetricsPageListsEveryMetric(t *testing.T) {
	t.Parallel()
	names := func(text, pattern string) []string {
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found[match[1]] = true
		}
		return slices.Sorted(maps.Keys(found))
	}
	_, member := startWatched(t, launch.Options{Shards: 2})
	middle := newHTTPSite(t)
	awaitLink(t, startReplicaOf(t, startReplicaOf(t, harness.StartNode(t), "--http", middle.addr)), "up")
	page, err := os.ReadFile("../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	served := names(member.expect("/metrics", "200")+middle.expect("/metrics", "200"), `# TYPE (slotcast_\w+)`)
	if listed := names(string(page), "`(slotcast_\\w+)`"); !slices.Equal(served, listed) {
		t.Errorf("served: %v\nlisted: %v", served, listed)
	}
}
