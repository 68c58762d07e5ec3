// Package bench is `slotcast bench`: it puts one load on a cluster with PUBLISH
// and then with SPUBLISH, and reports what each cost. Subscribers count what
// arrives, and the other figures come from the nodes' own counters.
package bench

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
)

const (
	channelsPerNode = 2
	maxNodes        = 256
	// Nodes that share one machine's cores need longer the more of them there are.
	leastNodeTimeout, nodeTimeoutPerNode = 2 * time.Second, 300 * time.Millisecond
	leastStartTime, startTimePerNode     = 30 * time.Second, 2 * time.Second
)

// Options says what to measure.
type Options struct {
	// Target is an existing cluster. Without an address, bench starts a cluster
	// of each size in Nodes, with Replicas in each shard and more Settings.
	Target   console.Target
	Nodes    []int
	Replicas int
	Settings []string

	// Shape may leave Publishers and Channels at 0, to go by the cluster's size.
	Shape        load.Shape
	Duration     time.Duration
	DrainTimeout time.Duration
	// Prefix starts every channel name; a random part follows it.
	Prefix string
	// Progress is a terminal, or nil.
	Progress io.Writer
}

// Validate finds what mistakes it can before anything is started.
func (o *Options) Validate() error {
	if o.Replicas < 0 || o.Replicas >= maxNodes {
		return fmt.Errorf("replicas must be between 0 and %d, not %d", maxNodes-1, o.Replicas)
	}
	if o.DrainTimeout <= 0 {
		return fmt.Errorf("the drain timeout must be above 0, not %v", o.DrainTimeout)
	}
	for _, nodes := range o.Nodes {
		if nodes < 1 || nodes > maxNodes {
			return fmt.Errorf("nodes must be between 1 and %d, not %d", maxNodes, nodes)
		}
		if nodes%(1+o.Replicas) != 0 {
			return fmt.Errorf("%s cannot be split into shards of %d: change --nodes or --replicas", console.Plural(nodes, "node"), 1+o.Replicas)
		}
	}
	return cmp.Or(load.ValidateDuration(o.Duration), o.shapeFor(1).Validate())
}

func (o *Options) shapeFor(nodes int) load.Shape {
	shape := o.Shape
	shape.Publishers = cmp.Or(shape.Publishers, nodes)
	shape.Channels = cmp.Or(shape.Channels, channelsPerNode*nodes)
	return shape
}

// Measure does all the runs. After an error, the report has those that finished.
func Measure(ctx context.Context, options Options) (*Report, error) {
	b := &bench{Options: options, report: &Report{}, progress: progress{options.Progress}}
	defer b.progress.show("")
	err := b.measure(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return b.report, err
}

type bench struct {
	Options
	report   *Report
	progress progress
}

func (b *bench) measure(ctx context.Context) error {
	if b.Target.Addr != "" {
		return b.measureCluster(ctx, b.Target, false)
	}
	for _, nodes := range b.Nodes {
		if err := b.measureOwn(ctx, nodes); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureOwn(ctx context.Context, nodes int) error {
	b.progress.show("starting " + console.Plural(nodes, "node"))
	starting, cancel := context.WithTimeout(ctx, leastStartTime+time.Duration(nodes)*startTimePerNode)
	defer cancel()
	nodeTimeout := max(leastNodeTimeout, time.Duration(nodes)*nodeTimeoutPerNode)
	started, err := launch.Start(starting, launch.Options{
		Shards:   nodes / (1 + b.Replicas),
		Replicas: b.Replicas,
		// In the environment, so that the user's settings win.
		Env:  []string{"SLOTCAST_CLUSTER_NODE_TIMEOUT=" + strconv.FormatInt(nodeTimeout.Milliseconds(), 10)},
		Args: b.Settings,
	})
	if err != nil {
		return err
	}
	defer started.Kill()
	return b.measureCluster(ctx, console.Target{Addr: started.Nodes[0].Addr()}, true)
}

// measureCluster changes a setting only on a cluster of our own.
func (b *bench) measureCluster(ctx context.Context, target console.Target, own bool) error {
	cluster, err := connect(ctx, target)
	if err != nil {
		return err
	}
	defer cluster.close()
	for _, command := range []Command{Publish, SPublish} {
		if err := b.run(ctx, cluster, command); err != nil {
			return err
		}
	}
	if !own || cluster.read(ctx).routing() == string(config.RoutingInterest) {
		return nil
	}
	if err := cluster.routeByInterest(ctx); err != nil {
		return err
	}
	return b.run(ctx, cluster, Publish)
}

func (b *bench) run(ctx context.Context, cluster *cluster, command Command) error {
	const randomLetters = 4
	shape := b.shapeFor(len(cluster.nodes))
	shape.Sharded = command == SPublish
	session, err := load.Open(ctx, load.Config{
		Shape:        shape,
		Dialer:       load.Dialer{Dialect: load.RESP{User: cluster.target.User, Password: cluster.target.Password}, TLS: cluster.target.TLS},
		Topology:     cluster.topology,
		Prefix:       b.Prefix + strings.ToLower(rand.Text()[:randomLetters]) + ":",
		DrainTimeout: b.DrainTimeout,
	})
	if err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	defer session.Close()

	before := cluster.read(ctx)
	run := newRun(command, shape, cluster.topology, before)
	stopProgress := b.progress.follow(run, b.Duration, session.Delivered)
	result, err := session.Run(ctx, b.Duration)
	stopProgress()
	if err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	run.recordResult(result)
	run.recordCosts(change{before, cluster.readSettled(ctx)})
	b.report.Runs = append(b.report.Runs, run)
	return nil
}
