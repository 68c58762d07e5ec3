package cluster

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"
)

const simTimeout = 2 * time.Second

// A world runs machines on a made-up clock, network and disk. It stands in
// for the bus and for gossip too. All that happens follows from its seed.
type world struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time
	step   time.Duration
	hosts  []*host
	names  map[string]*host // by name and by address
	list   founders
	moves  byte

	loss      float64 // the share of messages that are dropped
	maxDelay  time.Duration
	gossipLag time.Duration // how much longer than usual gossip takes to declare a death
	noProbes  bool          // gossip has yet to find the dead alive again
	transit   []parcel
	sent      int // messages and requests, gossip apart
}

// A host is a place where a node runs, or has run.
type host struct {
	*machine // nil while no process runs
	index    int
	name     string
	address  netip.AddrPort
	disk     *savedState
	frozen   bool
	cut      uint64 // the hosts that its packets do not reach
	rejects  uint64 // the hosts whose connections its firewall refuses

	contact  map[ID]*simContact
	repairAt time.Time
	warnings []string
}

type simContact struct {
	Contact
	gossiped time.Time
}

// A parcel is an event on its way to one process.
type parcel struct {
	due     time.Time
	to      *host
	process *machine
	arrive  func()
}

// newWorld makes n hosts, none running. With replicas of 0 or more they all hold a peers list.
func newWorld(t *testing.T, seed uint64, n, replicas int) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), step: tickInterval(simTimeout), names: map[string]*host{}}
	var names []string
	for range n {
		names = append(names, w.addHost().name)
	}
	if replicas >= 0 {
		var err error
		if w.list, err = newFounders(names, replicas); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func (w *world) addHost() *host {
	h := &host{index: len(w.hosts), name: fmt.Sprintf("node%d:17000", len(w.hosts))}
	w.hosts, w.names[h.name] = append(w.hosts, h), h
	w.move(h)
	return h
}

// move gives a stopped host a new address, which its name then resolves to.
func (w *world) move(h *host) {
	delete(w.names, h.address.String())
	w.moves++
	h.address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(h.index), w.moves}), 17000)
	w.names[h.address.String()] = h
}

// start runs a process on each host, bound to a wildcard.
func (w *world) start(hosts ...*host) {
	for _, h := range hosts {
		settings := Settings{Address: Address{Port: 7000, BusPort: 17000}, NodeTimeout: simTimeout}
		if len(w.list.names) == 0 {
			settings.Address.Hostname = fmt.Sprint("node", h.index)
		}
		h.machine = newMachine(w.now, w.random.Uint64, settings, w.list, h.disk)
		h.frozen, h.contact, h.repairAt = false, map[ID]*simContact{}, w.now.Add(w.upTo(simTimeout))
		w.act(h)
	}
}

func (w *world) kill(hosts ...*host) {
	for _, h := range hosts {
		h.machine = nil
	}
}

// partition cuts both ways between each of side and each of rest.
func (w *world) partition(side, rest []*host) {
	for _, a := range side {
		for _, b := range rest {
			a.cut |= 1 << b.index
			b.cut |= 1 << a.index
		}
	}
}

func (w *world) isolate(side ...*host) {
	w.partition(side, slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return slices.Contains(side, h) }))
}

func (w *world) heal() {
	for _, h := range w.hosts {
		h.cut, h.rejects = 0, 0
	}
}

func (h *host) running() bool { return h.machine != nil && !h.frozen }

func (h *host) routesTo(other *host) bool {
	return other != nil && h.cut&(1<<other.index) == 0 && other.cut&(1<<h.index) == 0
}

func (h *host) refusedBy(other *host) bool {
	return h.routesTo(other) && (other.machine == nil || other.rejects&(1<<h.index) != 0)
}

func (h *host) reaches(other *host) bool {
	return h.routesTo(other) && other.running() && !h.refusedBy(other)
}

// hostOf returns the host at the address that a peer has announced.
func (w *world) hostOf(p *peer) *host {
	if h := w.hosts[p.IP.As4()[2]]; h.address.Addr() == p.IP {
		return h
	}
	return nil
}

func (w *world) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d) + 1))
}

func (w *world) lost() bool { return w.loss > 0 && w.random.Float64() < w.loss }

func (w *world) post(to *host, process *machine, delay time.Duration, arrive func()) {
	w.transit = append(w.transit, parcel{w.now.Add(delay), to, process, arrive})
}

// act is the runtime: it carries out what a host's machine asks for.
func (w *world) act(h *host) {
	out := h.flush()
	if out.save {
		if h.disk == nil {
			h.disk = h.saved()
		}
		w.post(h, h.machine, min(w.maxDelay, savePause), func() { h.disk = h.saved() })
	}
	w.sent += len(out.messages) + len(out.requests)
	h.warnings = append(h.warnings, out.warnings...)
	for _, msg := range out.messages {
		if p := h.peer(msg.To); p != nil {
			if to := w.hostOf(p); h.routesTo(to) && !h.refusedBy(to) && !w.lost() {
				w.post(to, to.machine, w.upTo(w.maxDelay), func() { to.receive(msg) })
			}
		}
	}
	for _, r := range out.requests {
		w.request(h, r)
	}
}

func (w *world) request(from *host, r request) {
	to, process, answered := w.names[r.target], from.machine, false
	outcome := response{requestKey: requestKey{r.target, r.msg.Kind}, localIP: from.address.Addr()}
	respond := func(delay time.Duration, reply *message) {
		w.post(from, process, delay, func() {
			if !answered {
				answered, outcome.reply = true, reply
				from.complete(outcome)
			}
		})
	}
	switch {
	case from.refusedBy(to):
		outcome.refused = true
		respond(0, nil)
		return
	case from.reaches(to) && !w.lost():
		msg := *r.msg
		msg.Dialed = to.address.Addr()
		w.post(to, to.machine, w.upTo(w.maxDelay), func() {
			if reply := to.answer(&msg); !w.lost() {
				respond(w.upTo(w.maxDelay), reply)
			}
		})
	}
	respond(simTimeout, nil)
}

// observe is the bus's heartbeats, and gossip's probes through third parties.
func (w *world) observe(h *host, id ID) observation {
	c := h.contact[id]
	if c == nil {
		c = new(simContact)
		h.contact[id] = c
	}
	other := w.hostOf(h.peer(id))
	there := other != nil && other.running() && other.self.ID == id
	switch {
	case h.refusedBy(other), h.reaches(other) && !there:
		c.Refused = w.now
	case h.reaches(other) && other.peer(h.self.ID) != nil && !w.lost():
		c.Heard = w.now
	}
	if there && !w.noProbes && slices.ContainsFunc(w.hosts, func(via *host) bool { return h.reaches(via) && via.reaches(other) }) {
		c.gossiped = w.now
	}
	return observation{c.Contact, w.now.Sub(c.gossiped) < simTimeout*3/4+w.gossipLag}
}

// repair is gossip's push/pull.
func (w *world) repair(h *host) {
	h.repairAt = w.now.Add(simTimeout)
	if len(h.peers) == 0 {
		return
	}
	if other := w.hostOf(h.peers[w.random.IntN(len(h.peers))]); h.reaches(other) {
		ours, theirs := h.compose(kindRepair, h.state), other.compose(kindRepair, other.state)
		w.post(other, other.machine, 0, func() { other.receive(ours) })
		w.post(h, h.machine, 0, func() { h.receive(theirs) })
	}
}

// deliver hands over all that is due, and all that this sets off without delay.
func (w *world) deliver() {
	var later []parcel
	for count := 0; len(w.transit) > 0; count++ {
		p := w.transit[0]
		w.transit = w.transit[1:]
		switch {
		case p.to.machine != p.process || p.process == nil:
		case p.to.frozen || p.due.After(w.now):
			later = append(later, p)
		default:
			p.to.now = w.now
			p.arrive()
			w.act(p.to)
		}
		if count > 1e6 {
			w.t.Fatal("the nodes never stop talking")
		}
	}
	w.transit = later
}

func (w *world) run(d time.Duration) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.now = w.now.Add(w.step)
		for _, h := range w.hosts {
			if !h.running() {
				continue
			}
			h.now = w.now
			h.tick(func(id ID) observation { return w.observe(h, id) })
			w.act(h)
			if !w.now.Before(h.repairAt) {
				w.repair(h)
			}
		}
		w.deliver()
	}
}

// within runs until check passes, and fails the test with its last complaint if that takes longer than limit.
func (w *world) within(limit time.Duration, check func() error) {
	w.t.Helper()
	for end := w.now.Add(limit); ; w.run(w.step) {
		err := check()
		if err == nil {
			return
		}
		if !w.now.Before(end) {
			w.t.Fatalf("after %v: %v\n%s", limit, err, w)
		}
	}
}

// throughout runs for d, and fails the test as soon as check does.
func (w *world) throughout(d time.Duration, check func() error) {
	w.t.Helper()
	for end := w.now.Add(d); w.now.Before(end); w.run(w.step) {
		w.within(0, check)
	}
}

// command is an operator's command: it returns when the reachable peers have confirmed it.
func (w *world) command(h *host, decide func(*machine) error) (err error) {
	h.now = w.now
	call := confirmed(func(m *machine) { err = decide(m) })
	call.decide(h.machine)
	w.act(h)
	w.deliver()
	for end := w.now.Add(simTimeout); !call.until(h.machine) && w.now.Before(end); {
		w.run(w.step)
	}
	if h.join == nil {
		h.disk = h.saved()
	}
	return err
}

func (w *world) must(h *host, decide func(*machine) error) {
	w.t.Helper()
	if err := w.command(h, decide); err != nil {
		w.t.Fatal(err)
	}
}

// stop is a graceful stop.
func (w *world) stop(h *host) {
	w.must(h, func(m *machine) error { m.setStatus(leaving); return nil })
	for end := w.now.Add(simTimeout); !h.handedOver() && w.now.Before(end); {
		w.run(w.step)
	}
	w.must(h, func(m *machine) error { m.setStatus(left); return nil })
	w.kill(h)
}

// agree checks that the hosts are ready, hold the same state, and see each other and nobody else.
func agree(hosts ...*host) func() error {
	return func() error {
		for _, h := range hosts {
			classic, shard := h.barriers()
			switch first := hosts[0]; {
			case !h.view.Ready() || classic || shard:
				return fmt.Errorf("%s is not ready", h.name)
			case len(h.view.Nodes) != len(hosts):
				return fmt.Errorf("%s knows %d nodes, not %d", h.name, len(h.view.Nodes), len(hosts))
			case !slices.Equal(h.state.Nodes, first.state.Nodes) || !slices.Equal(h.state.Slots, first.state.Slots):
				return fmt.Errorf("%s and %s differ", h.name, first.name)
			case slices.ContainsFunc(h.peers, func(p *peer) bool { return !p.online() || !p.trusted }):
				return fmt.Errorf("%s does not reach every peer", h.name)
			}
		}
		return nil
	}
}

func (w *world) String() string {
	var text []byte
	for _, h := range w.hosts {
		if h.machine == nil {
			text = fmt.Appendf(text, "%s is stopped\n", h.name)
			continue
		}
		text = fmt.Appendf(text, "%s is %.6s, %v, forming %v, warned %q\n", h.name, h.self.ID, h.standing, h.view.Forming, h.warnings)
		for _, n := range h.view.Nodes {
			r := h.state.node(n.ID)
			text = fmt.Appendf(text, "  %.6s v%d %s %v %v shard %.6s term %d %v\n", n.ID, r.Version, n.Name, n.IP, n.Health, r.Shard, r.Term, n.Shard.Ranges)
		}
	}
	return string(text)
}
