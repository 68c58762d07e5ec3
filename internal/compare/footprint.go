package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/load"
)

// settlePause lets a new process finish starting before it is read.
const settlePause = 200 * time.Millisecond

// memory is the scenario that measures by how much a new process has grown,
// some time after work, for each of count things.
func memory(name, about string, count int, wait time.Duration, work func(context.Context, trial) error) scenario {
	measure := func(ctx context.Context, t trial) (sample, error) {
		_ = pause(ctx, settlePause)
		before, err := t.resident()
		if err != nil {
			return sample{}, err
		}
		if err := work(ctx, t); err != nil {
			return sample{}, err
		}
		_ = pause(ctx, wait)
		after, err := t.resident()
		// At least one page, so that there is a ratio.
		growth := max(after-before, float64(os.Getpagesize()))
		return sample{values: []float64{growth / float64(count)}}, err
	}
	return scenario{name: name, about: about, figures: []figure{{unit: bench.Bytes}}, fresh: true, rounds: 3, measure: measure}
}

// holdSubscribers gives each name a connection of its own.
func (d *deployment) holdSubscribers(ctx context.Context, kind load.Kind, names []string) error {
	for i := range names {
		if _, err := d.hold(ctx, kind, names[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// idleSubscribers leaves subscribers that have each had one message.
func idleSubscribers(count int) func(context.Context, trial) error {
	return func(ctx context.Context, t trial) error {
		names := numbered(channelPrefix+"%d", count)
		if err := t.holdSubscribers(ctx, load.ShardChannel, names); err != nil {
			return err
		}
		subscribers := t.held
		publisher, err := t.hold(ctx, load.ShardChannel, nil)
		if err != nil {
			return err
		}
		if err := publisher.Publish(ctx, load.ShardChannel, names, make([]byte, usualPayload)); err != nil {
			return err
		}
		for _, subscriber := range subscribers {
			if err := subscriber.AwaitMessages(ctx, 1); err != nil {
				return err
			}
		}
		return nil
	}
}

// subscriptions leaves one connection with many channels.
func subscriptions(count int) func(context.Context, trial) error {
	return func(ctx context.Context, t trial) error {
		_, err := t.hold(ctx, load.ShardChannel, numbered(channelPrefix+"%d", count))
		return err
	}
}

// burst brings subscriptions, connections and traffic, and takes them away again.
func burst(ctx context.Context, t trial) error {
	defer t.release()
	if _, err := t.hold(ctx, load.ShardChannel, numbered("burst.%d", 200_000)); err != nil {
		return err
	}
	_, _, err := t.drive(ctx, with(fanout, func(s *load.Shape) { s.Subscribers = 2000 }))
	return err
}

func measureStartup(_ context.Context, t trial) (sample, error) {
	return sample{values: []float64{float64(t.startup)}}, nil
}

// measureIdleCPU returns the nanoseconds of CPU used in each second.
func measureIdleCPU(ctx context.Context, t trial) (sample, error) {
	_ = pause(ctx, 2*time.Second) // for the work that setting up left behind
	before, beforeErr := t.cpu()
	_ = pause(ctx, t.duration)
	after, afterErr := t.cpu()
	// At least a microsecond, so that there is a ratio.
	used := max(after-before, time.Microsecond)
	return sample{values: []float64{float64(used) / t.duration.Seconds()}}, errors.Join(beforeErr, afterErr)
}

func withSubscribers(connections, channels int) func(context.Context, *deployment) error {
	return func(ctx context.Context, d *deployment) error {
		if _, err := d.hold(ctx, load.Channel, numbered(channelPrefix+"%d", channels)); err != nil {
			return err
		}
		return d.holdSubscribers(ctx, load.Channel, numbered("user.%d", connections))
	}
}

// adminCommands times commands that operators and clients send to a large node.
func adminCommands() scenario {
	const repeats = 21
	commands := [][]any{{"PUBSUB", "CHANNELS"}, {"CLIENT", "LIST"}, {"INFO"}, {"CLUSTER", "SLOTS"}}
	s := scenario{
		name: "admin", about: "time per command on a cluster node with 100,000 channels and 5,000 clients",
		setup: setup{cluster: true}, prepare: withSubscribers(5000, 100_000),
	}
	for _, command := range commands {
		s.figures = append(s.figures, figure{name: strings.TrimSpace(fmt.Sprintln(command...)), unit: bench.Nanoseconds})
	}
	s.measure = func(ctx context.Context, t trial) (sample, error) {
		var times []float64
		err := withClient(t.first(), func(client *redis.Client) error {
			err := client.Ping(ctx).Err()
			for _, command := range commands {
				took := make([]time.Duration, repeats)
				for i := range took {
					began := time.Now()
					err = errors.Join(err, client.Do(ctx, command...).Err())
					took[i] = time.Since(began)
				}
				slices.Sort(took)
				times = append(times, float64(took[repeats/2]))
			}
			return err
		})
		return sample{values: times}, err
	}
	return s
}
