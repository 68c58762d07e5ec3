package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/load"
)

const (
	channelPrefix = "room."
	// warmUpShare is how much shorter than a round its unmeasured first run is.
	warmUpShare = 10
	// drainTimeout allows for Redis's scan of 100,000 patterns for each message.
	drainTimeout = 30 * time.Second
)

var deliveries = []figure{{unit: bench.PerSecond}}

// throughput is the scenario that measures a shape's deliveries per second.
func throughput(name, about string, shape load.Shape, setup setup) scenario {
	return scenario{
		name: name, about: about, figures: deliveries, setup: setup,
		measure: func(ctx context.Context, t trial) (sample, error) {
			result, sample, err := t.drive(ctx, shape)
			sample.values = []float64{result.PerSecond(result.Delivered)}
			return sample, err
		},
	}
}

// drive puts a load on the deployment, and measures the CPU that it takes.
func (t trial) drive(ctx context.Context, shape load.Shape) (load.Result, sample, error) {
	session, err := t.warmUp(ctx, shape)
	if err != nil {
		return load.Result{}, sample{}, err
	}
	defer session.Close()
	return t.run(ctx, session)
}

func (t trial) warmUp(ctx context.Context, shape load.Shape) (*load.Session, error) {
	config := load.Config{
		Shape: shape, Dialer: t.dialer, Topology: t.topology,
		Prefix: channelPrefix, Threads: t.threads, DrainTimeout: drainTimeout,
	}
	if t.server.speaksNATS {
		config.Dialect = natsDialect{unconfirmed: shape.Lockstep}
	}
	session, err := load.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	if t.server.speaksNATS && t.cluster {
		_ = pause(ctx, natsInterestPause)
	}
	if _, err := runFlawless(ctx, session, t.duration/warmUpShare); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (t trial) run(ctx context.Context, session *load.Session) (result load.Result, s sample, err error) {
	s, err = t.meter(func() (int64, error) {
		result, err = runFlawless(ctx, session, t.duration)
		return result.Delivered, err
	})
	return result, s, err
}

func runFlawless(ctx context.Context, session *load.Session, duration time.Duration) (load.Result, error) {
	result, err := session.Run(ctx, duration)
	if err != nil {
		return result, err
	}
	return result, result.Fault()
}

// meter divides the CPU time that some work takes by the deliveries that it reports.
func (t trial) meter(work func() (delivered int64, err error)) (sample, error) {
	serverBefore, beforeErr := t.cpu()
	generatorBefore := ownCPU()
	delivered, workErr := work()
	generator := ownCPU() - generatorBefore
	serverAfter, afterErr := t.cpu()
	return sample{
		serverCPU:    float64(serverAfter-serverBefore) / float64(delivered),
		generatorCPU: float64(generator) / float64(delivered),
	}, errors.Join(workErr, beforeErr, afterErr)
}

// ownCPU includes finished children, for the sake of redis-benchmark.
func ownCPU() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

// besideIdlePatterns adds patterns that match no channel. The format has one %d.
func (s scenario) besideIdlePatterns(format string, count int) scenario {
	s.prepare = func(ctx context.Context, d *deployment) error {
		_, err := d.hold(ctx, load.Pattern, numbered(format, count))
		return err
	}
	return s
}

func numbered(format string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

// chore is work that goes on beside a load. It calls done after each step, and
// ends when that returns false.
type chore func(ctx context.Context, d *deployment, done func() bool) error

// throughputBeside measures deliveries per second while a chore goes on, and
// the chore's own rate if that has a name.
func throughputBeside(name, about string, shape load.Shape, setup setup, choreName string, chore chore) scenario {
	figures := deliveries
	if choreName != "" {
		figures = []figure{{name: "deliveries", unit: bench.PerSecond}, {name: choreName, unit: bench.PerSecond}}
	}
	measure := func(ctx context.Context, t trial) (sample, error) {
		session, err := t.warmUp(ctx, shape)
		if err != nil {
			return sample{}, err
		}
		defer session.Close()
		var steps atomic.Int64
		var over atomic.Bool
		var group errgroup.Group
		group.Go(func() error {
			return chore(ctx, t.deployment, func() bool { steps.Add(1); return !over.Load() })
		})
		result, sample, err := t.run(ctx, session)
		over.Store(true)
		sample.values = []float64{result.PerSecond(result.Delivered), result.PerSecond(steps.Load())}
		return sample, errors.Join(err, group.Wait())
	}
	return scenario{name: name, about: about, figures: figures, setup: setup, measure: measure}
}

// latency is the scenario that measures percentiles of a timed shape.
func latency(name, about string, setup setup, shapeFor func(context.Context, trial) (load.Shape, error), percentiles ...float64) scenario {
	s := scenario{name: name, about: about, setup: setup}
	for _, percentile := range percentiles {
		s.figures = append(s.figures, figure{name: fmt.Sprint("p", percentile), unit: bench.Nanoseconds})
	}
	s.measure = func(ctx context.Context, t trial) (sample, error) {
		shape, err := shapeFor(ctx, t)
		if err != nil {
			return sample{}, err
		}
		result, sample, err := t.drive(ctx, shape)
		if err != nil {
			return sample, err
		}
		for _, percentile := range percentiles {
			sample.values = append(sample.values, float64(result.Latency.ValueAtQuantile(percentile)))
		}
		return sample, nil
	}
	return s
}

// atHalfRate fixes a shape's rate at half of what the reference server manages.
func atHalfRate(shape load.Shape) func(context.Context, trial) (load.Shape, error) {
	return func(ctx context.Context, t trial) (load.Shape, error) {
		if shape.Rate > 0 {
			return shape, nil
		}
		if t.deployment = t.reference; t.deployment == nil {
			return shape, errors.New("the server that sets the rate did not start")
		}
		result, _, err := t.drive(ctx, shape)
		if err == nil {
			shape.Rate = int(result.PerSecond(result.Published) / 2)
		}
		return shape, err
	}
}
