package server

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/slotcast/slotcast/pubsub"
)

// clientFilter selects clients for CLIENT LIST and CLIENT KILL.
type clientFilter func(*client) bool

func (s *Server) selectClients(filters []clientFilter) []*client {
	return slices.DeleteFunc(s.allClients(), func(c *client) bool {
		return slices.ContainsFunc(filters, func(keeps clientFilter) bool { return !keeps(c) })
	})
}

func (c *client) class() string {
	switch {
	case c.snapshot().replicaLink:
		return "replica"
	case c.sub.Subscribed():
		return "pubsub"
	}
	return "normal"
}

func classFilter(name []byte) (clientFilter, error) {
	class := keyword(name)
	if class == "slave" {
		class = "replica"
	}
	if !slices.Contains([]string{"normal", "pubsub", "replica", "master"}, class) {
		return nil, fmt.Errorf("ERR Unknown client type '%s'", clip(name, maxQuoted))
	}
	return func(c *client) bool { return c.class() == class }, nil
}

func (c *client) listClients(args [][]byte) {
	var filters []clientFilter
	switch {
	case len(args) == 2:
	case len(args) == 4 && keyword(args[2]) == "type":
		filter, err := classFilter(args[3])
		if err != nil {
			c.fail(err.Error())
			return
		}
		filters = append(filters, filter)
	case len(args) > 3 && keyword(args[2]) == "id":
		ids := map[int64]bool{}
		for _, arg := range args[3:] {
			id, ok := parseInt(arg)
			if !ok {
				c.fail("ERR Invalid client ID")
				return
			}
			ids[int64(id)] = true
		}
		filters = append(filters, func(c *client) bool { return ids[c.id] })
	default:
		c.fail(syntaxError)
		return
	}
	c.replyDescriptions(c.server.selectClients(filters))
}

func (c *client) replyDescriptions(clients []*client) {
	if !c.executing { // else it shows as running EXEC
		c.noteActivity()
	}
	text := make([]byte, 0, 256*len(clients))
	for _, other := range clients {
		text = append(other.appendDescription(text), '\n')
	}
	c.replyText(string(text))
}

// appendDescription appends the client's line of CLIENT LIST.
func (c *client) appendDescription(line []byte) []byte {
	text := func(name, value string) { line = append(append(line, name...), value...) }
	number := func(name string, value int) { line = strconv.AppendInt(append(line, name...), int64(value), 10) }

	p, now := c.snapshot(), c.server.uptime()
	input, output := c.conn.Memory()
	lastCommand := "NULL"
	if p.lastCommand != nil {
		lastCommand = p.lastCommand.fullName
	}
	redirect := -1
	if p.tracking {
		redirect = 0
	}
	number("id=", int(c.id))
	text(" addr=", c.conn.RemoteAddr().String())
	text(" laddr=", c.conn.LocalAddr().String())
	number(" fd=", c.conn.Descriptor())
	text(" name=", p.name)
	number(" age=", int((now-c.connectedAt)/time.Second))
	number(" idle=", int((now-p.activeAt)/time.Second))
	text(" flags=", p.flags(c.sub.Subscribed()))
	number(" db=0 sub=", c.sub.Count(pubsub.Channel))
	number(" psub=", c.sub.Count(pubsub.Pattern))
	number(" ssub=", c.sub.Count(pubsub.Shard))
	number(" multi=", int(p.queuedCommands))
	number(" qbuf=", input)
	number(" qbuf-free=0 argv-mem=0 multi-mem=", p.queuedBytes)
	number(" obl=0 oll=0 omem=", output)
	number(" tot-mem=", input+output+p.queuedBytes)
	text(" events=r cmd=", lastCommand)
	text(" user=", p.user.Name())
	number(" redir=", redirect)
	number(" resp=", p.protocol.Version())
	text(" lib-name=", p.libName)
	text(" lib-ver=", p.libVersion)
	return line
}

func (p *profile) flags(subscribed bool) string {
	var flags []byte
	for i, set := range [...]bool{p.replicaLink, subscribed, p.queuedCommands >= 0, p.tracking, p.readOnly, p.noEvict} {
		if set {
			flags = append(flags, "SPxtre"[i])
		}
	}
	if flags == nil {
		return "N"
	}
	return string(flags)
}

var errKilled = errors.New("closed by CLIENT KILL")

func (c *client) killClients(args [][]byte) {
	options, byAddress := args[2:], len(args) == 3
	if byAddress {
		options = [][]byte{[]byte("addr"), args[2], []byte("skipme"), []byte("no")}
	}
	filters, err := c.parseKillFilters(options)
	if err != nil {
		c.fail(err.Error())
		return
	}
	victims := slices.DeleteFunc(c.server.selectClients(filters), func(v *client) bool { return v.conn.Closing() })
	for _, victim := range victims {
		c.disconnect(victim, errKilled)
	}
	switch {
	case !byAddress:
		c.replyInt(len(victims))
	case len(victims) == 0:
		c.fail("ERR No such client")
	default:
		c.replyOK()
	}
}

// disconnect closes another client at once, or this one after its reply.
func (c *client) disconnect(victim *client, cause error) {
	if victim == c {
		c.leaving = cause
		return
	}
	victim.conn.Abort(cause)
}

func (c *client) parseKillFilters(options [][]byte) ([]clientFilter, error) {
	var filters []clientFilter
	skipMe := true
	for ; len(options) >= 2; options = options[2:] {
		name, value := keyword(options[0]), options[1]
		if word := keyword(value); name == "skipme" && (word == "yes" || word == "no") {
			skipMe = word == "yes"
			continue
		}
		filter, err := c.server.killFilter(name, value)
		if err != nil {
			return nil, err
		}
		filters = append(filters, filter)
	}
	if len(options) > 0 {
		return nil, errors.New(syntaxError)
	}
	return append(filters, func(other *client) bool { return other != c || !skipMe }), nil
}

func (s *Server) killFilter(name string, value []byte) (clientFilter, error) {
	number, isNumber := parseInt(value)
	switch name {
	case "id":
		if !isNumber || number < 1 {
			return nil, errors.New("ERR client-id should be greater than 0")
		}
		return func(c *client) bool { return c.id == int64(number) }, nil
	case "maxage":
		if !isNumber {
			return nil, errors.New("ERR maxage is not an integer or out of range")
		}
		if number < 1 {
			return nil, errors.New("ERR maxage should be greater than 0")
		}
		return func(c *client) bool { return int((s.uptime()-c.connectedAt)/time.Second) >= number }, nil
	case "type":
		return classFilter(value)
	case "addr":
		return func(c *client) bool { return c.conn.RemoteAddr().String() == string(value) }, nil
	case "laddr":
		return func(c *client) bool { return c.conn.LocalAddr().String() == string(value) }, nil
	case "user":
		user := s.users.Find(string(value))
		if user == nil {
			return nil, fmt.Errorf("ERR No such user '%s'", clip(value, maxQuoted))
		}
		return func(c *client) bool { return c.snapshot().user == user }, nil
	}
	return nil, errors.New(syntaxError)
}
