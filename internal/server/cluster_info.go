package server

import (
	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/internal/mesh"
)

func (c *client) clusterInfo([][]byte) {
	t, stats := c.topology(), c.server.mesh.Stats()
	summary, state := t.Summary(), "fail"
	if summary.OK {
		state = "ok"
	}
	var info infoText
	info.text("cluster_state", state)
	info.number("cluster_slots_assigned", int64(summary.SlotsAssigned))
	info.number("cluster_slots_ok", int64(summary.SlotsOK))
	info.number("cluster_slots_pfail", int64(summary.SlotsSuspect))
	info.number("cluster_slots_fail", int64(summary.SlotsFailed))
	info.number("cluster_known_nodes", int64(len(t.Nodes)))
	info.number("cluster_size", int64(summary.Size))
	info.counter("cluster_current_epoch", t.CurrentEpoch)
	info.counter("cluster_my_epoch", t.Self.Shard.Primary().Epoch)
	info.busTraffic("sent", stats.Bus.Sent, stats.Bus.ControlSent)
	info.busTraffic("received", stats.Bus.Received, stats.Bus.ControlReceived)
	info.counter("total_cluster_links_buffer_limit_exceeded", stats.Bus.GapsSent)

	// Redis has none of the rest.
	info.text("cluster_standing", t.Standing.String())
	info.counter("cluster_stats_failovers", t.Failovers)
	info.text("cluster_publish_routing", string(c.settings.PublishRouting))
	info.interestRouting(&stats)
	info.linkFaults(&stats)
	c.replyText(info.String())
}

func (t *infoText) busTraffic(direction string, flow bus.Flow, control bus.Traffic) {
	all := bus.Traffic{
		Messages: flow.Classic.Messages + flow.Shard.Messages + control.Messages,
		Bytes:    flow.Classic.Bytes + flow.Shard.Bytes + control.Bytes,
	}
	for _, kind := range []struct {
		prefix string
		bus.Traffic
	}{{"publish_", flow.Classic}, {"publishshard_", flow.Shard}, {"control_", control}, {"", all}} {
		t.counter("cluster_stats_messages_"+kind.prefix+direction, kind.Messages)
		t.counter("cluster_stats_bytes_"+kind.prefix+direction, kind.Bytes)
	}
}

func (t *infoText) interestRouting(stats *mesh.Stats) {
	var byInterest uint64
	for i := range stats.Links {
		if stats.Links[i].ByInterest {
			byInterest++
		}
	}
	t.counter("cluster_links_routed_by_interest", byInterest)
	t.counter("cluster_stats_messages_publish_saved", stats.Saved)
	t.counter("cluster_stats_messages_publish_unheard", stats.UnheardClassic)
	t.counter("cluster_stats_messages_publishshard_unheard", stats.UnheardShard)
}

func (t *infoText) linkFaults(stats *mesh.Stats) {
	t.number("cluster_links_queued_bytes", int64(stats.Bus.QueuedBytes))
	t.counter("cluster_stats_links_resumed", stats.Bus.Resumes)
	t.counter("cluster_stats_bytes_resent", stats.Bus.ResentBytes)
	t.counter("cluster_stats_messages_dropped", stats.Bus.Dropped)
	t.counter("cluster_stats_gaps_sent", stats.Bus.GapsSent)
	t.counter("cluster_stats_gaps_received", stats.Bus.GapsReceived)
	t.counter("cluster_stats_gaps_assumed", stats.GapsAssumed)
	t.counter("cluster_stats_gap_disconnections", stats.GapDisconnections)
}
