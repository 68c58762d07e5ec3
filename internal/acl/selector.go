package acl

import (
	"regexp"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/keyless"
	"github.com/slotcast/slotcast/pubsub"
)

// selector is one set of commands together with the channels that they may
// use. A user has a root selector, and one more for each rule in parentheses.
type selector struct {
	allowed      []bool   // by command index
	commandRules []string // what made allowed, starting with +@all or -@all
	allChannels  bool
	channels     []channelRule
	keyRules     []string // only kept to be shown and saved
}

type channelRule struct {
	pattern string
	glob    *pubsub.Glob
}

func newSelector(env *environment) selector {
	return selector{
		allowed:      make([]bool, len(env.commands)),
		commandRules: []string{"-@all"},
		allChannels:  env.allChannels,
	}
}

func (s *selector) clone() selector {
	return selector{
		allowed:      slices.Clone(s.allowed),
		commandRules: slices.Clone(s.commandRules),
		allChannels:  s.allChannels,
		channels:     slices.Clone(s.channels),
		keyRules:     slices.Clone(s.keyRules),
	}
}

// allowsChannels follows Redis: a channel must match a rule, but a pattern
// must equal one, since a pattern that matches a rule can still be wider.
func (s *selector) allowsChannels(names [][]byte, patterns bool) bool {
	if s.allChannels {
		return true
	}
	for _, name := range names {
		allows := func(rule channelRule) bool {
			if patterns {
				return rule.pattern == string(name)
			}
			return rule.glob.Match(name)
		}
		if !slices.ContainsFunc(s.channels, allows) {
			return false
		}
	}
	return true
}

var keyRuleSyntax = regexp.MustCompile(`^(%[RWrw]+)?~`)

func (s *selector) apply(env *environment, rule string) error {
	if hasSeparator(rule) {
		return errSyntax
	}
	switch lower := strings.ToLower(rule); {
	case lower == "allchannels" || rule == "&*":
		s.allChannels, s.channels = true, nil
	case lower == "resetchannels":
		s.allChannels, s.channels = false, nil
	case strings.HasPrefix(rule, "&"):
		return s.addChannel(rule[1:])
	case lower == "allkeys" || rule == "~*":
		s.keyRules = []string{"~*"}
	case lower == "resetkeys":
		s.keyRules = nil
	case keyRuleSyntax.MatchString(rule):
		return s.addKeyRule(rule)
	case lower == "allcommands":
		return s.applyCommandRule(env, "+@all")
	case lower == "nocommands":
		return s.applyCommandRule(env, "-@all")
	case strings.HasPrefix(rule, "+") || strings.HasPrefix(rule, "-"):
		return s.applyCommandRule(env, lower)
	default:
		return errSyntax
	}
	return nil
}

func (s *selector) addChannel(pattern string) error {
	if s.allChannels {
		return errAfterAllChannels
	}
	if !slices.ContainsFunc(s.channels, func(rule channelRule) bool { return rule.pattern == pattern }) {
		s.channels = append(s.channels, channelRule{pattern, pubsub.Compile(pattern)})
	}
	return nil
}

func (s *selector) addKeyRule(rule string) error {
	if slices.Contains(s.keyRules, "~*") {
		return errAfterAllKeys
	}
	if !slices.Contains(s.keyRules, rule) {
		s.keyRules = append(s.keyRules, rule)
	}
	return nil
}

func (s *selector) applyCommandRule(env *environment, rule string) error {
	allow, name := rule[0] == '+', rule[1:]
	selects, err := env.commandFilter(name, allow)
	if err != nil {
		return err
	}
	for i, command := range env.commands {
		if selects(command) {
			s.allowed[i] = allow
		}
	}
	superseded := func(earlier string) bool { return name == "@all" || covers(name, earlier[1:]) }
	s.commandRules = append(slices.DeleteFunc(s.commandRules, superseded), rule)
	return nil
}

// commandFilter returns the test for the commands that a + or - rule names.
func (env *environment) commandFilter(name string, allow bool) (func(Command) bool, error) {
	if name == "@all" {
		return func(Command) bool { return true }, nil
	}
	if categoryName, ok := strings.CutPrefix(name, "@"); ok {
		category, known := parseCategory(categoryName)
		if !known {
			return nil, errUnknownCommand
		}
		return func(c Command) bool { return c.Categories&category != 0 }, nil
	}
	if strings.HasSuffix(name, "|") {
		return nil, errSyntax
	}
	// Redis can allow one database. All are the same here.
	if allow && strings.HasPrefix(name, "select|") {
		name = "select"
	}
	named := func(c Command) bool { return covers(name, c.Name) }
	if !slices.ContainsFunc(env.commands, named) && !keyless.Omits(name) {
		return nil, errUnknownCommand
	}
	return named, nil
}

// Permissions is a selector in rule syntax, as ACL GETUSER shows it.
type Permissions struct {
	Commands, Keys, Channels []string
}

func (s *selector) permissions() Permissions {
	p := Permissions{Commands: s.commandRules, Keys: s.keyRules}
	if s.allChannels {
		p.Channels = []string{"&*"}
	}
	for _, rule := range s.channels {
		p.Channels = append(p.Channels, "&"+rule.pattern)
	}
	return p
}

// words returns rules that rebuild s whatever acl-pubsub-default says.
func (s *selector) words() []string {
	p := s.permissions()
	if s.allChannels {
		return slices.Concat(p.Keys, p.Channels, p.Commands)
	}
	return slices.Concat(p.Keys, []string{"resetchannels"}, p.Channels, p.Commands)
}
