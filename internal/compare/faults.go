package main

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/load"
)

const (
	megabyte = 1e6
	// faultTimeout bounds the wait for something that must happen.
	faultTimeout = 30 * time.Second
	// stragglerTimeout is how long a subscriber may get nothing before the rest counts as lost.
	stragglerTimeout = 3 * time.Second
	probePause       = 2 * time.Millisecond
)

var (
	faultyCluster  = setup{cluster: true, args: []string{"--cluster-node-timeout", "2000"}}
	proxiedCluster = setup{cluster: true, args: faultyCluster.args, proxied: true}
)

// faultScenarios break servers and misuse them. What that costs is a figure, not a failure.
func faultScenarios() []scenario {
	return slices.Concat(nodeFaults(), clientFaults(), healthyClusters())
}

func fault(name, about string, setup setup, measure func(context.Context, trial) ([]float64, error), figures ...figure) scenario {
	return scenario{
		name: name, about: about, setup: setup, figures: figures, respOnly: true, fresh: true, isFault: true,
		measure: func(ctx context.Context, t trial) (sample, error) {
			values, err := measure(ctx, t)
			return sample{values: values}, err
		},
	}
}

func atMost(name string, unit bench.Unit, limit float64) figure {
	return figure{name: name, unit: unit, limit: &limit}
}

func within(name string, limit time.Duration) figure {
	return atMost(name, bench.Nanoseconds, float64(limit))
}

func none(name string) figure { return atMost(name, bench.Count, 0) }

func countIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// awaitInfo returns how long it takes for a node's INFO to hold a line.
func awaitInfo(ctx context.Context, addr, section, line string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, faultTimeout)
	defer cancel()
	began := time.Now()
	err := withClient(addr, func(c *redis.Client) error {
		return poll(ctx, probePause, func() error { return expect(c.Info(ctx, section), line+"\r\n") })
	})
	return float64(time.Since(began)), err
}

// receive reads a subscriber's messages in the background. The function that it
// returns gives them a last chance to arrive, and returns why they did not.
func receive(ctx context.Context, subscriber *load.Conn, messages int) (finish func() error) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() { done <- subscriber.AwaitMessages(ctx, messages) }()
	return func() error {
		defer cancel()
		defer time.AfterFunc(stragglerTimeout, cancel).Stop()
		return <-done
	}
}

// beside repeats a step while some work goes on.
func beside(ctx context.Context, step, work func() error) error {
	ctx, done := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() (err error) {
		for err == nil && pause(ctx, probePause) == nil {
			err = step()
		}
		return err
	})
	group.Go(func() error {
		defer done()
		return work()
	})
	return group.Wait()
}

// peakGrowth returns by how much the first process's memory rose during some work.
func (d *deployment) peakGrowth(ctx context.Context, work func() error) (float64, error) {
	before, err := d.resident()
	if err != nil {
		return 0, err
	}
	peak := before
	err = beside(ctx, func() error {
		_ = pause(ctx, 50*time.Millisecond) // reading the size walks the process's pages
		size, err := d.resident()
		peak = max(peak, size)
		return err
	}, work)
	return peak - before, err
}

// waits records how long calls took.
type waits struct {
	mu      sync.Mutex
	longest time.Duration
	long    int // of over half a second
}

func (w *waits) time(call func() error) error {
	began := time.Now()
	err := call()
	took := time.Since(began)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.longest = max(w.longest, took)
	if took > time.Second/2 {
		w.long++
	}
	return err
}

// bystanderWait returns the longest that another client waited, to subscribe or
// to publish, during some work.
func (d *deployment) bystanderWait(ctx context.Context, work func() error) (float64, error) {
	var conns [2]*load.Conn
	for i := range conns {
		conn, err := d.dialer.Dial(ctx, d.first())
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		conns[i] = conn
	}
	var w waits
	err := beside(ctx, func() error {
		if err := w.time(func() error { return conns[0].Subscribe(ctx, load.Channel, []string{"bystander"}) }); err != nil {
			return err
		}
		return w.time(func() error { return conns[1].Publish(ctx, load.Channel, []string{"nobody"}, nil) })
	}, work)
	return float64(w.longest), err
}

// flood is classic messages on one channel, sent to a node as fast as it takes them.
type flood struct{ publishers, pipelines, pipeline, payload int }

const floodChannel = "flood"

func (f flood) messages() int { return f.publishers * f.pipelines * f.pipeline }

func (f flood) publish(ctx context.Context, d *deployment, addr string, w *waits) error {
	names, payload := slices.Repeat([]string{floodChannel}, f.pipeline), make([]byte, f.payload)
	var group errgroup.Group
	for range f.publishers {
		group.Go(func() error {
			conn, err := d.dialer.Dial(ctx, addr)
			if err != nil {
				return err
			}
			defer conn.Close()
			for i := 0; i < f.pipelines && err == nil; i++ {
				err = w.time(func() error { return conn.Publish(ctx, load.Channel, names, payload) })
			}
			return err
		})
	}
	return group.Wait()
}

// openLossy opens a load that does not wait long for lost messages.
func (t trial) openLossy(ctx context.Context, shape load.Shape) (*load.Session, error) {
	return load.Open(ctx, load.Config{
		Shape: shape, Dialer: t.dialer, Topology: t.topology, Prefix: channelPrefix, Threads: t.threads, DrainTimeout: stragglerTimeout,
	})
}
