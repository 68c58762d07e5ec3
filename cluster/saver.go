package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// savePause is the least time between two saves that nobody waits for.
const savePause = 250 * time.Millisecond

// A saver writes the state file in the background, so that a slow or full disk holds up no decision.
type saver struct {
	file    *stateFile
	log     zerolog.Logger
	latest  atomic.Pointer[savedState]
	changed chan struct{}
	urgent  chan chan error

	written *savedState
	failing bool
}

func newSaver(file *stateFile, log zerolog.Logger) *saver {
	return &saver{file: file, log: log, changed: make(chan struct{}, 1), urgent: make(chan chan error)}
}

// offer has the state saved soon, unless a newer one comes first.
func (s *saver) offer(state *savedState) {
	s.latest.Store(state)
	signal(s.changed)
}

// flush returns once the latest state is saved, or has failed to be.
func (s *saver) flush(ctx context.Context) error {
	result := make(chan error, 1)
	select {
	case s.urgent <- result:
		return <-result
	case <-ctx.Done():
		return ErrStopping
	}
}

func (s *saver) run(ctx context.Context) {
	changed, rested := s.changed, (<-chan time.Time)(nil)
	for {
		select {
		case <-changed:
			_ = s.save() // logged, and tried again
			changed, rested = nil, time.After(savePause)
		case <-rested:
			changed = s.changed
		case result := <-s.urgent:
			result <- s.save()
		case <-ctx.Done():
			return
		}
	}
}

func (s *saver) save() error {
	latest := s.latest.Load()
	if latest == s.written {
		return nil
	}
	if err := s.file.write(latest); err != nil {
		if !s.failing {
			s.log.Error().Err(err).Msg("the node carries on, and keeps trying to save its state")
		}
		s.failing = true
		signal(s.changed)
		return err
	}
	if s.failing {
		s.log.Info().Str("file", s.file.path).Msg("the state file is saved again")
	}
	s.written, s.failing = latest, false
	return nil
}

// signal wakes the reader of a channel that has room for one.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
