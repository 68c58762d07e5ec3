package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/pubsub/block"
	"github.com/slotcast/slotcast/slots"
)

// When a node can no longer deliver everything, its subscribers are told: by
// sunsubscribe if a slot has moved, and otherwise by losing their connection.

var (
	errMissedMessages = errors.New("missed messages that another node had to drop")
	errCutOff         = errors.New("this node cannot serve its shard")
)

func (s *Server) slotLost(slot slots.Slot) bool { return !s.mesh.Topology().Serves(slot) }

// EndShardSubscriptions pushes sunsubscribe for each subscription in the slots.
func (s *Server) EndShardSubscriptions(lost *slots.Set) {
	var feeder wire.Feeder
	var push []byte
	for slot := range lost.All() {
		edit := s.registry.Edit()
		for sub, name := range edit.EndSlot(slot) {
			push = sub.AppendUnsubscribed(push[:0], sub.Protocol(), pubsub.Shard, []byte(name))
			feeder.Feed(sub.Sink, []block.Piece{{Bytes: push}})
		}
		edit.Done()
		feeder.Dispatch()
	}
	feeder.Pace()
}

// DisconnectShardSubscribers closes every client that has a shard subscription.
func (s *Server) DisconnectShardSubscribers(reason string) {
	cause := fmt.Errorf("%w: %s", errCutOff, reason)
	for _, c := range s.allClients() {
		if c.sub.Count(pubsub.Shard) > 0 {
			c.conn.Close(cause)
		}
	}
}

// DisconnectMissed closes the clients that subscribed before the end of a gap,
// and that could have been owed a message on a channel in its slots. It returns their number.
func (s *Server) DisconnectMissed(classic, shard *slots.Set, before time.Time) int {
	closed, anyClassic := 0, classic.Len() > 0
	for _, c := range s.allClients() {
		if !c.sub.Subscribed() || c.snapshot().subscribedAt > before.Sub(s.startedAt) {
			continue
		}
		if anyClassic && c.sub.Count(pubsub.Pattern) > 0 ||
			s.registry.ListensIn(&c.sub, pubsub.Channel, classic) || s.registry.ListensIn(&c.sub, pubsub.Shard, shard) {
			c.conn.Close(errMissedMessages)
			closed++
		}
	}
	return closed
}
