package server

import "github.com/slotcast/slotcast/slots"

var clusterCommands, clusterPubsubCommands []command

// refuseSlot replies, through c.fail, for a slot that this node does not serve.
func (c *client) refuseSlot(slots.Slot) bool {
	c.fail("CLUSTERDOWN Hash slot not served")
	return true
}
