package server

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/resp"
)

// replyMode is the state that CLIENT REPLY sets.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	repliesSkipped // for the next command
)

// dispatchSilently drops a command's reply. Pushes, such as acknowledgements of
// subscribes, still arrive.
func (c *client) dispatchSilently(args [][]byte) {
	if !c.silent {
		c.settle()
		c.send()
		c.silent = true
	}
	if c.replies == repliesSkipped {
		c.replies = repliesOn
	}
	c.dispatchCommand(args)
	// While replies stay off, publishes can go on sharing a run.
	if c.run != publishRun || c.replies != repliesOff {
		c.settle()
		c.send()
		c.silent = false
	}
}

// send moves the replies so far to the connection's queue, where messages from
// other clients can follow them.
func (c *client) send() {
	if c.executing {
		return
	}
	if c.silent {
		c.out = c.out[:0]
	}
	c.sendPushes()
}

// sendPushes is send for output that CLIENT REPLY does not silence.
func (c *client) sendPushes() {
	if len(c.out) > 0 && !c.executing && !c.overflows() {
		c.counts.add(bytesOut, len(c.out))
		c.conn.Queue(c.out)
		c.out = c.out[:0]
	}
}

// maxUnsent is how far replies may grow before the output limits get to see them.
const maxUnsent = 64 << 10

// sendEarly sends in the middle of a pipeline, and abandons that if the client is evicted.
func (c *client) sendEarly() {
	c.send()
	c.conn.Pace()
	if c.conn.Closing() {
		c.leaving = net.ErrClosed
	}
}

// overflows evicts a client whose output is over its limit, but cannot be sent yet.
func (c *client) overflows() bool {
	if len(c.out)+len(c.echoes) > maxUnsent && len(c.out)+len(c.echoes) > c.server.hub.MaxOutput(c.sub.Subscribed()) {
		c.leaving = wire.ErrOutputLimit
	}
	return errors.Is(c.leaving, wire.ErrOutputLimit)
}

func (c *client) replyOK()                { c.out = append(c.out, "+OK\r\n"...) }
func (c *client) replySimple(text string) { c.out = resp.AppendSimple(c.out, text) }
func (c *client) replyBulk(text string)   { c.out = resp.AppendBulk(c.out, text) }
func (c *client) replyInt(n int)          { c.out = resp.AppendInt(c.out, int64(n)) }
func (c *client) replyNull()              { c.out = c.protocol.AppendNull(c.out) }
func (c *client) replyText(text string)   { c.out = c.protocol.AppendVerbatim(c.out, text) }
func (c *client) replyArray(elements int) { c.out = resp.AppendArray(c.out, elements) }
func (c *client) replyMap(pairs int)      { c.out = c.protocol.AppendMap(c.out, pairs) }
func (c *client) replySet(elements int)   { c.out = c.protocol.AppendSet(c.out, elements) }

// replyBulks appends an array of bulk strings.
func (c *client) replyBulks(texts ...string) { c.out = resp.AppendCommand(c.out, texts...) }

// replyField appends one pair of a map.
func (c *client) replyField(name, value string) {
	c.replyBulk(name)
	c.replyBulk(value)
}

func (c *client) replyIntField(name string, value int) {
	c.replyBulk(name)
	c.replyInt(value)
}

// fail appends an error, whose text starts with its code, after the replies that are owed.
func (c *client) fail(text string) {
	c.settle()
	c.failure = text
	c.server.stats.countError(text)
	if !c.silent {
		c.out = resp.AppendError(c.out, text)
	}
}

func (c *client) failf(format string, args ...any) { c.fail(fmt.Sprintf(format, args...)) }

// failSubcommandArity is for the extra arguments that a row's arity cannot rule out.
func (c *client) failSubcommandArity(args [][]byte) {
	c.failf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", args[1], strings.ToUpper(c.command.parent.name))
}

// replyOutcome replies with OK or with the error. A cluster.Error has its own code.
func (c *client) replyOutcome(err error) {
	if refusal, ok := errors.AsType[cluster.Error](err); ok {
		c.fail(refusal.Error())
	} else if err != nil {
		c.fail("ERR " + err.Error())
	} else {
		c.replyOK()
	}
}

const (
	syntaxError  = "ERR syntax error"
	notAnInteger = "ERR value is not an integer or out of range"
)

// parseInt reads an integer as strictly as Redis: no plus sign and no leading zero.
func parseInt(arg []byte) (int, bool) {
	n, err := strconv.Atoi(string(arg))
	return n, err == nil && strconv.Itoa(n) == string(arg)
}

// keyword returns an argument in lower case, to compare with the words of a command's syntax.
func keyword(arg []byte) string { return strings.ToLower(string(arg)) }
