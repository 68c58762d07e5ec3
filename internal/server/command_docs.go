package server

import (
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/acl"
)

// documentCommands is COMMAND DOCS, from which redis-cli makes its help and hints.
func (c *client) documentCommands(args [][]byte) {
	commands := slices.DeleteFunc(c.server.commands.named(args[2:]), func(cmd *command) bool { return cmd == nil })
	c.replyMap(len(commands))
	for _, cmd := range commands {
		c.documentCommand(cmd)
	}
}

func (c *client) documentCommand(cmd *command) {
	arguments := splitSyntax(cmd.syntax)
	c.replyBulk(cmd.fullName)
	c.replyMap(2 + min(len(arguments), 1) + min(len(cmd.subcommands), 1))
	c.replyField("summary", cmd.summary)
	c.replyField("group", cmd.group())
	if len(arguments) > 0 {
		c.documentArguments(arguments)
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

// splitSyntax splits at the spaces that are outside brackets.
func splitSyntax(syntax string) []string {
	var arguments []string
	for word := range strings.FieldsSeq(syntax) {
		if last := len(arguments) - 1; last >= 0 && strings.Count(arguments[last], "[") > strings.Count(arguments[last], "]") {
			arguments[last] += " " + word
		} else {
			arguments = append(arguments, word)
		}
	}
	return arguments
}

func (c *client) documentArgument(syntax string) {
	var flags []string
	if syntax[0] == '[' {
		syntax, flags = syntax[1:len(syntax)-1], append(flags, "optional")
	}
	kind, parts := "block", splitSyntax(syntax)
	if len(parts) == 1 {
		if single, repeats := strings.CutSuffix(syntax, "..."); repeats {
			syntax, flags = single, append(flags, "multiple")
		}
		kind, parts = "oneof", strings.Split(syntax, "|")
	}
	switch {
	case len(parts) > 1:
		c.replyMap(4)
		c.replyField("type", kind)
		c.documentArguments(parts)
	case syntax == strings.ToUpper(syntax):
		c.replyMap(4)
		c.replyField("type", "pure-token")
		c.replyField("token", syntax)
	default:
		c.replyMap(3)
		c.replyField("type", "string")
	}
	c.replyField("name", strings.ToLower(strings.Trim(parts[0], "[].")))
	c.replyBulk("flags")
	c.replyWords("", flags)
}

func (c *client) documentArguments(arguments []string) {
	c.replyBulk("arguments")
	c.replyArray(len(arguments))
	for _, argument := range arguments {
		c.documentArgument(argument)
	}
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
