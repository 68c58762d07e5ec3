package cluster

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/slotcast/slotcast/slots"
)

// ID names a node, a shard or a cluster: 40 lowercase hex digits.
type ID string

// Address is how clients and peers reach a node.
type Address struct {
	// IP is invalid while a node that is bound to a wildcard has met nobody.
	IP       netip.Addr `json:"ip"`
	Port     uint16     `json:"port"`
	TLSPort  uint16     `json:"tls_port,omitempty"`
	BusPort  uint16     `json:"bus_port"`
	Hostname string     `json:"hostname,omitempty"`
	// PublishedHost and PublishedPort are for clients that come in by the second listener.
	PublishedHost string `json:"published_host,omitempty"`
	PublishedPort uint16 `json:"published_port,omitempty"`
}

// Bus returns the address of the node's bus port.
func (a Address) Bus() netip.AddrPort { return netip.AddrPortFrom(a.IP, a.BusPort) }

// Health is what this node thinks of another.
type Health uint8

const (
	// Online nodes answer this one, or were learned of less than a timeout ago.
	Online Health = iota
	// Suspect nodes do not answer this one, but are not known to be down: Redis's "fail?".
	Suspect
	// Failed nodes refuse connections, or are silent and were declared dead.
	Failed
	// Left nodes said goodbye. They are owed no messages until they return.
	Left
)

// Down reports whether the node is known not to be serving: Redis's "fail".
func (h Health) Down() bool { return h >= Failed }

// String returns the name of the state in lower case.
func (h Health) String() string { return [...]string{"online", "suspect", "failed", "left"}[h] }

// Node is one member of the cluster.
type Node struct {
	Address
	ID     ID
	Name   string // its entry in Options.Peers, if it joined by that list
	Shard  *Shard
	Health Health
	Epoch  uint64 // Redis's config epoch, which decides nothing here
}

// IsPrimary reports whether the node leads its shard.
func (n *Node) IsPrimary() bool { return n.Shard.Primary() == n }

// Shard is a group of nodes that all serve the same slots.
type Shard struct {
	ID     ID
	Nodes  []*Node       // never empty: the primary, then the replicas by id
	Ranges []slots.Range // ascending; empty for a shard without slots
}

// Primary returns the node that leads the shard, which may be down.
func (s *Shard) Primary() *Node { return s.Nodes[0] }

// Replicas returns the other members.
func (s *Shard) Replicas() []*Node { return s.Nodes[1:] }

// Assignment is a run of slots with one owner.
type Assignment struct {
	slots.Range
	Shard *Shard
}

// OpenSlot is a slot that an operator has marked as on its way to or from this node.
type OpenSlot struct {
	Slot      slots.Slot `json:"slot"`
	Importing bool       `json:"importing"` // from Peer; otherwise migrating to it
	Peer      ID         `json:"peer"`
}

// Standing says whether a node may serve its shard's slots.
type Standing uint8

const (
	// Serving is the normal standing.
	Serving Standing = iota
	// Isolated is that of a node in a minority that is cut off from part of its shard.
	Isolated
	// Detached is that of a replica that cannot hear a primary that others hold alive.
	Detached
)

// String returns the name of the standing in lower case.
func (s Standing) String() string { return [...]string{"serving", "isolated", "detached"}[s] }

// Topology is one node's view of the cluster at one moment. Neither it nor
// anything that it points to ever changes.
type Topology struct {
	Self        *Node        // its ID changes when the node is reset or forgotten
	Nodes       []*Node      // by id, Self included
	Shards      []*Shard     // by first slot, then those without slots
	Assignments []Assignment // ascending; unassigned slots are left out
	OpenSlots   []OpenSlot   // ascending
	// Owned holds the slots of Self's shard, whatever its Standing. Snapshots
	// share the pointer for as long as those slots stay the same.
	Owned    *slots.Set
	Standing Standing
	// Forming is set until a starting node has found its place and its peers
	// know of it, or it has waited long enough for them.
	Forming      bool
	Stopping     bool
	CurrentEpoch uint64 // the highest Epoch of any node
	Failovers    uint64 // how often this process has taken over as primary

	clusters []ID
	claims   slotTable
}

// LostSince returns the slots that this node's shard owned in an earlier view,
// and has not owned all the while. A node that was out of reach may never have
// seen one go that has since come back, but its epoch tells.
func (t *Topology) LostSince(old *Topology) *slots.Set {
	const awayAndBack = 2 // each move adds one to the epoch
	lost := old.Owned.Without(t.Owned)
	for _, r := range old.Self.Shard.Ranges {
		for first := r.First; first <= r.Last; {
			before, beforeLast := old.claims.at(first)
			after, afterLast := t.claims.at(first)
			last := min(r.Last, beforeLast, afterLast)
			if after.Epoch >= before.Epoch+awayAndBack {
				lost.AddRange(slots.Range{First: first, Last: last})
			}
			first = last + 1
		}
	}
	return lost
}

// Serves reports whether this node serves the slot now.
func (t *Topology) Serves(slot slots.Slot) bool { return t.Standing == Serving && t.Owned.Has(slot) }

// Ready reports whether clients should be sent to this node.
func (t *Topology) Ready() bool { return t.Standing == Serving && !t.Forming && !t.Stopping }

// Node returns the member with that id, or nil.
func (t *Topology) Node(id ID) *Node {
	i, found := slices.BinarySearchFunc(t.Nodes, id, func(n *Node, id ID) int { return cmp.Compare(n.ID, id) })
	if !found {
		return nil
	}
	return t.Nodes[i]
}

// Owner returns the shard that owns the slot, or nil.
func (t *Topology) Owner(slot slots.Slot) *Shard {
	i, _ := slices.BinarySearchFunc(t.Assignments, slot, func(a Assignment, slot slots.Slot) int { return cmp.Compare(a.Last, slot) })
	if i == len(t.Assignments) || t.Assignments[i].First > slot {
		return nil
	}
	return t.Assignments[i].Shard
}

// Redirect returns the node to name in a MOVED for a slot that this node does
// not serve: the owner's primary or, while that is down, a live replica. If
// there is none the error is ErrSlotNotServed or ErrClusterDown.
func (t *Topology) Redirect(slot slots.Slot) (*Node, error) {
	shard := t.Owner(slot)
	if shard == nil {
		return nil, ErrSlotNotServed
	}
	if t.Standing != Isolated {
		for _, node := range shard.Nodes {
			if node != t.Self && !node.Health.Down() {
				return node, nil
			}
		}
	}
	return nil, ErrClusterDown
}

// Summary holds the figures of CLUSTER INFO.
type Summary struct {
	OK                                                bool // cluster_state
	SlotsAssigned, SlotsOK, SlotsSuspect, SlotsFailed int
	Size                                              int // shards with slots
}

// Summary counts each slot by the healthiest member of its shard.
func (t *Topology) Summary() Summary {
	var sum Summary
	for _, shard := range t.Shards {
		if len(shard.Ranges) > 0 {
			sum.Size++
		}
		count := &sum.SlotsFailed
		switch slices.MinFunc(shard.Nodes, func(a, b *Node) int { return cmp.Compare(a.Health, b.Health) }).Health {
		case Online:
			count = &sum.SlotsOK
		case Suspect:
			count = &sum.SlotsSuspect
		case Failed, Left:
		}
		for _, r := range shard.Ranges {
			*count += r.Len()
			sum.SlotsAssigned += r.Len()
		}
	}
	sum.OK = sum.SlotsAssigned == slots.Count && sum.SlotsFailed == 0 && t.Standing != Isolated && !t.Forming
	return sum
}
