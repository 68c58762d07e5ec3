package cluster

// announcements tracks which of this node's own changes its peers have
// confirmed. Each flush with changes takes the next number. A node relays
// nobody else's: gossip's push/pull repairs what their author could not deliver.
type announcements struct {
	seq     uint64
	latest  state // what seq added
	news    state // what seq+1 will add
	hasNews bool
	// gained is the announcement in which this node started, or last gained slots.
	gained uint64
}

func (m *machine) announce(change state) {
	m.news.merge(change)
	m.hasNews = true
}

// push sends each peer what it lacks. One push per peer is under way at a
// time, so changes that come faster than confirmations are batched.
func (m *machine) push() {
	if m.hasNews {
		for _, p := range m.peers {
			if p.confirmed == m.seq {
				p.owedSince = m.now
			}
		}
		m.seq, m.latest, m.news, m.hasNews = m.seq+1, m.news, state{}, false
	}
	timeout := m.settings.NodeTimeout
	var pushes []*message
	for _, p := range m.peers {
		if p.confirmed == m.seq || !p.heardWithin(m.now, timeout) || !p.pushing.due(m.now, timeout) {
			continue
		}
		content := m.state
		if p.confirmed > 0 && p.confirmed == m.seq-1 {
			content = m.latest
		}
		pushes = append(pushes, m.addressed(p, kindPush, content, m.seq))
	}
	// Ahead of confirmations, so that a peer whose barrier falls has heard what this node knows.
	m.out.messages = append(pushes, m.out.messages...)
}

func (m *machine) addressed(p *peer, k kind, content state, seq uint64) *message {
	msg := m.compose(k, content)
	msg.To, msg.ToBoot, msg.Seq = p.ID, p.Boot, seq
	return msg
}

// receive takes a message from a linked peer or from gossip.
func (m *machine) receive(msg *message) {
	if !m.admits(msg) {
		return
	}
	switch p := m.absorb(msg); {
	case p == nil: // numbers mean nothing to another process
	case msg.Kind == kindPush:
		// A confirmation can end the peer's start, so it must not arrive before all that this node knows.
		var unconfirmed state
		if p.confirmed == 0 {
			unconfirmed = m.state
		}
		m.out.messages = append(m.out.messages, m.addressed(p, kindConfirm, unconfirmed, msg.Seq))
	case msg.Kind == kindConfirm && msg.Seq > p.confirmed && msg.Seq <= m.seq:
		p.confirmed, p.owedSince, p.pushing = msg.Seq, m.now, backoff{}
	}
}

// confirmedThrough returns the last announcement that every reachable peer has
// confirmed, leaving out those that have stalled for a whole timeout.
func (m *machine) confirmedThrough() uint64 {
	if m.join != nil && m.now.Before(m.settleBy) {
		return 0
	}
	through := m.seq
	for _, p := range m.peers {
		// One that said goodbye before this process started may be back.
		reachable := p.health == Online || p.health == Left && !p.trusted && !p.refused()
		if p.confirmed < through && reachable && m.now.Sub(p.owedSince) < m.settings.NodeTimeout {
			through = p.confirmed
		}
	}
	return through
}

// barriers reports whether a peer may not yet be forwarding classic messages to this node, and shard messages.
func (m *machine) barriers() (classic, shard bool) {
	through := m.confirmedThrough()
	return through == 0, through < m.gained
}
