package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/slotcast/slotcast/internal/textfile"
)

// ErrNoFile is what Rewrite returns on a node that has no config file.
var ErrNoFile = errors.New("The server is running without a config file") //nolint:staticcheck // Redis's text

// Rewrite saves in the config file the settings that changed while the node
// ran. All else in the file stays as it is. What came from flags, variables
// and secret files is not copied into it.
func (s *Store) Rewrite() error {
	s.changing.Lock()
	defer s.changing.Unlock()
	current := s.Current()
	if current.File == "" {
		return ErrNoFile
	}
	directives, err := readFile(current.File)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(current.File)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	edit := fileEdit{file: current.File, directives: directives, lines: textfile.Lines(text)}
	saved := s.saved.table()
	for i, row := range current.table() {
		if lines := row.configLines(); lines != saved[i].configLines() {
			if err := edit.replace(row, lines); err != nil {
				return err
			}
		}
	}
	// The file keeps its permissions; the mode given is for one that has vanished.
	if err := renameio.WriteFile(target, []byte(strings.Join(edit.lines, "")), 0o600); err != nil {
		return err
	}
	s.saved = current
	return nil
}

// fileEdit is a config file being changed. Its lines keep their ends, and
// their positions, so that the directives' line numbers stay true.
type fileEdit struct {
	file       string
	directives []directive // those of included files too
	lines      []string
}

// replace puts text where the setting was last given, or at the end if that
// was not in this file, and drops its other lines.
func (e *fileEdit) replace(row setting, text string) error {
	place := -1
	for _, d := range e.directives {
		switch {
		case !slices.Contains(row.names(), d.name):
		case d.file == e.file && d.line <= len(e.lines):
			place = d.line - 1
			e.lines[place] = ""
		case row.name == "user":
			return fmt.Errorf("%s defines a user, and included files are not rewritten: keep users in an aclfile", d.origin())
		default:
			place = -1
		}
	}
	if place >= 0 {
		e.lines[place] = text
		return nil
	}
	if whole := strings.Join(e.lines, ""); whole != "" && !strings.HasSuffix(whole, "\n") {
		text = "\n" + text
	}
	e.lines = append(e.lines, text)
	return nil
}

// configLines returns the setting in redis.conf syntax.
func (row setting) configLines() string {
	var text strings.Builder
	for _, words := range row.value.lines() {
		if len(words) == 0 {
			words = []string{""}
		}
		fmt.Fprintln(&text, row.name, quoteAll(words))
	}
	return text.String()
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

var plainWord = regexp.MustCompile(`^[!#-&(-~]+$`) // visible ASCII other than quotes

// quote writes word so that splitWords reads it back as it is.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	quoted := []byte{'"'}
	for _, c := range []byte(word) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
