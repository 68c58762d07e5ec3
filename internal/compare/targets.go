package main

import (
	"context"
	"slices"
	"time"

	"github.com/slotcast/slotcast/internal/load"
)

const usualPayload = 100

var (
	pipe      = load.Shape{Publishers: 4, Pipeline: 256, Channels: 4, Subscribers: 1, Payload: usualPayload, Sharded: true}
	fanout    = load.Shape{Publishers: 2, Pipeline: 64, Channels: 1, Subscribers: 100, Payload: usualPayload, Sharded: true}
	rooms     = load.Shape{Publishers: 8, Pipeline: 32, Channels: 200, Subscribers: 5, Payload: 200, Sharded: true}
	patterns  = load.Shape{Publishers: 2, Pipeline: 128, Channels: 64, Subscribers: 1, Payload: usualPayload}
	spublish6 = load.Shape{Publishers: 6, Pipeline: 256, Channels: 12, Subscribers: 2, Payload: usualPayload, Sharded: true}
	publish6  = load.Shape{Publishers: 6, Pipeline: 256, Channels: 4, Subscribers: 6, Payload: usualPayload, Placement: load.OnAllNodes}
	single    = load.Shape{Publishers: 50, Pipeline: 1, Channels: 10, Subscribers: 1, Payload: usualPayload, Sharded: true}
	large     = load.Shape{Publishers: 2, Pipeline: 8, Channels: 1, Subscribers: 16, Payload: 32 << 10, Sharded: true}
	lockstep  = load.Shape{Publishers: 1, Pipeline: 1, Channels: 1, Subscribers: 1, Payload: usualPayload, Sharded: true, Lockstep: true}

	oneNode  = setup{}
	sixNodes = setup{cluster: true}
)

// targetScenarios are the loads on which slotcast has to beat the best peer.
func targetScenarios() []scenario {
	const idleCount, subscriptionCount = 10_000, 1_000_000
	inLockstep := func(context.Context, trial) (load.Shape, error) { return lockstep, nil }
	return []scenario{
		throughput("pipe", "4 publishers, pipeline 256, 4 channels x 1 subscriber, 100 B", pipe, oneNode).target(2.5, 4),
		throughput("fanout", "2 publishers, pipeline 64, 1 channel x 100, 100 B", fanout, oneNode).target(2, 3),
		throughput("rooms", "8 publishers, pipeline 32, 200 channels x 5, 200 B", rooms, oneNode).target(4, 8),
		throughput("patterns", "2 publishers, pipeline 128, 64 channels, PUBLISH, 5,000 patterns that do not match", patterns, oneNode).
			besideIdlePatterns("user.%d.*", 5000).target(3, 6),
		throughput("spublish6", "3 shards + 3 replicas, 6 publishers, pipeline 256, 12 channels x 2, 100 B", spublish6, sixNodes).target(2, 3),
		throughput("publish6", "6 nodes, 6 publishers, pipeline 256, 4 channels x 6, PUBLISH, 100 B", publish6, sixNodes).target(2, 3),
		throughput("single", "50 publishers, no pipeline, 10 channels x 1, 100 B", single, oneNode).target(1, 1.3),
		throughput("large", "2 publishers, pipeline 8, 1 channel x 16, 32 KiB", large, oneNode).target(1, 1.5),
		latency("latency", "one message at a time, publisher to subscriber, p50", oneNode, inLockstep, 50).target(1, 1.3),
		memory("conns", "resident bytes per idle subscriber, of 10,000", idleCount, 3*time.Second, idleSubscribers(idleCount)).target(1, 3),
		memory("subs", "resident bytes per subscription, of 1,000,000", subscriptionCount, time.Second, subscriptions(subscriptionCount)).target(1, 2),
	}
}

// target sets the ratios for a scenario with one figure.
func (s scenario) target(mustReach, aim float64) scenario {
	s.figures = slices.Clone(s.figures)
	s.figures[0].mustReach, s.figures[0].aim = mustReach, aim
	return s
}

// coreScenarios have publishers on different channels, which should gain from a
// second core.
func coreScenarios() []scenario {
	return []scenario{
		throughput("cores-pipe", "pipe", pipe, oneNode),
		throughput("cores-rooms", "rooms", rooms, oneNode),
		throughput("cores-single", "single", single, oneNode),
	}
}

// with returns a changed copy of a shape.
func with(shape load.Shape, change func(*load.Shape)) load.Shape {
	change(&shape)
	return shape
}
