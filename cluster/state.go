package cluster

import (
	"cmp"
	"slices"
)

// status is where a node is in its life.
type status string

const (
	active    status = "active"
	leaving   status = "leaving"   // it is stopping, and wants a replica to take over
	left      status = "left"      // it said goodbye
	forgotten status = "forgotten" // a tombstone: the only record that another node writes
)

// The terms that a member starts with. A failover takes the shard's highest plus one.
const (
	replicaTerm = 0
	standInTerm = 1 // a replica with no primary above it, so that newer replicas rank below it
	founderTerm = 2
)

// A record describes one node, in its own words.
type record struct {
	ID      ID     `json:"id"`
	Version uint64 `json:"version"`
	Boot    uint64 `json:"boot"` // random, and new in each process
	Status  status `json:"status"`
	Address
	// Name is the entry of the peers list that the node joined as, and Joined
	// when, in Unix milliseconds. Neither changes afterwards.
	Name   string `json:"name,omitempty"`
	Joined int64  `json:"joined,omitempty"`
	Shard  ID     `json:"shard"`
	Term   uint64 `json:"term"`
	Epoch  uint64 `json:"epoch"`
}

// beats orders two records of one node. Only a crash before a save lets two
// of them share a version, and then their boots differ.
func (r *record) beats(other *record) bool {
	if gone := r.Status == forgotten; gone != (other.Status == forgotten) {
		return gone
	}
	return cmp.Or(cmp.Compare(r.Version, other.Version), cmp.Compare(r.Boot, other.Boot)) > 0
}

// replaces reports whether r is a later node under the same name. The earlier
// one needs no tombstone, so restarts without a state file leave nothing behind.
func (r *record) replaces(other *record) bool {
	return r.Name != "" && r.Name == other.Name && r.ID != other.ID &&
		cmp.Or(cmp.Compare(r.Joined, other.Joined), cmp.Compare(other.ID, r.ID)) > 0
}

// outranks orders the members of a shard: the first is its primary.
func (r *record) outranks(other *record) bool {
	return cmp.Or(cmp.Compare(r.Term, other.Term), cmp.Compare(other.ID, r.ID)) > 0
}

// state is what nodes share, or a part of it. Its slices are never changed in
// place, so a copy may be handed to another goroutine.
type state struct {
	// Clusters holds, ascending, the id of each cluster that has merged into this one.
	Clusters []ID      `json:"clusters"`
	Nodes    []record  `json:"nodes"` // by id
	Slots    slotTable `json:"slots"`
}

func findRecord(nodes []record, id ID) (int, bool) {
	return slices.BinarySearchFunc(nodes, id, func(r record, id ID) int { return cmp.Compare(r.ID, id) })
}

// node returns the record with an id, or nil.
func (s *state) node(id ID) *record {
	if i, found := findRecord(s.Nodes, id); found {
		return &s.Nodes[i]
	}
	return nil
}

// named returns the record that holds a name, or nil.
func (s *state) named(name string) *record {
	for i := range s.Nodes {
		if name != "" && s.Nodes[i].Name == name {
			return &s.Nodes[i]
		}
	}
	return nil
}

// removal returns the record that keeps a node out of the cluster, or nil.
func (s *state) removal(r *record) *record {
	if known := s.node(r.ID); known != nil && known.Status == forgotten {
		return known
	}
	if holder := s.named(r.Name); holder != nil && holder.replaces(r) {
		return holder
	}
	return nil
}

// sharesCluster reports whether any of the ids is one of this cluster's.
func (s *state) sharesCluster(ids ...ID) bool {
	return slices.ContainsFunc(ids, func(id ID) bool { return slices.Contains(s.Clusters, id) })
}

// merge takes in whatever wins of other, and reports whether anything did.
func (s *state) merge(other state) bool {
	changed := s.mergeNodes(other.Nodes)
	for _, id := range other.Clusters {
		if i, found := slices.BinarySearch(s.Clusters, id); !found {
			s.Clusters, changed = slices.Insert(slices.Clone(s.Clusters), i, id), true
		}
	}
	if merged := s.Slots.merge(other.Slots); !slices.Equal(merged, s.Slots) {
		s.Slots, changed = merged, true
	}
	return changed
}

func (s *state) mergeNodes(records []record) (changed bool) {
	for i := range records {
		next := &records[i]
		if known := s.node(next.ID); known != nil && !next.beats(known) {
			continue
		}
		if holder := s.named(next.Name); holder != nil && holder.replaces(next) {
			continue
		}
		if !changed {
			s.Nodes, changed = slices.Clone(s.Nodes), true
		}
		s.Nodes = slices.DeleteFunc(s.Nodes, func(r record) bool { return r.ID == next.ID || next.replaces(&r) })
		at, _ := findRecord(s.Nodes, next.ID)
		s.Nodes = slices.Insert(s.Nodes, at, *next)
	}
	return changed
}
