// Package acl decides who may connect, and which commands and channels each
// user may use. It reads and writes Redis's rule syntax and ACL files. Rules
// about keys are accepted and kept, but have nothing to act on.
package acl

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// DefaultName names the user that a connection has until it authenticates.
const DefaultName = "default"

// Users is the table of users. It is safe for concurrent use.
type Users struct {
	defaultUser *User

	mu     sync.Mutex
	env    environment
	byName map[string]*User
}

// NewUsers returns a table for a server with these commands. It holds only the
// default user, who needs no password and may do everything.
func NewUsers(commands []Command) *Users {
	t := &Users{env: environment{commands: commands}, byName: map[string]*User{}}
	t.defaultUser = t.store(DefaultName, t.openRules())
	return t
}

func (t *Users) openRules() *rules {
	open, _ := newRules(&t.env).with(&t.env, []string{"on", "nopass", "~*", "&*", "+@all"})
	return open
}

// store gives rules to a user, keeping the User that connections already hold.
func (t *Users) store(name string, r *rules) *User {
	user := t.byName[name]
	if user == nil {
		user = &User{name: name, commands: t.env.commands}
		t.byName[name] = user
	}
	user.rules.Store(r)
	return user
}

func (t *Users) remove(user *User) {
	user.rules.Store(newRules(&environment{commands: t.env.commands}))
	user.deleted.Store(true)
	delete(t.byName, user.name)
}

// Default returns the default user, which is never removed.
func (t *Users) Default() *User { return t.defaultUser }

// Find returns the named user, or nil.
func (t *Users) Find(name string) *User {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byName[name]
}

// Authenticate returns the named user if it is enabled and accepts password,
// and otherwise nil.
func (t *Users) Authenticate(name string, password []byte) *User {
	user, r := t.Find(name), &rules{}
	if user != nil {
		r = user.rules.Load()
	}
	// An unknown name costs a hash too, so that timing does not list the users.
	if !r.accepts(password) {
		return nil
	}
	return user
}

// GrantNewUsersAllChannels sets what users and selectors start with from now on.
func (t *Users) GrantNewUsersAllChannels(grant bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.env.allChannels = grant
}

// Set creates or changes a user. If any rule is wrong, nothing changes.
func (t *Users) Set(name string, words ...string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := newRules(&t.env)
	if user := t.byName[name]; user != nil {
		current = user.rules.Load()
	}
	next, err := t.extend(name, current, words)
	if err == nil {
		t.store(name, next)
	}
	return err
}

func (t *Users) extend(name string, r *rules, words []string) (*rules, error) {
	if name == "" || hasSeparator(name) {
		return nil, errBadName
	}
	return r.with(&t.env, words)
}

// RequirePassword makes password the default user's only one. If it is empty,
// that user needs none.
func (t *Users) RequirePassword(password string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.store(DefaultName, t.withOnlyPassword(t.defaultUser.rules.Load(), password))
}

func (t *Users) withOnlyPassword(r *rules, password string) *rules {
	words := []string{"nopass"}
	if password != "" {
		words = []string{"resetpass", ">" + password}
	}
	next, _ := r.with(&t.env, words) // these rules cannot fail
	return next
}

// Delete removes users, and returns how many of them existed.
func (t *Users) Delete(names ...string) (int, error) {
	if slices.Contains(names, DefaultName) {
		return 0, errDefaultUser
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	before := len(t.byName)
	for _, name := range names {
		if user := t.byName[name]; user != nil {
			t.remove(user)
		}
	}
	return before - len(t.byName), nil
}

// Definitions returns every user, sorted by name.
func (t *Users) Definitions() []Definition {
	t.mu.Lock()
	defer t.mu.Unlock()
	var definitions []Definition
	for _, name := range slices.Sorted(maps.Keys(t.byName)) {
		definitions = append(definitions, Definition{Words: append([]string{name}, t.byName[name].rules.Load().words()...)})
	}
	return definitions
}

// CommandsIn returns the names of the commands in a category, and whether
// there is such a category.
func (t *Users) CommandsIn(categoryName string) ([]string, bool) {
	category, known := parseCategory(strings.ToLower(categoryName))
	var names []string
	for _, command := range t.env.commands {
		if command.Categories&category != 0 {
			names = append(names, command.Name)
		}
	}
	return names, known
}
