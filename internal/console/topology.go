package console

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/slots"
)

const (
	rolePrimary = "primary"
	roleReplica = "replica"

	healthOnline      = "online"
	healthUnreachable = "unreachable" // from here; the cluster holds it alive
)

// Shard is a primary, its replicas, and the slots that they serve.
type Shard struct {
	Slots [][2]slots.Slot `json:"slots"` // first and last of each range
	Nodes []*Node         `json:"nodes"` // the primary first
}

// Node is one member of a shard.
type Node struct {
	ID     string `json:"id,omitempty"`
	Addr   string `json:"addr"`
	Role   string `json:"role"`
	Health string `json:"health"`
	Load   *Load  `json:"load"` // nil unless it was measured
	// Upstream is set on a standalone replica.
	Upstream *Upstream `json:"upstream,omitempty"`
}

// Upstream is the node that a REPLICAOF link comes from.
type Upstream struct {
	Addr string `json:"addr"`
	Link string `json:"link"` // "up" or "down"
}

// ReadShards returns the cluster as one node sees it, in the order of the slots.
func (t Target) ReadShards(ctx context.Context, client *redis.Client) ([]Shard, error) {
	listed, err := client.ClusterShards(ctx).Result()
	if err != nil {
		return nil, err
	}
	shards := make([]Shard, len(listed))
	for i, entry := range listed {
		shard := &shards[i]
		shard.Slots = [][2]slots.Slot{}
		for _, span := range entry.Slots {
			shard.Slots = append(shard.Slots, [2]slots.Slot{slots.Slot(span.Start), slots.Slot(span.End)})
		}
		for _, member := range entry.Nodes {
			shard.Nodes = append(shard.Nodes, t.describe(member, client))
		}
		slices.SortFunc(shard.Nodes, func(a, b *Node) int {
			return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Addr, b.Addr))
		})
	}
	slices.SortStableFunc(shards, func(a, b Shard) int { return a.firstSlot() - b.firstSlot() })
	return shards, nil
}

func (t Target) describe(member redis.Node, source *redis.Client) *Node {
	port := member.Port
	if t.TLS != nil && member.TLSPort != 0 {
		port = member.TLSPort
	}
	node := &Node{ID: member.ID, Role: roleReplica, Health: member.Health}
	node.Addr = announced(member.Endpoint, strconv.FormatInt(port, 10), source)
	if member.Role == "master" {
		node.Role = rolePrimary
	}
	return node
}

// announced makes an address of what a node announced. No host means the host
// of the node that said it.
func announced(host, port string, source *redis.Client) string {
	if host == "" || host == "?" {
		host, _, _ = net.SplitHostPort(source.Options().Addr)
	}
	return net.JoinHostPort(strings.Trim(host, "[]"), port)
}

func (s Shard) firstSlot() int {
	if len(s.Slots) == 0 {
		return slots.Count
	}
	return int(s.Slots[0][0])
}

// slotsText spells the shard's slots, briefly if they are scattered.
func (s Shard) slotsText() string {
	const mostRanges = 3
	var ranges []string
	count := 0
	for _, span := range s.Slots {
		r := slots.Range{First: span[0], Last: span[1]}
		ranges = append(ranges, r.String())
		count += r.Len()
	}
	if len(ranges) > mostRanges {
		return strconv.Itoa(count) + " in " + Plural(len(ranges), "range")
	}
	return cmp.Or(strings.Join(ranges, ","), "none")
}

func allNodes(shards []Shard) (nodes []*Node) {
	for _, shard := range shards {
		nodes = append(nodes, shard.Nodes...)
	}
	return nodes
}
