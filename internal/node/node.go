// Package node puts a node together from its parts, and fixes the order in
// which they start and stop.
package node

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/mesh"
	"github.com/slotcast/slotcast/internal/server"
	"github.com/slotcast/slotcast/internal/version"
	"github.com/slotcast/slotcast/internal/web"
)

// Run serves until ctx ends or a client sends SHUTDOWN, and then stops gracefully.
func Run(ctx context.Context, settings *config.Store, log zerolog.Logger) error {
	ctx, shutdown := context.WithCancel(ctx)
	defer shutdown()

	// Every port is opened before anything starts, so that a failure is one clear line.
	ports, err := server.Listen(settings.Current())
	if err != nil {
		return err
	}
	defer ports.Close()
	var httpPort net.Listener
	if address := settings.Current().HTTP; address != "" {
		if httpPort, err = web.Listen(address); err != nil {
			return err
		}
		defer httpPort.Close()
	}
	var peers *mesh.Mesh
	if settings.Current().ClusterEnabled {
		if peers, err = mesh.New(mesh.Options{Settings: settings, Bind: ports.Addresses(), Log: log}); err != nil {
			return err
		}
	}
	clients, err := server.New(server.Options{Settings: settings, Log: log, Ports: ports, Mesh: peers, Shutdown: shutdown})
	if err != nil {
		return err
	}
	// /readyz follows ctx, so it turns unready before anything stops.
	site := web.New(web.Options{Settings: settings, Log: log, Server: clients, Mesh: peers, Stopping: ctx.Done()})

	log.Info().Str("version", version.String()).Msg("slotcast is starting")
	if ignored := settings.Ignored(); len(ignored) > 0 {
		log.Info().Strs("settings", ignored).Msg("ignoring Redis settings that do not apply")
	}
	if err := stopPreempting(); err != nil {
		log.Debug().Err(err).Msg("keeping the usual scheduling policy")
	}
	if peers != nil {
		peers.Start(clients)
	}
	clients.Start()
	if httpPort != nil {
		stopHTTP := site.Serve(httpPort)
		defer stopHTTP() // last, so that probes get an answer while the node drains
	}
	var background sync.WaitGroup
	memory, threads := newMemoryTrimmer(clients.Traffic), &threadLimiter{log: log}
	background.Go(func() { keepUp(ctx, memory.step, threads.step) })

	<-ctx.Done()
	log.Info().Msg("stopping")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), settings.Current().ShutdownTimeout)
	defer cancel()
	if peers != nil {
		peers.Stop(grace) // subscribers stay connected while the links drain
	}
	clients.Close(grace)
	background.Wait()
	log.Info().Msg("stopped")
	return nil
}

const upkeepInterval = 250 * time.Millisecond

// keepUp takes its steps on one timer, since each wake-up costs an idle node more than they do.
func keepUp(ctx context.Context, steps ...func()) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, step := range steps {
			step()
		}
	}
}
