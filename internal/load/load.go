// Package load is the load generator behind `slotcast bench` and `make
// compare`. It publishes numbered messages, reads them back on subscriber
// connections, and reports how many arrived, how late, and whether any were
// lost, repeated or reordered.
//
// It usually shares a machine with the server that it measures, so it spends a
// few nanoseconds per message: sockets are driven by an event loop rather than
// by goroutines, publish frames are built once and patched in place, and a
// delivery that is shaped like the previous one is not parsed.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// DefaultDrainTimeout is the default of Config.DrainTimeout.
const DefaultDrainTimeout = 10 * time.Second

const (
	windowBytes = 16 << 20

	maxPublishers    = 10_000
	maxSubscribers   = 1_000_000
	maxChannels      = 10_000_000
	maxStreams       = 1 << 28
	maxPayload       = 256 << 20
	maxPipeline      = 100_000
	maxRate          = 1_000_000_000
	maxDuration      = 24 * time.Hour
	frameOverhead    = 32 // roughly what a protocol adds to a name and a payload
	latencyPrecision = 3  // significant digits
)

// Shape says who publishes what to whom.
type Shape struct {
	Publishers int `json:"publishers"`
	// Pipeline is how many messages a publisher sends before it awaits the
	// replies. It is lowered if one pipeline would not fit the window.
	Pipeline int `json:"pipeline"`
	Channels int `json:"channels"`
	// Subscribers is the number of subscribers that each channel has.
	Subscribers int `json:"subscribers_per_channel"`
	// ChannelsPerSubscriber defaults to 1.
	ChannelsPerSubscriber int `json:"channels_per_subscriber,omitempty"`
	// Payload is in bytes. Under 16, messages carry no number and are only counted.
	Payload int `json:"payload_bytes"`
	// Rate is messages per second over all publishers; 0 is as fast as possible.
	Rate int `json:"rate,omitempty"`
	// Lockstep sends each message only once the previous one has arrived.
	Lockstep bool `json:"lockstep,omitempty"`
	// Skewed picks channels by Zipf's law instead of evenly.
	Skewed bool `json:"skewed,omitempty"`
	// Sharded uses shard channels, each published on a member of its shard.
	Sharded bool `json:"sharded,omitempty"`
	// ByPattern subscribes to a pattern that matches each channel.
	ByPattern bool      `json:"by_pattern,omitempty"`
	Placement Placement `json:"placement"`
}

// Validate reports the first field that is out of range.
func (s Shape) Validate() error {
	for _, field := range []struct {
		name             string
		value, low, high int
	}{
		{"publishers", s.Publishers, 1, maxPublishers},
		{"pipeline", s.Pipeline, 1, maxPipeline},
		{"channels", s.Channels, 1, maxChannels},
		{"subscribers", s.Subscribers, 1, maxSubscribers},
		{"channels per subscriber", s.ChannelsPerSubscriber, 0, maxChannels},
		{"payload", s.Payload, 0, maxPayload},
		{"rate", s.Rate, 0, maxRate},
	} {
		if field.value < field.low || field.value > field.high {
			return fmt.Errorf("%s must be between %d and %d, not %d", field.name, field.low, field.high, field.value)
		}
	}
	switch {
	case s.groups()*s.Subscribers > maxSubscribers:
		return fmt.Errorf("%d subscriber connections are more than the limit of %d", s.groups()*s.Subscribers, maxSubscribers)
	case s.Publishers*s.Channels*s.Subscribers > maxStreams:
		return fmt.Errorf("publishers x channels x subscribers must be at most %d", maxStreams)
	case s.timed() && !s.Numbered():
		return fmt.Errorf("measuring latency needs a payload of at least %d bytes", stampSize)
	case s.Sharded && s.ByPattern:
		return errors.New("patterns do not match shard channels")
	case s.Sharded && s.Placement == OnAllNodes:
		return errors.New("a shard channel cannot have subscribers on all nodes")
	}
	return nil
}

// ValidateDuration reports whether a run may last this long.
func ValidateDuration(duration time.Duration) error {
	if duration <= 0 || duration > maxDuration {
		return fmt.Errorf("duration must be above 0 and at most %v, not %v", maxDuration, duration)
	}
	return nil
}

// Numbered reports whether the payload has room for a sequence number.
func (s Shape) Numbered() bool { return s.Payload >= stampSize }

// timed reports whether latency means anything: at full speed it would only
// show how long the queues are.
func (s Shape) timed() bool { return s.Rate > 0 || s.Lockstep }

// groupSize is the number of consecutive channels that share their subscribers.
func (s Shape) groupSize() int { return max(s.ChannelsPerSubscriber, 1) }

func (s Shape) groups() int { return (s.Channels + s.groupSize() - 1) / s.groupSize() }

// Config is a load and the servers to put it on.
type Config struct {
	Shape
	Dialer
	Topology Topology
	// Prefix starts every channel name.
	Prefix string
	// Threads is the number of event loops. The default is half of the cores.
	Threads int
	// DrainTimeout is how long nothing may arrive, once publishing has ended,
	// before the rest counts as lost.
	DrainTimeout time.Duration
}

func (c Config) withDefaults() Config {
	c.Threads = cmp.Or(c.Threads, max(runtime.GOMAXPROCS(0)/2, 1))
	c.DrainTimeout = cmp.Or(c.DrainTimeout, DefaultDrainTimeout)
	return c
}

// window returns how many messages may be on their way: all their deliveries
// together fit in 16 MiB, so no server is pushed into evicting a subscriber.
func (s Shape) window(nameSize int) int {
	if s.Lockstep {
		return 1
	}
	return max(windowBytes/((s.Payload+nameSize+frameOverhead)*s.Subscribers), 1)
}

// Result is what one run measured.
type Result struct {
	// Elapsed runs from the first publish to the last delivery.
	Elapsed   time.Duration
	Published int64
	// Delivered counts each message once per subscriber that received it.
	Delivered int64
	Lost      int64
	Repeated  int64
	// Reordered counts deliveries that came after a later message of the same
	// publisher, on any channel.
	Reordered int64
	// Disconnected counts the subscribers whose connection the server ended.
	Disconnected int64
	// Latency holds nanoseconds from when each message was due until it had
	// arrived. It is nil unless the load has a fixed rate or runs in lockstep.
	Latency *hdrhistogram.Histogram
}

// PerSecond turns a count of this run into a rate.
func (r Result) PerSecond(count int64) float64 { return float64(count) / r.Elapsed.Seconds() }

// Fault describes what went wrong with the messages, or is nil if each arrived
// once and in order.
func (r Result) Fault() error {
	if r.Lost+r.Repeated+r.Reordered+r.Disconnected == 0 {
		return nil
	}
	return fmt.Errorf("%d messages lost, %d repeated, %d reordered, %d subscribers disconnected",
		r.Lost, r.Repeated, r.Reordered, r.Disconnected)
}

func newLatencyHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, int64(2*maxDuration), latencyPrecision)
}
