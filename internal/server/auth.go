package server

import (
	"net"

	"github.com/slotcast/slotcast/internal/acl"
)

var authCommands = []command{{
	name: "auth", arity: -2, flags: fast | noAuth, categories: acl.Connection,
	syntax: "[username] password", summary: "Authenticate the connection.", handler: (*client).auth,
}}

const protectedModeError = "DENIED slotcast is running in protected mode because protected mode is enabled and no password is set " +
	"for the default user. In this mode connections are only accepted from the loopback interface. " +
	"To let others connect, set requirepass. On a network that only trusted clients can reach, you may set protected-mode to no instead."

// protectedModeRefusal returns the error for a client that may not connect, or nothing.
func (s *Server) protectedModeRefusal(remote net.Addr) string {
	address, _ := remote.(*net.TCPAddr)
	if !s.settings.Current().ProtectedMode || !s.users.Default().Open() || address != nil && address.IP.IsLoopback() {
		return ""
	}
	s.guardLog.Do(func() {
		s.log.Warn().Stringer("addr", remote).Msg("protected mode refused a client; set requirepass to let it in")
	})
	return protectedModeError
}

func (c *client) auth(args [][]byte) {
	name := acl.DefaultName
	switch {
	case len(args) > 3:
		c.fail(syntaxError)
		return
	case len(args) == 3:
		name = string(args[1])
	case c.server.users.Default().Open():
		c.fail("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
		return
	}
	if c.authenticate(name, args[len(args)-1]) {
		c.replyOK()
	}
}

// authenticate makes the client that user, or replies with an error.
func (c *client) authenticate(name string, password []byte) bool {
	user := c.server.users.Authenticate(name, password)
	if user == nil {
		// The name is left out: it is a password whenever the two were swapped.
		c.server.guardLog.Do(func() { c.identify(c.server.log.Warn()).Msg("a client failed to authenticate") })
		c.fail("WRONGPASS invalid username-password pair or user is disabled.")
		return false
	}
	c.authenticated = true
	c.update(func(p *profile) { p.user = user })
	// Subscriptions do not pass to a user who could not have made them.
	c.disconnectIfRevoked(c)
	return true
}
