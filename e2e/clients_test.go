package e2e

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/internal/launch"
)

// goClient subscribes a library to the channel that is named for the test: as a channel, by a
// pattern and as a shard channel. It reports payloads to note, and "ended" if the slot moves.
// The function that it returns publishes both ways.
type goClient func(t *testing.T, c *harness.Cluster, protocol int, note func(string)) (publish func(payload string) error)

func TestGoClients(t *testing.T) {
	t.Parallel()
	for mode, options := range map[string]launch.Options{"standalone": {}, "cluster": {Shards: 3, Replicas: 1}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, options)
			for name, start := range map[string]goClient{"go-redis": startGoRedis, "rueidis": startRueidis} {
				for _, protocol := range []int{2, 3} {
					t.Run(fmt.Sprintf("%s/RESP%d", name, protocol), func(t *testing.T) { checkGoClient(t, c, start, protocol) })
				}
			}
		})
	}
}

func checkGoClient(t *testing.T, c *harness.Cluster, start goClient, protocol int) {
	channel, notes := t.Name(), make(chan string, 100)
	publish := start(t, c, protocol, func(note string) { notes <- note })
	expect := func(wants ...string) {
		t.Helper()
		harness.Eventually(t, fmt.Sprintf("%q", wants), func() bool { return len(notes) >= len(wants) })
		for range wants {
			if note := <-notes; !slices.Contains(wants, note) {
				t.Fatalf("got %q, want %q", note, wants)
			} else {
				wants = slices.DeleteFunc(wants, func(want string) bool { return want == note })
			}
		}
	}
	roundTrip := func(payload string) {
		t.Helper()
		for _, command := range []string{"CLUSTERNUMSUB", "CLUSTERSHARDNUMSUB"} {
			harness.EventuallyEqual(t, command, 1, func() int64 { return c.Nodes[0].Do("PUBSUB", command, channel).Items[1].Int() })
		}
		harness.Eventually(t, "the pattern", func() bool {
			return slices.ContainsFunc(c.Nodes, func(n *harness.Node) bool { return len(n.Do("PUBSUB", "SUBSCRIBERS", channel+"!").Items) > 0 })
		})
		if err := publish(payload); err != nil {
			t.Fatal(err)
		}
		expect("message "+payload, "pmessage "+payload, "smessage "+payload)
	}
	roundTrip("\x00\r\n\xff")
	if len(c.Nodes) > 1 {
		c.MoveChannel(channel)
		expect("ended")
		roundTrip("after the move")
	}
}

// keepListening calls listen until the test ends, as docs/migrating.md advises.
func keepListening(t *testing.T, listen func(context.Context)) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		for t.Context().Err() == nil {
			listen(t.Context())
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func startGoRedis(t *testing.T, c *harness.Cluster, protocol int, note func(string)) func(string) error {
	channel := t.Name()
	client := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: c.Addrs(), Protocol: protocol})
	t.Cleanup(func() { _ = client.Close() })
	for kind, subscribe := range map[string]func(context.Context) *redis.PubSub{
		"message":  func(ctx context.Context) *redis.PubSub { return client.Subscribe(ctx, channel) },
		"pmessage": func(ctx context.Context) *redis.PubSub { return client.PSubscribe(ctx, channel+"*") },
		"smessage": func(ctx context.Context) *redis.PubSub { return client.SSubscribe(ctx, channel) },
	} {
		keepListening(t, func(ctx context.Context) {
			sub := subscribe(ctx)
			defer sub.Close()
			defer context.AfterFunc(ctx, func() { _ = sub.Close() })()
			if cluster, ok := client.(*redis.ClusterClient); ok {
				defer cluster.ReloadState(ctx)
			}
			for {
				event, err := sub.Receive(ctx)
				if err != nil {
					return
				}
				if message, ok := event.(*redis.Message); ok {
					note(kind + " " + message.Payload)
				} else if ack, ok := event.(*redis.Subscription); ok && ack.Kind == "sunsubscribe" {
					note("ended")
					return
				}
			}
		})
	}
	return func(payload string) error {
		if err := client.Publish(t.Context(), channel, payload).Err(); err != nil {
			return err
		}
		_, err := client.TxPipelined(t.Context(), func(tx redis.Pipeliner) error { return tx.SPublish(t.Context(), channel, payload).Err() })
		return err
	}
}

func dialRueidis(t *testing.T, c *harness.Cluster, protocol int) rueidis.Client {
	// rueidis has no client-side cache in RESP2, and must be told so.
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: c.Addrs()[:1], AlwaysRESP2: protocol == 2, DisableCache: protocol == 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	if clustered := client.Mode() == rueidis.ClientModeCluster; clustered != (len(c.Nodes) > 1) {
		t.Fatalf("rueidis takes %d nodes for %s", len(c.Nodes), client.Mode())
	}
	return client
}

func startRueidis(t *testing.T, c *harness.Cluster, protocol int, note func(string)) func(string) error {
	channel, client := t.Name(), dialRueidis(t, c, protocol)
	for kind, subscribe := range map[string]func() rueidis.Completed{
		"message":  func() rueidis.Completed { return client.B().Subscribe().Channel(channel).Build() },
		"pmessage": func() rueidis.Completed { return client.B().Psubscribe().Pattern(channel + "*").Build() },
		"smessage": func() rueidis.Completed { return client.B().Ssubscribe().Channel(channel).Build() },
	} {
		keepListening(t, func(ctx context.Context) {
			if client.Receive(ctx, subscribe(), func(m rueidis.PubSubMessage) { note(kind + " " + m.Message) }) == nil {
				note("ended")
			}
		})
	}
	return func(payload string) error {
		if err := client.Do(t.Context(), client.B().Publish().Channel(channel).Message(payload).Build()).Error(); err != nil {
			return err
		}
		return client.Do(t.Context(), client.B().Spublish().Channel(channel).Message(payload).Build()).Error()
	}
}

// If SUNSUBSCRIBE crosses a slot move and gets a redirect, rueidis pairs every later reply with the wrong command.
func TestRueidisUnsubscribesDuringSlotMoves(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, launch.Options{Shards: 2})
	var rounds atomic.Int64
	var moved atomic.Bool
	churn, ctx := errgroup.WithContext(t.Context())
	for _, node := range dialRueidis(t, c, 3).Nodes() {
		churn.Go(func() error {
			for ; !moved.Load(); rounds.Add(1) {
				mark := strconv.FormatInt(rounds.Load(), 10)
				replies := node.DoMulti(ctx,
					node.B().Ssubscribe().Channel("room").Build(),
					node.B().Sunsubscribe().Channel("room").Build(),
					node.B().Echo().Message(mark).Build())
				if err := replies[0].Error(); err != nil && !strings.HasPrefix(err.Error(), "MOVED") {
					return fmt.Errorf("SSUBSCRIBE: %w", err)
				}
				if echo, _ := replies[2].ToString(); replies[1].Error() != nil || echo != mark {
					return fmt.Errorf("SUNSUBSCRIBE got %s, and ECHO %s got %s", replies[1].String(), mark, replies[2].String())
				}
			}
			return nil
		})
	}
	for range 20 {
		before := rounds.Load()
		c.MoveChannel("room")
		harness.Eventually(t, "rueidis to go on", func() bool { return rounds.Load() > before || ctx.Err() != nil })
	}
	moved.Store(true)
	if err := churn.Wait(); err != nil {
		t.Fatal(err)
	}
}
