package server

import (
	"bytes"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/acl"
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
			name: "list", arity: 2, categories: acl.Connection, summary: "List the commands' names.", handler: (*client).listCommands,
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

func (c *client) listCommands(_ [][]byte) {
	c.replyArray(len(c.server.commands.all))
	for _, cmd := range c.server.commands.all {
		c.replyBulk(cmd.fullName)
	}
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

func (c *client) documentCommands(args [][]byte) {
	commands := slices.DeleteFunc(c.server.commands.named(args[2:]), func(cmd *command) bool { return cmd == nil })
	c.replyMap(len(commands))
	for _, cmd := range commands {
		c.documentCommand(cmd)
	}
}

func (c *client) documentCommand(cmd *command) {
	arguments := strings.Fields(cmd.syntax)
	c.replyBulk(cmd.fullName)
	c.replyMap(2 + min(len(arguments), 1) + min(len(cmd.subcommands), 1))
	c.replyField("summary", cmd.summary)
	c.replyField("group", cmd.group())
	if len(arguments) > 0 {
		c.replyBulk("arguments")
		c.replyArray(len(arguments))
		for _, argument := range arguments {
			c.documentArgument(argument)
		}
	}
	if len(cmd.subcommands) > 0 {
		c.replyBulk("subcommands")
		c.replyMap(len(cmd.subcommands))
		for i := range cmd.subcommands {
			c.documentCommand(&cmd.subcommands[i])
		}
	}
}

// group is the heading under which redis-cli's help lists the command.
func (cmd *command) group() string {
	family, _, _ := strings.Cut(cmd.fullName, "|")
	switch {
	case family == "cluster" || family == "pubsub":
		return family
	case cmd.is(pubSub):
		return "pubsub"
	case cmd.categories&acl.Transaction != 0:
		return "transactions"
	case cmd.categories&acl.Connection != 0:
		return "connection"
	}
	return "server"
}

func (c *client) documentArgument(syntax string) {
	var flags []string
	if strings.HasPrefix(syntax, "[") {
		flags = append(flags, "optional")
	}
	if strings.Contains(syntax, "...") {
		flags = append(flags, "multiple")
	}
	name := strings.Trim(syntax, "[].")
	if name == strings.ToUpper(name) {
		c.replyMap(4)
		c.replyField("type", "pure-token")
		c.replyField("token", name)
	} else {
		c.replyMap(3)
		c.replyField("type", "string")
	}
	c.replyField("name", strings.ToLower(name))
	c.replyBulk("flags")
	c.replyWords("", flags)
}

// help is the HELP subcommand of every family.
func (c *client) help(_ [][]byte) {
	family := c.command.parent
	c.replyArray(1 + 2*len(family.subcommands))
	c.replySimple(strings.ToUpper(family.name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, cmd := range family.subcommands {
		c.replySimple(strings.TrimSpace(strings.ToUpper(cmd.name) + " " + cmd.syntax))
		c.replySimple("    " + cmd.summary)
	}
}
