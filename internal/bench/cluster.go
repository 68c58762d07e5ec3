package bench

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/load"
	"github.com/slotcast/slotcast/slots"
)

const (
	settleInterval = 50 * time.Millisecond
	// settleTries ends the wait on a cluster that others publish to as well.
	settleTries    = 20
	routingTimeout = time.Minute
)

// Discover returns the live members of the shards that have slots. A standalone
// server counts as one shard.
func Discover(ctx context.Context, target console.Target) (load.Topology, error) {
	client := target.Client(target.Addr)
	defer client.Close()
	shards, err := target.ReadShards(ctx, client)
	if err != nil {
		if strings.Contains(err.Error(), "cluster support disabled") {
			return load.Unsharded(target.Addr), nil
		}
		return nil, console.Explain(target.Addr, err)
	}
	var topology load.Topology
	for _, listed := range shards {
		var shard load.Shard
		for _, span := range listed.Slots {
			shard.Slots.AddRange(slots.Range{First: span[0], Last: min(span[1], slots.Count-1)})
		}
		for _, node := range listed.Nodes {
			// Redis calls a replica "loading" until its primary has written a key.
			if !strings.HasPrefix(node.Health, "fail") {
				shard.Nodes = append(shard.Nodes, node.Addr)
			}
		}
		if shard.Slots.Len() > 0 && len(shard.Nodes) > 0 {
			topology = append(topology, shard)
		}
	}
	if len(topology) == 0 {
		return nil, fmt.Errorf("%s knows no live node that has slots: form the cluster first", target.Addr)
	}
	return topology, nil
}

// cluster is the servers under test, with a connection to each for its counters.
type cluster struct {
	target   console.Target
	topology load.Topology
	nodes    []*redis.Client
}

func connect(ctx context.Context, target console.Target) (*cluster, error) {
	topology, err := Discover(ctx, target)
	if err != nil {
		return nil, err
	}
	c := &cluster{target: target, topology: topology}
	for _, addr := range topology.Nodes() {
		c.nodes = append(c.nodes, target.Client(addr))
	}
	return c, nil
}

func (c *cluster) close() {
	for _, node := range c.nodes {
		_ = node.Close()
	}
}

// routeByInterest changes the mode, and waits until it has taken hold: a node
// goes on broadcasting to a peer until it has learnt what that peer wants.
func (c *cluster) routeByInterest(ctx context.Context) error {
	err := c.onEachNode(func(node *redis.Client) error {
		return node.ConfigSet(ctx, "publish-routing", string(config.RoutingInterest)).Err()
	})
	links := float64(len(c.nodes) * (len(c.nodes) - 1))
	for deadline := time.Now().Add(routingTimeout); err == nil && time.Now().Before(deadline); time.Sleep(settleInterval) {
		before := c.read(ctx)
		err = c.onEachNode(func(node *redis.Client) error { return node.Publish(ctx, "unheard", "").Err() })
		if saved := (change{before, c.read(ctx)}).of(Publish.field("messages", "saved")); saved != nil && *saved == links {
			return err
		}
	}
	return cmp.Or(err, fmt.Errorf("interest routing did not take hold within %v", routingTimeout))
}

func (c *cluster) onEachNode(do func(*redis.Client) error) error {
	for _, node := range c.nodes {
		if err := do(node); err != nil {
			return console.Explain(node.Options().Addr, err)
		}
	}
	return nil
}

// read samples every node. One that refuses or fails has no fields, which makes
// the figures that need them unavailable.
func (c *cluster) read(ctx context.Context) counters {
	samples := make(counters, len(c.nodes))
	var reading sync.WaitGroup
	for i, node := range c.nodes {
		reading.Go(func() { samples[i], _ = console.TakeSample(ctx, node) })
	}
	reading.Wait()
	return samples
}

// readSettled waits for the bus to fall quiet: subscribers have drained, but
// messages may still be on their way to nodes that have none.
func (c *cluster) readSettled(ctx context.Context) counters {
	latest := c.read(ctx)
	for range settleTries {
		time.Sleep(settleInterval)
		previous := latest
		if latest = c.read(ctx); !(change{previous, latest}).busMoved() {
			break
		}
	}
	return latest
}
