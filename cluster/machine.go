package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// A machine takes all of a node's decisions. It has no sockets, clock or
// randomness of its own. Its caller sets now, hands it events (tick, receive,
// answer, complete, an admin command) and then carries out what flush returns.
type machine struct {
	now      time.Time
	random   func() uint64
	settings Settings
	founders founders

	state    state
	self     record     // this node's record, as in state
	open     []OpenSlot // ascending; never changed in place
	wasReset bool       // so it no longer joins by the peers list

	peers     []*peer // by id
	view      *Topology
	viewStale bool
	out       output

	liveness
	announcements
	contacts
	join *joining // nil unless the node is looking for its place
}

// output is the work that a machine asks for, to be done in the order of the fields.
type output struct {
	topology *Topology // if it changed
	messages []*message
	requests []request
	save     bool
	warnings []string
}

// newMachine starts a node from what it saved, which is nil at its first start.
func newMachine(now time.Time, random func() uint64, settings Settings, list founders, file *savedState) *machine {
	m := &machine{now: now, random: random, settings: settings, founders: list}
	m.lastTick, m.settleBy = now, now.Add(settings.NodeTimeout)
	m.pending, m.gained = map[requestKey]bool{}, 1
	if file == nil {
		m.takeNewID()
	} else {
		m.state, m.self, m.open, m.wasReset = file.state, *file.node(file.Self), file.OpenSlots, file.WasReset
		m.self.Boot, m.self.Status = random(), active
		if len(m.state.Nodes) == 1 {
			m.self.IP = netip.Addr{} // there is nobody to tell it if the saved one is out of date
		}
	}
	m.configure(settings)
	m.publishSelf()
	if len(list.names) > 0 && !m.wasReset && !m.hasPlace() {
		m.join = newJoining(now, list)
	}
	m.refresh()
	return m
}

// hasPlace reports whether the node is in a cluster, or has been given slots to start one with.
func (m *machine) hasPlace() bool { return len(m.state.Clusters) > 0 || len(m.state.Slots) > 0 }

func (m *machine) newID() ID {
	return ID(fmt.Sprintf("%016x%016x%08x", m.random(), m.random(), uint32(m.random())))
}

// takeNewID makes this a new node, alone and without slots. The caller publishes its record.
func (m *machine) takeNewID() {
	id := m.newID()
	m.self = record{ID: id, Boot: m.random(), Status: active, Address: m.self.Address, Shard: id, Term: founderTerm}
	m.state, m.open, m.news, m.meetings = state{}, nil, state{}, nil
}

// configure applies settings, at the start or later.
func (m *machine) configure(settings Settings) {
	if settings.NodeTimeout != m.settings.NodeTimeout {
		m.restartClocks() // the last heartbeats were timed for the old one
	}
	m.settings = settings
	address := settings.Address
	if m.learnsIP() {
		address.IP = m.self.IP
	}
	if address != m.self.Address {
		m.self.Address = address
		m.publishSelf()
	}
}

// publishSelf writes the next version of this node's record.
func (m *machine) publishSelf() {
	m.self.Version++
	m.write(state{Nodes: []record{m.self}})
}

// write makes a change of this node's own, which its peers must confirm.
func (m *machine) write(change state) {
	m.merge(change)
	m.announce(change)
}

func (m *machine) merge(other state) {
	if m.state.merge(other) {
		m.out.save, m.viewStale = true, true
		m.trackPeers()
	}
}

// admits reports whether a message is from this cluster. A sender that knows
// this node's random id has been introduced to it, even if word of that was lost.
func (m *machine) admits(msg *message) bool {
	return msg.To == m.self.ID || m.state.sharesCluster(msg.State.Clusters...)
}

// absorb merges a member's message. It returns the sender if the message is
// between the two nodes' current processes.
func (m *machine) absorb(msg *message) *peer {
	if msg.From.ID == m.self.ID || m.state.removal(&msg.From) != nil {
		return nil
	}
	if msg.State.removal(&m.self) != nil || msg.From.replaces(&m.self) {
		m.warn("this node was forgotten or replaced by its cluster, and starts afresh under a new id")
		m.reset()
		return nil
	}
	if ours := msg.State.node(m.self.ID); ours != nil && ours.beats(&m.self) && !m.reclaim(*ours) {
		return nil
	}
	m.merge(msg.State)
	m.merge(state{Nodes: []record{msg.From}})
	p := m.peer(msg.From.ID)
	if p != nil && msg.ToBoot == m.self.Boot && msg.From.Boot == p.Boot {
		p.introduced = true
		return p
	}
	return nil
}

// reclaim takes up a record of this node's that it has no memory of writing,
// as after a crash before a save. If that keeps happening another process has
// the same id, and the two must not outbid each other at the network's speed.
func (m *machine) reclaim(newer record) bool {
	if m.now.Sub(m.reclaimed) < m.settings.NodeTimeout {
		return false
	}
	if !m.reclaimed.IsZero() {
		m.warn("another process seems to run with this node's id: was its state file copied?")
	}
	m.reclaimed = m.now
	newer.Boot, newer.Status, newer.Address = m.self.Boot, m.self.Status, m.self.Address
	m.self = newer
	m.publishSelf()
	return true
}

func (m *machine) warn(format string, args ...any) {
	m.out.warnings = append(m.out.warnings, fmt.Sprintf(format, args...))
}

// compose starts a message.
func (m *machine) compose(k kind, content state) *message {
	content.Clusters = m.state.Clusters
	return &message{Kind: k, From: m.self, State: content}
}

// flush takes the decisions that are due, and returns the work that has built up.
func (m *machine) flush() output {
	m.advanceJoin()
	m.refresh()
	m.considerTakeover()
	m.reviewStanding()
	m.refresh()
	m.push()
	m.reviewForming()
	m.refresh()
	m.seek()

	out := m.out
	out.save = out.save && m.join == nil // a node with no place has nothing worth coming back to
	m.out = output{}
	return out
}

// saved returns what belongs in the state file.
func (m *machine) saved() *savedState {
	return &savedState{Version: stateFileVersion, Self: m.self.ID, WasReset: m.wasReset, state: m.state, OpenSlots: m.open}
}

// closeSlots removes the open slots that match.
func (m *machine) closeSlots(match func(OpenSlot) bool) {
	if slices.ContainsFunc(m.open, match) {
		m.open = slices.DeleteFunc(slices.Clone(m.open), match)
		m.out.save, m.viewStale = true, true
	}
}
