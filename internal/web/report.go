package web

import (
	"context"
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/mesh"
)

// report is what a node tells the live page about itself. The page turns its
// counters into rates.
type report struct {
	// Uptime, in seconds, is the clock for those rates, so they do not depend on
	// how long a report took to arrive.
	Uptime        float64  `json:"uptime"`
	State         string   `json:"state"`
	Connections   int      `json:"connections"`
	Subscriptions int      `json:"subscriptions"`
	Classic       counters `json:"classic"`
	Shard         counters `json:"shard"`
}

// counters follow one kind of message through one node.
type counters struct {
	Published uint64 `json:"published"`
	Delivered uint64 `json:"delivered"`
	Sent      uint64 `json:"sent"`
	SentBytes uint64 `json:"sentBytes"`
	Received  uint64 `json:"received"`
	Unheard   uint64 `json:"unheard"`
	Saved     uint64 `json:"saved"`
	// SentTo splits Sent by the peer's shortID, and leaves out zeros.
	SentTo map[string]uint64 `json:"sentTo,omitempty"`
}

// shortID keeps the page's data small, which names every pair of nodes.
func shortID(id cluster.ID) string { return string(id[:min(len(id), 10)]) }

func (s *Site) ownReport() report {
	clients := s.Server.Stats()
	own := report{
		Uptime:      time.Since(s.started).Seconds(),
		State:       s.state(),
		Connections: clients.Connections,
		Classic:     counters{Published: uint64(clients.Published.Classic), Delivered: uint64(clients.Delivered.Classic)},
		Shard:       counters{Published: uint64(clients.Published.Shard), Delivered: uint64(clients.Delivered.Shard)},
	}
	for _, count := range clients.Subscriptions.Subscriptions {
		own.Subscriptions += count
	}
	if s.Mesh != nil {
		peers := s.Mesh.Stats()
		own.Classic.addBus(peers, func(flow bus.Flow) bus.Traffic { return flow.Classic })
		own.Shard.addBus(peers, func(flow bus.Flow) bus.Traffic { return flow.Shard })
		own.Classic.Unheard, own.Shard.Unheard = peers.UnheardClassic, peers.UnheardShard
		own.Classic.Saved = peers.Saved
	}
	return own
}

func (c *counters) addBus(stats mesh.Stats, ofKind func(bus.Flow) bus.Traffic) {
	sent := ofKind(stats.Bus.Sent)
	c.Sent, c.SentBytes, c.Received = sent.Messages, sent.Bytes, ofKind(stats.Bus.Received).Messages
	c.SentTo = map[string]uint64{}
	for _, link := range stats.Links {
		if messages := ofKind(link.Sent).Messages; messages > 0 {
			c.SentTo[shortID(link.Node.ID)] = messages
		}
	}
}

// patience is how long a frozen peer can hold up the page, which asks once a second.
const patience = 750 * time.Millisecond

// collectReports returns the reports of the nodes that answer in time.
func (s *Site) collectReports(ctx context.Context, nodes []*cluster.Node) map[cluster.ID]*report {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	reports := map[cluster.ID]*report{}
	for _, answer := range mesh.Ask(ctx, s.Mesh, nodes, s.askReport, struct{}{}) {
		if answer.Err == nil {
			reports[answer.Node.ID] = &answer.Value
		}
	}
	return reports
}
