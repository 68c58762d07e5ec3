package server

import (
	"math"
	"net/netip"
	"slices"
	"strconv"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

// The handlers in this file read an operator's arguments. Package cluster judges the request.

func (c *client) parseSlot(arg []byte) (slots.Slot, bool) {
	n, ok := parseInt(arg)
	if !ok || !isSlot(n) {
		c.fail("ERR Invalid or out of range slot")
		return 0, false
	}
	return slots.Slot(n), true
}

func isSlot(n int) bool { return 0 <= n && n < slots.Count }

// changeSlots reads ranges of one argument each, or of two.
func (c *client) changeSlots(args [][]byte, argsPerRange int, change func(*cluster.Cluster, []slots.Range) error) {
	if len(args)%argsPerRange != 0 {
		c.fail(wrongArity(c.command))
		return
	}
	var ranges []slots.Range
	for bounds := range slices.Chunk(args[2:], argsPerRange) {
		first, ok := c.parseSlot(bounds[0])
		if !ok {
			return
		}
		last, ok := c.parseSlot(bounds[argsPerRange-1])
		if !ok {
			return
		}
		if first > last {
			c.failf("ERR start slot number %d is greater than end slot number %d", first, last)
			return
		}
		ranges = append(ranges, slots.Range{First: first, Last: last})
	}
	c.replyOutcome(change(c.membership(), ranges))
}

func (c *client) flushSlots([][]byte) {
	if self := c.topology().Self; self.IsPrimary() {
		c.replyOutcome(c.membership().DelSlots(self.Shard.Ranges))
	} else {
		c.replyOK() // to Redis, a replica has no slots of its own
	}
}

func (c *client) setSlot(args [][]byte) {
	if !c.topology().Self.IsPrimary() { // Redis says this before it reads the arguments
		c.replyOutcome(cluster.ErrSetSlotOnReplica)
		return
	}
	slot, ok := c.parseSlot(args[2])
	if !ok {
		return
	}
	switch action, members := keyword(args[3]), c.membership(); {
	case action == "stable" && len(args) == 4:
		c.replyOutcome(members.SetSlotStable(slot))
	case action == "importing" && len(args) == 5:
		c.replyOutcome(members.SetSlotImporting(slot, nodeID(args[4])))
	case action == "migrating" && len(args) == 5:
		c.replyOutcome(members.SetSlotMigrating(slot, nodeID(args[4])))
	case action == "node" && len(args) == 5:
		c.replyOutcome(members.SetSlotNode(slot, nodeID(args[4])))
	default:
		c.fail("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP")
	}
}

func (c *client) meet(args [][]byte) {
	if len(args) > 5 {
		c.failSubcommandArity(args)
		return
	}
	port, ok := parseInt(args[3])
	if !ok {
		c.failf("ERR Invalid base port specified: %s", clip(args[3], maxQuoted))
		return
	}
	busPort := port + config.BusPortOffset
	if len(args) == 5 {
		if busPort, ok = parseInt(args[4]); !ok {
			c.failf("ERR Invalid bus port specified: %s", clip(args[4], maxQuoted))
			return
		}
	}
	ip, err := netip.ParseAddr(string(args[2]))
	if err != nil || min(port, busPort) < 1 || max(port, busPort) > math.MaxUint16 {
		c.failf("ERR Invalid node address specified: %s:%d", clip(args[2], maxQuoted), port)
		return
	}
	c.replyOutcome(c.membership().Meet(netip.AddrPortFrom(ip.Unmap(), uint16(busPort))))
}

func (c *client) failover(args [][]byte) {
	modes := map[string]cluster.FailoverMode{"force": cluster.FailoverForce, "takeover": cluster.FailoverTakeover}
	switch mode, known := modes[keyword(args[len(args)-1])]; {
	case len(args) > 3:
		c.failSubcommandArity(args)
	case len(args) == 2:
		c.replyOutcome(c.membership().Failover(cluster.FailoverDefault))
	case known:
		c.replyOutcome(c.membership().Failover(mode))
	default:
		c.fail(syntaxError)
	}
}

func (c *client) resetCluster(args [][]byte) {
	switch mode := keyword(args[len(args)-1]); {
	case len(args) > 3:
		c.failSubcommandArity(args)
	case len(args) == 2 || mode == "hard" || mode == "soft":
		c.replyOutcome(c.server.mesh.Reset())
	default:
		c.fail(syntaxError)
	}
}

func (c *client) setConfigEpoch(args [][]byte) {
	switch epoch, ok := parseInt(args[2]); {
	case !ok:
		c.fail(notAnInteger)
	case epoch < 0:
		c.failf("ERR Invalid config epoch specified: %d", epoch)
	default:
		c.replyOutcome(c.membership().SetConfigEpoch(uint64(epoch)))
	}
}

func (c *client) bumpEpoch([][]byte) {
	switch epoch, bumped, err := c.membership().BumpEpoch(); {
	case err != nil:
		c.replyOutcome(err)
	case bumped:
		c.replySimple("BUMPED " + strconv.FormatUint(epoch, 10))
	default:
		c.replySimple("STILL " + strconv.FormatUint(epoch, 10))
	}
}

func (c *client) countKeysInSlot(args [][]byte) {
	switch slot, ok := parseInt(args[2]); {
	case !ok:
		c.fail(notAnInteger)
	case !isSlot(slot):
		c.fail("ERR Invalid slot")
	default:
		c.replyInt(0)
	}
}

func (c *client) getKeysInSlot(args [][]byte) {
	slot, slotOK := parseInt(args[2])
	switch count, countOK := parseInt(args[3]); {
	case !slotOK || !countOK:
		c.fail(notAnInteger)
	case !isSlot(slot) || count < 0:
		c.fail("ERR Invalid slot or number of keys")
	default:
		c.replyArray(0)
	}
}
