package server

import (
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/slots"
)

var clusterCommands = []command{{
	name: "cluster", arity: -2, summary: "Inspect and change the cluster.",
	subcommands: onlyInCluster([]command{
		{
			name: "addslots", arity: -3, flags: admin, syntax: "slot...", summary: "Give unassigned slots to this node's shard.",
			handler: func(c *client, args [][]byte) { c.changeSlots(args, 1, (*cluster.Cluster).AddSlots) },
		},
		{
			name: "addslotsrange", arity: -4, flags: admin, syntax: "first last...", summary: "Give ranges of unassigned slots to this node's shard.",
			handler: func(c *client, args [][]byte) { c.changeSlots(args, 2, (*cluster.Cluster).AddSlots) },
		},
		{name: "bumpepoch", arity: 2, flags: admin, summary: "Advance the config epoch that this node shows.", handler: (*client).bumpEpoch},
		{name: "countkeysinslot", arity: 3, syntax: "slot", summary: "Return 0: there are no keys.", handler: (*client).countKeysInSlot},
		{
			name: "delslots", arity: -3, flags: admin, syntax: "slot...", summary: "Leave slots without an owner.",
			handler: func(c *client, args [][]byte) { c.changeSlots(args, 1, (*cluster.Cluster).DelSlots) },
		},
		{
			name: "delslotsrange", arity: -4, flags: admin, syntax: "first last...", summary: "Leave ranges of slots without an owner.",
			handler: func(c *client, args [][]byte) { c.changeSlots(args, 2, (*cluster.Cluster).DelSlots) },
		},
		{name: "failover", arity: -2, flags: admin, syntax: "[FORCE|TAKEOVER]", summary: "Make this replica its shard's primary.", handler: (*client).failover},
		{name: "flushslots", arity: 2, flags: admin, summary: "Leave all of this primary's slots without an owner.", handler: (*client).flushSlots},
		{
			name: "forget", arity: 3, flags: admin, syntax: "node-id", summary: "Remove a node from the cluster.",
			handler: func(c *client, args [][]byte) { c.replyOutcome(c.membership().Forget(nodeID(args[2]))) },
		},
		{name: "getkeysinslot", arity: 4, syntax: "slot count", summary: "Return an empty list: there are no keys.", handler: (*client).getKeysInSlot},
		{name: "info", arity: 2, summary: "Report the cluster's state and this node's bus traffic.", handler: (*client).clusterInfo},
		{
			name: "keyslot", arity: 3, syntax: "name", summary: "Return the hash slot of a shard channel.",
			handler: func(c *client, args [][]byte) { c.replyInt(int(slots.Of(args[2]))) },
		},
		{name: "meet", arity: -4, flags: admin, syntax: "ip port [bus-port]", summary: "Merge this cluster with that of another node.", handler: (*client).meet},
		{
			name: "myid", arity: 2, summary: "Return this node's id.",
			handler: func(c *client, _ [][]byte) { c.replyBulk(string(c.topology().Self.ID)) },
		},
		{
			name: "myshardid", arity: 2, summary: "Return the id of this node's shard.",
			handler: func(c *client, _ [][]byte) { c.replyBulk(string(c.topology().Self.Shard.ID)) },
		},
		{name: "nodes", arity: 2, summary: "List the nodes, one on each line.", handler: (*client).clusterNodes},
		{name: "replicas", arity: 3, flags: admin, syntax: "node-id", summary: "List a primary's replicas, as NODES does.", handler: (*client).clusterReplicas},
		{
			name: "replicate", arity: 3, flags: admin, syntax: "node-id", summary: "Join a primary's shard.",
			handler: func(c *client, args [][]byte) { c.replyOutcome(c.membership().Replicate(nodeID(args[2]))) },
		},
		{name: "reset", arity: -2, flags: admin, syntax: "[HARD|SOFT]", summary: "Leave the cluster, and take a new id.", handler: (*client).resetCluster},
		{
			name: "saveconfig", arity: 2, flags: admin, summary: "Write the state file now.",
			handler: func(c *client, _ [][]byte) { c.replyOutcome(c.membership().Save()) },
		},
		{name: "set-config-epoch", arity: 3, flags: admin, syntax: "epoch", summary: "Set the config epoch that a new node shows.", handler: (*client).setConfigEpoch},
		{
			name: "setslot", arity: -4, flags: admin, syntax: "slot IMPORTING|MIGRATING|NODE|STABLE [node-id]",
			summary: "Mark a slot as moving, or hand it to a node's shard.", handler: (*client).setSlot,
		},
		{name: "shards", arity: 2, summary: "List the shards, with their slots and nodes.", handler: (*client).clusterShards},
		{name: "slaves", arity: 3, flags: admin, syntax: "node-id", summary: "The old name of REPLICAS.", handler: (*client).clusterReplicas},
		{name: "slots", arity: 2, summary: "List the ranges of slots, with the nodes that serve each.", handler: (*client).clusterSlots},
	}),
}}

// onlyInCluster makes a standalone node refuse the commands.
func onlyInCluster(commands []command) []command {
	for i := range commands {
		handler := commands[i].handler
		commands[i].handler = func(c *client, args [][]byte) {
			if c.requireCluster() {
				handler(c, args)
			}
		}
	}
	return commands
}

// requireCluster replies with an error on a standalone node.
func (c *client) requireCluster() bool {
	if c.server.mesh == nil {
		c.fail("ERR This instance has cluster support disabled")
	}
	return c.server.mesh != nil
}

func (c *client) topology() *cluster.Topology  { return c.server.mesh.Topology() }
func (c *client) membership() *cluster.Cluster { return c.server.mesh.Admin() }

func nodeID(arg []byte) cluster.ID { return cluster.ID(clip(arg, maxQuoted)) }
