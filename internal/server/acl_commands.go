package server

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/internal/config"
)

var aclCommands = []command{{
	name: "acl", arity: -2, summary: "Manage users and their rights.",
	subcommands: []command{
		{
			name: "setuser", arity: -3, flags: admin, syntax: "username [rule...]",
			summary: "Create a user, or apply rules to one.", handler: (*client).aclSetUser,
		},
		{
			name: "getuser", arity: 3, flags: admin, syntax: "username",
			summary: "Describe a user.", handler: (*client).aclGetUser,
		},
		{
			name: "deluser", arity: -3, flags: admin, syntax: "username...",
			summary: "Delete users, and close their connections.", handler: (*client).aclDeleteUsers,
		},
		{
			name: "list", arity: 2, flags: admin, summary: "Show the users as an ACL file would hold them.",
			handler: func(c *client, _ [][]byte) { c.replyUsers(acl.Definition.String) },
		},
		{
			name: "users", arity: 2, flags: admin, summary: "List the users' names.",
			handler: func(c *client, _ [][]byte) { c.replyUsers(acl.Definition.Name) },
		},
		{
			name: "whoami", arity: 2, summary: "Name this connection's user.",
			handler: func(c *client, _ [][]byte) { c.replyBulk(c.user.Name()) },
		},
		{
			name: "cat", arity: -2, syntax: "[category]",
			summary: "List the categories, or the commands in one.", handler: (*client).aclCategories,
		},
		{name: "load", arity: 2, flags: admin, summary: "Replace the users with those of the ACL file.", handler: (*client).aclLoad},
		{name: "save", arity: 2, flags: admin, summary: "Write the users to the ACL file.", handler: (*client).aclSave},
		{
			name: "genpass", arity: -2, syntax: "[bits]",
			summary: "Make a random password, of 256 bits by default.", handler: (*client).aclGeneratePassword,
		},
	},
}}

// loadUsers makes the users what the settings, or the ACL file that they name, say.
func (s *Server) loadUsers() (err error) {
	s.administering.Lock()
	defer s.administering.Unlock()
	settings := s.settings.Current()
	definitions := settings.Users
	if settings.ACLFile != "" {
		if definitions, err = acl.ReadFile(settings.ACLFile); err != nil {
			return err
		}
	}
	s.users.GrantNewUsersAllChannels(settings.ACLPubSubDefault == config.AllChannels)
	return s.users.Replace(definitions, string(settings.RequirePass))
}

func (s *Server) saveUsers() error {
	s.administering.Lock()
	defer s.administering.Unlock()
	settings := s.settings.Current()
	return acl.WriteFile(settings.ACLFile, s.users.Export(string(settings.RequirePass)))
}

func (c *client) aclSetUser(args [][]byte) {
	err := c.server.users.Set(string(args[2]), texts(args[3:])...)
	if wrong, ok := errors.AsType[*acl.RuleError](err); ok {
		c.failf("ERR Error in ACL SETUSER modifier %s: %v", wrong.Modifier(), wrong.Err)
		return
	}
	c.replyOutcome(err)
	c.disconnectRevoked()
}

func (c *client) aclDeleteUsers(args [][]byte) {
	deleted, err := c.server.users.Delete(texts(args[2:])...)
	if err != nil {
		c.fail("ERR " + err.Error())
		return
	}
	c.replyInt(deleted)
	c.disconnectRevoked()
}

func (c *client) aclLoad(_ [][]byte) {
	if c.requireACLFile() {
		c.replyOutcome(c.server.loadUsers())
		c.disconnectRevoked()
	}
}

func (c *client) aclSave(_ [][]byte) {
	if c.requireACLFile() {
		c.replyOutcome(c.server.saveUsers())
	}
}

func (c *client) requireACLFile() bool {
	if c.settings.ACLFile == "" {
		c.fail("ERR This Redis instance is not configured to use an ACL file. Set aclfile, or save users in the config file with CONFIG REWRITE.")
	}
	return c.settings.ACLFile != ""
}

func (c *client) aclGetUser(args [][]byte) {
	user := c.server.users.Find(string(args[2]))
	if user == nil {
		c.replyNull()
		return
	}
	d := user.Describe()
	c.replyMap(6)
	c.replyBulk("flags")
	c.replySet(len(d.Flags))
	for _, flag := range d.Flags {
		c.replyBulk(flag)
	}
	c.replyBulk("passwords")
	c.replyBulks(d.Passwords...)
	c.replyPermissions(d.Root)
	c.replyBulk("selectors")
	c.replyArray(len(d.Selectors))
	for _, selector := range d.Selectors {
		c.replyMap(3)
		c.replyPermissions(selector)
	}
}

func (c *client) replyPermissions(p acl.Permissions) {
	c.replyField("commands", strings.Join(p.Commands, " "))
	c.replyField("keys", strings.Join(p.Keys, " "))
	c.replyField("channels", strings.Join(p.Channels, " "))
}

func (c *client) replyUsers(show func(acl.Definition) string) {
	definitions := c.server.users.Definitions()
	c.replyArray(len(definitions))
	for _, definition := range definitions {
		c.replyBulk(show(definition))
	}
}

func (c *client) aclCategories(args [][]byte) {
	switch len(args) {
	case 2:
		c.replyBulks(acl.CategoryNames...)
	case 3:
		if names, known := c.server.users.CommandsIn(string(args[2])); known {
			c.replyBulks(names...)
		} else {
			c.failf("ERR Unknown category '%s'", clip(args[2], maxQuoted))
		}
	default:
		c.failSubcommandArity(args)
	}
}

func (c *client) aclGeneratePassword(args [][]byte) {
	const maxBits = 4096
	bits, ok := 256, true
	if len(args) > 2 {
		bits, ok = parseInt(args[2])
	}
	switch {
	case len(args) > 3:
		c.failSubcommandArity(args)
	case !ok:
		c.fail(notAnInteger)
	case bits < 1 || bits > maxBits:
		c.failf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	default:
		random := make([]byte, (bits+7)/8)
		_, _ = rand.Read(random)
		c.replyBulk(hex.EncodeToString(random)[:(bits+3)/4])
	}
}

func texts(args [][]byte) []string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words
}
