//go:build external

package external

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// generator makes up the commands of one connection.
type generator struct {
	*rand.Rand
	inMulti bool // or MULTI was refused
	leftAll bool // the latest pipeline, or its transaction, has an unsubscribe with no arguments
}

// commandTemplates are drawn with equal odds. A word with | is one of its
// choices, C a channel, P a pattern, L a label and M a new message; * repeats 0 to 3 times.
var commandTemplates = slices.Concat(
	slices.Repeat([]string{
		"PUBLISH C M", "PUBLISH C M", "PUBLISH C M", "SPUBLISH C M", "SPUBLISH C M",
		"SUBSCRIBE|SSUBSCRIBE C C*", "SUBSCRIBE|SSUBSCRIBE C", "PSUBSCRIBE P P*",
		"UNSUBSCRIBE|SUNSUBSCRIBE C*", "PUNSUBSCRIBE P*", "HELLO 3", "MULTI|EXEC|EXEC",
	}, 5),
	[]string{
		"PUBSUB CHANNELS|SHARDCHANNELS", "PUBSUB CHANNELS|SHARDCHANNELS P", "PUBSUB CHANNELS P*",
		"PUBSUB NUMSUB|SHARDNUMSUB C*", "PUBSUB NUMPAT",
		"PING", "PING|ECHO C", "RESET", "RESET", "DISCARD", "HELLO", "HELLO 2|3",
		// No wrong password: Redis leaves that error out when other replies are pending.
		"HELLO 1|2|3|4|x|03 SETNAME|bogus L", "HELLO 2|3 AUTH default secret SETNAME L",
		"CLIENT REPLY ON", "CLIENT REPLY ON|OFF|SKIP|bogus", "CLIENT REPLY SKIP",
		"CLIENT SETNAME L", "CLIENT GETNAME", "CLIENT INFO", "CLIENT INFO", "CLIENT SETINFO LIB-NAME|lib-ver|bogus L",
		"CLIENT TRACKING ON|OFF|bogus", "CLIENT TRACKING ON|OFF OPTIN|NOLOOP|bogus", "CLIENT NO-EVICT ON|OFF|bogus",
		"CLIENT KILL ID|TYPE|USER|MAXAGE|SKIPME|bogus -1|x", "CLIENT KILL C", "CLIENT LIST TYPE|ID|bogus master|x|0",
		"SELECT 0|x|00", "READONLY|READWRITE|ASKING", "DBSIZE", "GET|EXISTS C C*", "XRANGE C - +",
		"COMMAND GETKEYS get|exists|publish|spublish|ssubscribe|bogus C*", "COMMAND INFO|DOCS|bogus bogus bogus",
		"bogus C*", "CLIENT|PUBSUB bogus C*", "CLIENT|PUBSUB",
	},
)

var (
	channelNames = []string{"a", "a", "b", "ab", "ba", "abb", "{a}b", "{a}", "{}a", "", "*", "a b", "[a]", "-", "^", `\`, "]", "\xff", "a\x00b", "a\r\nb"}
	patternNames = []string{"*", "a*", "*b", "?", "a", "", "[ab]*", "[^a]", "**", "{a}*"}
	patternParts = []string{"a", "b", "*", "*", "?", "[", "[", "]", "]", "^", "-", `\`, "\xff", "\x00"}
)

func (g *generator) pipeline() [][]string {
	g.leftAll = g.leftAll && g.inMulti
	commands := make([][]string, 1+g.IntN(2)*g.IntN(10))
	for i := range commands {
		commands[i] = g.command()
	}
	return commands
}

func (g *generator) command() []string {
	template := g.pick(commandTemplates)
	// Inside EXEC, CLIENT REPLY makes Redis send an array that lacks elements.
	for g.inMulti && strings.HasPrefix(template, "CLIENT REPLY") {
		template = g.pick(commandTemplates)
	}
	var args []string
	for word := range strings.FieldsSeq(template) {
		word, repeats := strings.CutSuffix(word, "*")
		count := 1
		if repeats {
			count = g.IntN(4)
		}
		for range count {
			args = append(args, g.expand(word))
		}
	}
	switch g.IntN(60) {
	case 0:
		args = append(args, g.expand("L"))
	case 1:
		args = args[:max(len(args)-1, 1)]
	}
	g.note(args)
	if g.IntN(4) == 0 {
		args[0] = strings.ToLower(args[0])
	}
	return args
}

func (g *generator) note(args []string) {
	if len(args) > 1 {
		return
	}
	switch args[0] {
	case "MULTI":
		g.inMulti = true
	case "EXEC", "DISCARD", "RESET":
		g.inMulti = false
	case "UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE":
		g.leftAll = true
	}
}

func (g *generator) expand(word string) string {
	switch word {
	case "C":
		return g.pick(channelNames[:1+g.IntN(len(channelNames))])
	case "L": // no NUL, at which Redis stops checking
		return g.pick([]string{"one", "two", "", "a b", "a\n", "\xff"})
	case "M":
		return "m" + strconv.Itoa(g.Int())
	case "P":
		if g.IntN(2) == 0 {
			return g.pick(patternNames)
		}
		var pattern strings.Builder
		for range 1 + g.IntN(6) {
			pattern.WriteString(g.pick(patternParts))
		}
		return pattern.String()
	}
	return g.pick(strings.Split(word, "|"))
}

func (g *generator) pick(choices []string) string { return choices[g.IntN(len(choices))] }
