package console

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Sample is the fields of a node's INFO and CLUSTER INFO at one time.
type Sample struct {
	at     time.Time
	Fields map[string]string
}

// TakeSample asks a node for its figures.
func TakeSample(ctx context.Context, client *redis.Client) (Sample, error) {
	text, err := client.Info(ctx).Result()
	if strings.Contains(text, "cluster_enabled:1") {
		var clusterText string
		clusterText, err = client.ClusterInfo(ctx).Result()
		text += "\n" + clusterText
	}
	s := Sample{at: time.Now(), Fields: map[string]string{}}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		s.Fields[name] = value
	}
	return s, err
}

func (s Sample) state() string {
	if state, ok := s.Fields["cluster_state"]; ok {
		return state
	}
	return stateStandalone
}

// Sum adds up fields, and returns nil if the node has none of them.
func (s Sample) Sum(names ...string) (total *float64) {
	for _, name := range names {
		if value, err := strconv.ParseFloat(s.Fields[name], 64); err == nil {
			if total != nil {
				value += *total
			}
			total = &value
		}
	}
	return total
}

func (s Sample) loadSince(before Sample) *Load {
	rate := func(names ...string) *float64 {
		from, to := before.Sum(names...), s.Sum(names...)
		if from == nil || to == nil || *to < *from {
			return nil
		}
		return new(math.Round((*to - *from) / s.at.Sub(before.at).Seconds()))
	}
	return &Load{
		Clients:      s.Sum("connected_clients"),
		PublishRate:  rate("cluster_stats_messages_publish_sent"),
		SPublishRate: rate("cluster_stats_messages_publishshard_sent"),
		ByteRate:     rate("cluster_stats_bytes_publish_sent", "cluster_stats_bytes_publishshard_sent"),
	}
}
