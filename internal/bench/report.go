package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/load"
)

// Command is the way in which a run publishes.
type Command string

// The commands that are compared.
const (
	Publish  Command = "PUBLISH"
	SPublish Command = "SPUBLISH"
)

// Report is all the runs, in the order in which they were made.
type Report struct {
	Runs []*Run `json:"runs"`
}

// Run is one load on one cluster. A figure that could not be measured is nil.
type Run struct {
	Command Command `json:"command"`
	// Routing is broadcast, interest or mixed, for PUBLISH in a cluster.
	Routing string     `json:"routing,omitempty"`
	Server  string     `json:"server"`
	Nodes   int        `json:"nodes"`
	Shards  int        `json:"shards"`
	Load    load.Shape `json:"load"`

	Seconds            float64 `json:"seconds"`
	Published          int64   `json:"published"`
	Delivered          int64   `json:"delivered"`
	PublishedPerSecond float64 `json:"published_per_second"`
	DeliveredPerSecond float64 `json:"delivered_per_second"`
	Lost               int64   `json:"lost"`
	Repeated           *int64  `json:"repeated"`
	Reordered          *int64  `json:"reordered"`
	Disconnected       int64   `json:"subscribers_disconnected"`

	LatencyP50  *int64 `json:"latency_p50_ns"`
	LatencyP99  *int64 `json:"latency_p99_ns"`
	LatencyP999 *int64 `json:"latency_p999_ns"`

	BusMessagesPerPublish *float64 `json:"bus_messages_per_publish"`
	BusBytesPerPublish    *float64 `json:"bus_bytes_per_publish"`
	// BusUnheardShare is the part of the bus messages that found no subscriber.
	BusUnheardShare *float64 `json:"bus_unheard_share"`
	CPUPerPublish   *float64 `json:"server_cpu_ns_per_publish"`

	fault error
}

func newRun(command Command, shape load.Shape, topology load.Topology, found counters) *Run {
	run := &Run{Command: command, Server: found.server(), Nodes: len(found), Shards: len(topology), Load: shape}
	if command == Publish {
		run.Routing = found.routing()
	}
	return run
}

func (r *Run) recordResult(result load.Result) {
	r.Seconds, r.fault = result.Elapsed.Seconds(), result.Fault()
	r.Published, r.PublishedPerSecond = result.Published, result.PerSecond(result.Published)
	r.Delivered, r.DeliveredPerSecond = result.Delivered, result.PerSecond(result.Delivered)
	r.Lost, r.Disconnected = result.Lost, result.Disconnected
	if r.Load.Numbered() {
		r.Repeated, r.Reordered = &result.Repeated, &result.Reordered
	}
	if latency := result.Latency; latency != nil && latency.TotalCount() > 0 {
		r.LatencyP50 = new(latency.ValueAtQuantile(50))
		r.LatencyP99 = new(latency.ValueAtQuantile(99))
		r.LatencyP999 = new(latency.ValueAtQuantile(99.9))
	}
}

func (r *Run) recordCosts(grown change) {
	published := float64(r.Published)
	r.BusMessagesPerPublish = divide(grown.ofBusMessages(r.Command.field("messages", "sent")), &published)
	const valkeyBytes = "cluster_stats_pubsub_bytes_sent" // both kinds, but a run sends only one
	r.BusBytesPerPublish = divide(grown.of(r.Command.field("bytes", "sent"), valkeyBytes), &published)
	r.BusUnheardShare = divide(grown.of(r.Command.field("messages", "unheard")), grown.of(r.Command.field("messages", "received")))
	r.CPUPerPublish = divide(grown.of("used_cpu_sys", "used_cpu_user"), new(published/float64(time.Second)))
}

// Title tells the run from the others on the same cluster.
func (r *Run) Title() string {
	if r.Routing == "" {
		return string(r.Command)
	}
	return fmt.Sprintf("%s (%s)", r.Command, r.Routing)
}

// Fault reports the runs in which a message did not arrive once and in order.
func (r *Report) Fault() (err error) {
	for _, run := range r.Runs {
		if run.fault != nil {
			err = errors.Join(err, fmt.Errorf("%s on %s: %w", run.Title(), console.Plural(run.Nodes, "node"), run.fault))
		}
	}
	return err
}

// WriteJSON prints the report for programs.
func (r *Report) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// byCluster groups the runs by the cluster that they were made on.
func (r *Report) byCluster() (clusters [][]*Run) {
	for i, run := range r.Runs {
		if i == 0 || run.Nodes != r.Runs[i-1].Nodes {
			clusters = append(clusters, nil)
		}
		clusters[len(clusters)-1] = append(clusters[len(clusters)-1], run)
	}
	return clusters
}
