package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/load"
)

// wideScenarios are inputs that nothing was tuned to.
func wideScenarios() []scenario {
	scenarios := slices.Concat(featureScenarios(), sizeScenarios(), patternScenarios(), operationScenarios())
	for i := range scenarios {
		scenarios[i].respOnly = true
	}
	return scenarios
}

// toReplica makes every message of pipe travel from one node to another.
var toReplica = with(pipe, func(s *load.Shape) { s.Placement = load.OnReplica })

func featureScenarios() []scenario {
	return []scenario{
		throughput("resp3", "pipe over RESP3", pipe, setup{resp3: true}),
		throughput("tls", "pipe over TLS", pipe, setup{tls: true}),
		throughput("tls-rooms", "rooms over TLS", rooms, setup{tls: true}),
		throughput("tls-large", "large over TLS", large, setup{tls: true}),
		throughput("acl", "pipe as a user limited by command and channel", pipe, setup{aclUser: true}),
		throughput("secret", "spublish6 with an encrypted bus; Redis's is plain", spublish6, setup{cluster: true, busSecret: true}),
		throughput("multi", "pipe with each pipeline in MULTI", pipe, setup{multi: true}),
		throughput("replicaof", "pipe with the subscribers on a REPLICAOF replica", toReplica, setup{replica: true}),
		throughputBeside("metrics", "pipe, scraped 10 times a second; for Redis, INFO ALL", pipe, setup{metrics: true}, "", scrape),
	}
}

func sizeScenarios() []scenario {
	payload := func(name string, size, pipeline int) scenario {
		shape := with(pipe, func(s *load.Shape) { s.Payload, s.Pipeline = size, pipeline })
		return throughput("payload-"+name, fmt.Sprintf("pipe with payloads of %d B, pipeline %d", size, pipeline), shape, oneNode)
	}
	resized := func(name, about string, shape load.Shape, change func(*load.Shape)) scenario {
		return throughput(name, about, with(shape, change), oneNode)
	}
	return []scenario{
		payload("0", 0, 256),
		payload("1k", 1<<10, 256),
		payload("16k", 16<<10, 16),
		payload("256k", 256<<10, 4),
		payload("8m", 8<<20, 1),
		resized("pipe-small", "1 publisher, pipeline 16, 1 channel x 1", pipe, func(s *load.Shape) { s.Publishers, s.Pipeline, s.Channels = 1, 16, 1 }),
		resized("pipe-x10", "pipe with 40 publishers and 40 channels", pipe, func(s *load.Shape) { s.Publishers, s.Channels = 40, 40 }),
		resized("rooms-x10", "rooms with 2,000 channels", rooms, func(s *load.Shape) { s.Channels = 2000 }),
		resized("single-x10", "single with 500 publishers and 100 channels", single, func(s *load.Shape) { s.Publishers, s.Channels = 500, 100 }),
		resized("many-channels", "pipe with one subscriber of 10,000 channels", pipe, func(s *load.Shape) { s.Channels, s.ChannelsPerSubscriber = 10_000, 10_000 }),
		resized("many-subscribers", "fanout with 10,000 subscribers", fanout, func(s *load.Shape) { s.Subscribers = 10_000 }),
		resized("skewed", "pipe with 100 subscribers of 1,000 channels each, picked by Zipf's law", pipe, func(s *load.Shape) {
			s.Channels, s.ChannelsPerSubscriber, s.Skewed = 100_000, 1000, true
		}),
	}
}

func patternScenarios() []scenario {
	// A short pipeline, or Redis would take seconds over a single one.
	beside := func(name, format string) scenario {
		shape := with(patterns, func(s *load.Shape) { s.Pipeline = 16 })
		about := fmt.Sprintf("patterns with pipeline 16, beside 100,000 like "+format+" that do not match", 7)
		return throughput(name, about, shape, oneNode).besideIdlePatterns(format, 100_000)
	}
	return []scenario{
		throughput("matching", "patterns with each channel heard through a pattern", with(patterns, func(s *load.Shape) { s.ByPattern = true }), oneNode),
		beside("prefixes", channelPrefix+"x%d.*"),
		beside("suffixes", "*.x%d"),
		beside("infixes", channelPrefix+"*.x%d"),
	}
}

func operationScenarios() []scenario {
	perSecond := []figure{{name: "per second", unit: bench.Nanoseconds}}
	afterBurst := memory("burst", "resident bytes kept 10 s after 200,000 subscriptions and 2,000 busy subscribers left", 1, 10*time.Second, burst)
	afterBurst.rounds = 1
	return []scenario{
		throughputBeside("churn", "pipe while a client subscribes and unsubscribes", pipe, oneNode, "pairs", churnSubscriptions),
		throughputBeside("reconnects", "pipe while clients connect, subscribe and leave", pipe, oneNode, "clients", churnConnections),
		adminCommands(),
		latency("tail", "pipe at half of Redis's top rate, from when each message was due", oneNode, atHalfRate(pipe), 99, 99.9),
		latency("tail-bus", "the same on six nodes, each message crossing the bus", sixNodes, atHalfRate(toReplica), 99, 99.9),
		{name: "startup", about: "from starting the process to its first answer", figures: []figure{{unit: bench.Nanoseconds}}, fresh: true, rounds: 5, measure: measureStartup},
		{name: "idle", about: "CPU time per second with 1,000 idle subscribers", figures: perSecond, prepare: withSubscribers(1000, 0), measure: measureIdleCPU},
		{name: "idle6", about: "CPU time per second of six idle nodes", figures: perSecond, setup: sixNodes, measure: measureIdleCPU},
		afterBurst,
	}
}

func scrape(ctx context.Context, d *deployment, done func() bool) error {
	const interval = 100 * time.Millisecond
	return withClient(d.first(), func(client *redis.Client) (err error) {
		for err == nil && done() && pause(ctx, interval) == nil {
			if d.metricsURL == "" {
				err = client.Info(ctx, "all").Err()
			} else {
				err = fetch(d.metricsURL)
			}
		}
		return err
	})
}

func fetch(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func churnSubscriptions(ctx context.Context, d *deployment, done func() bool) error {
	return withClient(d.first(), func(client *redis.Client) error {
		subscriber := client.SSubscribe(ctx)
		defer subscriber.Close()
		for i := 0; done(); i++ {
			name := fmt.Sprint("churn.", i)
			for _, change := range []func(context.Context, ...string) error{subscriber.SSubscribe, subscriber.SUnsubscribe} {
				if err := change(ctx, name); err != nil {
					return err
				}
				if _, err := subscriber.Receive(ctx); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func churnConnections(ctx context.Context, d *deployment, done func() bool) error {
	for i := 0; done(); i++ {
		_, err := d.hold(ctx, load.ShardChannel, []string{fmt.Sprint("churn.", i)})
		d.release()
		if err != nil {
			return err
		}
	}
	return nil
}
