package e2e

import (
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

func TestPausedSubscribersShareOneCopy(t *testing.T) {
	t.Parallel()
	const subscribers, size = 40, 8 << 20
	node := harness.StartNode(t, "--maxmemory-clients", "32mb")
	var paused []*harness.Conn
	for range subscribers {
		paused = append(paused, listenOn(node, "SUBSCRIBE", "film"))
	}
	payload := strings.Repeat("x", size)
	node.Do("PUBLISH", "film", payload)
	if held := node.InfoInt("used_memory"); held > subscribers*size/4 {
		t.Errorf("the node holds %d bytes for one message of %d", held, size)
	}
	node.Dial().Check("PUBSUB NUMSUB film", "[film :40]")
	if paused[subscribers-1].Next().Items[2].Text != payload {
		t.Error("the message arrived changed")
	}
}

func TestStuckSubscriberBehindTheBusHoldsUpNobody(t *testing.T) {
	t.Parallel()
	args := append([]string{"--client-output-buffer-limit", "pubsub 1mb 0 0", "--cluster-link-sendbuf-limit", "1mb"}, patient...)
	c := harness.Start(t, launch.Options{Shards: 2, Args: args})
	publisher, far := c.Nodes[0].Dial(), c.Nodes[1]
	stuck, healthy := listenOn(far, "SUBSCRIBE", "feed"), listenOn(far, "SUBSCRIBE", "feed")
	payload := strings.Repeat("x", 256<<10)
	harness.Eventually(t, "the eviction", func() bool {
		for range 8 {
			publisher.Do("PUBLISH", "feed", payload)
			if healthy.Next().Items[2].Text != payload {
				t.Fatal("a message arrived changed")
			}
		}
		return far.InfoInt("client_output_buffer_limit_disconnections") == 1
	})
	stuck.ExpectClosed()
	healthy.ExpectNothing()
	if dropped := c.Sum("cluster_stats_messages_dropped"); dropped > 0 {
		t.Errorf("the link dropped %d messages", dropped)
	}
}
