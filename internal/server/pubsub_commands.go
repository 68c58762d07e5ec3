package server

import (
	"slices"

	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/resp"
)

var pubsubCommands = []command{{
	name: "pubsub", arity: -2, summary: "Inspect channels and subscribers.",
	subcommands: []command{
		{
			name: "channels", arity: -2, flags: pubSub,
			syntax: "[pattern]", summary: "List this node's channels that have a subscriber.",
			handler: func(c *client, args [][]byte) { c.listChannels(pubsub.Channel, args) },
		},
		{
			name: "shardchannels", arity: -2, flags: pubSub,
			syntax: "[pattern]", summary: "List this node's shard channels that have a subscriber.",
			handler: func(c *client, args [][]byte) { c.listChannels(pubsub.Shard, args) },
		},
		{
			name: "numsub", arity: -2, flags: pubSub,
			syntax: "[channel...]", summary: "Count each channel's subscribers on this node.",
			handler: func(c *client, args [][]byte) { c.replyCounts(args[2:], c.server.CountSubscribers(false, args[2:])) },
		},
		{
			name: "shardnumsub", arity: -2, flags: pubSub,
			syntax: "[shardchannel...]", summary: "Count each shard channel's subscribers on this node.",
			handler: func(c *client, args [][]byte) { c.replyCounts(args[2:], c.server.CountSubscribers(true, args[2:])) },
		},
		{
			name: "numpat", arity: 2, flags: pubSub, summary: "Count this node's distinct patterns.",
			handler: func(c *client, _ [][]byte) { c.replyInt(c.server.registry.Totals().Names[pubsub.Pattern]) },
		},
		{
			// It shows other clients' addresses, so it takes the right that CLIENT LIST does.
			name: "subscribers", arity: 3, flags: admin,
			syntax: "channel", summary: "List this node's clients that would receive a message, as CLIENT LIST shows them.",
			handler: (*client).listSubscribers,
		},
		{
			name: "clusternumsub", arity: -2, flags: pubSub, syntax: "[channel...]", summary: "Count each channel's subscribers on all nodes.",
			handler: func(c *client, args [][]byte) { c.countEverywhere(false, args[2:]) },
		},
		{
			name: "clustershardnumsub", arity: -2, flags: pubSub, syntax: "[shardchannel...]", summary: "Count each shard channel's subscribers on all nodes.",
			handler: func(c *client, args [][]byte) { c.countEverywhere(true, args[2:]) },
		},
	},
}}

func (c *client) listChannels(kind pubsub.Kind, args [][]byte) {
	if len(args) > 3 {
		c.failSubcommandArity(args)
		return
	}
	names := c.server.registry.Names(kind)
	if len(args) == 3 {
		glob := pubsub.Compile(string(args[2]))
		var scratch []byte
		names = slices.DeleteFunc(names, func(name string) bool {
			scratch = append(scratch[:0], name...)
			return !glob.Match(scratch)
		})
	}
	c.replyBulks(names...)
}

// CountSubscribers returns the number of local subscribers of each channel.
func (s *Server) CountSubscribers(shard bool, channels [][]byte) []int64 {
	kind := pubsub.Channel
	if shard {
		kind = pubsub.Shard
	}
	counts := make([]int64, len(channels))
	for i, channel := range channels {
		counts[i] = int64(s.registry.Count(kind, channel))
	}
	return counts
}

// countEverywhere treats a standalone node as a cluster of one.
func (c *client) countEverywhere(shard bool, channels [][]byte) {
	if c.server.mesh == nil {
		c.replyCounts(channels, c.server.CountSubscribers(shard, channels))
	} else if counts, err := c.server.mesh.CountSubscribers(shard, channels); err != nil {
		c.fail("ERR " + err.Error())
	} else {
		c.replyCounts(channels, counts)
	}
}

func (c *client) replyCounts(channels [][]byte, counts []int64) {
	c.replyArray(2 * len(channels))
	for i, channel := range channels {
		c.out = resp.AppendInt(resp.AppendBulk(c.out, channel), counts[i])
	}
}

func (c *client) listSubscribers(args [][]byte) {
	receives := map[*wire.Conn]bool{}
	for _, sub := range c.server.registry.Receivers(args[2]) {
		receives[sub.Sink] = true
	}
	c.noteActivity()
	var lines []string
	for _, other := range c.server.allClients() {
		if receives[other.conn] {
			lines = append(lines, string(other.appendDescription(nil)))
		}
	}
	c.replyBulks(lines...)
}
