package bench

import (
	"cmp"
	"strings"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/console"
)

// counters holds each node's INFO and CLUSTER INFO.
type counters []console.Sample

// server names the program and its version, as the first node gives them.
func (c counters) server() string {
	for _, name := range []string{"slotcast", "Valkey", "Redis"} {
		if version := c[0].Fields[strings.ToLower(name)+"_version"]; version != "" {
			return name + " " + console.Printable(version)
		}
	}
	return "unknown server"
}

// routing names how classic messages cross the bus, or is empty if that is not
// known. Redis and Valkey have no such field, and always broadcast.
func (c counters) routing() string {
	found := ""
	for _, node := range c {
		if _, inCluster := node.Fields["cluster_state"]; !inCluster {
			return ""
		}
		mode := cmp.Or(node.Fields["cluster_publish_routing"], string(config.RoutingBroadcast))
		if found != "" && mode != found {
			return "mixed"
		}
		found = mode
	}
	return console.Printable(found)
}

// change is the counters before and after something.
type change struct{ before, after counters }

// of returns how much some fields grew, over all nodes. It is nil if a node
// lacks them or has reset them.
func (c change) of(fields ...string) *float64 {
	return c.total(func(node console.Sample) *float64 { return node.Sum(fields...) })
}

// ofBusMessages is like of, but knows that Redis leaves out a count of zero.
func (c change) ofBusMessages(fields ...string) *float64 {
	return c.total(func(node console.Sample) *float64 {
		if node.Sum("cluster_stats_messages_sent") == nil {
			return node.Sum(fields...)
		}
		return cmp.Or(node.Sum(fields...), new(0.0))
	})
}

func (c change) total(read func(console.Sample) *float64) *float64 {
	total := 0.0
	for node := range c.before {
		from, to := read(c.before[node]), read(c.after[node])
		if from == nil || to == nil || *to < *from {
			return nil
		}
		total += *to - *from
	}
	return &total
}

func (c change) busMoved() bool {
	moved := c.ofBusMessages(
		Publish.field("messages", "sent"), Publish.field("messages", "received"),
		SPublish.field("messages", "sent"), SPublish.field("messages", "received"))
	return moved != nil && *moved > 0
}

// field names one of the command's bus counters in CLUSTER INFO.
func (c Command) field(quantity, event string) string {
	kind := "publish"
	if c == SPublish {
		kind = "publishshard"
	}
	return "cluster_stats_" + quantity + "_" + kind + "_" + event
}

// divide is unavailable if either side is, or if there is nothing to divide by.
func divide(dividend, divisor *float64) *float64 {
	if dividend == nil || divisor == nil || *divisor == 0 {
		return nil
	}
	return new(*dividend / *divisor)
}
