package web

import (
	"maps"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/mesh"
	"github.com/slotcast/slotcast/internal/replication"
	"github.com/slotcast/slotcast/internal/server"
	"github.com/slotcast/slotcast/internal/version"
	"github.com/slotcast/slotcast/pubsub"
)

const metricsPath = "/metrics"

func (s *Site) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// A compressor would take more memory than the rest of an idle node.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// collector turns snapshots into metrics at the time of a scrape.
type collector struct{ site *Site }

// Describe names nothing in advance, since peers come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	out := series{metrics: metrics}
	out.with("version", version.Number()).gauge("build_info", "Always 1.", 1)
	out.flag("ready", "Whether /readyz answers 200.", c.site.state() == stateReady)
	collectClients(out, c.site.Server.Stats())
	if peers := c.site.Mesh; peers != nil {
		collectCluster(out, peers.Topology())
		collectBus(out, peers.Stats())
	} else {
		collectReplication(out, c.site.Server.ReplicationStatus())
	}
}

func collectClients(out series, stats server.Stats) {
	out.byKind("messages_published_total", "Messages that this node's clients published.",
		uint64(stats.Published.Classic), uint64(stats.Published.Shard))
	out.byKind("messages_delivered_total", "Messages queued for this node's subscribers, once for each matching subscription.",
		uint64(stats.Delivered.Classic), uint64(stats.Delivered.Shard))
	out.counter("client_received_bytes_total", "Bytes read from clients.", uint64(stats.BytesIn))
	out.counter("client_sent_bytes_total", "Bytes queued for clients.", uint64(stats.BytesOut))
	out.counter("redirects_total", "MOVED replies.", uint64(stats.Redirects))
	for reason, count := range stats.Evictions {
		out.with("reason", reason).counter("evictions_total", "Clients that this node disconnected.", uint64(count))
	}
	out.gauge("connections", "Connected clients.", stats.Connections)
	out.gauge("client_queued_bytes", "Memory in client buffers, which maxmemory-clients limits.", int(stats.BufferedBytes))
	for kind, name := range map[pubsub.Kind]string{pubsub.Channel: "classic", pubsub.Pattern: "pattern", pubsub.Shard: "shard"} {
		out.with("kind", name).gauge("subscriptions", "Subscriptions of this node's clients.", stats.Subscriptions.Subscriptions[kind])
		out.with("kind", name).gauge("channels", "Channels or patterns with a subscriber on this node.", stats.Subscriptions.Names[kind])
	}
}

func collectCluster(out series, topology *cluster.Topology) {
	nodes := map[cluster.Health]int{cluster.Online: 0, cluster.Suspect: 0, cluster.Failed: 0, cluster.Left: 0}
	for _, node := range topology.Nodes {
		nodes[node.Health]++
	}
	for health, count := range nodes {
		out.with("health", health.String()).gauge("cluster_nodes", "Members of the cluster, as this node sees them.", count)
	}
	out.gauge("cluster_slots_unserved", "Slots with no live owner, as this node sees them.", slotsUnserved(topology))
	out.flag("primary", "Whether this node leads its shard.", topology.Self.IsPrimary())
	out.counter("failovers_total", "Times that this node took over as primary.", topology.Failovers)
}

func collectBus(out series, stats mesh.Stats) {
	out.byKind("bus_messages_unheard_total", "Bus messages that reached this node and found no subscriber.",
		stats.UnheardClassic, stats.UnheardShard)
	out.counter("bus_messages_saved_total", "Bus messages that interest routing did not have to send.", stats.Saved)
	out.counter("bus_gaps_assumed_total", "Gaps assumed because a peer restarted or was removed while out of contact.", stats.GapsAssumed)
	out.counter("bus_control_sent_bytes_total", "Bytes of heartbeats and other control messages sent.", stats.Bus.ControlSent.Bytes)
	out.counter("bus_control_received_bytes_total", "Bytes of heartbeats and other control messages received.", stats.Bus.ControlReceived.Bytes)
	for _, link := range stats.Links {
		collectLink(out.with("peer", addressOf(link.Node)).with("peer_id", shortID(link.Node.ID)), link)
	}
}

func collectLink(out series, link mesh.LinkStats) {
	sent, received := link.Sent, link.Received
	out.byKind("bus_messages_sent_total", "Messages sent to the peer.", sent.Classic.Messages, sent.Shard.Messages)
	out.byKind("bus_messages_received_total", "Messages received from the peer.", received.Classic.Messages, received.Shard.Messages)
	out.byKind("bus_sent_bytes_total", "Bytes of the messages sent to the peer.", sent.Classic.Bytes, sent.Shard.Bytes)
	out.byKind("bus_received_bytes_total", "Bytes of the messages received from the peer.", received.Classic.Bytes, received.Shard.Bytes)
	out.counter("bus_resends_total", "Times that the link resumed on a new connection.", link.Resumes)
	out.counter("bus_resent_bytes_total", "Bytes sent again on resuming.", link.ResentBytes)
	out.counter("bus_messages_dropped_total", "Messages for the peer that were dropped.", link.Dropped)
	out.counter("bus_gaps_sent_total", "Runs of messages that this node dropped for the peer.", link.GapsSent)
	out.counter("bus_gaps_received_total", "Runs of messages that the peer dropped for this node.", link.GapsReceived)
	out.gauge("bus_queued_bytes", "Bytes that the peer has yet to acknowledge.", link.QueuedBytes)
	out.flag("bus_connected", "Whether the control connection to the peer is up.", link.Status.Connected)
	out.flag("bus_interest_routed", "Whether the peer is sent only the classic messages that it wants.", link.ByInterest)
}

func collectReplication(out series, status replication.Status) {
	if primary := status.Primary; primary != nil {
		out := out.with("peer", primary.String())
		out.flag("replication_connected", "Whether the link from the primary is up.", primary.Up)
		out.counter("replication_gaps_total", "Runs of the primary's messages that this node missed.", primary.Gaps)
	}
	// Replicas behind one NAT can share an address, and a series may appear only once.
	queued, dropped := map[string]int{}, map[string]uint64{}
	for _, replica := range status.Replicas {
		queued[replica.String()] += replica.QueuedBytes
		dropped[replica.String()] += replica.Dropped
	}
	for address := range queued {
		out := out.with("peer", address)
		out.gauge("replication_queued_bytes", "Bytes that the replica has yet to acknowledge.", queued[address])
		out.counter("replication_messages_dropped_total", "Messages for the replica that were dropped.", dropped[address])
	}
}

// series emits metrics that share some labels.
type series struct {
	metrics chan<- prometheus.Metric
	labels  prometheus.Labels
}

func (s series) with(name, value string) series {
	labels := prometheus.Labels{name: strings.ToValidUTF8(value, "?")}
	maps.Copy(labels, s.labels)
	return series{s.metrics, labels}
}

func (s series) emit(kind prometheus.ValueType, name, help string, value float64) {
	s.metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("slotcast_"+name, help, nil, s.labels), kind, value)
}

func (s series) counter(name, help string, value uint64) {
	s.emit(prometheus.CounterValue, name, help, float64(value))
}

func (s series) byKind(name, help string, classic, shard uint64) {
	s.with("kind", "classic").counter(name, help, classic)
	s.with("kind", "shard").counter(name, help, shard)
}

func (s series) gauge(name, help string, value int) {
	s.emit(prometheus.GaugeValue, name, help, float64(value))
}

func (s series) flag(name, help string, set bool) {
	value := 0
	if set {
		value = 1
	}
	s.gauge(name, help, value)
}
