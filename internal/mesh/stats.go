package mesh

import (
	"sync/atomic"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
)

type counters struct {
	saved, unheardClassic, unheardShard atomic.Uint64
	gapsAssumed, gapDisconnections      atomic.Uint64
}

// Stats are a node's counters since it started.
type Stats struct {
	// Bus sums all links, past and present.
	Bus bus.Stats
	// Saved counts the bus messages that interest routing made unnecessary.
	Saved uint64
	// UnheardClassic and UnheardShard reached this node and found no subscriber.
	UnheardClassic, UnheardShard uint64
	// GapsAssumed are those that no peer was left to report, unlike Bus.GapsReceived.
	GapsAssumed uint64
	// GapDisconnections counts the subscribers closed for a gap of either sort.
	GapDisconnections uint64
	// Links has one entry for each other node, by id.
	Links []LinkStats
}

// LinkStats describes the connections with one peer.
type LinkStats struct {
	Node *cluster.Node
	bus.Stats
	Status bus.Status
	// ByInterest is whether the peer is sent only the classic messages that it wants.
	ByInterest bool
}

// Stats returns the present counters.
func (m *Mesh) Stats() Stats {
	stats := Stats{
		Bus:               m.bus.Stats(),
		Saved:             m.counters.saved.Load(),
		UnheardClassic:    m.counters.unheardClassic.Load(),
		UnheardShard:      m.counters.unheardShard.Load(),
		GapsAssumed:       m.counters.gapsAssumed.Load(),
		GapDisconnections: m.counters.gapDisconnections.Load(),
	}
	for _, node := range m.Topology().Nodes {
		if link := m.bus.Peer(string(node.ID)); link != nil {
			stats.Links = append(stats.Links, LinkStats{node, link.Stats(), link.Status(), m.interest.Router.Leased(link)})
		}
	}
	return stats
}

// Contact reports on the connection to a node. It is the zero Status for this node itself.
func (m *Mesh) Contact(id cluster.ID) (status bus.Status) {
	if link := m.bus.Peer(string(id)); link != nil {
		status = link.Status()
	}
	return status
}
