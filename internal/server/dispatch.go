package server

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/slotcast/slotcast/internal/keyless"
	"github.com/slotcast/slotcast/resp"
	"github.com/slotcast/slotcast/slots"
)

// maxNameLen is the longest channel name or pattern. It bounds the cost of a match.
const maxNameLen = 64 << 10

var errHTTP = errors.New("sent an HTTP request to the RESP port")

// Received runs every complete command in data, and then writes once.
func (c *client) Received(data []byte) (consumed int, err error) {
	s := c.server
	c.turn = s.takeTurn()
	c.beganAt = s.uptime()
	c.busy = c.lastClient != c.id && c.beganAt-c.endedAt < busyGap
	c.parser.MaxBulkLen = int(c.settings.ProtoMaxBulkLen)
	for c.leaving == nil && consumed < len(data) {
		c.parser.Guest = !c.authenticated && !s.users.Default().Open()
		args, size, err := c.parser.Parse(data[consumed:], c.args)
		c.args = args
		if err != nil {
			c.fail("ERR " + err.Error())
			c.leaving = err
		}
		if size == 0 {
			break
		}
		switch {
		case len(args) == 0:
		case data[consumed] != '*' && looksLikeHTTP(args):
			c.settle()
			s.guardLog.Do(func() { c.identify(s.log.Warn()).Msg("closing a client that " + errHTTP.Error()) })
			c.leaving = errHTTP
		default:
			c.dispatch(args)
		}
		consumed += size
		// Any command but a staged publish, and any error, has ended the run.
		if c.run == publishRun && len(args) > 0 && consumed < len(data) {
			consumed += c.stageRepeats(data[consumed:], args)
		}
		if len(c.out) > maxUnsent && c.run == noRun {
			c.sendEarly()
		}
	}
	return consumed, c.endTurn(consumed)
}

func (c *client) endTurn(consumed int) error {
	c.settle()
	c.noteActivity()
	c.counts.add(bytesIn, consumed)
	c.send()
	c.conn.Pace()
	c.feeder.Pace()
	c.lastClient, c.endedAt = c.id, c.server.uptime()
	leaving := c.leaving
	c.server.returnTurn(c.turn)
	c.turn = nil
	return leaving
}

// noteActivity brings the profile up to date with this turn.
func (c *client) noteActivity() {
	c.update(func(p *profile) {
		p.activeAt = c.beganAt
		if c.command != nil {
			p.lastCommand = c.command
		}
		if p.queuedCommands, p.queuedBytes = -1, 0; c.tx != nil {
			p.queuedCommands, p.queuedBytes = int32(c.tx.count), len(c.tx.commands.Bytes)
		}
	})
}

// looksLikeHTTP spots a request line or a Host header. A web page can make a
// browser send those here, with commands in the body.
func looksLikeHTTP(words [][]byte) bool {
	last := words[len(words)-1]
	return len(words) > 1 && len(last) == len("HTTP/1.1") && bytes.HasPrefix(last, []byte("HTTP/")) ||
		bytes.EqualFold(words[0], []byte("post")) || bytes.EqualFold(words[0], []byte("host:"))
}

func (c *client) dispatch(args [][]byte) {
	if c.replies != repliesOn {
		c.dispatchSilently(args)
		return
	}
	c.dispatchCommand(args)
}

func (c *client) dispatchCommand(args [][]byte) {
	cmd := c.lookUp(args)
	switch {
	case cmd == nil:
		c.rejectUnknown(args)
	case !c.admits(cmd, args):
		c.counts.commands[cmd.index].rejected.Add(1)
	case c.tx != nil && !cmd.is(controlsMulti):
		c.enqueue(cmd, args)
	default:
		c.call(cmd, args)
	}
	if c.asking && c.tx == nil && (cmd == nil || cmd.name != "asking") {
		c.asking = false
	}
}

func (c *client) lookUp(args [][]byte) *command {
	// Pipelines mostly repeat one command.
	if c.spelled != nil && string(c.spelled) == string(args[0]) {
		return c.command
	}
	c.command, c.spelled = c.server.commands.find(args), nil
	if c.command != nil && c.command.parent == nil && c.command.subcommands == nil {
		c.spelled = args[0]
	}
	return c.command
}

// call runs a command that has passed its checks.
func (c *client) call(cmd *command, args [][]byte) {
	if cmd.run == publishRun {
		cmd.handler(c, args) // counted and timed with its run
		return
	}
	if c.run != cmd.run {
		c.settle()
	}
	start := c.server.uptime()
	c.failure = ""
	cmd.handler(c, args)
	c.counts.commands[cmd.index].record(1, c.server.uptime()-start, c.failure != "")
	c.failure = ""
}

// admits applies Redis's checks in Redis's order, and replies to a command that fails one.
func (c *client) admits(cmd *command, args [][]byte) bool {
	if !cmd.takes(len(args)) {
		return c.reject(cmd, wrongArity(cmd))
	}
	if c.parser.Guest && !cmd.is(noAuth) {
		return c.reject(cmd, "NOAUTH Authentication required.")
	}
	if c.tx != nil && cmd.is(noMulti) {
		return c.reject(cmd, "ERR Command not allowed inside a transaction")
	}
	if !c.admitsNames(cmd, cmd.names(args)) {
		return false
	}
	if c.protocol == resp.RESP2 && !cmd.is(whileSubscribed) && c.sub.Subscribed() {
		return c.reject(cmd, "ERR Can't execute '"+cmd.fullName+
			"': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context")
	}
	return true
}

// admitsNames is the part of admits that can differ between two calls of one command.
func (c *client) admitsNames(cmd *command, names [][]byte) bool {
	if err := c.permits(cmd, names); err != nil {
		return c.reject(cmd, err.Error())
	}
	for _, name := range names {
		if len(name) > maxNameLen {
			return c.reject(cmd, fmt.Sprintf("ERR channel name or pattern is longer than the limit of %d bytes", maxNameLen))
		}
	}
	if c.server.mesh != nil && cmd.is(sharded) && !cmd.is(unsubscribes) && !c.servesSlotOf(cmd, names) {
		return c.rejected(cmd)
	}
	return true
}

// permits asks the client's ACL user.
func (c *client) permits(cmd *command, names [][]byte) error {
	if cmd.is(noAuth) {
		return nil
	}
	if cmd.is(unsubscribes | readsKeys) {
		names = nil
	}
	return c.user.Check(cmd.index, names)
}

const crossSlot = "CROSSSLOT Keys in request don't hash to the same slot"

// servesSlotOf replies with a redirect or an error unless this node serves the names.
func (c *client) servesSlotOf(cmd *command, names [][]byte) bool {
	topology := c.routingTopology()
	slot := slots.Of(names[0])
	served := topology.Serves(slot)
	mayCross := served && cmd.run == subscribeRun && c.settings.ClusterAllowCrossSlotSubscribe
	for _, name := range names[1:] {
		other := slots.Of(name)
		if other != slot && (!mayCross || !topology.Serves(other)) {
			c.fail(crossSlot)
			return false
		}
	}
	return served || !c.refuseSlot(slot)
}

// reject replies to a command that will not run, and returns false.
func (c *client) reject(cmd *command, text string) bool {
	if cmd.name == "exec" {
		c.endTransaction()
		text = "EXECABORT Transaction discarded because of: " + strings.TrimPrefix(text, "ERR ")
	}
	c.fail(text)
	return c.rejected(cmd)
}

// rejected follows the error reply to a command that will not run, and returns false.
func (c *client) rejected(cmd *command) bool {
	c.doomTransaction()
	if cmd.run == subscribeRun && cmd.is(sharded) && !cmd.is(unsubscribes) {
		c.logRefusedSubscribe()
	}
	return false
}

func wrongArity(cmd *command) string {
	return "ERR wrong number of arguments for '" + cmd.fullName + "' command"
}

func (c *client) rejectUnknown(args [][]byte) {
	c.doomTransaction()
	name := strings.ToLower(clip(args[0], maxQuoted))
	switch family := c.server.commands.find(args[:1]); {
	case family != nil:
		c.failf("ERR unknown subcommand '%s'. Try %s HELP.", clip(args[1], maxQuoted), strings.ToUpper(name))
	case keyless.NeedsKeys(name):
		c.failf("ERR '%s' is not available: this server stores no keys, and serves only pub/sub", name)
	case len(args) == 1:
		c.failf("ERR unknown command '%s'", clip(args[0], maxQuoted))
	default:
		quoted := ""
		for i := 1; i < len(args) && len(quoted) < maxQuoted; i++ {
			quoted += "'" + clip(args[i], maxQuoted-len(quoted)) + "' "
		}
		c.failf("ERR unknown command '%s', with args beginning with: %s", clip(args[0], maxQuoted), quoted)
	}
}

// maxQuoted is how much of a client's text an error repeats.
const maxQuoted = 128

// clip shortens text as C's "%.*s" does for Redis.
func clip(text []byte, limit int) string {
	text, _, _ = bytes.Cut(text[:min(len(text), limit)], []byte{0})
	return string(text)
}
