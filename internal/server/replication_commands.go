package server

import (
	"context"
	"math"
	"net"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/replication"
	"github.com/slotcast/slotcast/internal/wire"
)

var replicationCommands = []command{
	{
		name: "replicaof", arity: 3, flags: admin, handler: (*client).replicaOf,
		syntax: "host port", summary: "Receive everything published on another node, or stop with NO ONE.",
	},
	{
		name: "slaveof", arity: 3, flags: admin, handler: (*client).replicaOf,
		syntax: "host port", summary: "The old name of REPLICAOF.",
	},
	{
		name: replication.Command, arity: 4, flags: admin | noMulti, handler: (*client).becomeLink,
		syntax: "version link-id port", summary: "Sent by a replica, to turn the connection into its link.",
	},
	{name: "role", arity: 1, flags: admin | fast, handler: (*client).role, summary: "Return the node's role and links."},
}

func (s *Server) startReplication() {
	if s.mesh == nil {
		s.links = replication.Start(replication.Options{RunID: s.runID, Settings: s.settings, Local: s, TLS: s.certs.Client, Log: s.log})
	}
}

func (s *Server) stopReplication(ctx context.Context) {
	if s.links != nil {
		s.links.Stop(ctx)
	}
}

func parseReplicationPort(arg []byte) (int, bool) {
	port, ok := parseInt(arg)
	return port, ok && port > 0 && port <= math.MaxUint16
}

func (c *client) replicaOf(args [][]byte) {
	s := c.server
	if s.mesh != nil {
		c.fail("ERR REPLICAOF not allowed in cluster mode.")
		return
	}
	var primary config.HostPort
	if keyword(args[1]) != "no" || keyword(args[2]) != "one" {
		if _, ok := parseReplicationPort(args[2]); !ok {
			c.fail("ERR Invalid master port")
			return
		}
		var err error
		if primary, err = config.ParseHostPort(net.JoinHostPort(string(args[1]), string(args[2]))); err != nil {
			c.fail("ERR Invalid master host: it must be an IP address or a host name")
			return
		}
		if primary == s.settings.Current().ReplicaOf {
			c.replySimple("OK Already connected to specified master")
			return
		}
	}
	c.replyOutcome(s.settings.Update(func(next *config.Settings) { next.ReplicaOf = primary }))
}

const maxLinkIDLen = 64

func (c *client) becomeLink(args [][]byte) {
	s, linkID := c.server, string(args[2])
	port, validPort := parseReplicationPort(args[3])
	switch {
	case s.mesh != nil:
		c.fail("ERR a node in cluster mode cannot be the primary of REPLICAOF")
	case string(args[1]) != replication.Version:
		c.fail("ERR unsupported link version: this node speaks version " + replication.Version)
	case !validPort || len(linkID) > maxLinkIDLen:
		c.fail(syntaxError)
	case !c.user.AllChannels():
		c.fail("NOPERM A replica receives every message, so its user must be allowed all channels")
	case c.sub.Subscribed():
		c.fail("ERR a subscriber's connection cannot become a link")
	default:
		c.update(func(p *profile) { p.replicaLink, p.lastCommand = true, c.command })
		c.replySimple(s.runID)
		c.leaving = wire.Takeover(func(conn net.Conn) error { return s.links.Serve(conn, linkID, port) })
		c.disconnectIfRevoked(c) // a sweep just now would not have known it for a link
	}
}
