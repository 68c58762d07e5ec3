package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
	"github.com/slotcast/slotcast/slots"
)

func nodeFaults() []scenario {
	return []scenario{
		fault("kill", "a primary is killed", faultyCluster, killPrimary,
			within("replica promoted", 500*time.Millisecond), none("its subscriber cut off")),
		fault("freeze", "a primary is frozen, and then thawed", faultyCluster, freezePrimary,
			within("replica promoted", 3*time.Second), figure{name: "a replica after thawing", unit: bench.Nanoseconds}),
		fault("resets", "all bus connections are reset 10 times under full load", proxiedCluster, resetLinks,
			none("messages lost"), none("repeated or reordered"), none("subscribers closed")),
		fault("frozen-peer", "600 MB are published while a replica is frozen for 8 s", faultyCluster, floodFrozenPeer,
			atMost("sender grows", bench.Bytes, 300*megabyte), within("longest publish", 3*time.Second),
			atMost("publishes over 0.5 s", bench.Count, 1), none("healthy peer's subscriber missed some"), none("missed some and not told")),
		fault("flood", "8 publishers flood one of six nodes for 5 s, with no subscriber", faultyCluster, floodNobody,
			atMost("sender grows", bench.Bytes, 300*megabyte)),
		fault("starved", "publish6 for 60 s beside two busy loops per core; then a primary is frozen", faultyCluster, starve,
			none("false failovers"), none("messages lost"), within("replica promoted", 3*time.Second)),
	}
}

func healthyClusters() []scenario {
	thirty := proxiedCluster
	thirty.shards = 15
	formed, cpu := figure{name: "formed", unit: bench.Nanoseconds}, figure{name: "idle CPU per node and second", unit: bench.Nanoseconds}
	const traffic = "idle bytes per node and second"
	return []scenario{
		fault("six", "6 nodes form a cluster and idle", proxiedCluster, idleCluster, formed, cpu, atMost(traffic, bench.Bytes, 10e3)),
		fault("thirty", "30 nodes form a cluster and idle", thirty, idleCluster, formed, cpu, figure{name: traffic, unit: bench.Bytes}),
	}
}

func (d *deployment) process(addr string) *launch.Process {
	return d.processes[slices.Index(d.addrs(), addr)]
}

// failoverPair returns the two members of the last shard, once the replica could take over.
func (d *deployment) failoverPair(ctx context.Context) (primary *launch.Process, primaryAddr, replica string, err error) {
	nodes := d.topology[len(d.topology)-1].Nodes
	_, err = awaitInfo(ctx, nodes[1], "replication", "master_link_status:up")
	return d.process(nodes[0]), nodes[0], nodes[1], err
}

func awaitPromotion(ctx context.Context, replica string) (float64, error) {
	return awaitInfo(ctx, replica, "replication", "role:master")
}

func killPrimary(ctx context.Context, t trial) ([]float64, error) {
	primary, _, replica, err := t.failoverPair(ctx)
	if err != nil {
		return nil, err
	}
	names := numbered(channelPrefix+"%d", 100)
	room := names[slices.IndexFunc(names, func(name string) bool { return t.topology[len(t.topology)-1].Slots.Has(slots.Of([]byte(name))) })]
	subscriber, subscribeErr := t.listen(ctx, replica, load.ShardChannel, room)
	publisher, publishErr := t.listen(ctx, replica, load.ShardChannel)
	if err := errors.Join(subscribeErr, publishErr); err != nil {
		return nil, err
	}
	primary.Signal(syscall.SIGKILL)
	promoted, err := awaitPromotion(ctx, replica)
	if err != nil {
		return nil, err
	}
	err = publisher.Publish(ctx, load.ShardChannel, []string{room}, nil)
	return []float64{promoted, countIf(receive(ctx, subscriber, 1)() != nil)}, err
}

func freezePrimary(ctx context.Context, t trial) ([]float64, error) {
	primary, addr, replica, err := t.failoverPair(ctx)
	if err != nil {
		return nil, err
	}
	primary.Signal(syscall.SIGSTOP)
	promoted, promoteErr := awaitPromotion(ctx, replica)
	primary.Signal(syscall.SIGCONT)
	demoted, demoteErr := awaitInfo(ctx, addr, "replication", "role:slave")
	return []float64{promoted, demoted}, errors.Join(promoteErr, demoteErr)
}

func resetLinks(ctx context.Context, t trial) ([]float64, error) {
	const resets, interval = 10, 250 * time.Millisecond
	session, err := t.openLossy(ctx, with(toReplica, func(s *load.Shape) { s.Sharded = false }))
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var group errgroup.Group
	group.Go(func() error {
		for range resets {
			_ = pause(ctx, interval)
			for _, p := range t.proxies {
				p.Reset()
			}
		}
		return nil
	})
	r, err := session.Run(ctx, (resets+1)*interval)
	return []float64{float64(r.Lost), float64(r.Repeated + r.Reordered), float64(r.Disconnected)}, errors.Join(err, group.Wait())
}

func floodFrozenPeer(ctx context.Context, t trial) ([]float64, error) {
	const frozenFor = 8 * time.Second
	f := flood{publishers: 1, pipelines: 1500, pipeline: 40, payload: 10_000}
	frozen, healthy := t.addr(t.nodes()-1), t.addr(1)
	deaf, deafErr := t.listen(ctx, frozen, load.Channel, floodChannel)
	spared, sparedErr := t.listen(ctx, healthy, load.Channel, floodChannel)
	if err := errors.Join(deafErr, sparedErr); err != nil {
		return nil, err
	}
	finishDeaf, finishSpared := receive(ctx, deaf, f.messages()), receive(ctx, spared, f.messages())
	t.process(frozen).Signal(syscall.SIGSTOP)
	thawAt := time.Now().Add(frozenFor)
	var w waits
	growth, err := t.peakGrowth(ctx, func() error { return f.publish(ctx, t.deployment, t.addr(0), &w) })
	_ = pause(ctx, time.Until(thawAt))
	t.process(frozen).Signal(syscall.SIGCONT)
	untold := errors.Is(finishDeaf(), os.ErrDeadlineExceeded)
	return []float64{growth, float64(w.longest), float64(w.long), countIf(finishSpared() != nil), countIf(untold)}, err
}

func floodNobody(ctx context.Context, t trial) ([]float64, error) {
	f := flood{publishers: 8, pipelines: 10_000, pipeline: 250, payload: 1000}
	growth, err := t.peakGrowth(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if err := f.publish(ctx, t.deployment, t.addr(0), new(waits)); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return []float64{growth}, err
}

func starve(ctx context.Context, t trial) ([]float64, error) {
	for range 2 * runtime.NumCPU() {
		hog, err := launch.StartProcess(exec.Command("sh", "-c", "while :; do :; done"), os.DevNull)
		if err != nil {
			return nil, err
		}
		defer hog.Kill()
	}
	session, err := t.openLossy(ctx, publish6)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	before, beforeErr := t.epoch(ctx)
	result, runErr := session.Run(ctx, time.Minute)
	after, afterErr := t.epoch(ctx)
	primary, _, replica, pairErr := t.failoverPair(ctx)
	if err := errors.Join(beforeErr, runErr, afterErr, pairErr); err != nil {
		return nil, err
	}

	loading, unload := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error {
		_, _ = session.Run(loading, faultTimeout) // it is cut short
		return nil
	})
	_ = pause(ctx, time.Second)
	primary.Signal(syscall.SIGSTOP)
	promoted, err := awaitPromotion(ctx, replica)
	unload()
	return []float64{float64(after - before), float64(result.Lost), promoted}, errors.Join(err, group.Wait())
}

// epoch rises with each failover.
func (d *deployment) epoch(ctx context.Context) (epoch int, err error) {
	err = withClient(d.first(), func(c *redis.Client) error {
		info, err := c.ClusterInfo(ctx).Result()
		match := epochField.FindStringSubmatch(info)
		if err != nil || match == nil {
			return fmt.Errorf("no epoch in CLUSTER INFO: %w", err)
		}
		epoch, err = strconv.Atoi(match[1])
		return err
	})
	return epoch, err
}

var epochField = regexp.MustCompile(`cluster_current_epoch:(\d+)`)

func idleCluster(ctx context.Context, t trial) ([]float64, error) {
	const settle, idle = 3 * time.Second, 4 * time.Second
	forwarded := func() (bytes int64) {
		for _, p := range t.proxies {
			bytes += p.Forwarded()
		}
		return bytes
	}
	_ = pause(ctx, settle)
	cpuBefore, beforeErr := t.cpu()
	bytesBefore := forwarded()
	_ = pause(ctx, idle)
	cpuAfter, afterErr := t.cpu()
	nodeSeconds := float64(t.nodes()) * idle.Seconds()
	return []float64{float64(t.forming), float64(cpuAfter-cpuBefore) / nodeSeconds, float64(forwarded()-bytesBefore) / nodeSeconds},
		errors.Join(beforeErr, afterErr)
}
