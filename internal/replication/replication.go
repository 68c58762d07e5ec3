// Package replication runs the one-way links that REPLICAOF makes between
// standalone nodes. A link starts as a command on the primary's client port and
// then carries a bus stream, so it resumes and reports gaps as the bus does.
//
// A node has a feed, which serves the replicas below it, and while it is a
// replica itself a follower, which receives from the node above.
package replication

import (
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

// A replica sends "REPLLINK version link-id port", and is answered with the
// primary's run id as a simple string.
const (
	Command = "repllink"
	Version = "1"
)

const beaconInterval = 250 * time.Millisecond

var errStopping = errors.New("the server is stopping")

// Local is the node's own subscribers.
type Local interface {
	Deliver(messages []bus.Message) (unheardClassic, unheardShard int)
	DisconnectMissed(classic, shard *slots.Set, before time.Time) int
}

// Options is what a Node is made from.
type Options struct {
	RunID    string
	Settings *config.Store
	Local    Local
	// TLS returns the configuration for a link to host, or nil for plain TCP.
	TLS func(host string) *tls.Config
	Log zerolog.Logger
}

func (o *Options) timeout() time.Duration { return linkLimits(o.Settings.Current()).Timeout }

// Node is both sides of replication on one server.
type Node struct {
	options  Options
	feed     *feed
	follower atomic.Pointer[follower] // nil on a primary

	changing sync.Mutex // orders changes of role, and Stop
	stopped  bool
}

// Start follows the replicaof setting, now and as it changes.
func Start(options Options) *Node {
	n := &Node{options: options, feed: startFeed(options)}
	n.follow(options.Settings.Current().ReplicaOf)
	options.Settings.OnChange(func(old, next *config.Settings) error {
		if old.ReplicaOf != next.ReplicaOf {
			n.follow(next.ReplicaOf)
		}
		return nil
	})
	return n
}

func (n *Node) follow(primary config.HostPort) {
	n.changing.Lock()
	defer n.changing.Unlock()
	if n.stopped {
		return
	}
	old := n.follower.Load()
	if old != nil {
		old.stop()
	}
	if !primary.IsZero() {
		n.follower.Store(startFollower(n.options, primary, n.feed))
	} else if old != nil {
		n.feed.becomeRoot()
		n.follower.Store(nil)
		n.options.Log.Info().Msg("no longer a replica")
	}
}

// Forward queues a batch that was published here for the replicas. As in Redis,
// what is published on a replica stays there.
func (n *Node) Forward(messages []bus.Message) error {
	n.feed.noteUse()
	if !n.forwards() {
		return nil
	}
	n.feed.offset.Add(int64(len(messages)))
	return n.feed.send(messages)
}

func (n *Node) forwards() bool { return len(n.feed.links()) > 0 && n.follower.Load() == nil }

// MaxMessageSize is the largest channel plus payload that may be published.
func (n *Node) MaxMessageSize() int {
	if !n.forwards() {
		return math.MaxInt
	}
	return linkLimits(n.options.Settings.Current()).MaxMessageSize()
}

// Serve feeds a replica over the connection on which it sent Command, until that
// fails. A link id that was seen before resumes.
func (n *Node) Serve(conn net.Conn, linkID string, port int) error {
	return n.feed.serve(conn, linkID, port)
}

// Stop ends the link to the primary, and gives the replicas until ctx ends to
// take what is queued for them. The client port must still be open, for those
// that have to connect again.
func (n *Node) Stop(ctx context.Context) {
	n.changing.Lock()
	defer n.changing.Unlock()
	n.stopped = true
	if f := n.follower.Load(); f != nil {
		f.stop()
	}
	n.feed.stop(ctx)
}

// Status is what ROLE and INFO show.
type Status struct {
	// Offset counts the messages that the top of the chain has forwarded.
	Offset   int64
	Primary  *Primary // nil on a primary
	Replicas []Replica
}

// Primary is a replica's view of the node that it follows.
type Primary struct {
	config.HostPort
	Up        bool
	Problem   string // why it is not up, once an attempt has failed
	Heard     time.Time
	DownSince time.Time // zero if it never was up
	Gaps      uint64
}

// Replica is a primary's view of one connected replica.
type Replica struct {
	config.HostPort
	Offset      int64
	Lag         time.Duration
	QueuedBytes int
	Dropped     uint64
}

// Status returns the state of all links.
func (n *Node) Status() Status {
	status := Status{Offset: n.feed.offset.Load(), Replicas: n.feed.replicas()}
	if f := n.follower.Load(); f != nil {
		status.Primary = f.status()
	}
	return status
}

func linkLimits(settings *config.Settings) bus.Limits {
	return bus.Limits{
		LinkBytes: int(settings.ClusterLinkSendbufLimit),
		Timeout:   max(settings.ClusterNodeTimeout, 4*beaconInterval),
	}
}
