package server

import (
	"errors"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/resp"
)

// protocolLevel is the Redis release whose replies this server follows.
const protocolLevel = "8.8.0"

var connectionCommands = []command{
	{
		name: "ping", arity: -1, flags: fast | whileSubscribed, categories: acl.Connection,
		syntax: "[message]", summary: "Check that the server answers.", handler: (*client).ping,
	},
	{
		name: "echo", arity: 2, flags: fast, categories: acl.Connection,
		syntax: "message", summary: "Return the message.",
		handler: func(c *client, args [][]byte) { c.out = resp.AppendBulk(c.out, args[1]) },
	},
	{
		name: "hello", arity: -1, flags: fast | noAuth, categories: acl.Connection,
		syntax:  "[protover [AUTH username password] [SETNAME clientname]]",
		summary: "Choose RESP2 or RESP3, authenticate, and describe the server.", handler: (*client).hello,
	},
	{
		name: "select", arity: 2, flags: fast, categories: acl.Connection,
		syntax: "index", summary: "Accept a database number, which makes no difference to pub/sub.", handler: (*client).selectDatabase,
	},
	{
		name: "reset", arity: 1, flags: fast | noAuth | controlsMulti | whileSubscribed, categories: acl.Connection,
		summary: "Return the connection to its first state.", handler: (*client).reset,
	},
	{
		name: "quit", arity: -1, flags: fast | noAuth | controlsMulti | whileSubscribed, categories: acl.Connection,
		summary: "Close the connection.",
		handler: func(c *client, _ [][]byte) {
			c.unsubscribeSilently()
			c.replyOK()
			c.leaving = errQuit
		},
	},
	{
		name: "readonly", arity: 1, flags: fast, categories: acl.Connection,
		summary: "Accepted for clients' sake: replicas always serve their shard.",
		handler: func(c *client, _ [][]byte) { c.setReadOnly(true) },
	},
	{
		name: "readwrite", arity: 1, flags: fast, categories: acl.Connection, summary: "Undo READONLY.",
		handler: func(c *client, _ [][]byte) { c.setReadOnly(false) },
	},
	{
		name: "asking", arity: 1, flags: fast, categories: acl.Connection,
		summary: "Let the next command use a slot that is being imported.",
		handler: func(c *client, _ [][]byte) {
			if c.requireCluster() {
				c.asking = true
				c.replyOK()
			}
		},
	},
}

var errQuit = errors.New("sent QUIT")

func (c *client) setReadOnly(readOnly bool) {
	if c.requireCluster() {
		c.update(func(p *profile) { p.readOnly = readOnly })
		c.replyOK()
	}
}

func (c *client) ping(args [][]byte) {
	switch {
	case len(args) > 2:
		c.fail(wrongArity(c.command))
	case c.protocol == resp.RESP2 && c.sub.Subscribed():
		var message []byte
		if len(args) == 2 {
			message = args[1]
		}
		c.out = resp.AppendCommand(c.out, []byte("pong"), message)
	case len(args) == 2:
		c.out = resp.AppendBulk(c.out, args[1])
	default:
		c.out = append(c.out, "+PONG\r\n"...)
	}
}

func (c *client) selectDatabase(args [][]byte) {
	switch index, ok := parseInt(args[1]); {
	case !ok:
		c.fail(notAnInteger)
	case index < 0:
		c.fail("ERR DB index is out of range")
	default:
		c.replyOK()
	}
}

func (c *client) hello(args [][]byte) {
	protocol := c.protocol
	if len(args) > 1 {
		version, ok := parseInt(args[1])
		if !ok {
			c.fail("ERR Protocol version is not an integer or out of range")
			return
		}
		if version != 2 && version != 3 {
			c.fail("NOPROTO unsupported protocol version")
			return
		}
		protocol = resp.Protocol(version - 2)
	}
	if !c.applyHelloOptions(args[min(2, len(args)):]) {
		return
	}
	c.switchProtocol(protocol, func() {
		role := "master"
		if c.server.isReplica() {
			role = "replica"
		}
		c.replyMap(7)
		c.replyField("server", "redis")
		c.replyField("version", protocolLevel)
		c.replyIntField("proto", protocol.Version())
		c.replyIntField("id", int(c.id))
		c.replyField("mode", c.server.mode())
		c.replyField("role", role)
		c.replyBulk("modules")
		c.replyArray(0)
	})
}

// applyHelloOptions changes nothing unless all options are well formed.
func (c *client) applyHelloOptions(options [][]byte) bool {
	var credentials, name [][]byte
	for len(options) > 0 {
		switch option := keyword(options[0]); {
		case option == "auth" && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case option == "setname" && len(options) >= 2:
			name, options = options[1:2], options[2:]
			if !c.checkLabel("Client names", name[0]) {
				return false
			}
		default:
			c.failf("ERR Syntax error in HELLO option '%s'", clip(options[0], maxQuoted))
			return false
		}
	}
	if credentials != nil && !c.authenticate(string(credentials[0]), credentials[1]) {
		return false
	}
	if credentials == nil && c.parser.Guest {
		c.fail("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> " +
			"option can be used to authenticate the client and select the RESP protocol version at the same time")
		return false
	}
	if name != nil {
		c.update(func(p *profile) { p.name = string(name[0]) })
	}
	return true
}

// switchProtocol puts a reply exactly between the messages in the old protocol and those in the new.
func (c *client) switchProtocol(protocol resp.Protocol, reply func()) {
	c.update(func(p *profile) { p.protocol = protocol })
	if !c.silent {
		reply()
	}
	switch {
	case !c.everSubscribed():
		c.sub.SetProtocol(protocol)
	case !c.executing: // or EXEC will, at its end
		c.commitNow()
	}
}

func (c *client) reset(_ [][]byte) {
	c.unsubscribeSilently()
	c.endTransaction()
	user := c.server.users.Default()
	c.silent = c.silent && c.replies != repliesOff // CLIENT REPLY SKIP still holds
	c.authenticated, c.asking, c.replies = user.Open(), false, repliesOn
	c.update(func(p *profile) {
		p.user, p.name, p.readOnly, p.tracking, p.noEvict = user, "", false, false, false
	})
	c.switchProtocol(resp.RESP2, func() { c.replySimple("RESET") })
}
