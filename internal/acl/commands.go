package acl

import (
	"slices"
	"strings"
)

// Command describes one command or subcommand of the server. Its position in
// the list given to NewUsers is the index that User.Check takes.
type Command struct {
	Name       string // lower case; a subcommand is written "config|get"
	Categories Category
	Patterns   bool // its channel arguments are patterns
}

// Category is a set of Redis's command categories.
type Category uint32

// The categories that this server has commands in, in the order of CategoryNames.
const (
	Keyspace Category = 1 << iota
	Read
	Write
	String
	PubSub
	Admin
	Fast
	Slow
	Blocking
	Dangerous
	Connection
	Transaction
)

// CategoryNames lists every category that a rule may name. Those past
// "transaction" are empty here, and exist so that Redis's ACL files load.
var CategoryNames = strings.Fields(`
	keyspace read write string pubsub admin fast slow blocking dangerous connection transaction
	set sortedset list hash array bitmap hyperloglog geo stream scripting
	bloom cuckoo cms topk tdigest json search timeseries`)

// Names returns the names of the categories in c, without "@".
func (c Category) Names() []string {
	var names []string
	for i, name := range CategoryNames {
		if c&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// parseCategory finds a category by its lower-case name.
func parseCategory(name string) (Category, bool) {
	i := slices.Index(CategoryNames, name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// covers reports whether name is the command, or the container of it.
func covers(name, command string) bool {
	return command == name || strings.HasPrefix(command, name+"|")
}
