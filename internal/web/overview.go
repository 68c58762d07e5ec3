package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"strconv"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/version"
	"github.com/slotcast/slotcast/slots"
)

// overview is the live page's data: the cluster as this node sees it, with each
// node's report. A standalone node appears as one shard of one node.
type overview struct {
	Version       string      `json:"version"`
	Clustered     bool        `json:"clustered"`
	SlotsUnserved int         `json:"slotsUnserved"`
	Shards        []shardView `json:"shards"`
}

type shardView struct {
	Slots []string   `json:"slots,omitempty"`
	Nodes []nodeView `json:"nodes"` // the primary first
}

type nodeView struct {
	ID     string  `json:"id"`
	Host   string  `json:"host"`
	Port   int     `json:"port"`
	Self   bool    `json:"self"`
	Health string  `json:"health"`
	Report *report `json:"report"` // null if the node did not answer
}

func (s *Site) serveOverview(w http.ResponseWriter, r *http.Request) {
	view := overview{Version: version.Number(), Clustered: s.Mesh != nil}
	if view.Clustered {
		topology := s.Mesh.Topology()
		view.SlotsUnserved = slotsUnserved(topology)
		view.Shards = s.viewShards(r.Context(), topology)
	} else {
		view.Shards = []shardView{{Nodes: []nodeView{viewStandalone(s.Settings.Current(), s.ownReport())}}}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(view) // fails only if the browser has gone
}

func (s *Site) viewShards(ctx context.Context, topology *cluster.Topology) []shardView {
	reports := s.collectReports(ctx, topology.Nodes)
	views := make([]shardView, len(topology.Shards))
	for i, shard := range topology.Shards {
		for _, owned := range shard.Ranges {
			views[i].Slots = append(views[i].Slots, owned.String())
		}
		for _, node := range shard.Nodes {
			host, port := endpoint(node)
			views[i].Nodes = append(views[i].Nodes, nodeView{
				ID: shortID(node.ID), Host: host, Port: port,
				Self: node == topology.Self, Health: node.Health.String(), Report: reports[node.ID],
			})
		}
	}
	return views
}

func viewStandalone(settings *config.Settings, own report) nodeView {
	return nodeView{
		Host: settings.Bind[0].Host, Port: cmp.Or(settings.Port, settings.TLSPort),
		Self: true, Health: cluster.Online.String(), Report: &own,
	}
}

// slotsUnserved counts the slots that have no owner, or none that is alive.
func slotsUnserved(topology *cluster.Topology) int {
	summary := topology.Summary()
	return slots.Count - summary.SlotsOK - summary.SlotsSuspect
}

// endpoint returns the host and port by which people know a node.
func endpoint(node *cluster.Node) (host string, port int) {
	if host = node.Hostname; host == "" && node.IP.IsValid() {
		host = node.IP.String()
	}
	return host, int(cmp.Or(node.Port, node.TLSPort))
}

func addressOf(node *cluster.Node) string {
	host, port := endpoint(node)
	return net.JoinHostPort(host, strconv.Itoa(port))
}
