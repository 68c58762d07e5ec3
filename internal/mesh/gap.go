package mesh

import (
	"sync"
	"time"

	"github.com/rs/zerolog"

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

// goodbyes remembers when each peer was last seen to leave. Its machine may go
// with it, and then its port never refuses and its silence only grows.
type goodbyes struct {
	mu sync.Mutex
	at map[*bus.Peer]time.Time
}

func (g *goodbyes) add(peer *bus.Peer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.at == nil {
		g.at = map[*bus.Peer]time.Time{}
	}
	g.at[peer] = time.Now()
}

// take forgets and returns the time of a peer's goodbye, or the zero time.
func (g *goodbyes) take(peer *bus.Peer) time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer delete(g.at, peer)
	return g.at[peer]
}

// assumeGap acts on the end of a peer's process or membership. If the peer had
// lived on unheard, what it accepted meanwhile is lost, and nobody is left to
// say in which slots.
func (m *Mesh) assumeGap(from *bus.Peer, silence time.Duration, r *routes) {
	// A peer lingers for up to a timeout after its goodbye.
	goodbye := m.goodbyes.take(from)
	saidGoodbye := !goodbye.IsZero() && from.Status().Acknowledged.Sub(goodbye) < 2*m.timeout()
	if silence <= m.timeout() || saidGoodbye || !leadsTo(r.peers, from) {
		return
	}
	log := m.log.With().Str("peer", from.ID()).Stringer("silence", silence.Round(time.Millisecond)).Logger()
	m.assumeTotalGap(leadsTo(r.shardMates(), from), log, "a peer that this node could not hear has left, restarted or been removed")
}

// closeOrphans acts on the news that the cluster has forgotten this node, whose
// classic subscribers would never hear from it again. Shard subscribers lose their slots.
func (m *Mesh) closeOrphans() { m.assumeTotalGap(false, m.log, "the cluster has forgotten this node") }

// assumeTotalGap does not wait.
func (m *Mesh) assumeTotalGap(inShard bool, log zerolog.Logger, cause string) {
	var classic, shard slots.Set
	classic.AddRange(slots.Range{Last: slots.Count - 1})
	if inShard {
		shard = classic
	}
	m.counters.gapsAssumed.Add(1)
	now := time.Now()
	m.workers.Go(func() {
		closed := m.disconnectMissed(&classic, &shard, now)
		log.Warn().Int("subscribers_closed", closed).Msg("gap assumed: " + cause)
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
