package server

import (
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/resp"
)

// client is one connection. Its goroutine owns it; others may use the constant
// fields, conn, sub as package pubsub allows, and a snapshot of the profile.
type client struct {
	server      *Server
	conn        *wire.Conn
	id          int64
	connectedAt time.Duration // of the server's uptime
	entrance    entrance

	authenticated bool
	asking        bool // for the next command, or transaction
	replies       replyMode
	parser        resp.Parser
	tx            *transaction // nil outside MULTI
	sub           pubsub.Subscriber[*wire.Conn]
	*turn         // only while commands run

	mu sync.Mutex
	profile
}

// profile is what other goroutines may learn about a client. Its own goroutine
// reads it freely, and changes it through update.
type profile struct {
	user                      *acl.User
	name, libName, libVersion string
	lastCommand               *command
	activeAt                  time.Duration
	subscribedAt              time.Duration // when it was last told that it went from no subscription to one
	queuedCommands            int32         // -1 outside MULTI
	queuedBytes               int
	protocol                  resp.Protocol
	readOnly                  bool
	tracking                  bool
	noEvict                   bool
	replicaLink               bool // the connection has become a REPLICAOF link
}

func (s *Server) addClient(conn *wire.Conn, entrance entrance) *client {
	now, user := s.uptime(), s.users.Default()
	c := &client{
		server:        s,
		conn:          conn,
		connectedAt:   now,
		entrance:      entrance,
		authenticated: user.Open(),
		sub:           pubsub.Subscriber[*wire.Conn]{Sink: conn},
		profile:       profile{user: user, activeAt: now, queuedCommands: -1},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastClientID++
	c.id = s.lastClientID
	s.clients[c.id] = c
	return c
}

func (c *client) update(change func(*profile)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.profile)
}

func (c *client) snapshot() profile {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.profile
}

// Closed forgets the client, and accounts for why it went.
func (c *client) Closed(cause error) {
	s := c.server
	s.departures.Lock()
	c.unsubscribeSilently()
	s.departures.Unlock()
	c.endTransaction()
	c.update(func(p *profile) { p.queuedBytes = 0 })
	s.mu.Lock()
	delete(s.clients, c.id)
	s.mu.Unlock()

	level := zerolog.DebugLevel
	for _, eviction := range evictions {
		if errors.Is(cause, eviction.cause) {
			s.stats.add(eviction.counter, 1)
			level = zerolog.WarnLevel
		}
	}
	if errors.Is(cause, wire.ErrHandshake) {
		s.guardLog.Do(func() { level = zerolog.InfoLevel })
	}
	c.identify(s.log.WithLevel(level)).Str("reason", cause.Error()).Msg("client disconnected")
}

// identify adds to a log line what an operator needs to find the client.
func (c *client) identify(line *zerolog.Event) *zerolog.Event {
	if !line.Enabled() {
		return line
	}
	p := c.snapshot()
	return line.Int64("id", c.id).Stringer("addr", c.conn.RemoteAddr()).Str("name", p.name).
		Str("user", p.user.Name()).Str("lib", p.libName).Str("lib_ver", p.libVersion)
}
