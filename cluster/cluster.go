// Package cluster decides who is in the cluster and which shard owns which slot.
package cluster

import (
	"context"
	"net"
	"net/netip"

	"github.com/slotcast/slotcast/slots"
)

// Cluster is one node's membership. Its methods are safe for concurrent use.
type Cluster struct{}

// Open locks and reads the state file, or makes one, and binds the gossip sockets. Topology works from here on.
func Open(Options) (*Cluster, error) { return nil, refuse("not built yet") }

// Start begins work.
func (c *Cluster) Start(Transport) {}

// Topology returns the current view, with one atomic load.
func (c *Cluster) Topology() *Topology { return nil }

// Configure changes the settings.
func (c *Cluster) Configure(Settings) {}

// Receive takes a message that a peer sent with Transport.Send. It does not block or keep the bytes.
func (c *Cluster) Receive(message []byte) {}

// Answer replies to a Transport.Request.
func (c *Cluster) Answer(request []byte) ([]byte, error) { return nil, nil }

// AcceptGossip takes over a stream opened by Transport.DialGossip, and closes it when done.
func (c *Cluster) AcceptGossip(net.Conn) {}

// Wake says that a peer has just connected or refused. It does not block.
func (c *Cluster) Wake() {}

// BarrierPending reports, with atomic loads only, whether subscribe acknowledgements must wait.
func (c *Cluster) BarrierPending(classic, shard bool) bool { return false }

// AwaitBarrier waits, for at most the node timeout, until reachable peers have confirmed this node's changes so far.
func (c *Cluster) AwaitBarrier() {}

// HandOver turns unready and waits, for a bounded time, for a replica to take the primary role.
func (c *Cluster) HandOver(context.Context) {}

// Goodbye tells the peers that this node is leaving, and waits a bounded time for them to confirm.
func (c *Cluster) Goodbye(context.Context) {}

// Close stops all work, saves the state and releases the state file.
func (c *Cluster) Close() error { return nil }

// FailoverMode is the option of CLUSTER FAILOVER.
type FailoverMode uint8

// The modes of Failover.
const (
	FailoverDefault FailoverMode = iota
	FailoverForce
	FailoverTakeover
)

// Admin commands return an Error, or nil once reachable peers have confirmed the change.

func (c *Cluster) Meet(bus netip.AddrPort) error                     { return nil }
func (c *Cluster) AddSlots([]slots.Range) error                      { return nil }
func (c *Cluster) DelSlots([]slots.Range) error                      { return nil }
func (c *Cluster) SetSlotImporting(slot slots.Slot, from ID) error   { return nil }
func (c *Cluster) SetSlotMigrating(slot slots.Slot, to ID) error     { return nil }
func (c *Cluster) SetSlotStable(slot slots.Slot) error               { return nil }
func (c *Cluster) SetSlotNode(slot slots.Slot, owner ID) error       { return nil }
func (c *Cluster) Replicate(primary ID) error                        { return nil }
func (c *Cluster) Forget(node ID) error                              { return nil }
func (c *Cluster) Reset() error                                      { return nil }
func (c *Cluster) SetConfigEpoch(epoch uint64) error                 { return nil }
func (c *Cluster) BumpEpoch() (epoch uint64, bumped bool, err error) { return 0, false, nil }
func (c *Cluster) Failover(FailoverMode) error                       { return nil }

// Save writes the state file now.
func (c *Cluster) Save() error { return nil }
