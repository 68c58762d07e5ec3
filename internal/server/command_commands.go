package server

import (
	"bytes"
	"slices"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/pubsub"
)

var commandCommands = []command{{
	name: "command", arity: -1, categories: acl.Connection, summary: "Describe the commands.",
	handler: func(c *client, _ [][]byte) { c.describeCommands(nil) },
	subcommands: []command{
		{
			name: "count", arity: 2, categories: acl.Connection, summary: "Count the commands.",
			handler: func(c *client, _ [][]byte) { c.replyInt(len(c.server.commands.byName)) },
		},
		{
			name: "list", arity: -2, categories: acl.Connection,
			syntax: "[FILTERBY PATTERN|ACLCAT|MODULE value]", summary: "List the commands' names.", handler: (*client).listCommands,
		},
		{
			name: "info", arity: -2, categories: acl.Connection,
			syntax: "[command...]", summary: "Return the arity, flags and name positions of these commands, or all.",
			handler: func(c *client, args [][]byte) { c.describeCommands(args[2:]) },
		},
		{
			name: "docs", arity: -2, categories: acl.Connection,
			syntax: "[command...]", summary: "Return the summary and arguments of these commands, or all.", handler: (*client).documentCommands,
		},
		{
			name: "getkeys", arity: -3, categories: acl.Connection,
			syntax: "command [arg...]", summary: "Return the keys among a command's arguments.", handler: (*client).getKeys,
		},
	},
}}

// named returns the commands with these full names, or nil for each that is
// unknown. With no names, it returns every command that is not a subcommand.
func (t *commandTable) named(names [][]byte) []*command {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(t.all), func(cmd *command) bool { return cmd.parent != nil })
	}
	commands := make([]*command, len(names))
	for i, name := range names {
		if cmd := t.find(bytes.Split(name, []byte("|"))); cmd != nil && cmd.fullName == keyword(name) {
			commands[i] = cmd
		}
	}
	return commands
}

func (c *client) listCommands(args [][]byte) {
	keeps := commandFilter(args[2:])
	if keeps == nil {
		c.fail(syntaxError)
		return
	}
	var names []string
	for _, cmd := range c.server.commands.all {
		if keeps(cmd) {
			names = append(names, cmd.fullName)
		}
	}
	c.replyBulks(names...)
}

// commandFilter reads the options of COMMAND LIST, and returns nil if they are malformed.
func commandFilter(options [][]byte) func(*command) bool {
	if len(options) == 0 {
		return func(*command) bool { return true }
	}
	if len(options) != 3 || keyword(options[0]) != "filterby" {
		return nil
	}
	switch value := keyword(options[2]); keyword(options[1]) {
	case "pattern":
		glob := pubsub.Compile(value)
		return func(cmd *command) bool { return glob.Match([]byte(cmd.fullName)) }
	case "aclcat":
		return func(cmd *command) bool { return slices.Contains(cmd.allCategories().Names(), value) }
	case "module":
		return func(*command) bool { return false }
	}
	return nil
}

func (c *client) describeCommands(names [][]byte) {
	commands := c.server.commands.named(names)
	c.replyArray(len(commands))
	for _, cmd := range commands {
		if cmd == nil {
			c.replyNull()
		} else {
			c.describeCommand(cmd)
		}
	}
}

func (c *client) describeCommand(cmd *command) {
	c.replyArray(10)
	c.replyBulk(cmd.fullName)
	c.replyInt(cmd.arity)
	c.replyWords("", cmd.flagNames())
	first, last := 0, 0
	if cmd.is(sharded) {
		first, last = 1, cmd.lastName
	}
	c.replyInt(first)
	c.replyInt(last)
	c.replyInt(first) // the step
	c.replyWords("@", cmd.allCategories().Names())
	c.replySet(0) // tips
	c.replySet(first)
	if first > 0 {
		c.describeKeys(cmd)
	}
	c.replySet(len(cmd.subcommands))
	for i := range cmd.subcommands {
		c.describeCommand(&cmd.subcommands[i])
	}
}

func (cmd *command) flagNames() []string {
	var names []string
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"readonly", cmd.is(readsKeys)},
		{"admin", cmd.is(admin)},
		{"pubsub", cmd.is(pubSub)},
		{"loading", !cmd.is(readsKeys)},
		{"stale", !cmd.is(readsKeys)},
		{"fast", cmd.is(fast)},
		{"no_auth", cmd.is(noAuth)},
		{"no_multi", cmd.is(noMulti)},
	} {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}

func (c *client) replyWords(prefix string, words []string) {
	c.replySet(len(words))
	for _, word := range words {
		c.replySimple(prefix + word)
	}
}

func (c *client) describeKeys(cmd *command) {
	flag := "not_key"
	if cmd.is(readsKeys) {
		flag = "RO"
	}
	startSpec := func(name, method string, fields int) {
		c.replyBulk(name)
		c.replyMap(2)
		c.replyField("type", method)
		c.replyBulk("spec")
		c.replyMap(fields)
	}
	c.replyMap(3)
	c.replyBulk("flags")
	c.replyWords("", []string{flag})
	startSpec("begin_search", "index", 1)
	c.replyIntField("index", 1)
	startSpec("find_keys", "range", 3)
	c.replyIntField("lastkey", min(cmd.lastName, 0))
	c.replyIntField("keystep", 1)
	c.replyIntField("limit", 0)
}

func (c *client) getKeys(args [][]byte) {
	switch cmd := c.server.commands.find(args[2:]); {
	case cmd == nil:
		c.fail("ERR Invalid command specified")
	case !cmd.is(readsKeys) || cmd.lastName == 0:
		c.fail("ERR The command has no key arguments")
	case !cmd.takes(len(args[2:])):
		c.fail("ERR Invalid number of arguments specified for command")
	default:
		keys := cmd.names(args[2:])
		c.replyArray(len(keys))
		for _, key := range keys {
			c.replyBulk(string(key))
		}
	}
}
