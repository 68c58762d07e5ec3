package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/slotcast/slotcast/e2e/harness"
	"github.com/slotcast/slotcast/resp"
)

// An audit keeps numbered messages flowing between all nodes of a cluster while
// a test breaks it. Its subscribers come and go, and fail the test on any message
// that is missing, repeated, out of order or outside its subscription.
type audit struct {
	t     *testing.T
	seats map[*harness.Node]*seat

	mu      sync.Mutex
	streams []*stream
}

// A seat is the clients of one node: a publisher, and a witness for each protocol.
type seat struct {
	leave     context.CancelFunc
	publisher sync.WaitGroup
	dismiss   context.CancelFunc
	witnesses sync.WaitGroup
	rounds    [2]atomic.Int64
	stopping  atomic.Bool // the node may now refuse the publisher
}

// A stream is what one connection publishes: message n goes to channel n mod 3,
// of which the last is a shard channel.
type stream struct {
	id          int
	node        *harness.Node
	channels    [3]string
	sent, acked atomic.Int64
}

func startAudit(t *testing.T, c *harness.Cluster) *audit {
	a := &audit{t: t, seats: map[*harness.Node]*seat{}}
	for _, node := range c.Nodes {
		a.join(node)
	}
	return a
}

// join puts clients on a node.
func (a *audit) join(node *harness.Node) {
	room := "room0"
	for i := 1; node.Do("SPUBLISH", "{"+room+"}probe", "").IsError(); i++ {
		if room = fmt.Sprint("room", i); i == 100 {
			a.t.Fatalf("node %d serves no shard channel", node.Port)
		}
	}
	s := new(seat)
	a.seats[node] = s
	publishing, leave := context.WithCancel(a.t.Context())
	watching, dismiss := context.WithCancel(a.t.Context())
	s.leave, s.dismiss = leave, dismiss
	a.t.Cleanup(s.publisher.Wait)
	a.t.Cleanup(s.witnesses.Wait)

	for i, conn := range []*harness.Conn{node.Dial(), node.Dial3()} {
		w := &witness{audit: a, node: node, conn: conn, active: map[topic]progress{}, latest: map[int]int64{}}
		// Nobody holds news.b for good, so that a node's interest in it comes and goes.
		held, churned := []topic{{"", "news.a"}, {"s", room}}, []topic{{"", "news.b"}}
		if i == len(a.streams)%2 {
			held, churned = nil, []topic{{"", "news.a"}, {"p", "news.*"}, {"s", room}}
		}
		random := rand.New(rand.NewPCG(uint64(len(a.streams)), uint64(i)))
		s.witnesses.Go(func() { a.report(node, w.watch(watching, held, churned, random, &s.rounds[i])) })
	}

	own := &stream{id: len(a.streams), node: node, channels: [3]string{"news.a", "news.b", room}}
	a.mu.Lock()
	a.streams = append(a.streams, own)
	a.mu.Unlock()
	conn := node.Dial()
	s.publisher.Go(func() {
		if err := own.publish(publishing, conn); !s.stopping.Load() {
			a.report(node, err)
		}
	})
}

func (a *audit) report(node *harness.Node, err error) {
	if err != nil && a.t.Context().Err() == nil {
		a.t.Errorf("on node %d: %v", node.Port, err)
	}
}

func (a *audit) allStreams() []*stream {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.streams
}

// await returns once every witness has changed its subscriptions and caught up a few more times.
func (a *audit) await() {
	a.t.Helper()
	targets := map[*atomic.Int64]int64{}
	for _, s := range a.seats {
		for i := range s.rounds {
			targets[&s.rounds[i]] = s.rounds[i].Load() + 3
		}
	}
	for rounds, target := range targets {
		harness.Eventually(a.t, "a subscriber to get all that it is owed", func() bool { return rounds.Load() >= target || a.t.Failed() })
	}
	if a.t.Failed() {
		a.t.FailNow()
	}
}

// vacate takes the witnesses off a node that is about to end. Its publisher goes
// on until it is refused.
func (a *audit) vacate(node *harness.Node) {
	s := a.seats[node]
	delete(a.seats, node)
	s.dismiss()
	s.witnesses.Wait()
	s.stopping.Store(true)
}

// stop stops a node gracefully, under load.
func (a *audit) stop(node *harness.Node) {
	a.t.Helper()
	a.vacate(node)
	if err := node.Stop(); err != nil {
		a.t.Fatal(err)
	}
}

// kill crashes a node, once no message is inside it.
func (a *audit) kill(node *harness.Node) {
	a.t.Helper()
	a.seats[node].leave()
	a.seats[node].publisher.Wait()
	a.vacate(node)
	awaitClusterInfo(a.t, "cluster_links_queued_bytes", 0, []*harness.Node{node})
	node.Kill()
}

func (s *stream) publish(ctx context.Context, conn *harness.Conn) error {
	const pipeline, pause = 5, 10 * time.Millisecond
	for ctx.Err() == nil {
		var commands []byte
		for n := s.sent.Load(); n < s.acked.Load()+pipeline; n++ {
			command := [3]string{"PUBLISH", "PUBLISH", "SPUBLISH"}[n%3]
			commands = resp.AppendCommand(commands, command, s.channels[n%3], fmt.Sprint(s.id, n))
		}
		s.sent.Add(pipeline)
		_ = conn.SetWriteDeadline(time.Time{})
		if _, err := conn.Write(commands); err != nil {
			return err
		}
		for range pipeline {
			if reply, err := conn.TryRead(); err != nil || reply.IsError() {
				return fmt.Errorf("a publish got %v, error %v", reply, err) //nolint:errorlint // it may be nil
			}
			s.acked.Add(1)
		}
		time.Sleep(pause)
	}
	return nil
}

// firstFor returns the number of the stream's first message, from n on, that a
// topic matches, or false if it never publishes there.
func (s *stream) firstFor(to topic, n int64) (int64, bool) {
	for i := n; i < n+3; i++ {
		if channel := s.channels[i%3]; channel == to.name || to.prefix == "p" && strings.HasPrefix(channel, "news.") {
			return i, true
		}
	}
	return 0, false
}
