package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Store holds the current Settings and changes them atomically.
type Store struct {
	current atomic.Pointer[Settings]
	ignored []string

	// changing puts changes, with their watchers, and rewrites in one order.
	// Readers never take it.
	changing sync.Mutex
	watchers []func(old, next *Settings) error
	saved    *Settings // as of the start or the last Rewrite
}

// NewStore returns a Store that holds settings, unchecked. Tests start from Default.
func NewStore(settings *Settings) *Store {
	s := &Store{saved: settings}
	s.current.Store(settings)
	return s
}

// Current returns the settings in force. It is one atomic load.
func (s *Store) Current() *Settings { return s.current.Load() }

// Ignored names the Redis settings that were given but mean nothing here.
// The node logs them, in one line, when it starts.
func (s *Store) Ignored() []string { return s.ignored }

// OnChange registers apply to run after each change, when Current already
// returns next. If it fails the change is undone: every function that had
// accepted it runs again with the arguments swapped. apply must not change the Store.
func (s *Store) OnChange(apply func(old, next *Settings) error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.watchers = append(s.watchers, apply)
}

// Pair is a setting's name and its value as text.
type Pair struct{ Name, Value string }

// Pairs returns the settings that CONFIG GET shows.
func (s *Store) Pairs() []Pair {
	pairs := slices.Clone(probed)
	for _, row := range s.Current().table() {
		if !row.hidden {
			for _, name := range row.names() {
				pairs = append(pairs, Pair{name, row.value.String()})
			}
		}
	}
	return pairs
}

// Set changes all of the settings or none, as CONFIG SET does. Its errors
// have Redis's texts.
func (s *Store) Set(pairs ...Pair) error {
	if len(pairs) == 0 {
		return nil
	}
	blamed := pairs[0].Name
	err := s.change(func(next *Settings) error {
		seen := map[string]bool{}
		for _, pair := range pairs {
			name := strings.ToLower(pair.Name)
			err := next.setLive(name, pair.Value)
			if seen[name] {
				err = errors.New("duplicate parameter")
			}
			if err != nil {
				blamed = pair.Name
				return err
			}
			seen[name] = true
		}
		next.resolvePaths()
		return next.check()
	})
	switch {
	case errors.Is(err, errUnknown):
		return fmt.Errorf("Unknown option or number of arguments for CONFIG SET - '%.128s'", blamed) //nolint:staticcheck // Redis's text
	case err != nil:
		return fmt.Errorf("CONFIG SET failed (possibly related to argument '%.128s') - %w", blamed, err)
	}
	return nil
}

func (s *Settings) setLive(name, text string) error {
	switch row, ok := s.find(name); {
	case ok && row.live:
		if strings.HasPrefix(name, "tls-") {
			s.TLSRevision++
		}
		return row.value.setText(text)
	case ok:
		return errors.New("can't set immutable config")
	case slices.Contains(probed, Pair{name, strings.ToLower(text)}):
		return nil // scripts often turn persistence off, and it is
	default:
		return judgeRedisSetting(name, []string{text})
	}
}

// Update changes settings on behalf of a command such as REPLICAOF, so that
// CONFIG GET and REWRITE see the result. edit gets a shallow copy.
func (s *Store) Update(edit func(next *Settings)) error {
	return s.change(func(next *Settings) error {
		edit(next)
		return nil
	})
}

func (s *Store) change(edit func(next *Settings) error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	old := s.Current()
	next := new(*old)
	if err := edit(next); err != nil {
		return err
	}
	s.current.Store(next)
	for i, apply := range s.watchers {
		if err := apply(old, next); err != nil {
			s.current.Store(old)
			for _, undo := range slices.Backward(s.watchers[:i]) {
				err = errors.Join(err, undo(next, old))
			}
			return err
		}
	}
	return nil
}
