package acl

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/slotcast/slotcast/internal/textfile"
)

// Definition is a user as a file declares it.
type Definition struct {
	Origin string   // such as "users.acl:3", for errors
	Words  []string // the name, then the rules
}

// Name returns the name of the user.
func (d Definition) Name() string { return d.Words[0] }

// String returns the definition as a line of an ACL file.
func (d Definition) String() string { return "user " + strings.Join(d.Words, " ") }

// ReadFile parses an ACL file. As in Redis, blanks separate words and quotes
// mean nothing special.
func ReadFile(path string) ([]Definition, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("aclfile: %w", err)
	}
	var definitions []Definition
	for i, line := range textfile.Lines(text) {
		words, origin := strings.FieldsFunc(line, isSeparator), fmt.Sprintf("%s:%d", path, i+1)
		if len(words) == 0 || words[0][0] == '#' {
			continue
		}
		if len(words) < 2 || !strings.EqualFold(words[0], "user") {
			return nil, fmt.Errorf(`%s: expected "user NAME RULE..." in UTF-8 text`, origin)
		}
		definitions = append(definitions, Definition{origin, words[1:]})
	}
	return definitions, nil
}

// Replace makes the definitions the only users. If any is wrong, nothing
// changes. The default user gets defaultPassword unless its definition gives
// it passwords or takes nopass away, so that a forgotten "nopass" never
// cancels requirepass.
func (t *Users) Replace(definitions []Definition, defaultPassword string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	defined := map[string]*rules{}
	for _, d := range definitions {
		name := d.Name()
		if defined[name] != nil {
			return fmt.Errorf("%s: user %q is defined twice", d.Origin, name)
		}
		r, err := t.extend(name, newRules(&t.env), d.Words[1:])
		if err != nil {
			return fmt.Errorf("%s: %w", d.Origin, err)
		}
		defined[name] = r
	}
	if defined[DefaultName] == nil {
		defined[DefaultName] = t.openRules()
	}
	if r := defined[DefaultName]; r.noPassword {
		defined[DefaultName] = t.withOnlyPassword(r, defaultPassword)
	}
	for name, user := range t.byName {
		if defined[name] == nil {
			t.remove(user)
		}
	}
	for name, r := range defined {
		t.store(name, r)
	}
	return nil
}

// Export returns the definitions from which Replace, given the same
// defaultPassword, rebuilds the table. They omit a default user that this
// password alone accounts for: once saved, it would outlive a change of the
// setting that it came from.
func (t *Users) Export(defaultPassword string) []Definition {
	t.mu.Lock()
	implied := append([]string{DefaultName}, t.withOnlyPassword(t.openRules(), defaultPassword).words()...)
	t.mu.Unlock()
	return slices.DeleteFunc(t.Definitions(), func(d Definition) bool { return slices.Equal(d.Words, implied) })
}

// WriteFile replaces an ACL file atomically.
func WriteFile(path string, definitions []Definition) error {
	var text []byte
	for _, d := range definitions {
		text = fmt.Appendln(text, d)
	}
	return renameio.WriteFile(path, text, 0o600)
}
