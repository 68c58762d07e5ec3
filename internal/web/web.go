// Package web is the HTTP side of a node: health checks, Prometheus metrics,
// Go's profiles, and the live page with its data. It only reads, and only when
// asked, from counters that the server and the mesh keep anyway.
package web

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/control"
	"github.com/slotcast/slotcast/internal/mesh"
	"github.com/slotcast/slotcast/internal/server"
)

//go:embed page
var embedded embed.FS

const (
	// maxConnections keeps HTTP from using up the clients' file descriptors.
	maxConnections = 256
	maxHeaderBytes = 32 << 10
	readTimeout    = 5 * time.Second
	writeTimeout   = 30 * time.Second // a profile's duration is added to it
	idleTimeout    = 30 * time.Second
)

// Options is what a Site is made from.
type Options struct {
	Settings *config.Store
	Log      zerolog.Logger
	Server   *server.Server
	Mesh     *mesh.Mesh // nil on a standalone node
	// Stopping is closed when the node begins to stop.
	Stopping <-chan struct{}
}

// Site is one node's HTTP side.
type Site struct {
	Options
	started   time.Time
	askReport control.Procedure[struct{}, report]
}

// New makes the node answer its peers' live pages, which it does even without
// an HTTP port of its own. It must precede the mesh's Start.
func New(options Options) *Site {
	s := &Site{Options: options, started: time.Now()}
	if s.Mesh != nil {
		s.askReport = control.NewProcedure(s.Mesh.Exchange(), "report", func(struct{}) report { return s.ownReport() })
	}
	return s
}

// Listen opens the HTTP port.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: choose another port with --http", address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen as --http asks: %w", err)
	}
	return listener, nil
}

// Serve answers requests in the background, until stop is called. It must
// follow the server's Start.
func (s *Site) Serve(listener net.Listener) (stop func()) {
	sampleContention(s.Settings)
	httpServer := &http.Server{
		Handler:        s.routes(),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		ErrorLog:       log.New(s.Log.With().Str(zerolog.LevelFieldName, zerolog.LevelWarnValue).Logger(), "", 0),
	}
	s.Log.Info().Str("url", "http://"+listener.Addr().String()+"/").Msg("serving the live page and metrics")
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := httpServer.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			s.Log.Error().Err(err).Msg("the HTTP port has failed")
		}
	})
	return func() {
		_ = httpServer.Close()
		serving.Wait()
	}
}

func (s *Site) routes() http.Handler {
	page, _ := fs.Sub(embedded, "page") // fails only for a malformed name
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveHealth)
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	mux.Handle("GET "+metricsPath, s.guard(s.metricsHandler()))
	mux.Handle("GET /cluster.json", s.guard(http.HandlerFunc(s.serveOverview)))
	mux.Handle("GET /debug/pprof/", s.guard(s.profilesHandler()))
	mux.Handle("GET /", s.guard(http.FileServerFS(page)))
	return withBrowserPolicy(mux)
}
