package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
)

// crosscheckScenarios repeat pipe with clients that others wrote. These spend
// more CPU than the server does, so expect smaller ratios, in the same order.
func crosscheckScenarios() []scenario {
	return []scenario{
		{name: "redis-benchmark", about: "pipe, published and timed by redis-benchmark, to one subscriber", figures: deliveries, respOnly: true, measure: measureRedisBenchmark},
		{name: "go-redis", about: "pipe, published and received by go-redis", figures: deliveries, respOnly: true, measure: measureGoRedis},
	}
}

// crosscheckMessages is a whole number of pipelines for each publisher, and
// about a trial's work for Redis.
func (t trial) crosscheckMessages() int {
	const pipelinesPerSecond = 1000
	return max(int(t.duration.Seconds()*pipelinesPerSecond), 1) * pipe.Publishers * pipe.Pipeline
}

func measureRedisBenchmark(ctx context.Context, t trial) (sample, error) {
	program, err := findPeer("redis/bin/redis-benchmark")
	if err != nil {
		return sample{}, err
	}
	defer t.release()
	subscriber, err := t.hold(ctx, load.ShardChannel, numbered(channelPrefix+"%012d", pipe.Channels))
	if err != nil {
		return sample{}, err
	}
	messages := t.crosscheckMessages()
	args := fmt.Sprintf("-h %s -p %d -c %d -P %d -r %d -n %d --csv SPUBLISH %s__rand_int__ %s", launch.Host, t.port(0),
		pipe.Publishers, pipe.Pipeline, pipe.Channels, messages, channelPrefix, strings.Repeat("x", pipe.Payload))

	var output []byte
	sample, err := t.meter(func() (int64, error) {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return subscriber.AwaitMessages(ctx, messages) })
		group.Go(func() (err error) {
			output, err = exec.CommandContext(ctx, program, strings.Fields(args)...).Output()
			return err
		})
		return int64(messages), group.Wait()
	})
	if err != nil {
		return sample, err
	}
	table, err := csv.NewReader(bytes.NewReader(output)).ReadAll()
	if err != nil || len(table) != 2 || len(table[1]) < 2 {
		return sample, fmt.Errorf("redis-benchmark printed %q", output)
	}
	rate, err := strconv.ParseFloat(table[1][1], 64)
	sample.values = []float64{rate}
	return sample, err
}

func measureGoRedis(ctx context.Context, t trial) (result sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.duration+drainTimeout)
	defer cancel()
	run := goRedisRun{
		channels: numbered(channelPrefix+"%d", pipe.Channels),
		messages: int64(t.crosscheckMessages()),
		window:   semaphore.NewWeighted(goRedisWindow),
	}
	err = withClient(t.first(), func(client *redis.Client) (err error) {
		var subscribers []*redis.PubSub
		for _, channel := range run.channels {
			subscriber := client.SSubscribe(ctx, channel)
			defer subscriber.Close()
			if _, err := subscriber.Receive(ctx); err != nil {
				return err
			}
			subscribers = append(subscribers, subscriber)
		}
		began := time.Now()
		result, err = t.meter(func() (int64, error) { return run.messages, run.exchange(ctx, client, subscribers) })
		result.values = []float64{float64(run.messages) / time.Since(began).Seconds()}
		return err
	})
	return result, err
}

// goRedisWindow is about 16 MiB of messages.
const goRedisWindow = 100_000

type goRedisRun struct {
	channels []string
	messages int64
	received atomic.Int64
	window   *semaphore.Weighted
}

func (r *goRedisRun) exchange(ctx context.Context, client *redis.Client, subscribers []*redis.PubSub) error {
	group, ctx := errgroup.WithContext(ctx)
	closeAll := func() {
		for _, subscriber := range subscribers {
			_ = subscriber.Close()
		}
	}
	defer context.AfterFunc(ctx, closeAll)()
	for range pipe.Publishers {
		group.Go(func() error { return r.publish(ctx, client) })
	}
	for _, subscriber := range subscribers {
		group.Go(func() error {
			defer closeAll()
			return r.receive(subscriber)
		})
	}
	return group.Wait()
}

func (r *goRedisRun) publish(ctx context.Context, client *redis.Client) error {
	payload := strings.Repeat("x", pipe.Payload)
	for range int(r.messages) / pipe.Publishers / pipe.Pipeline {
		if err := r.window.Acquire(ctx, int64(pipe.Pipeline)); err != nil {
			return err
		}
		pipeline := client.Pipeline()
		for range pipe.Pipeline {
			pipeline.SPublish(ctx, r.channels[rand.IntN(len(r.channels))], payload)
		}
		if _, err := pipeline.Exec(ctx); err != nil {
			return err
		}
	}
	return nil
}

// receive ends when all subscribers together have had every message.
func (r *goRedisRun) receive(subscriber *redis.PubSub) error {
	for r.received.Load() < r.messages {
		if _, err := subscriber.ReceiveMessage(context.Background()); err != nil {
			if missing := r.messages - r.received.Load(); missing > 0 {
				return fmt.Errorf("%d messages are missing: %w", missing, err)
			}
		} else if r.received.Add(1)%int64(pipe.Pipeline) == 0 {
			r.window.Release(int64(pipe.Pipeline))
		}
	}
	return nil
}
