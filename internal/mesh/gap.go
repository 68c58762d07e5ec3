package mesh

import (
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

// reportGap acts on a peer's word that it dropped messages for this node.
func (m *Mesh) reportGap(from *bus.Peer, gap *bus.Gap) {
	closed := m.disconnectMissed((*slots.Set)(&gap.Classic), (*slots.Set)(&gap.Shard), gap.End)
	m.log.Warn().Str("peer", from.ID()).Uint64("messages", gap.Messages).Int("subscribers_closed", closed).
		Msg("gap: a peer had to drop messages for this node")
}

// assumeGap acts on the end of a peer's process or membership. If the peer had
// lived on unheard, what it accepted meanwhile is lost, and nobody is left to
// say in which slots.
func (m *Mesh) assumeGap(from *bus.Peer, silence time.Duration, r *routes) {
	if silence <= m.timeout() || !leadsTo(r.peers, from) {
		return
	}
	var classic, shard slots.Set
	classic.AddRange(slots.Range{Last: slots.Count - 1})
	if leadsTo(r.shardMates(), from) {
		shard = classic
	}
	m.counters.gapsAssumed.Add(1)
	now := time.Now()
	m.workers.Go(func() {
		closed := m.disconnectMissed(&classic, &shard, now)
		m.log.Warn().Str("peer", from.ID()).Stringer("silence", silence.Round(time.Millisecond)).Int("subscribers_closed", closed).
			Msg("gap assumed: a peer that this node could not hear has restarted or been removed")
	})
}

func (m *Mesh) disconnectMissed(classic, shard *slots.Set, before time.Time) int {
	if m.settings.Current().ClusterGapAction == config.GapContinue {
		return 0
	}
	closed := m.local.DisconnectMissed(classic, shard, before)
	m.counters.gapDisconnections.Add(uint64(closed))
	return closed
}
