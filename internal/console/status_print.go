package console

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
)

// WriteJSON prints the status for programs.
func (s *Status) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(s)
}

// WriteTable prints the status for people.
func (s *Status) WriteTable(out io.Writer) error {
	nodes := allNodes(s.Shards)
	if s.State == stateStandalone {
		node := nodes[0]
		role := node.Role
		if up := node.Upstream; up != nil {
			role += Printable(" of " + up.Addr + ", with its link " + up.Link)
		}
		_, err := fmt.Fprintf(out, "%s is a standalone %s; clients: %s\n", node.Addr, role, figure(node.Load.Clients))
		return err
	}
	online := 0
	for _, node := range nodes {
		if node.Health == healthOnline {
			online++
		}
	}
	fmt.Fprintf(out, "Cluster state %s: %s, %d of %s online. Rates are what each node sends to the bus.\n\n",
		Printable(s.State), Plural(len(s.Shards), "shard"), online, Plural(len(nodes), "node"))
	return writeShards(out, s.Shards, "ID\tHEALTH\tCLIENTS\tPUBLISH/s\tSPUBLISH/s\tBYTES/s", func(node *Node) string {
		var load Load
		if node.Load != nil {
			load = *node.Load
		}
		return fmt.Sprintf("%.8s\t%s\t%s\t%s\t%s\t%s", Printable(node.ID), Printable(node.Health),
			figure(load.Clients), figure(load.PublishRate), figure(load.SPublishRate), figure(load.ByteRate))
	})
}

// writeShards prints a row for each node, with more tab-separated columns.
func writeShards(out io.Writer, shards []Shard, headings string, columns func(*Node) string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SLOTS\tNODE\tROLE\t"+headings)
	for _, shard := range shards {
		slots := shard.slotsText()
		for _, node := range shard.Nodes {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", slots, Printable(node.Addr), node.Role, columns(node))
			slots = ""
		}
	}
	return table.Flush()
}

func figure(value *float64) string {
	if value == nil {
		return "-"
	}
	return strconv.FormatFloat(*value, 'f', 0, 64)
}
