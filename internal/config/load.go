package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var errUnknown = errors.New("unknown setting")

// loader gathers settings from one source after another.
type loader struct {
	settings *Settings
	ignored  []string
}

func (l *loader) applyFile(file string) (err error) {
	if l.settings.File, err = filepath.Abs(file); err != nil {
		return err
	}
	directives, err := readFile(l.settings.File)
	if err != nil {
		return err
	}
	return l.applyDirectives(directives)
}

func (l *loader) applyDirectives(directives []directive) error {
	for _, d := range directives {
		err := l.apply(d.origin(), d.name, d.words)
		if errors.Is(err, errUnknown) {
			return fmt.Errorf("%s: %w", d.origin(), unknownSetting(d))
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", d.origin(), d.name, err)
		}
	}
	return nil
}

func (l *loader) apply(origin, name string, words []string) error {
	var err error
	known := len(l.settings.Users)
	if row, ok := l.settings.find(name); ok {
		err = row.value.set(words)
	} else {
		err = judgeRedisSetting(name, words)
	}
	// The server reads users' rules later, and must be able to say where a wrong one is.
	if len(l.settings.Users) > known {
		l.settings.Users[known].Origin = origin
	}
	if !errors.Is(err, errNoEffect) {
		return err
	}
	if !slices.Contains(l.ignored, name) {
		l.ignored = append(l.ignored, name)
	}
	return nil
}

// finish derives what follows from the settings given, and checks them together.
func (l *loader) finish() (*Store, error) {
	s := l.settings
	s.ClusterEnabled = s.ClusterEnabled || len(s.Peers) > 0
	var err error
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return nil, err
	}
	s.resolvePaths()
	if err := s.readSecretFiles(); err != nil {
		return nil, err
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	store := NewStore(s)
	store.ignored = l.ignored
	return store, nil
}

// resolvePaths takes relative paths from dir, as Redis does by moving there.
func (s *Settings) resolvePaths() {
	for _, row := range s.table() {
		if field := row.value.path; field != nil && field != &s.Dir {
			*field = resolve(s.Dir, *field)
		}
	}
}

var nameStart = regexp.MustCompile(`^[a-z_-]{0,64}`)

// unknownSetting suggests the nearest name. It quotes as little of the line as
// it can: a word alone, or what follows "=", may be a stray password.
func unknownSetting(d directive) error {
	typed := nameStart.FindString(d.name)
	names := []string{"include"}
	for _, row := range new(Settings).table() {
		names = append(names, row.name)
	}
	nearest := slices.MinFunc(append(names, redisNames()...), func(a, b string) int {
		return levenshtein.ComputeDistance(typed, a) - levenshtein.ComputeDistance(typed, b)
	})
	if len(d.words) == 0 || typed == nearest || strings.ContainsAny(d.name, "=:") {
		return fmt.Errorf(`expected a setting, a space and a value; the nearest setting is %q`, nearest)
	}
	return fmt.Errorf("unknown setting %.64q; the nearest is %q", d.name, nearest)
}
