package server

import (
	"context"
	"math"

	"github.com/slotcast/slotcast/pubsub"
)

type replication struct{}

var replicationCommands []command

func (s *Server) startReplication()               {}
func (s *Server) stopReplication(context.Context) {}

// forwardToReplicas is on a standalone node's hot path, once per batch.
func (s *Server) forwardToReplicas([]pubsub.Message) error { return nil }

func (s *Server) maxReplicatedSize() int { return math.MaxInt }

func (s *Server) isReplica() bool { return s.mesh != nil && !s.mesh.Topology().Self.IsPrimary() }

func (s *Server) replicationInfo(t *infoText) { t.text("role", "master") }
