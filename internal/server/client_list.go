package server

import (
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
