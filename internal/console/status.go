package console

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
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
	client := target.client(target.Addr)
	defer client.Close()
	first, err := takeSample(ctx, client)
	if err != nil {
		return nil, explain(target.Addr, err)
	}
	if first.state() == stateStandalone {
		node := &Node{Addr: target.Addr, Role: rolePrimary, Health: healthOnline, Load: first.loadSince(first)}
		if first.fields["role"] == "slave" {
			node.Role = roleReplica
		}
		return &Status{State: stateStandalone, Shards: []Shard{{Nodes: []*Node{node}}}}, nil
	}
	shards, err := target.readShards(ctx, client)
	if err != nil {
		return nil, explain(target.Addr, err)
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
	client := target.client(target.Addr)
	defer client.Close()
	sample, err := takeSample(ctx, client)
	if err != nil {
		return explain(target.Addr, err)
	}
	if state := sample.state(); state != "ok" && state != stateStandalone {
		return fmt.Errorf("%s answers, but its cluster_state is %s", target.Addr, printable(state))
	}
	_, err = fmt.Fprintln(out, "ok")
	return err
}

func (n *Node) measure(ctx context.Context, target Target, interval time.Duration) {
	client := target.client(n.Addr)
	defer client.Close()
	if before, err := takeSample(ctx, client); err == nil {
		sleep(ctx, interval)
		if after, err := takeSample(ctx, client); err == nil {
			n.Load = after.loadSince(before)
			return
		}
	}
	n.Health = healthUnreachable
}

// sample is the fields of a node's INFO and CLUSTER INFO at one time.
type sample struct {
	at     time.Time
	fields map[string]string
}

func takeSample(ctx context.Context, client *redis.Client) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	text, err := client.Info(ctx).Result()
	if strings.Contains(text, "cluster_enabled:1") {
		var clusterText string
		clusterText, err = client.ClusterInfo(ctx).Result()
		text += "\n" + clusterText
	}
	s := sample{at: time.Now(), fields: map[string]string{}}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		s.fields[name] = value
	}
	return s, err
}

func (s sample) state() string {
	if state, ok := s.fields["cluster_state"]; ok {
		return state
	}
	return stateStandalone
}

// sum adds up fields, and returns nil if the node has none of them.
func (s sample) sum(names ...string) (total *float64) {
	for _, name := range names {
		if value, err := strconv.ParseFloat(s.fields[name], 64); err == nil {
			if total != nil {
				value += *total
			}
			total = &value
		}
	}
	return total
}

func (s sample) loadSince(before sample) *Load {
	rate := func(names ...string) *float64 {
		from, to := before.sum(names...), s.sum(names...)
		if from == nil || to == nil || *to < *from {
			return nil
		}
		return new(math.Round((*to - *from) / s.at.Sub(before.at).Seconds()))
	}
	return &Load{
		Clients:      s.sum("connected_clients"),
		PublishRate:  rate("cluster_stats_messages_publish_sent"),
		SPublishRate: rate("cluster_stats_messages_publishshard_sent"),
		ByteRate:     rate("cluster_stats_bytes_publish_sent", "cluster_stats_bytes_publishshard_sent"),
	}
}
