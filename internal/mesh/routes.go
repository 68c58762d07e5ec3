package mesh

import (
	"slices"
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/interest"
	"github.com/slotcast/slotcast/slots"
)

// routes is a topology, resolved to the links that publishes take. It is immutable.
type routes struct {
	topology *cluster.Topology
	peers    []route          // those in this node's shard come first
	mates    []*interest.Peer // of those
	joining  bool             // the node may not know all its peers yet
	former   *formerShard
}

// formerShard is the shard that this node last left. A publisher's batch may
// have been accepted for it, and not be forwarded until after the move.
type formerShard struct {
	slots *slots.Set
	mates []route
	until time.Time
}

type route struct {
	node     *cluster.Node
	link     *bus.Peer
	interest *interest.Peer
	kinds    bus.Kinds
}

func (r *routes) shardMates() []route { return r.peers[:len(r.mates)] }

func (r *routes) justMoved() bool { return r.former != nil && time.Now().Before(r.former.until) }

func leadsTo(routes []route, link *bus.Peer) bool {
	return slices.ContainsFunc(routes, func(to route) bool { return to.link == link })
}

// apply brings the links, the routes and the subscribers in line with a new
// topology. It runs on the cluster's goroutine, and must not wait.
func (m *Mesh) apply(next *cluster.Topology) {
	old := m.routes.Load()
	reborn := next.Self.ID != old.topology.Self.ID
	if reborn {
		m.bus.SetNodeID(string(next.Self.ID))
		if len(old.peers) > 0 && m.resetting.Load() == 0 {
			m.closeOrphans()
		}
	}
	for _, link := range m.bus.Peers() {
		switch node := next.Node(cluster.ID(link.ID())); {
		case reborn || node == nil:
			m.unlink(link, old)
		case node.Health == cluster.Left && leadsTo(old.peers, link):
			m.assumeGap(link, link.Status().Silence, old)
			m.goodbyes.add(link)
		}
	}

	r := m.link(next)
	if next.Self.Shard.ID != old.topology.Self.Shard.ID && len(old.mates) > 0 && len(old.topology.Self.Shard.Ranges) > 0 {
		r.former = &formerShard{old.topology.Owned, old.shardMates(), time.Now().Add(m.timeout())}
	} else if old.justMoved() {
		r.former = old.former
	}
	m.switchRoutes(old, r)

	if !r.joining {
		m.joined.open()
	}
	if old.topology.Standing == cluster.Serving && next.Standing != cluster.Serving {
		m.workers.Go(func() { m.local.DisconnectShardSubscribers(cutOffReasons[next.Standing]) })
	}
}

var cutOffReasons = map[cluster.Standing]string{
	cluster.Isolated: "this node is in a minority, and cut off from part of its shard",
	cluster.Detached: "this node cannot hear the primary of its shard",
}

// link connects to every other node, and returns the routes to those that are owed messages.
func (m *Mesh) link(t *cluster.Topology) *routes {
	var mates, others []route
	r := &routes{topology: t, joining: t.Forming}
	for _, node := range t.Nodes {
		if node == t.Self {
			continue
		}
		link := m.bus.Connect(string(node.ID), node.Bus().String())
		to := route{node: node, link: link, interest: m.interest.Router.Add(link), kinds: bus.Classic}
		switch {
		case node.Health == cluster.Left:
		case node.Shard == t.Self.Shard:
			to.kinds = bus.All
			mates, r.mates = append(mates, to), append(r.mates, to.interest)
		default:
			others = append(others, to)
		}
	}
	r.peers = slices.Concat(mates, others)
	return r
}

func (m *Mesh) unlink(link *bus.Peer, old *routes) {
	silence := link.Status().Silence
	m.bus.Remove(link.ID())
	m.interest.Remove(link)
	m.assumeGap(link, silence, old)
}
