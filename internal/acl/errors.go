package acl

import (
	"errors"
	"fmt"
	"strings"
)

// The texts are Redis's, capitals included, because clients match on them.
//
//nolint:staticcheck
var (
	// ErrChannelDenied is the reply to a command that names a forbidden channel.
	ErrChannelDenied = errors.New("NOPERM No permissions to access a channel")

	errSyntax           = errors.New("Syntax error")
	errUnmatched        = errors.New("Unmatched parenthesis in acl selector")
	errUnknownCommand   = errors.New("Unknown command or category name in ACL")
	errNoSuchPassword   = errors.New("The password you are trying to remove from the user does not exist")
	errBadHash          = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errAfterAllChannels = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. Try 'resetchannels' to start with an empty list of channels")
	errAfterAllKeys     = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. Try 'resetkeys' to start with an empty list of patterns")
	errBadName          = errors.New("Usernames can't contain spaces or null characters")
	errDefaultUser      = errors.New("The 'default' user cannot be removed")
)

// RuleError reports a rule that could not be applied.
type RuleError struct {
	rule     string
	position int // among the user's rules, from 1
	Err      error
}

// Modifier quotes the rule, or gives its position if it could be a password.
// That includes any bare word, which may be a password that lacks its ">".
func (e *RuleError) Modifier() string {
	if strings.IndexAny(e.rule, "+-&~%") == 0 {
		return "'" + e.rule + "'"
	}
	return fmt.Sprintf("number %d", e.position)
}

func (e *RuleError) Error() string { return fmt.Sprintf("rule %s: %v", e.Modifier(), e.Err) }
