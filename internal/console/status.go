package console

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// sampleTimeout bounds the wait for a node that may be frozen.
const sampleTimeout = 2 * time.Second

// Status is a cluster's state, as the target node sees it.
type Status struct {
	State  string  `json:"state"` // cluster_state, or "standalone"
	Shards []Shard `json:"shards"`
}

const stateStandalone = "standalone"

// Load is what a node is doing. A figure that it does not report is nil.
type Load struct {
	Clients *float64 `json:"clients"`
	// What it sends to the bus, per second.
	PublishRate  *float64 `json:"bus_publish_per_second"`
	SPublishRate *float64 `json:"bus_spublish_per_second"`
	ByteRate     *float64 `json:"bus_bytes_per_second"`
}

// ReadStatus asks the target for the cluster's nodes, and watches each of them
// for the interval.
func ReadStatus(ctx context.Context, target Target, interval time.Duration) (*Status, error) {
	client := target.Client(target.Addr)
	defer client.Close()
	first, err := sampleSoon(ctx, client)
	if err != nil {
		return nil, Explain(target.Addr, err)
	}
	if first.state() == stateStandalone {
		node := &Node{Addr: target.Addr, Role: rolePrimary, Health: healthOnline, Load: first.loadSince(first)}
		if first.Fields["role"] == "slave" {
			node.Role = roleReplica
			node.Upstream = &Upstream{net.JoinHostPort(first.Fields["master_host"], first.Fields["master_port"]), first.Fields["master_link_status"]}
		}
		return &Status{State: stateStandalone, Shards: []Shard{{Nodes: []*Node{node}}}}, nil
	}
	shards, err := target.ReadShards(ctx, client)
	if err != nil {
		return nil, Explain(target.Addr, err)
	}
	var measuring sync.WaitGroup
	for _, node := range allNodes(shards) {
		if node.Health == healthOnline {
			measuring.Go(func() { node.measure(ctx, target, interval) })
		}
	}
	measuring.Wait()
	return &Status{State: first.state(), Shards: shards}, ctx.Err()
}

// CheckHealth returns nil if the target answers, and is standalone or holds
// its cluster's state to be ok.
func CheckHealth(ctx context.Context, target Target, out io.Writer) error {
	client := target.Client(target.Addr)
	defer client.Close()
	now, err := sampleSoon(ctx, client)
	if err != nil {
		return Explain(target.Addr, err)
	}
	if state := now.state(); state != "ok" && state != stateStandalone {
		return fmt.Errorf("%s answers, but its cluster_state is %s", target.Addr, Printable(state))
	}
	_, err = fmt.Fprintln(out, "ok")
	return err
}

func (n *Node) measure(ctx context.Context, target Target, interval time.Duration) {
	client := target.Client(n.Addr)
	defer client.Close()
	if before, err := sampleSoon(ctx, client); err == nil {
		sleep(ctx, interval)
		if after, err := sampleSoon(ctx, client); err == nil {
			n.Load = after.loadSince(before)
			return
		}
	}
	n.Health = healthUnreachable
}

func sampleSoon(ctx context.Context, client *redis.Client) (Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	return TakeSample(ctx, client)
}
