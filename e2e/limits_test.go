package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slotcast/slotcast/e2e/harness"
)

func TestStuckSubscriberIsEvictedAndNamed(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	stuck, healthy, publisher := node.Dial(), node.Dial(), node.Dial()
	stuck.Check("CLIENT SETNAME sleeper", "+OK")
	stuck.Check("SUBSCRIBE feed", "[subscribe feed :1]")
	healthy.Check("SUBSCRIBE feed", "[subscribe feed :1]")

	filler := strings.Repeat("x", 1<<20)
	sent := 0
	for ; sent < 200 && publisher.Do("PUBLISH", "feed", fmt.Sprint(sent, filler)).Int() == 2; sent++ {
		if healthy.Next().Items[2].Text != fmt.Sprint(sent, filler) {
			t.Fatalf("the healthy subscriber did not get message %d", sent)
		}
	}
	if sent < 32 || sent == 200 {
		t.Fatalf("the stuck subscriber lasted %d MiB under a limit of 32", sent)
	}
	node.WaitLog(`"name":"sleeper"`)
	node.WaitLog("passed the output buffer limit")
	if got := node.InfoInt("client_output_buffer_limit_disconnections"); got != 1 {
		t.Errorf("counted %d evictions, want 1", got)
	}
	stuck.ExpectClosed()
}

func TestSoftOutputLimitEvictsAfterItsTime(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--client-output-buffer-limit", "pubsub 0 1mb 1")
	stuck, publisher := node.Dial(), node.Dial()
	stuck.Check("SUBSCRIBE feed", "[subscribe feed :1]")
	publisher.Do("PUBLISH", "feed", strings.Repeat("x", 16<<20))
	harness.Eventually(t, "eviction", func() bool { return publisher.Do("PUBLISH", "feed", "x").Int() == 0 })
	node.WaitLog("passed the output buffer limit")
}

func TestNodeWideLimitEvictsTheLargestAndCountsSharedBytesOnce(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--maxmemory-clients", "24mb", "--client-output-buffer-limit", "pubsub 0 0 0")
	publisher, payload := node.Dial(), strings.Repeat("x", 1<<20)
	var sharers []*harness.Conn
	for range 8 {
		sharer := node.Dial()
		sharer.Check("SUBSCRIBE shared", "[subscribe shared :1]")
		sharers = append(sharers, sharer)
	}
	const sharedMessages = 9
	for range sharedMessages {
		publisher.Do("PUBLISH", "shared", payload)
	}
	hog := node.Dial()
	hog.Check("SUBSCRIBE own", "[subscribe own :1]")
	for sent := 0; publisher.Do("PUBLISH", "own", payload).Int() == 1; sent++ {
		if sent > 200 {
			t.Fatal("200 MiB are queued under a limit of 24")
		}
	}
	node.WaitLog("maxmemory-clients")
	for _, sharer := range sharers {
		for range sharedMessages {
			sharer.Next()
		}
		sharer.ExpectNothing()
	}
	if got := node.InfoInt("evicted_clients"); got != 1 {
		t.Errorf("%d clients were evicted, want only the largest", got)
	}
}

func TestMemoryFollowsBytesReceived(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--client-query-buffer-limit", "1mb")
	for range 50 {
		conn := node.Dial()
		conn.SendRaw("PING\r\n*4000000\r\n$500000000\r\nsome")
		conn.Expect("+PONG")
	}
	harness.Eventually(t, "50 declared lengths to take under 256 KiB", func() bool {
		return node.InfoInt("mem_clients_normal") < 256<<10
	})

	greedy := node.Dial()
	_ = greedy.TrySend("PUBLISH", "a", strings.Repeat("x", 8<<20)) // it may be cut short
	greedy.ExpectClosed()
	node.WaitLog("passed the query buffer limit")
}

func TestOutputThatOneRequestMultipliesIsBounded(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, "--maxmemory-clients", "16mb", "--client-output-buffer-limit", "pubsub 1mb 0 0")
	manyPatterns := func(conn *harness.Conn) *harness.Conn {
		for i := range 300 {
			conn.Do("PSUBSCRIBE", "a*"+strings.Repeat("*", i))
		}
		return conn
	}
	for evicted, provoke := range []func() *harness.Conn{
		func() *harness.Conn { // the replies of a transaction
			conn := node.Dial()
			conn.SendRaw("MULTI\r\n" + strings.Repeat("COMMAND\r\n", 20000) + "EXEC\r\n")
			return conn
		},
		func() *harness.Conn { // a client's own message, once per pattern
			conn := manyPatterns(node.Dial3())
			conn.Send("PUBLISH", "a", strings.Repeat("x", 900<<10))
			return conn
		},
		func() *harness.Conn { // someone else's
			conn := manyPatterns(node.Dial())
			node.Do("PUBLISH", "a", strings.Repeat("x", 4000))
			return conn
		},
	} {
		provoke().ExpectClosed()
		harness.EventuallyEqual(t, "evictions", int64(evicted+1), func() int64 {
			return node.InfoInt("client_output_buffer_limit_disconnections")
		})
		if held := node.InfoInt("used_memory_rss"); held > 150<<20 {
			t.Fatalf("case %d took %d MiB", evicted, held>>20)
		}
	}
}

func TestMaxClients(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t)
	first := node.Dial()
	first.Check("CONFIG SET maxclients 1", "+OK")
	second := node.Dial()
	second.Expect("-ERR max number of clients reached")
	second.ExpectClosed()
	first.Check("PING", "+PONG")
}
