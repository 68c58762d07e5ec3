package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/acl"
	"github.com/slotcast/slotcast/internal/textfile"
)

// users adds a user each time that it is set.
func users(field *[]acl.Definition) value {
	return value{
		syntax:  "NAME RULE...",
		several: true,
		parse: func(words []string) error {
			if len(words) > 0 {
				*field = append(slices.Clip(*field), acl.Definition{Words: words})
			}
			return nil
		},
		lines: func() (lines [][]string) {
			for _, user := range *field {
				lines = append(lines, user.Words)
			}
			return lines
		},
	}
}

// overrideUsers lets users from a later source replace those of the same name.
func overrideUsers(earlier, later []acl.Definition) []acl.Definition {
	kept := slices.DeleteFunc(slices.Clone(earlier), func(old acl.Definition) bool {
		return slices.ContainsFunc(later, func(d acl.Definition) bool { return d.Name() == old.Name() })
	})
	return append(kept, later...)
}

func tlsProtocols(field *[]string) value {
	return wordList(field, "VERSION...", func(word string) ([]string, error) {
		for _, version := range []string{"TLSv1.2", "TLSv1.3"} {
			if strings.EqualFold(word, version) {
				return []string{version}, nil
			}
		}
		return nil, errors.New("only TLSv1.2 and TLSv1.3 are supported")
	}, func(version string) string { return version })
}

// readSecretFiles fills in the secrets that were given as files.
func (s *Settings) readSecretFiles() error {
	return errors.Join(
		readSecret(&s.RequirePass, "requirepass-file", s.RequirePassFile),
		readSecret(&s.MasterAuth, "masterauth-file", s.MasterAuthFile),
		readSecret(&s.ClusterSecret, "cluster-secret-file", s.ClusterSecretFile),
	)
}

func readSecret(field *Secret, name, file string) error {
	if file == "" {
		return nil
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	*field = Secret(strings.TrimSpace(strings.Join(textfile.Lines(content), "")))
	if *field == "" {
		// Carrying on would run without the protection that was asked for.
		return fmt.Errorf("%s: %s is empty", name, file)
	}
	return nil
}
