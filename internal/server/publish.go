package server

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/resp"
)

var publishCommands = []command{
	{
		name: "publish", arity: 3, flags: pubSub | fast, lastName: 1, run: publishRun,
		syntax: "channel message", summary: "Send a message to a channel's subscribers on every node.",
		handler: func(c *client, args [][]byte) { c.stage(args, false) },
	},
	{
		name: "spublish", arity: 3, flags: pubSub | fast | sharded, lastName: 1, run: publishRun,
		syntax: "shardchannel message", summary: "Send a message to a shard channel's subscribers within its shard.",
		handler: func(c *client, args [][]byte) { c.stage(args, true) },
	},
}

// maxStaged bounds how long one batch keeps subscribes waiting.
const maxStaged = 512

// stage adds a message to the open run. Its bytes stay in the read buffer.
func (c *client) stage(args [][]byte, shard bool) {
	if size := len(args[1]) + len(args[2]); size > minMessageLimit && size > c.server.maxMessageSize() {
		c.failf("ERR message of %d bytes is larger than the %d that cluster-link-sendbuf-limit allows", size, c.server.maxMessageSize())
		c.counts.commands[c.command.index].record(1, 0, true)
		return
	}
	c.joinRun(publishRun)
	c.staged = append(c.staged, pubsub.Message{})
	m := &c.staged[len(c.staged)-1] // filled in place: copying a fresh struct stalls the processor
	m.Channel, m.Payload, m.Shard = args[1], args[2], shard
	if len(c.staged) == maxStaged {
		c.settle()
	}
}

// stageRepeats follows a publish that was staged. It goes on with the commands in
// data for as long as they are the same but for channel and message, which spares
// it half of the parsing and most of the checks. It reuses args, and returns their size.
func (c *client) stageRepeats(data []byte, args [][]byte) (consumed int) {
	cmd, head := c.command, resp.AppendBulk(resp.AppendArray(make([]byte, 0, 32), len(args)), args[0])
	for c.run == publishRun && bytes.HasPrefix(data[consumed:], head) {
		size := c.parser.ParseRest(data[consumed:], len(head), args[1:])
		if size == 0 {
			break
		}
		consumed += size
		if c.admitsNames(cmd, cmd.names(args)) {
			c.stage(args, cmd.is(sharded))
		} else {
			c.counts.commands[cmd.index].rejected.Add(1)
		}
	}
	return consumed
}

// No link refuses a message this small, so it is not worth asking.
const minMessageLimit = 4 << 10

func (s *Server) maxMessageSize() int {
	if s.mesh != nil {
		return s.mesh.MaxMessageSize()
	}
	return s.links.MaxMessageSize()
}

// publishStaged sends the run to other nodes and to local subscribers. Only then
// does it reply, so that an acknowledged message is already in every queue.
func (c *client) publishStaged() {
	s, batch, start := c.server, &c.batch, c.server.uptime()
	batch.Fill(c.staged)
	defer batch.Clear()
	c.staged = c.staged[:0]
	if err := s.forward(batch); err != nil {
		for range batch.Messages {
			c.fail("TRYAGAIN The message was not published: " + strings.TrimPrefix(err.Error(), "ERR "))
		}
		return
	}

	fanout := s.registry.Match(batch, &c.sub)
	c.deliver(fanout)
	c.replyToPublishes(fanout, len(batch.Messages))
	fanout.Done()
	c.feeder.Dispatch()
	c.countPublished(s.uptime() - start)
	c.feeder.Pace()
}

func (s *Server) forward(batch *pubsub.Batch) error {
	if s.mesh != nil {
		return s.mesh.Forward(batch)
	}
	return s.links.Forward(batch.Messages)
}

func (c *client) replyToPublishes(fanout *pubsub.Fanout[*wire.Conn], messages int) {
	echoed := false
	for i := range messages {
		if !c.silent {
			c.out = resp.AppendInt(c.out, int64(fanout.Receivers(i)))
		}
		switch {
		case !fanout.Echoes(i):
		case c.executing:
			c.echoes = fanout.AppendEcho(c.echoes, c.protocol, i, c.maxRun)
		default:
			c.out, echoed = fanout.AppendEcho(c.out, c.protocol, i, c.maxRun), true
		}
	}
	if echoed {
		c.sendPushes() // before a slot move can end the subscription
	}
}

func (c *client) countPublished(took time.Duration) {
	classic, shard := c.batch.Counts()
	record := func(cmd *command, calls int) {
		if calls > 0 {
			c.counts.commands[cmd.index].record(calls, took*time.Duration(calls)/time.Duration(classic+shard), false)
		}
	}
	record(c.server.commands.publish, classic)
	record(c.server.commands.spublish, shard)
}

// deliver queues the turn's batch for its local subscribers, and returns how many
// messages found none.
func (t *turn) deliver(fanout *pubsub.Fanout[*wire.Conn]) (unheard ByKind) {
	var bytes int
	var delivered ByKind
	t.feeder.Begin(len(t.batch.Messages), t.busy)
	t.busy = true // for any further batch of this turn
	for conn, run := range fanout.Deliveries(t.maxRun) {
		if len(run) == 0 {
			t.feeder.Evict(conn)
			continue
		}
		bytes += t.feeder.Feed(conn, run)
	}
	for i := range t.batch.Groups {
		if group, n := &t.batch.Groups[i], fanout.GroupReceivers(i); n > 0 {
			delivered.add(group.Shard, n*int(group.Size))
		} else {
			unheard.add(group.Shard, int(group.Size))
		}
	}
	t.counts.add(bytesOut, bytes)
	t.counts.add(deliveredClassic, int(delivered.Classic))
	t.counts.add(deliveredShard, int(delivered.Shard))
	return unheard
}

// Deliver hands messages from another node to the local subscribers, and returns
// how many found none. It pauses while those that are still reading are far behind.
func (s *Server) Deliver(messages []pubsub.Message) (unheardClassic, unheardShard int) {
	t := s.takeTurn()
	defer s.returnTurn(t)
	for some := range slices.Chunk(messages, maxStaged) {
		t.batch.Fill(some)
		fanout := s.registry.Match(&t.batch, nil)
		unheard := t.deliver(fanout)
		unheardClassic, unheardShard = unheardClassic+int(unheard.Classic), unheardShard+int(unheard.Shard)
		fanout.Done()
		t.batch.Clear()
		t.feeder.Dispatch()
		t.feeder.Pace()
	}
	return unheardClassic, unheardShard
}
