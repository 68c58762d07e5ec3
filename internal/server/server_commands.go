package server

import (
	"slices"
	"strconv"
	"time"

	"github.com/slotcast/slotcast/internal/acl"
)

var serverCommands = []command{
	{
		name: "info", arity: -1, categories: acl.Dangerous,
		syntax: "[section...]", summary: "Report the server's state and counters.", handler: (*client).info,
	},
	{
		name: "time", arity: 1, flags: fast, summary: "Return the server's clock, in seconds and microseconds.",
		handler: func(c *client, _ [][]byte) {
			now := time.Now()
			c.replyBulks(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
		},
	},
	{
		name: "shutdown", arity: -1, flags: admin | noMulti,
		syntax: "[NOSAVE|SAVE] [NOW] [FORCE]", summary: "Stop the node gracefully, as SIGTERM does.", handler: (*client).shutDown,
	},
}

// shutDown has no reply: as with Redis, the connection closes when the node stops.
func (c *client) shutDown(args [][]byte) {
	for _, arg := range args[1:] {
		if keyword(arg) == "abort" {
			c.fail("ERR No shutdown in progress.")
			return
		}
		if !slices.Contains([]string{"nosave", "save", "now", "force"}, keyword(arg)) {
			c.fail(syntaxError)
			return
		}
	}
	c.identify(c.server.log.Info()).Msg("a client sent SHUTDOWN")
	c.send()
	c.conn.Flush()
	c.server.shutdown()
	<-c.server.stop
	c.leaving = errStopping
}
