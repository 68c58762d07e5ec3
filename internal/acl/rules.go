package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
)

// environment is what rules are read against.
type environment struct {
	commands    []Command
	allChannels bool // what a new selector starts with
}

type passwordHash = [sha256.Size]byte

// rules is everything that is known about a user. Once a User holds it, it
// never changes.
type rules struct {
	enabled      bool
	noPassword   bool
	skipSanitize bool // about RESTORE, so only kept to be shown and saved
	passwords    []passwordHash
	root         selector
	selectors    []selector
}

func newRules(env *environment) *rules { return &rules{root: newSelector(env)} }

// with returns a copy of r to which words have been applied from left to right.
func (r *rules) with(env *environment, words []string) (*rules, error) {
	next := *r
	next.passwords, next.root, next.selectors = slices.Clone(r.passwords), r.root.clone(), slices.Clone(r.selectors)
	for i := 0; i < len(words); i++ {
		rule, position := words[i], i+1
		for strings.HasPrefix(rule, "(") && !strings.HasSuffix(words[i], ")") {
			if i++; i == len(words) {
				return nil, &RuleError{rule, position, errUnmatched}
			}
		}
		if err := next.apply(env, strings.Join(words[position-1:i+1], " ")); err != nil {
			return nil, &RuleError{rule, position, err}
		}
	}
	return &next, nil
}

func (r *rules) apply(env *environment, rule string) error {
	switch lower := strings.ToLower(rule); {
	case rule == "":
	case lower == "on" || lower == "off":
		r.enabled = lower == "on"
	case lower == "nopass" || lower == "resetpass":
		r.noPassword, r.passwords = lower == "nopass", nil
	case lower == "sanitize-payload" || lower == "skip-sanitize-payload":
		r.skipSanitize = lower != "sanitize-payload"
	case lower == "clearselectors":
		r.selectors = nil
	case lower == "reset":
		*r = *newRules(env)
	case strings.IndexAny(rule, "><#!") == 0:
		return r.applyPasswordRule(rule[0], rule[1:])
	case rule[0] == '(':
		return r.addSelector(env, strings.FieldsFunc(rule[1:len(rule)-1], isSeparator))
	default:
		return r.root.apply(env, rule)
	}
	return nil
}

func (r *rules) applyPasswordRule(operator byte, text string) error {
	hash := sha256.Sum256([]byte(text))
	if operator == '#' || operator == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(hash) {
			return errBadHash
		}
		hash = passwordHash(decoded)
	}
	index := slices.Index(r.passwords, hash)
	switch adding := operator == '>' || operator == '#'; {
	case adding && index < 0:
		r.noPassword, r.passwords = false, append(r.passwords, hash)
	case !adding && index < 0:
		return errNoSuchPassword
	case !adding:
		r.passwords = slices.Delete(r.passwords, index, index+1)
	}
	return nil
}

func (r *rules) addSelector(env *environment, words []string) error {
	added := newSelector(env)
	for _, rule := range words {
		if strings.HasSuffix(rule, ")") {
			return errSyntax // once saved, it would close the selector early
		}
		if err := added.apply(env, rule); err != nil {
			return err
		}
	}
	r.selectors = append(r.selectors, added)
	return nil
}

// accepts compares digests in constant time, so that timing tells nothing
// about a password, not even its length.
func (r *rules) accepts(password []byte) bool {
	hash, matches := sha256.Sum256(password), 0
	for _, known := range r.passwords {
		matches |= subtle.ConstantTimeCompare(hash[:], known[:])
	}
	return r.enabled && (r.noPassword || matches == 1)
}

// Description is a user as ACL GETUSER shows it.
type Description struct {
	Flags     []string
	Passwords []string // SHA-256, in hexadecimal
	Root      Permissions
	Selectors []Permissions
}

func (r *rules) describe() Description {
	d := Description{Flags: []string{"off"}, Root: r.root.permissions()}
	if r.enabled {
		d.Flags[0] = "on"
	}
	if r.noPassword {
		d.Flags = append(d.Flags, "nopass")
	}
	if r.skipSanitize {
		d.Flags = append(d.Flags, "skip-sanitize-payload")
	} else {
		d.Flags = append(d.Flags, "sanitize-payload")
	}
	for _, hash := range r.passwords {
		d.Passwords = append(d.Passwords, hex.EncodeToString(hash[:]))
	}
	for i := range r.selectors {
		d.Selectors = append(d.Selectors, r.selectors[i].permissions())
	}
	return d
}

// words returns rules that rebuild r on a new user.
func (r *rules) words() []string {
	d := r.describe()
	words := d.Flags
	for _, hash := range d.Passwords {
		words = append(words, "#"+hash)
	}
	words = append(words, r.root.words()...)
	for i := range r.selectors {
		words = append(words, "("+strings.Join(r.selectors[i].words(), " ")+")")
	}
	return words
}

// isSeparator reports whether c ends a word in an ACL file. Names and patterns
// may not hold one, or saving them would write rules that nobody gave.
func isSeparator(c rune) bool { return strings.ContainsRune(" \t\n\v\f\r\x00", c) }

func hasSeparator(word string) bool { return strings.ContainsFunc(word, isSeparator) }
