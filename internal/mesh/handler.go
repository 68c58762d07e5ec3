package mesh

import (
	"errors"
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
)

// busHandler is the Mesh as the bus sees it.
type busHandler struct{ *Mesh }

var errStranger = errors.New("not a member of this node's cluster")

func (h busHandler) Admit(from bus.Caller) error {
	t := h.cluster.Topology()
	if node := t.Node(cluster.ID(from.NodeID)); node == nil || node == t.Self {
		return errStranger
	}
	return nil
}

func (h busHandler) Answer(from bus.Caller, request []byte) []byte {
	reply, err := h.cluster.Answer(request)
	if err != nil {
		h.log.Debug().Err(err).Stringer("from", from.RemoteIP).Msg("refused a request on the bus port")
	}
	return reply
}

func (h busHandler) Connected(p *bus.Peer, _ bus.Direction) {
	h.interest.Reconnected(p)
	h.exchange.Reconnected(p)
	h.cluster.Wake()
}

func (h busHandler) Control(p *bus.Peer, payload []byte) {
	if err := h.exchange.Receive(p, payload); err != nil {
		h.log.Debug().Err(err).Str("peer", p.ID()).Msg("ignored a control message")
	}
}

func (h busHandler) Refused(*bus.Peer) { h.cluster.Wake() }

func (h busHandler) Restarted(p *bus.Peer, silence time.Duration) {
	h.interest.Restarted(p)
	h.assumeGap(p, silence, h.routes.Load())
}

func (h busHandler) Deliver(_ *bus.Peer, messages []bus.Message) {
	classic, shard := h.local.Deliver(messages)
	if classic > 0 {
		h.counters.unheardClassic.Add(uint64(classic))
	}
	if shard > 0 {
		h.counters.unheardShard.Add(uint64(shard))
	}
}

func (h busHandler) Marker(p *bus.Peer, payload []byte) { h.release.receiveMarker(p, payload) }

func (h busHandler) Gap(p *bus.Peer, gap *bus.Gap) { h.reportGap(p, gap) }
