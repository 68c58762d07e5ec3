// Package mesh joins the cluster's membership to the bus. It turns each
// topology into the routes that publishes take, and what befalls the cluster (a
// slot lost, a gap, isolation) into what must happen to subscribers. It knows
// no clients: the server stands behind [Local].
package mesh

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/bus/linger"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/control"
	"github.com/slotcast/slotcast/internal/interest"
	"github.com/slotcast/slotcast/internal/usage"
	"github.com/slotcast/slotcast/slots"
)

// Local is this node's subscribers. Its methods are called concurrently, with no lock held.
type Local interface {
	interest.Source

	// Deliver fans out a peer's messages, and may pause to pace the link. It
	// returns how many of each kind found no subscriber.
	Deliver(messages []bus.Message) (unheardClassic, unheardShard int)
	// EndShardSubscriptions pushes sunsubscribe for every subscription in the
	// slots, even if this node serves them again.
	EndShardSubscriptions(lost *slots.Set)
	// DisconnectShardSubscribers closes every client with a shard subscription.
	DisconnectShardSubscribers(reason string)
	// DisconnectMissed closes, and counts, the clients that subscribed before a
	// time and listen in the slots. A pattern listens in every classic slot.
	DisconnectMissed(classic, shard *slots.Set, before time.Time) int
	// CountSubscribers returns each channel's number of subscribers.
	CountSubscribers(shard bool, channels [][]byte) []int64
}

// Options are what a Mesh is made from.
type Options struct {
	Settings *config.Store
	// Bind is the addresses that the node listens on for clients. The bus uses the same.
	Bind []netip.Addr
	Log  zerolog.Logger
}

// Mesh is one node's part in a cluster. Its methods are safe for concurrent use.
type Mesh struct {
	settings *config.Store
	log      zerolog.Logger
	rareLog  zerolog.Logger // for what is tried again and again
	local    Local

	cluster  *cluster.Cluster
	bus      *bus.Bus
	exchange *control.Exchange
	interest *interest.Node
	release  *releaser
	goodbyes goodbyes

	membership control.Topic[[]byte]
	counts     control.Procedure[countRequest, []int64]

	routes     atomic.Pointer[routes]
	joined     latch
	stopping   atomic.Bool
	resetting  atomic.Int32 // calls of Reset in progress
	forwarding atomic.Int64 // calls of Forward in progress
	counters   counters

	running context.Context // ends with Stop
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// New opens the state file and the bus port. Topology works from here on.
func New(options Options) (*Mesh, error) {
	settings := options.Settings.Current()
	m := &Mesh{settings: options.Settings, log: options.Log, exchange: control.NewExchange(), joined: newLatch()}
	m.rareLog = m.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	announced, err := announcedIP(settings, options.Bind)
	if err != nil {
		return nil, err
	}
	if err := m.open(settings, options.Bind, announced); err != nil {
		return nil, err
	}

	m.running, m.cancel = context.WithCancel(context.Background())
	m.routes.Store(&routes{topology: m.cluster.Topology(), joining: true})
	m.interest = interest.New(m.exchange, m.timeout)
	m.interest.Router.SetEnabled(settings.PublishRouting == config.RoutingInterest)
	m.release = newReleaser(m.exchange)
	m.membership = control.NewTopic(m.exchange, "cluster", func(_ control.Link, message []byte) { m.cluster.Receive(message) })
	m.counts = control.NewProcedure(m.exchange, "count", func(request countRequest) []int64 {
		return m.local.CountSubscribers(request.Shard, request.Channels)
	})
	options.Settings.OnChange(func(_, next *config.Settings) error {
		if err := m.cluster.Configure(clusterSettings(next, announced)); err != nil {
			return err
		}
		m.bus.SetLimits(busLimits(next))
		m.interest.Router.SetEnabled(next.PublishRouting == config.RoutingInterest)
		return nil
	})
	return m, nil
}

func (m *Mesh) open(settings *config.Settings, bind []netip.Addr, announced netip.Addr) (err error) {
	clusterOptions := cluster.Options{
		Dir:      settings.Dir,
		Peers:    peerBusAddresses(settings),
		Replicas: settings.Replicas,
		Settings: clusterSettings(settings, announced),
		Log:      m.log,
	}
	busConfig := bus.Config{
		Secret: string(settings.ClusterSecret),
		Slot:   func(channel []byte) uint16 { return uint16(slots.Of(channel)) },
		Limits: busLimits(settings),
		Strain: linger.NewStrain(usage.MachineIdle),
		Log:    m.log,
	}
	if busConfig.Secret != "" {
		clusterOptions.GossipKey = bus.GossipKey(busConfig.Secret)
	}
	for _, ip := range bind {
		address := netip.AddrPortFrom(ip, uint16(settings.BusPort()))
		clusterOptions.Bind = append(clusterOptions.Bind, address)
		busConfig.Addresses = append(busConfig.Addresses, address.String())
	}

	if m.cluster, err = cluster.Open(clusterOptions); err != nil {
		return err
	}
	busConfig.NodeID = string(m.cluster.Topology().Self.ID)
	if m.bus, err = bus.Listen(busConfig); err != nil {
		return errors.Join(fmt.Errorf("cannot open the cluster bus (cluster-port moves it): %w", err), m.cluster.Close())
	}
	return nil
}

// Start begins work. Stop must follow.
func (m *Mesh) Start(local Local) {
	m.local = local
	m.bus.Start(busHandler{m})
	m.workers.Go(m.acceptGossip)
	m.workers.Go(m.limitJoinWait)
	m.workers.Go(m.releaseLostSlots)
	m.workers.Go(func() { m.interest.Run(m.running, local) })
	m.cluster.Start(transport{m})
}

const goodbyeWait = time.Second

// Stop leaves the cluster in good order, for as long as ctx allows: it turns
// unready, hands over the primary role, refuses publishes, drains the links and
// says goodbye. Clients are to be closed afterwards.
func (m *Mesh) Stop(ctx context.Context) {
	m.cluster.HandOver(ctx)
	m.refusePublishes(ctx)
	if err := m.bus.Drain(ctx); err != nil {
		m.log.Warn().Int("bytes", m.bus.Stats().QueuedBytes).Msg("shutdown-timeout passed before peers acknowledged every message")
	}
	// Worth a moment even when time is up: otherwise this node stays counted as a member.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), goodbyeWait)
	defer cancel()
	m.cluster.Goodbye(last)
	if err := m.cluster.Close(); err != nil {
		m.log.Error().Err(err).Msg("could not save the cluster state")
	}
	m.bus.Close()
	m.cancel()
	m.workers.Wait()
}

// Topology returns the view by which publishes are forwarded, with one atomic load.
func (m *Mesh) Topology() *cluster.Topology { return m.routes.Load().topology }

// Admin returns the membership, for an operator's commands.
func (m *Mesh) Admin() *cluster.Cluster { return m.cluster }

// Reset is cluster.Cluster.Reset. As in Redis, classic subscribers stay.
func (m *Mesh) Reset() error {
	m.resetting.Add(1)
	defer m.resetting.Add(-1)
	return m.cluster.Reset()
}

// MaxMessageSize is the largest channel plus payload that Forward may be given.
func (m *Mesh) MaxMessageSize() int { return m.bus.MaxMessageSize() }

func (m *Mesh) timeout() time.Duration { return m.settings.Current().ClusterNodeTimeout }
