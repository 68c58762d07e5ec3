package server

import (
	"errors"
	"math"
	"time"

	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
)

const subscriberFlags = pubSub | whileSubscribed

var subscribeCommands = []command{
	{
		name: "subscribe", arity: -2, flags: subscriberFlags, lastName: -1, run: subscribeRun,
		syntax: "channel...", summary: "Receive what is published to channels.",
		handler: func(c *client, args [][]byte) { c.subscribe(pubsub.Channel, args[1:]) },
	},
	{
		name: "psubscribe", arity: -2, flags: subscriberFlags | patterns, lastName: -1, run: subscribeRun,
		syntax: "pattern...", summary: "Receive what is published to channels that match patterns.",
		handler: func(c *client, args [][]byte) { c.subscribe(pubsub.Pattern, args[1:]) },
	},
	{
		name: "ssubscribe", arity: -2, flags: subscriberFlags | sharded, lastName: -1, run: subscribeRun,
		syntax: "shardchannel...", summary: "Receive what is published to shard channels of one slot.",
		handler: func(c *client, args [][]byte) { c.subscribe(pubsub.Shard, args[1:]) },
	},
	{
		name: "unsubscribe", arity: -1, flags: subscriberFlags | unsubscribes, lastName: -1, run: subscribeRun,
		syntax: "[channel...]", summary: "Leave these channels, or all.",
		handler: func(c *client, args [][]byte) { c.unsubscribe(pubsub.Channel, args[1:]) },
	},
	{
		name: "punsubscribe", arity: -1, flags: subscriberFlags | unsubscribes, lastName: -1, run: subscribeRun,
		syntax: "[pattern...]", summary: "Leave these patterns, or all.",
		handler: func(c *client, args [][]byte) { c.unsubscribe(pubsub.Pattern, args[1:]) },
	},
	{
		name: "sunsubscribe", arity: -1, flags: subscriberFlags | unsubscribes | sharded, lastName: -1, run: subscribeRun,
		syntax: "[shardchannel...]", summary: "Leave these shard channels, or all.",
		handler: func(c *client, args [][]byte) { c.unsubscribe(pubsub.Shard, args[1:]) },
	},
}

// subscribing is the state of a run of subscribes and unsubscribes. The run
// holds the registry's lock, and shares one wait for the cluster's barrier.
type subscribing struct {
	edit    pubsub.Edit[*wire.Conn]
	editing bool
	work    int
	// The kinds of subscription that are muted until they are acknowledged.
	newClassic, newShard bool
}

// A run lets publishers back in after this much work: about 1,000 short names, or one of the longest.
const (
	maxEditWork = maxNameLen
	workPerName = 48
)

// unacknowledged stands for the time of a first subscription that still waits. It is owed nothing yet, so no gap closes it.
const unacknowledged time.Duration = math.MaxInt64

var errRightLost = errors.New("its user lost the right to a channel")

func (c *client) subscribe(kind pubsub.Kind, names [][]byte) {
	if kind == pubsub.Shard && c.executing {
		c.fail("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		return
	}
	if !c.sub.Subscribed() {
		c.update(func(p *profile) { p.subscribedAt = unacknowledged })
	}
	for i, name := range names {
		c.continueEdit(len(name))
		// Asked again under the lock, or a revocation could sweep just before this.
		if c.permits(c.command, names[i:i+1]) != nil {
			c.leaving = errRightLost
			return
		}
		c.edit.Subscribe(&c.sub, kind, name)
		c.newShard = c.newShard || kind == pubsub.Shard
		c.newClassic = c.newClassic || kind != pubsub.Shard
		c.out = c.sub.AppendSubscribed(c.out, c.protocol, kind, name)
	}
}

func (c *client) unsubscribe(kind pubsub.Kind, names [][]byte) {
	for _, name := range names {
		c.continueEdit(len(name))
		c.edit.Unsubscribe(&c.sub, kind, name)
		c.out = c.sub.AppendUnsubscribed(c.out, c.protocol, kind, name)
	}
	if len(names) > 0 {
		return
	}
	if c.continueEdit(0); c.sub.Count(kind) == 0 {
		c.out = c.sub.AppendNothingToUnsubscribe(c.out, c.protocol, kind)
	}
	for c.sub.Count(kind) > 0 {
		name := c.edit.UnsubscribeOne(&c.sub, kind)
		c.out = c.sub.AppendUnsubscribed(c.out, c.protocol, kind, []byte(name))
		c.continueEdit(len(name))
	}
}

// continueEdit makes sure that the client holds the registry, for one more name.
func (c *client) continueEdit(nameLen int) {
	if c.work >= maxEditWork {
		c.settle()
		c.conn.Pace()
	}
	c.joinRun(subscribeRun)
	if !c.editing {
		c.edit, c.editing = c.server.registry.Edit(), true
	}
	c.work += workPerName + nameLen
}

// commitSubscriptions queues the run's acknowledgements and starts delivery, in
// one step as far as publishers can tell. Inside EXEC, that waits for its end.
func (c *client) commitSubscriptions() {
	mesh := c.server.mesh
	c.work = 0
	if c.executing {
		c.endEdit()
		return
	}
	if mesh != nil && (c.newClassic || c.newShard) && mesh.BarrierPending(c.newClassic, c.newShard) {
		c.endEdit()
		mesh.AwaitBarrier(c.newClassic, c.newShard)
		c.edit, c.editing = c.server.registry.Edit(), true
	}
	if mesh != nil && (c.newClassic || c.newShard) {
		for name := range c.edit.Ended(&c.sub, c.server.slotLost) {
			c.out = c.sub.AppendUnsubscribed(c.out, c.protocol, pubsub.Shard, []byte(name))
		}
	}
	if c.subscribedAt == unacknowledged {
		now := c.server.uptime()
		c.update(func(p *profile) { p.subscribedAt = now })
	}
	c.edit.Unmute(&c.sub)
	c.sub.SetProtocol(c.protocol)
	c.newClassic, c.newShard = false, false
	c.conn.SetSubscriber(c.sub.Subscribed())
	c.sendPushes()
	c.endEdit()
}

// commitNow is an empty run. It queues the replies so far exactly between the
// messages that the client's old state called for and those that its new one does.
func (c *client) commitNow() {
	c.continueEdit(0)
	c.settle()
}

func (c *client) endEdit() {
	c.editing = false
	c.edit.Done()
}

// everSubscribed is safe to skip the registry's lock by. Subscribed is not: a slot
// move may have just ended the last subscription, and be about to say so.
func (c *client) everSubscribed() bool { return c.subscribedAt != 0 }

func (c *client) unsubscribeSilently() {
	if c.everSubscribed() {
		edit := c.server.registry.Edit()
		edit.UnsubscribeAll(&c.sub)
		edit.Done()
	}
	c.conn.SetSubscriber(false)
}

// logRefusedSubscribe is for clients that ignore the error and wait for ever.
func (c *client) logRefusedSubscribe() {
	c.server.refusalLog.Do(func() {
		c.identify(c.server.log.Warn()).Str("error", c.failure).Msg("refused an SSUBSCRIBE")
	})
}
