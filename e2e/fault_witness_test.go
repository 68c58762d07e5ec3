package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slotcast/slotcast/e2e/harness"
)

// A witness is one subscriber of an audit.
type witness struct {
	*audit
	node   *harness.Node
	conn   *harness.Conn
	active map[topic]progress
	latest map[int]int64 // by stream, over all subscriptions
}

// A topic is a name, and the letter that starts the commands for its kind.
type topic struct{ prefix, name string }

// progress is a subscription's place in each stream.
type progress struct {
	owed map[int]int64 // every match from this number on must still arrive
	next map[int]int64 // nothing below this number may arrive any more
}

// watch subscribes to some topics for good, and to others off and on.
func (w *witness) watch(ctx context.Context, held, churned []topic, random *rand.Rand, rounds *atomic.Int64) error {
	for _, to := range held {
		if err := w.subscribe(to); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		to, change := churned[random.IntN(len(churned))], w.subscribe
		if _, subscribed := w.active[to]; subscribed {
			change = w.unsubscribe
		}
		if err := change(to); err != nil {
			return err
		}
		time.Sleep(15 * time.Millisecond)
		if err := w.catchUp(); err != nil {
			return err
		}
		rounds.Add(1)
	}
	return nil
}

func (w *witness) subscribe(to topic) error {
	if err := w.command(to.prefix+"subscribe", to.name); err != nil {
		return err
	}
	p := progress{owed: map[int]int64{}, next: map[int]int64{}}
	for _, s := range w.allStreams() {
		p.owed[s.id] = s.sent.Load()
	}
	w.active[to] = p
	return nil
}

// unsubscribe demands what the witness's own node had acknowledged beforehand.
func (w *witness) unsubscribe(to topic) error {
	acked := w.acknowledged()
	if err := w.command(to.prefix+"unsubscribe", to.name); err != nil {
		return err
	}
	for s, count := range acked {
		if n, missing := w.firstMissing(to, s, count); missing && s.node == w.node {
			return fmt.Errorf("the unsubscribe from %v overtook message %d of stream %d", to, n, s.id)
		}
	}
	delete(w.active, to)
	return nil
}

// catchUp reads until all that has been acknowledged, on any node, has arrived.
func (w *witness) catchUp() error {
	for s, count := range w.acknowledged() {
		for to := range w.active {
			for n, missing := w.firstMissing(to, s, count); missing; n, missing = w.firstMissing(to, s, count) {
				if err := w.read(""); err != nil {
					return fmt.Errorf("%v awaits message %d from node %d: %w", to, n, s.node.Port, err)
				}
			}
		}
	}
	return nil
}

func (w *witness) acknowledged() map[*stream]int64 {
	counts := map[*stream]int64{}
	for _, s := range w.allStreams() {
		counts[s] = s.acked.Load()
	}
	return counts
}

func (w *witness) firstMissing(to topic, s *stream, below int64) (int64, bool) {
	n, matches := s.firstFor(to, w.active[to].owed[s.id])
	return n, matches && n < below
}

func (w *witness) command(name, argument string) error {
	if err := w.conn.TrySend(name, argument); err != nil {
		return err
	}
	return w.read(name)
}

// read takes messages until an acknowledgement of that kind, or else just one.
func (w *witness) read(acknowledgement string) error {
	for {
		push, err := w.conn.TryRead()
		switch {
		case err != nil:
			return err
		case len(push.Items) < 3:
			return fmt.Errorf("unexpected %v", push)
		case push.Items[0].Text == acknowledgement:
			return nil
		}
		if err := w.take(push); err != nil {
			return fmt.Errorf("%v: %w", push, err)
		}
		if acknowledgement == "" {
			return nil
		}
	}
}

func (w *witness) take(push harness.Reply) error {
	prefix, isMessage := strings.CutSuffix(push.Items[0].Text, "message")
	to := topic{prefix, push.Items[1].Text}
	p, subscribed := w.active[to]
	var id int
	var n int64
	if _, err := fmt.Sscan(push.Items[len(push.Items)-1].Text, &id, &n); err != nil || !isMessage || !subscribed {
		return fmt.Errorf("not a message for the subscriptions held")
	}
	s := w.allStreams()[id]
	if lost, missing := w.firstMissing(to, s, n); missing {
		return fmt.Errorf("message %d from node %d was lost", lost, s.node.Port)
	}
	if n < p.next[id] || n < w.latest[id] {
		return fmt.Errorf("repeated or out of order, after message %d from node %d", w.latest[id], s.node.Port)
	}
	p.owed[id], p.next[id], w.latest[id] = max(p.owed[id], n+1), n+1, n
	return nil
}
