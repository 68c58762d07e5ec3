package server

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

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
