package server

import (
	"slices"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/pubsub"
)

var configCommands = []command{{
	name: "config", arity: -2, summary: "Read and change settings.",
	subcommands: []command{
		{
			name: "get", arity: -3, flags: admin, syntax: "pattern...",
			summary: "Show the settings whose names match.", handler: (*client).configGet,
		},
		{
			name: "set", arity: -4, flags: admin, syntax: "setting value [setting-and-value...]",
			summary: "Change settings, all or none.", handler: (*client).configSet,
		},
		{
			name: "rewrite", arity: 2, flags: admin, summary: "Save the changed settings in the config file.",
			handler: func(c *client, _ [][]byte) { c.replyOutcome(c.server.rewriteConfig()) },
		},
		{
			name: "resetstat", arity: 2, flags: admin, summary: "Set the counters of INFO to zero.",
			handler: func(c *client, _ [][]byte) {
				c.server.stats.reset()
				c.replyOK()
			},
		},
	},
}}

func (c *client) configGet(args [][]byte) {
	var pairs []config.Pair
	rest := c.server.settings.Pairs()
	for _, pattern := range args[2:] {
		glob := pubsub.Compile(keyword(pattern[:min(len(pattern), maxNameLen)]))
		rest = slices.DeleteFunc(rest, func(pair config.Pair) bool {
			matches := glob.Match([]byte(pair.Name))
			if matches {
				pairs = append(pairs, pair)
			}
			return matches
		})
	}
	c.replyMap(len(pairs))
	for _, pair := range pairs {
		c.replyField(pair.Name, pair.Value)
	}
}

func (c *client) configSet(args [][]byte) {
	if len(args)%2 != 0 {
		c.fail(syntaxError)
		return
	}
	var pairs []config.Pair
	for pair := range slices.Chunk(args[2:], 2) {
		pairs = append(pairs, config.Pair{Name: string(pair[0]), Value: string(pair[1])})
	}
	c.replyOutcome(c.server.configure(pairs))
	c.settings = c.server.settings.Current() // for the commands pipelined behind this one
}

// configure changes the users only once the settings have changed for good. A
// watcher could not undo its work: requirepass replaces passwords that ACL rules gave.
func (s *Server) configure(pairs []config.Pair) error {
	s.administering.Lock()
	defer s.administering.Unlock()
	old := s.settings.Current()
	if err := s.settings.Set(pairs...); err != nil {
		return err
	}
	next := s.settings.Current()
	s.users.GrantNewUsersAllChannels(next.ACLPubSubDefault == config.AllChannels)
	if next.RequirePass != old.RequirePass {
		s.users.RequirePassword(string(next.RequirePass))
	}
	return nil
}

// rewriteConfig saves the users too, unless they have a file of their own.
func (s *Server) rewriteConfig() error {
	s.administering.Lock()
	defer s.administering.Unlock()
	err := s.settings.Update(func(next *config.Settings) {
		if next.ACLFile == "" {
			next.Users = s.users.Export(string(next.RequirePass))
		}
	})
	if err != nil {
		return err
	}
	return s.settings.Rewrite()
}
