package mesh

import (
	"context"
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/slots"
)

// Forward sends one publisher's batch on its way, in order: shard messages to
// the other members of this node's shard, classic ones to every node that may
// want them. It does not allocate, and waits while a link is full. Its only
// error is cluster.ErrStopping, and then nothing was sent.
func (m *Mesh) Forward(batch *pubsub.Batch) error {
	m.forwarding.Add(1)
	defer m.forwarding.Add(-1)
	if m.stopping.Load() {
		return cluster.ErrStopping
	}
	r := m.routes.Load()
	if r.joining {
		m.AwaitJoined()
		r = m.routes.Load()
	}

	classic, _ := batch.Counts()
	hasClassic, justMoved := classic > 0, r.justMoved()
	targets := r.shardMates()
	if hasClassic || justMoved {
		targets = r.peers
	}
	if len(targets) == 0 {
		return nil
	}
	frames := bus.NewFrames(batch.Messages)
	defer frames.Release()
	switch {
	case justMoved:
		r.sendAfterMove(frames, batch.Messages)
	case hasClassic && m.interest.Router.Enabled():
		m.sendByInterest(r, frames, batch)
	default:
		for i := range targets {
			targets[i].link.Send(frames, targets[i].kinds)
		}
	}
	return nil
}

func (m *Mesh) sendByInterest(r *routes, frames *bus.Frames, batch *pubsub.Batch) {
	selection := m.interest.Router.Select(batch, r.mates)
	defer selection.Release()
	allSaved := 0
	for i := range r.peers {
		to := &r.peers[i]
		picked, saved := selection.Share(to.interest)
		if saved == 0 {
			to.link.Send(frames, to.kinds)
		} else {
			to.link.SendSelected(frames, picked)
		}
		allSaved += saved
	}
	m.counters.saved.Add(uint64(allSaved))
}

// sendAfterMove also sends the former shard the messages for its slots.
func (r *routes) sendAfterMove(frames *bus.Frames, messages []bus.Message) {
	selected := make([]int32, 0, len(messages))
	for _, to := range r.peers {
		wasMate := leadsTo(r.former.mates, to.link)
		selected = selected[:0]
		for i, message := range messages {
			if !message.Shard || to.kinds == bus.All || wasMate && r.former.slots.Has(slots.Of(message.Channel)) {
				selected = append(selected, int32(i))
			}
		}
		to.link.SendSelected(frames, selected)
	}
}

// refusePublishes returns once every message that Forward accepted is on its links.
func (m *Mesh) refusePublishes(ctx context.Context) {
	m.stopping.Store(true)
	m.joined.open()
	for m.forwarding.Load() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond) // polled, to keep a lock off the hot path
	}
}
