package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

var byInterest = append([]string{"--publish-routing", "interest"}, patient...)

func awaitInterestLinks(t *testing.T, want int64, nodes ...*harness.Node) {
	t.Helper()
	awaitClusterInfo(t, "cluster_links_routed_by_interest", want, nodes)
}

func TestInterestRoutingSendsOnlyWhatIsWanted(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Replicas: 1, Args: byInterest})
	awaitInterestLinks(t, 3, c.Nodes...)
	from, mate, others := c.Shard(chatA)[0], c.Shard(chatA)[1], c.Shard(chatB)
	publisher := from.Dial()
	expectCopies := func(channel string, want int64) {
		t.Helper()
		sent, saved := busGrowth(t, c, "messages_publish_sent"), busGrowth(t, c, "messages_publish_saved")
		publisher.Check("PUBLISH "+channel+" hi", ":0")
		sent(want)
		saved(3 - want)
	}

	expectCopies("news.eu", 0)
	byName := listenOn(others[0], "SUBSCRIBE", "news.eu")
	expectCopies("news.eu", 1)
	byPattern := listenOn(others[1], "PSUBSCRIBE", "news.*")
	expectCopies("news.eu", 2)
	expectCopies("news.us", 1)
	expectCopies("sport", 0)
	byName.Expect("[message news.eu hi]", "[message news.eu hi]")
	byPattern.Expect("[pmessage news.* news.eu hi]", "[pmessage news.* news.us hi]")
	if unheard := c.Sum("cluster_stats_messages_publish_unheard"); unheard != 0 {
		t.Errorf("%d messages reached a node that did not want them", unheard)
	}

	// A later subscribe's confirmation shows that the withdrawal has arrived too.
	byName.Check("UNSUBSCRIBE", "[unsubscribe news.eu :0]")
	byName.Check("SUBSCRIBE other", "[subscribe other :1]")
	expectCopies("news.eu", 1)

	expectOneOrderAcrossKinds(from, mate, others[0])

	// The mode is the publishing node's own, and its peers answer it in either.
	others[0].Dial().Check("CONFIG SET publish-routing broadcast", "+OK")
	byName.Check("SUBSCRIBE late", "[subscribe late :2]")
	expectCopies("late", 1)
	publisher.Check("CONFIG SET publish-routing broadcast", "+OK")
	expectCopies("sport", 3)
	if mode := from.ClusterInfo("cluster_publish_routing"); mode != "broadcast" {
		t.Errorf("CLUSTER INFO names the mode %q", mode)
	}
}

// raceSubscribes publishes on one node as soon as another has acknowledged a new subscription.
func raceSubscribes(on, from *harness.Node, prefix string, rounds int, between func(round int)) {
	subscriber, publisher := on.Dial(), from.Dial()
	for round := range rounds {
		channel := prefix + strconv.Itoa(round)
		if round%4 == 0 {
			subscriber.Check("PSUBSCRIBE "+channel+"[.]", "[psubscribe ...")
			publisher.Check("PUBLISH "+channel+". hi", ":0")
			subscriber.Expect(`[pmessage "` + channel + `[.]" ...`)
		} else {
			subscriber.Check("SUBSCRIBE "+channel, "[subscribe "+channel+" ...")
			publisher.Check("PUBLISH "+channel+" hi", ":0")
			subscriber.Expect("[message " + channel + " hi]")
		}
		if between != nil {
			between(round)
		}
	}
}

func TestInterestRoutingNeverMissesANewSubscriber(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Args: byInterest})
	on, from := c.Nodes[0], c.Nodes[1]
	awaitInterestLinks(t, 1, c.Nodes...)
	raceSubscribes(on, from, "steady", 200, nil)

	// While the mode changes, an old subscription misses nothing either.
	old, admin := listenOn(on, "SUBSCRIBE", "old"), from.Dial()
	raceSubscribes(on, from, "switching", 100, func(round int) {
		admin.Check("CONFIG SET publish-routing "+[]string{"broadcast", "interest"}[round/3%2], "+OK")
		admin.Check(fmt.Sprint("PUBLISH old ", round), ":0")
		old.Expect(fmt.Sprintf("[message old %d]", round))
	})

	// The publisher's node still holds a lease from the process that was killed.
	// A backlog would become a gap, whose end is only known to within a round trip.
	awaitInterestLinks(t, 1, from)
	awaitClusterInfo(t, "cluster_links_queued_bytes", 0, c.Nodes)
	on.Restart()
	raceSubscribes(on, from, "restarted", 20, nil)
	from.Restart()
	raceSubscribes(on, from, "publisher-restarted", 20, nil)

	joiner := harness.StartNode(t, append([]string{"--cluster-enabled", "yes"}, byInterest...)...)
	joiner.Dial().Check(meetCommand(from), "+OK")
	awaitKnownNodes(t, 3, joiner)
	raceSubscribes(joiner, on, "joined", 20, nil)
	raceSubscribes(on, joiner, "to-joined", 20, nil)
	awaitInterestLinks(t, 2, on, from, joiner)
}

func TestInterestRoutingOutlastsAFrozenPublisher(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2, Args: []string{"--publish-routing", "interest", "--cluster-node-timeout", "1000"}})
	on, from := c.Nodes[0], c.Nodes[1]
	awaitInterestLinks(t, 1, from)
	subscriber, publisher := on.Dial(), from.Dial()
	publisher.Check("PING", "+PONG")

	from.Freeze()
	const channels = 200
	var pipeline strings.Builder
	for i := range channels {
		subscriber.Check(fmt.Sprint("SUBSCRIBE c", i), fmt.Sprintf("[subscribe c%d :%d]", i, i+1))
		fmt.Fprintf(&pipeline, "PUBLISH c%d hi\r\n", i)
	}
	// These race the announcements, which the node has yet to read.
	publisher.SendRaw(pipeline.String())
	from.Thaw()
	for i := range channels {
		subscriber.Expect(fmt.Sprintf("[message c%d hi]", i))
	}
	awaitInterestLinks(t, 1, from)
}

// BenchmarkSubscribe times new subscriptions on one of six nodes, from the command to its acknowledgement.
func BenchmarkSubscribe(b *testing.B) {
	for _, routing := range []string{"broadcast", "interest"} {
		for _, pipeline := range []int{1, 1000} {
			b.Run(fmt.Sprintf("%s/pipeline=%d", routing, pipeline), func(b *testing.B) {
				subscriber := harness.StartCluster(b, "--publish-routing", routing).Nodes[0].Dial()
				for round := 0; b.Loop(); round++ {
					var commands strings.Builder
					for i := range pipeline {
						fmt.Fprintf(&commands, "SUBSCRIBE room.%d.%d\r\n", round, i)
					}
					subscriber.SendRaw(commands.String())
					for range pipeline {
						subscriber.Next()
					}
				}
			})
		}
	}
}
