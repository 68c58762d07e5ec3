package server

import (
	"crypto/tls"
	"net"
)

type security struct{}

var securityCommands []command

func (s *Server) setUpSecurity() error { return nil }

// protectedModeRefusal returns the error for a client that may not connect, or nothing.
func (s *Server) protectedModeRefusal(net.Addr) string { return "" }

func (s *Server) serverTLS() *tls.Config { return nil }

// authenticate makes the client that user, or replies with an error.
func (c *client) authenticate(name string, password []byte) bool {
	user := c.server.users.Authenticate(name, password)
	if user == nil {
		c.fail("WRONGPASS invalid username-password pair or user is disabled.")
		return false
	}
	c.authenticated = true
	c.update(func(p *profile) { p.user = user })
	return true
}
