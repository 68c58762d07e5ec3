// Package server is the Redis side of a node: it accepts clients, runs their
// commands, and delivers messages to them.
//
// A message travels through dispatch.go, then publish.go, which hands it to
// the mesh and to the local subscribers. Each family of commands has one file
// with its rows of the command table and their handlers.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/internal/certs"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/mesh"
	"github.com/slotcast/slotcast/internal/replication"
	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
)

// Options is what a Server is made from.
type Options struct {
	Settings *config.Store
	Log      zerolog.Logger
	Ports    *Ports
	Mesh     *mesh.Mesh // nil on a standalone node
	// Shutdown is called for the SHUTDOWN command, and must not wait.
	Shutdown func()
}

// Server serves the clients of one node.
type Server struct {
	settings *config.Store
	log      zerolog.Logger
	mesh     *mesh.Mesh
	shutdown func()

	commands *commandTable
	users    *acl.Users
	registry *pubsub.Registry[*wire.Conn]
	hub      *wire.Hub
	stats    *stats
	turns    sync.Pool
	certs    *certs.Source
	links    *replication.Node // nil in cluster mode

	// administering keeps the users and the settings about them in step. Only
	// the commands that load, save or configure them take it.
	administering sync.Mutex

	runID     string
	startedAt time.Time
	// Lines that a client can provoke at will are logged at a limited rate.
	refusalLog, guardLog, acceptLog rate.Sometimes

	ports    *Ports
	stop     chan struct{}
	services sync.WaitGroup

	// departures lets leaving clients at the registry one by one, so that a crowd
	// of them does not queue ahead of everyone else.
	departures sync.Mutex

	mu           sync.Mutex
	clients      map[int64]*client
	lastClientID int64
}

var errStopping = errors.New("the server is stopping")

// New makes a server that is not yet serving.
func New(options Options) (*Server, error) {
	var runID [20]byte
	_, _ = rand.Read(runID[:])
	s := &Server{
		settings:   options.Settings,
		log:        options.Log,
		mesh:       options.Mesh,
		ports:      options.Ports,
		shutdown:   options.Shutdown,
		commands:   newCommandTable(),
		registry:   pubsub.NewRegistry[*wire.Conn](),
		runID:      hex.EncodeToString(runID[:]),
		startedAt:  time.Now(),
		refusalLog: rate.Sometimes{Interval: time.Second},
		guardLog:   rate.Sometimes{Interval: time.Second},
		acceptLog:  rate.Sometimes{Interval: time.Second},
		stop:       make(chan struct{}),
		clients:    map[int64]*client{},
	}
	s.stats = newStats(len(s.commands.all))
	s.users = acl.NewUsers(s.commands.forACL())

	err := s.loadUsers()
	if err != nil {
		return nil, err
	}
	if s.certs, err = certs.Watch(s.settings); err != nil {
		return nil, err
	}
	if s.hub, err = wire.NewHub(wireLimits(s.settings.Current())); err != nil {
		return nil, err
	}
	s.settings.OnChange(func(_, next *config.Settings) error {
		s.hub.SetLimits(wireLimits(next))
		return nil
	})
	return s, nil
}

// Start begins to serve.
func (s *Server) Start() {
	s.startReplication()
	s.services.Go(s.keepHouse)
	for _, l := range s.ports.listeners {
		s.services.Go(func() { s.accept(l) })
	}
}

// Close stops accepting, sends clients what is queued for them until ctx ends,
// and disconnects them.
func (s *Server) Close(ctx context.Context) {
	s.stopReplication(ctx) // first, since a replica may need the port to come back for its backlog
	close(s.stop)
	s.ports.Close()
	s.services.Wait()
	for _, c := range s.allClients() {
		c.conn.Close(errStopping)
	}
	s.hub.Close(ctx)
}

// Watch reports the node's channels and patterns to w, now and as they change.
func (s *Server) Watch(w pubsub.Watcher) { s.registry.Watch(w) }

// Unwatch ends the reports of Watch.
func (s *Server) Unwatch() { s.registry.Unwatch() }

// allClients returns the connected clients, oldest first.
func (s *Server) allClients() []*client {
	s.mu.Lock()
	clients := slices.AppendSeq(make([]*client, 0, len(s.clients)), maps.Values(s.clients))
	s.mu.Unlock()
	slices.SortFunc(clients, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
	return clients
}

func (s *Server) clientCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.clients)
}

// uptime is the clock by which a client's age and idleness are kept.
func (s *Server) uptime() time.Duration { return time.Since(s.startedAt) }

func (s *Server) mode() string {
	if s.mesh != nil {
		return "cluster"
	}
	return "standalone"
}
