package server

import (
	"slices"

	"github.com/slotcast/slotcast/internal/acl"
)

// command is one row of the command table. Dispatch, slot checks, ACL checks,
// statistics, COMMAND and HELP all derive from it.
type command struct {
	name string // lower case
	// arity counts the name, and a subcommand's two. -n means at least n.
	arity int
	flags commandFlags
	// categories are added to those that the flags imply.
	categories acl.Category
	// lastName is the position of the last channel, pattern or key. The first
	// is at 1. It is 0 if there are none, and -1 if they run to the end.
	lastName int
	run      runKind
	// syntax lists the arguments: "name", "[optional group]", "repeated...", "this|that", and WORDS in capitals.
	syntax  string
	summary string
	// handler appends the reply to c.out. args starts with the command's name, and
	// is valid only during the call. It may block, and holds up only its client.
	handler     func(c *client, args [][]byte)
	subcommands []command

	// Filled in by newCommandTable.
	index    int
	fullName string // such as "client|id"
	parent   *command
	byName   map[string]*command // of subcommands
}

type commandFlags uint16

const (
	admin commandFlags = 1 << iota
	fast
	pubSub
	readsKeys
	noAuth          // allowed before AUTH, and to every user
	noMulti         // refused inside MULTI
	controlsMulti   // runs at once inside MULTI
	whileSubscribed // allowed in RESP2's subscriber mode
	sharded         // its names belong to hash slots
	patterns        // its names are patterns
	unsubscribes    // its names need no permission and are never redirected
)

// is reports whether the command has any of the flags.
func (cmd *command) is(flags commandFlags) bool { return cmd.flags&flags != 0 }

func (cmd *command) takes(args int) bool {
	return args == cmd.arity || cmd.arity < 0 && args >= -cmd.arity
}

// names returns the channels, patterns or keys among args.
func (cmd *command) names(args [][]byte) [][]byte {
	if cmd.lastName < 0 {
		return args[1:]
	}
	return args[1 : cmd.lastName+1]
}

func (cmd *command) allCategories() acl.Category {
	categories := cmd.categories | acl.Slow
	if cmd.is(fast) {
		categories = cmd.categories | acl.Fast
	}
	if cmd.is(admin) {
		categories |= acl.Admin | acl.Dangerous
	}
	if cmd.is(pubSub) {
		categories |= acl.PubSub
	}
	if cmd.is(readsKeys) {
		categories |= acl.Read
	}
	return categories
}

// commandTable is every command and subcommand.
type commandTable struct {
	all    []*command          // by index
	byName map[string]*command // without subcommands

	publish, spublish *command
}

func newCommandTable() *commandTable {
	t := &commandTable{}
	t.byName = t.add(nil, slices.Concat(
		publishCommands, subscribeCommands, pubsubCommands, connectionCommands, transactionCommands,
		clientCommands, commandCommands, serverCommands, keylessCommands,
		clusterCommands, replicationCommands, authCommands, aclCommands, configCommands,
	))
	t.publish, t.spublish = t.byName["publish"], t.byName["spublish"]
	return t
}

func (t *commandTable) add(parent *command, rows []command) map[string]*command {
	byName := map[string]*command{}
	for i := range rows {
		cmd := &rows[i]
		cmd.index, cmd.fullName, cmd.parent = len(t.all), cmd.name, parent
		if parent != nil {
			cmd.fullName = parent.name + "|" + cmd.name
		}
		t.all, byName[cmd.name] = append(t.all, cmd), cmd
		if cmd.subcommands != nil {
			help := command{name: "help", arity: 2, categories: cmd.categories, summary: "Print this help.", handler: (*client).help}
			cmd.subcommands = append(slices.Clone(cmd.subcommands), help)
			cmd.byName = t.add(cmd, cmd.subcommands)
		}
	}
	return byName
}

// find returns the command or subcommand that args start with, or nil.
func (t *commandTable) find(args [][]byte) *command {
	cmd := findFolded(t.byName, args[0])
	if cmd != nil && cmd.subcommands != nil && len(args) > 1 {
		return findFolded(cmd.byName, args[1])
	}
	return cmd
}

func findFolded(byName map[string]*command, name []byte) *command {
	var lower [32]byte
	if len(name) > len(lower) {
		return nil
	}
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	return byName[string(lower[:len(name)])]
}

func (t *commandTable) forACL() []acl.Command {
	list := make([]acl.Command, len(t.all))
	for i, cmd := range t.all {
		list[i] = acl.Command{Name: cmd.fullName, Categories: cmd.allCategories(), Patterns: cmd.is(patterns)}
	}
	return list
}
