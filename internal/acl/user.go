package acl

import (
	"fmt"
	"sync/atomic"
)

// User is an account that connections hold on to. Its methods always answer
// by the newest rules, and take no lock.
type User struct {
	name     string
	commands []Command
	rules    atomic.Pointer[rules]
	deleted  atomic.Bool
}

// Name returns the name that the user authenticates with.
func (u *User) Name() string { return u.name }

// Deleted reports whether the user has been removed. It is then allowed nothing.
func (u *User) Deleted() bool { return u.deleted.Load() }

// Open reports whether the user is enabled and needs no password.
func (u *User) Open() bool {
	r := u.rules.Load()
	return r.enabled && r.noPassword
}

// AllChannels reports whether the user may use every channel.
func (u *User) AllChannels() bool { return u.rules.Load().root.allChannels }

// AllowsEveryChannel reports whether Check passes the command whatever its
// channels. It may say no where only a selector would.
func (u *User) AllowsEveryChannel(command int) bool {
	r := u.rules.Load()
	return r.root.allowed[command] && r.root.allChannels
}

// Describe returns the user's rules.
func (u *User) Describe() Description { return u.rules.Load().describe() }

// Check returns nil if the user may run the command, given by its index, on
// all of the channels. Otherwise the error's text is the whole NOPERM reply.
// It allocates only to refuse.
func (u *User) Check(command int, channels [][]byte) error {
	r := u.rules.Load()
	mayRun := r.root.allowed[command]
	if mayRun && r.root.allChannels {
		return nil
	}
	patterns := u.commands[command].Patterns
	if mayRun && r.root.allowsChannels(channels, patterns) {
		return nil
	}
	for i := range r.selectors {
		if s := &r.selectors[i]; s.allowed[command] {
			if s.allowsChannels(channels, patterns) {
				return nil
			}
			mayRun = true
		}
	}
	if mayRun {
		return ErrChannelDenied
	}
	return fmt.Errorf("NOPERM User %s has no permissions to run the '%s' command", u.name, u.commands[command].Name)
}
