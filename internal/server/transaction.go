package server

import (
	"fmt"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/pubsub/block"
	"github.com/slotcast/slotcast/resp"
	"github.com/slotcast/slotcast/slots"
)

var transactionCommands = []command{
	{
		name: "multi", arity: 1, flags: fast | controlsMulti, categories: acl.Transaction,
		summary: "Queue the following commands until EXEC.", handler: (*client).multi,
	},
	{
		name: "exec", arity: 1, flags: controlsMulti, categories: acl.Transaction,
		summary: "Run the queued commands.", handler: (*client).exec,
	},
	{
		name: "discard", arity: 1, flags: fast | controlsMulti, categories: acl.Transaction,
		summary: "Drop the queued commands.", handler: (*client).discard,
	},
}

const maxTransactionBytes = 256 << 20

// transaction is the commands queued since MULTI.
type transaction struct {
	commands *block.Block // in RESP; a block, so that it counts toward maxmemory-clients
	count    int
	doomed   bool // a command was refused, so EXEC will be

	slot               slots.Slot
	hasSlot, crossSlot bool
}

func (c *client) multi(_ [][]byte) {
	if c.tx != nil {
		c.fail("ERR MULTI calls can not be nested")
		return
	}
	c.tx = &transaction{commands: block.Get(0)}
	c.replyOK()
}

func (c *client) enqueue(cmd *command, args [][]byte) {
	tx := c.tx
	size := len(tx.commands.Bytes)
	for _, arg := range args {
		size += len(arg) + len("*9999999\r\n$999999999\r\n\r\n")
	}
	switch {
	case tx.doomed: // nothing more is worth keeping
	case size > maxTransactionBytes:
		c.reject(cmd, fmt.Sprintf("ERR transaction is larger than the limit of %d bytes", maxTransactionBytes))
		return
	default:
		if old := tx.commands; size > cap(old.Bytes) {
			tx.commands = block.Get(min(2*size, maxTransactionBytes))
			tx.commands.Bytes = append(tx.commands.Bytes, old.Bytes...)
			old.Release()
			c.server.hub.CheckTotal()
		}
		tx.commands.Bytes = resp.AppendCommand(tx.commands.Bytes, args...)
		tx.count++
		if c.server.mesh != nil && cmd.is(sharded) && !cmd.is(unsubscribes) {
			slot := slots.Of(args[1])
			tx.crossSlot = tx.crossSlot || tx.hasSlot && tx.slot != slot
			tx.slot, tx.hasSlot = slot, true
		}
	}
	c.out = append(c.out, "+QUEUED\r\n"...)
}

func (c *client) doomTransaction() {
	if c.tx != nil {
		c.tx.doomed = true
	}
}

func (c *client) endTransaction() {
	if c.tx != nil {
		c.tx.commands.Release()
		c.tx = nil
	}
}

func (c *client) discard(_ [][]byte) {
	if c.tx == nil {
		c.fail("ERR DISCARD without MULTI")
		return
	}
	c.endTransaction()
	c.replyOK()
}

func (c *client) exec(_ [][]byte) {
	tx := c.tx
	if tx == nil {
		c.fail("ERR EXEC without MULTI")
		return
	}
	c.noteActivity()
	c.tx = nil
	defer tx.commands.Release()
	switch {
	case tx.crossSlot:
		c.fail(crossSlot)
	case tx.hasSlot && c.server.slotLost(tx.slot) && c.refuseSlot(tx.slot):
	case tx.doomed:
		c.fail("EXECABORT Transaction discarded because of previous errors.")
	default:
		c.runQueued(tx)
	}
}

func (c *client) runQueued(tx *transaction) {
	exec := c.command
	c.executing = true
	if !c.silent {
		c.replyArray(tx.count)
	}
	parser := resp.Parser{MaxBulkLen: maxTransactionBytes}
	for rest := tx.commands.Bytes; len(rest) > 0 && !c.overflows(); {
		args, size, _ := parser.Parse(rest, c.args) // enqueue wrote it
		c.args, rest = args, rest[size:]
		cmd, before := c.lookUp(args), len(c.out)
		if err := c.permits(cmd, cmd.names(args)); err != nil {
			c.fail(err.Error())
		} else {
			c.call(cmd, args)
		}
		if c.silent && cmd.run != subscribeRun { // CLIENT REPLY spares acknowledgements
			c.out = c.out[:before]
		}
	}
	c.settle()
	c.executing, c.command, c.spelled, c.failure = false, exec, nil, ""

	c.out = append(c.out, c.echoes...)
	if c.newClassic || c.protocol != c.sub.Protocol() {
		c.commitNow()
	}
	if len(c.echoes) > 0 || c.silent {
		c.sendPushes()
		c.echoes = c.echoes[:0]
	}
	c.conn.SetSubscriber(c.sub.Subscribed())
}
