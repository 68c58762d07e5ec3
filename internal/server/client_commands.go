package server

import (
	"bytes"

	"github.com/slotcast/slotcast/internal/acl"
)

var clientCommands = []command{{
	name: "client", arity: -2, categories: acl.Connection, summary: "Inspect and manage connections.",
	subcommands: []command{
		{
			name: "id", arity: 2, categories: acl.Connection, summary: "Return this connection's id.",
			handler: func(c *client, _ [][]byte) { c.replyInt(int(c.id)) },
		},
		{
			name: "setname", arity: 3, categories: acl.Connection,
			syntax: "name", summary: "Name this connection.", handler: (*client).setName,
		},
		{
			name: "getname", arity: 2, categories: acl.Connection,
			summary: "Return this connection's name.", handler: (*client).getName,
		},
		{
			name: "setinfo", arity: 4, categories: acl.Connection,
			syntax: "LIB-NAME|LIB-VER value", summary: "Record the client library's name or version.", handler: (*client).setInfo,
		},
		{
			name: "info", arity: 2, categories: acl.Connection,
			summary: "Describe this connection.", handler: func(c *client, _ [][]byte) { c.replyDescriptions([]*client{c}) },
		},
		{
			name: "list", arity: -2, flags: admin, categories: acl.Connection,
			syntax: "[TYPE NORMAL|PUBSUB|REPLICA|MASTER] [ID id...]", summary: "Describe connections.", handler: (*client).listClients,
		},
		{
			name: "kill", arity: -3, flags: admin, categories: acl.Connection,
			syntax:  "[ID id] [TYPE type] [USER username] [ADDR ip:port] [LADDR ip:port] [MAXAGE seconds] [SKIPME YES|NO]",
			summary: "Close the connections that match every filter, or the one from a bare ip:port.", handler: (*client).killClients,
		},
		{
			// Inside EXEC, it would leave the array of replies short of elements.
			name: "reply", arity: 3, flags: noMulti, categories: acl.Connection,
			syntax: "ON|OFF|SKIP", summary: "Turn replies on or off, or skip the next.", handler: (*client).setReplyMode,
		},
		{
			name: "tracking", arity: -3, categories: acl.Connection, syntax: "ON|OFF [option...]",
			summary: "Turn key tracking on or off. With no keys, nothing is ever invalidated.", handler: (*client).setTracking,
		},
		{
			name: "no-evict", arity: 3, flags: admin, categories: acl.Connection, syntax: "ON|OFF",
			summary: "Exempt this connection from maxmemory-clients.", handler: (*client).setNoEvict,
		},
	},
}}

const maxLabelLen = 4 << 10

// checkLabel refuses text that would break a line of CLIENT LIST.
func (c *client) checkLabel(what string, label []byte) bool {
	switch {
	case bytes.ContainsFunc(label, func(r rune) bool { return r < '!' || r > '~' }):
		c.failf("ERR %s cannot contain spaces, newlines or special characters.", what)
	case len(label) > maxLabelLen:
		c.failf("ERR %s cannot be longer than %d bytes.", what, maxLabelLen)
	default:
		return true
	}
	return false
}

func (c *client) setName(args [][]byte) {
	if c.checkLabel("Client names", args[2]) {
		c.update(func(p *profile) { p.name = string(args[2]) })
		c.replyOK()
	}
}

func (c *client) getName(_ [][]byte) {
	if c.name == "" {
		c.replyNull()
		return
	}
	c.replyBulk(c.name)
}

func (c *client) setInfo(args [][]byte) {
	var field *string
	switch keyword(args[2]) {
	case "lib-name":
		field = &c.libName
	case "lib-ver":
		field = &c.libVersion
	default:
		c.failf("ERR Unrecognized option '%s'", clip(args[2], maxQuoted))
		return
	}
	if c.checkLabel(string(args[2]), args[3]) {
		c.update(func(*profile) { *field = string(args[3]) })
		c.replyOK()
	}
}

func (c *client) setReplyMode(args [][]byte) {
	switch keyword(args[2]) {
	case "on":
		c.replies, c.silent = repliesOn, false
		c.replyOK()
	case "off":
		c.replies = repliesOff
	case "skip":
		if c.replies != repliesOff {
			c.replies = repliesSkipped
		}
	default:
		c.fail(syntaxError)
	}
}

// parseSwitch reads ON or OFF, and replies with an error to anything else.
func (c *client) parseSwitch(arg []byte) (on, ok bool) {
	word := keyword(arg)
	if word != "on" && word != "off" {
		c.fail(syntaxError)
		return false, false
	}
	return word == "on", true
}

func (c *client) setTracking(args [][]byte) {
	for options := args[3:]; len(options) > 0; options = options[1:] {
		switch option := keyword(options[0]); {
		case option == "bcast" || option == "optin" || option == "optout" || option == "noloop":
		case (option == "redirect" || option == "prefix") && len(options) > 1:
			options = options[1:]
		default:
			c.fail(syntaxError)
			return
		}
	}
	if on, ok := c.parseSwitch(args[2]); ok {
		c.update(func(p *profile) { p.tracking = on })
		c.replyOK()
	}
}

func (c *client) setNoEvict(args [][]byte) {
	if on, ok := c.parseSwitch(args[2]); ok {
		c.update(func(p *profile) { p.noEvict = on })
		c.replyOK()
	}
}
