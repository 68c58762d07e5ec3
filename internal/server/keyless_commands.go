package server

import "github.com/slotcast/slotcast/internal/acl"

// Clients and tools probe with these reads, so they answer as an empty database does.
var keylessCommands = []command{
	{
		name: "dbsize", arity: 1, flags: readsKeys | fast, categories: acl.Keyspace,
		summary: "Return 0: this server stores no keys.",
		handler: func(c *client, _ [][]byte) { c.replyInt(0) },
	},
	{
		name: "exists", arity: -2, flags: readsKeys | fast | sharded, categories: acl.Keyspace, lastName: -1,
		syntax: "key...", summary: "Return 0: this server stores no keys.",
		handler: func(c *client, _ [][]byte) { c.replyInt(0) },
	},
	{
		name: "get", arity: 2, flags: readsKeys | fast | sharded, categories: acl.String, lastName: 1,
		syntax: "key", summary: "Return null: this server stores no keys.",
		handler: func(c *client, _ [][]byte) { c.replyNull() },
	},
	{
		name: "xrange", arity: -4, flags: readsKeys | sharded, lastName: 1,
		syntax: "key start end [COUNT count]", summary: "Return no entries: this server stores no keys.",
		handler: func(c *client, args [][]byte) {
			if len(args) == 4 || len(args) == 6 && keyword(args[4]) == "count" {
				c.replyArray(0)
			} else {
				c.fail(syntaxError)
			}
		},
	},
}
