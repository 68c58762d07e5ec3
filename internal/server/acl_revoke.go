package server

import (
	"errors"

	"github.com/slotcast/slotcast/pubsub"
)

// A subscription is checked when it is made, and never per message. So after
// any change of rights, those who hold one that they could not make again
// lose their connection.

var errUserDeleted = errors.New("its user was deleted")

var subscribeCommandNames = map[pubsub.Kind]string{
	pubsub.Channel: "subscribe", pubsub.Pattern: "psubscribe", pubsub.Shard: "ssubscribe",
}

// disconnectRevoked follows a change of rights that c made.
func (c *client) disconnectRevoked() {
	for _, other := range c.server.allClients() {
		c.disconnectIfRevoked(other)
	}
}

func (c *client) disconnectIfRevoked(other *client) {
	if cause := other.revocation(); cause != nil {
		other.identify(c.server.log.Info()).Msg("closing a client because " + cause.Error())
		c.disconnect(other, cause)
	}
}

// revocation returns why the client may not stay, or nil. Any goroutine may ask.
func (c *client) revocation() error {
	p := c.snapshot()
	if p.user.Deleted() {
		return errUserDeleted
	}
	if p.replicaLink && (!p.user.AllChannels() || p.user.Check(p.lastCommand.index, nil) != nil) {
		return errRightLost
	}
	for kind, name := range subscribeCommandNames {
		command := c.server.commands.byName[name].index
		if p.user.AllowsEveryChannel(command) {
			continue
		}
		for _, channel := range c.server.registry.NamesOf(&c.sub, kind) {
			if p.user.Check(command, [][]byte{[]byte(channel)}) != nil {
				return errRightLost
			}
		}
	}
	return nil
}
