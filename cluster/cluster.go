package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/cluster/internal/gossip"
)

// inboxSize bounds the messages that wait for the machine. More are dropped, and their senders try again.
const inboxSize = 1024

// Cluster is one node's membership. Its methods are safe for concurrent use;
// those that wait for a decision do so until Start has been called.
type Cluster struct {
	log       zerolog.Logger
	noisyLog  zerolog.Logger // for what a peer can repeat at will
	transport Transport
	gossip    *gossip.Gossip
	saver     *saver

	topology atomic.Pointer[Topology]
	barrier  atomic.Pointer[barrier] // the latest, or nil if none is pending

	calls chan *call
	inbox chan func()
	wake  chan struct{}

	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	// Only the goroutine of run touches these.
	machine *machine
	waiting []*call
}

// Open locks and reads the state file, and binds the gossip sockets. Topology works from here on.
func Open(options Options) (*Cluster, error) {
	list, err := newFounders(options.Peers, options.Replicas)
	if err != nil {
		return nil, err
	}
	if err := options.Settings.validate(); err != nil {
		return nil, err
	}
	file, saved, err := openStateFile(options.Dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		log:      options.Log,
		noisyLog: options.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second}),
		saver:    newSaver(file, options.Log),
		calls:    make(chan *call),
		inbox:    make(chan func(), inboxSize),
		wake:     make(chan struct{}, 1),
		machine:  newMachine(time.Now(), rand.Uint64, options.Settings, list, saved),
	}
	if c.gossip, err = gossip.Listen(options.Bind, options.GossipKey, gossipHost{c}, options.Log); err != nil {
		return nil, errors.Join(err, file.close())
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.raiseBarrier(true)
	c.topology.Store(c.machine.view)
	if c.machine.join == nil {
		// Now, so that no client or peer is ever told an id that a crash would lose.
		c.saver.offer(c.machine.saved())
		_ = c.saver.save() // logged, and tried again
	}
	return c, nil
}

func (s *Settings) validate() error {
	if s.NodeTimeout <= 0 {
		return fmt.Errorf("the node timeout must be positive, not %v", s.NodeTimeout)
	}
	if err := s.Address.validate(); err != nil {
		return fmt.Errorf("cannot announce this node's address: %w", err)
	}
	return nil
}

// Start begins work.
func (c *Cluster) Start(transport Transport) {
	c.transport = transport
	c.act()
	c.goroutines.Go(c.run)
	c.goroutines.Go(func() { c.saver.run(c.ctx) })
	c.goroutines.Go(func() { c.gossip.Run(c.ctx) })
}

// Close stops all work, saves the state and releases the state file.
func (c *Cluster) Close() error {
	c.cancel()
	c.goroutines.Wait()
	c.gossip.Close()
	_ = c.saver.save() // logged; the peers know what it would have said
	return c.saver.file.close()
}

// Topology returns the current view, with one atomic load.
func (c *Cluster) Topology() *Topology { return c.topology.Load() }

// Configure changes the settings.
func (c *Cluster) Configure(settings Settings) error {
	if err := settings.validate(); err != nil {
		return err
	}
	return c.do(c.ctx, &call{decide: func(m *machine) { m.configure(settings) }})
}

// Receive takes a message that a peer sent with Transport.Send. It does not block or keep the bytes.
func (c *Cluster) Receive(encoded []byte) {
	msg, err := decodeMessage(encoded)
	if err != nil {
		c.noisyLog.Warn().Err(err).Msg("ignored a message from a peer")
		return
	}
	c.post(func() { c.machine.receive(msg) })
}

// Answer replies to a Transport.Request.
func (c *Cluster) Answer(request []byte) ([]byte, error) {
	msg, err := decodeMessage(request)
	if err != nil {
		return nil, err
	}
	var reply *message
	if err := c.do(c.ctx, &call{decide: func(m *machine) { reply = m.answer(msg) }}); err != nil {
		return nil, err
	}
	return reply.encode(), nil
}

// AcceptGossip takes over a stream opened by Transport.DialGossip, and closes it when done.
func (c *Cluster) AcceptGossip(conn net.Conn) { c.gossip.Accept(conn) }

// Wake says that a peer has just connected or refused. It does not block.
func (c *Cluster) Wake() { signal(c.wake) }

// HandOver turns unready and waits, for at most the node timeout, for a replica to take the primary role.
func (c *Cluster) HandOver(ctx context.Context) {
	_ = c.do(ctx, &call{decide: func(m *machine) { m.setStatus(leaving) }, until: (*machine).handedOver}) // or they fail over
}

// Goodbye tells the peers that this node is leaving, and waits at most the node timeout for them to confirm.
func (c *Cluster) Goodbye(ctx context.Context) {
	_ = c.do(ctx, confirmed(func(m *machine) { m.setStatus(left) })) // or they find it gone
}
