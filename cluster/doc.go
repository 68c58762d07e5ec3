// Package cluster decides who is in the cluster, which shard owns which slot
// and which member leads each shard. It knows no clients and no bus.
//
// Nodes share a small state that any two of them can merge, in any order, with
// the same result (state.go, slottable.go). A machine with no sockets, clock
// or randomness of its own takes every decision about it (machine.go and the
// files named after its jobs). A [Cluster] runs that machine on one goroutine,
// connects it to a [Transport], to gossip and to the state file, and publishes
// its view as an immutable [Topology].
//
// Slots belong to shards, and every member of a shard serves them. So a
// failover moves no slot, and needs no election: a wrong guess only changes
// the address that a redirect names.
package cluster
