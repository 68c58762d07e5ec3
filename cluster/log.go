package cluster

import "github.com/rs/zerolog"

// logChanges tells the operator what matters of the step from one topology to the next.
func logChanges(log zerolog.Logger, old, next *Topology) {
	about := func(event *zerolog.Event, node *Node) *zerolog.Event {
		return event.Str("node", string(node.ID)).Stringer("bus", node.Bus())
	}
	if old.Self.ID != next.Self.ID {
		log.Info().Str("node", string(next.Self.ID)).Msg("this node has a new id")
		return
	}
	if next.Standing != old.Standing {
		switch next.Standing {
		case Isolated:
			log.Warn().Msg("not serving shard channels: this node reaches fewer than half of the cluster, and not all of its shard")
		case Detached:
			log.Warn().Msg("not serving shard channels: this replica cannot reach its primary, which others can")
		case Serving:
			log.Info().Msg("serving shard channels again")
		}
	}
	if next.Forming {
		return
	}
	if old.Forming {
		log.Info().Int("nodes", len(next.Nodes)).Int("slots", next.Owned.Len()).Bool("primary", next.Self.IsPrimary()).
			Msg("this node has its place in the cluster")
		return
	}
	for _, node := range next.Nodes {
		before := old.Node(node.ID)
		if before == nil {
			about(log.Info(), node).Msg("node joined")
			continue
		}
		if node.Health != before.Health {
			level := zerolog.InfoLevel
			if node.Health == Suspect || node.Health == Failed {
				level = zerolog.WarnLevel
			}
			about(log.WithLevel(level), node).Msg(healthNews[node.Health])
		}
		if node.IsPrimary() && !before.IsPrimary() {
			about(log.Info(), node).Msg("replica took over as primary")
		}
		if node.Shard.ID != before.Shard.ID {
			about(log.Info(), node).Str("primary", string(node.Shard.Primary().ID)).Msg("node changed shard")
		}
	}
	for _, node := range old.Nodes {
		if next.Node(node.ID) == nil {
			about(log.Info(), node).Msg("node was forgotten or replaced")
		}
	}
}

var healthNews = [...]string{Online: "node is back", Suspect: "node does not answer", Failed: "node is down", Left: "node said goodbye"}
