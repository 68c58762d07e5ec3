package cluster

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// minMeetPatience is the least time for which a MEET is tried again.
const minMeetPatience = 30 * time.Second

// contacts is the machine's record of requests to addresses, by which nodes
// that have no link find each other.
type contacts struct {
	pending    map[requestKey]bool
	meetings   []*meeting
	listed     backoff // for greeting listed peers that have not turned up
	searches   int     // for lost peers
	nextSearch time.Time
	ipKnown    bool // the IP was learned by this process, and not just saved
	settled    bool
	settleBy   time.Time
}

type requestKey struct {
	target string // host:port
	kind   kind
}

// A request goes to whoever listens at target. Exactly one response must follow it.
type request struct {
	target string
	msg    *message
}

// A response is the outcome of a request.
type response struct {
	requestKey
	reply   *message   // nil if it failed
	refused bool       // it failed because nobody listens there
	localIP netip.Addr // this machine's address on the way there
}

// A meeting is an operator's MEET that has not got through yet.
type meeting struct {
	target string
	until  time.Time
	backoff
}

// ask makes a request, unless one like it is under way.
func (m *machine) ask(target string, msg *message) {
	if key := (requestKey{target, msg.Kind}); !m.pending[key] {
		m.pending[key] = true
		m.out.requests = append(m.out.requests, request{target, msg})
	}
}

// greet introduces this node to a member that may be at target.
func (m *machine) greet(target string, id ID, content state) {
	msg := m.compose(kindGreet, content)
	if msg.To = id; m.peer(id) != nil {
		msg.ToBoot = m.peer(id).Boot
	}
	m.ask(target, msg)
}

// seek looks for the nodes that this one should have a link to and has not.
func (m *machine) seek() {
	timeout := m.settings.NodeTimeout
	var lost []*peer
	for _, p := range m.peers {
		if !p.introduced && p.greeting.due(m.now, timeout) {
			m.greetPeer(p)
		}
		if p.health != Online {
			lost = append(lost, p)
		}
	}
	// A lost peer may have moved, or forgotten this node. They take turns: many
	// are lost at once when the machine is overloaded, and this must not add to that.
	if len(lost) > 0 && !m.now.Before(m.nextSearch) {
		m.nextSearch, m.searches = m.now.Add(timeout/4), m.searches+1
		m.greetPeer(lost[m.searches%len(lost)])
	}
	if (len(lost) > 0 || m.awaitsFounders()) && m.listed.due(m.now, timeout) {
		for _, name := range m.founders.names {
			if m.state.named(name) == nil {
				m.greet(name, "", state{})
			}
		}
	}
	m.meetings = slices.DeleteFunc(m.meetings, func(meeting *meeting) bool {
		if m.now.After(meeting.until) {
			m.warn("CLUSTER MEET gave up: no node answers at bus address %s", meeting.target)
			return true
		}
		if meeting.due(m.now, min(timeout, time.Second)) {
			m.ask(meeting.target, m.compose(kindHello, state{})) // first, to learn this node's own IP
		}
		return false
	})
}

// greetPeer tries a peer's address and, if that seems not to work, its names, which may lead to a new one.
func (m *machine) greetPeer(p *peer) {
	m.greet(p.Bus().String(), p.ID, state{})
	if p.health == Online && p.greeting.pause <= m.settings.NodeTimeout/firstPauses {
		return
	}
	if p.Hostname != "" {
		m.greet(net.JoinHostPort(p.Hostname, strconv.Itoa(int(p.BusPort))), p.ID, state{})
	}
	if p.Name != "" {
		m.greet(p.Name, p.ID, state{})
	}
}

// discover follows up a node that gossip has found.
func (m *machine) discover(id ID, bus netip.AddrPort) {
	if known := m.state.node(id); known == nil || known.Bus() != bus {
		m.greet(bus.String(), id, state{})
	}
}

// answer replies to another node's request.
func (m *machine) answer(msg *message) *message {
	reply := m.replyTo(msg)
	if reply.Kind == kindGreet || reply.Kind == kindMeet {
		reply.To, reply.ToBoot = msg.From.ID, msg.From.Boot
	}
	return reply
}

func (m *machine) replyTo(msg *message) *message {
	switch {
	case msg.Kind == kindHello:
		if !m.self.IP.IsValid() {
			m.learnIP(msg.Dialed)
		}
		reply := m.compose(kindHello, state{})
		reply.Founding = m.founders.id
		return reply
	case msg.Kind == kindFetch:
		m.learnIP(msg.Dialed)
		reply := m.compose(kindFetch, m.state)
		for _, p := range m.peers {
			if p.health == Online {
				reply.Online = append(reply.Online, p.ID)
			}
		}
		return reply
	case msg.Kind == kindMeet && msg.From.ID != m.self.ID:
		m.learnIP(msg.Dialed)
		if m.absorb(msg); len(m.peers) > 0 && len(m.state.Clusters) == 0 {
			m.merge(state{Clusters: []ID{m.newID()}})
		}
		return m.compose(kindMeet, m.state)
	case msg.Kind == kindGreet && m.admits(msg):
		m.learnIP(msg.Dialed)
		m.absorb(msg)
		if removal := m.state.removal(&msg.From); removal != nil {
			return m.compose(kindGreet, state{Nodes: []record{*removal}})
		}
		if m.hasPlace() {
			return m.compose(kindGreet, state{})
		}
	case msg.Kind == kindGreet && m.join != nil && msg.State.sharesCluster(m.founders.id):
		m.join.source = msg.From.Bus().String()
	}
	return m.compose(kindRefusal, state{})
}

// complete takes the outcome of a request.
func (m *machine) complete(r response) {
	delete(m.pending, r.requestKey)
	if m.join != nil {
		m.completeJoining(r)
	}
	if r.reply == nil {
		return
	}
	met := slices.IndexFunc(m.meetings, func(meeting *meeting) bool { return meeting.target == r.target })
	switch {
	case r.kind == kindHello && met >= 0:
		m.learnIP(r.localIP)
		m.ask(r.target, m.compose(kindMeet, m.state))
	case r.kind == kindMeet && met >= 0:
		m.meetings = slices.Delete(m.meetings, met, met+1)
	}
	if (r.reply.Kind == kindGreet || r.reply.Kind == kindMeet) && r.reply.To == m.self.ID {
		m.learnIP(r.localIP)
		m.absorb(r.reply)
	}
}

func (m *machine) learnsIP() bool {
	ip := m.settings.Address.IP
	return !ip.IsValid() || ip.IsUnspecified()
}

// learnIP gives a node that is bound to a wildcard the first address by which
// it is in touch with a peer. Only a loopback address gives way to a later one.
func (m *machine) learnIP(ip netip.Addr) {
	if !m.learnsIP() || !ip.IsValid() || ip.IsUnspecified() || m.ipKnown && (!m.self.IP.IsLoopback() || ip.IsLoopback()) {
		return
	}
	m.ipKnown = true
	if ip != m.self.IP {
		m.self.IP = ip
		m.publishSelf()
	}
}
