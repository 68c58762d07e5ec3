package mesh

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/control"
)

// Exchange is where other packages register their control topics and procedures.
func (m *Mesh) Exchange() *control.Exchange { return m.exchange }

// Answer is what one node said to a request, or why it said nothing.
type Answer[A any] struct {
	Node  *cluster.Node
	Value A
	Err   error
}

// The reasons for an Answer to have no Value, besides those of control.Procedure.Call.
var (
	ErrNodeDown = errors.New("it is down")
	ErrNoAnswer = errors.New("it did not answer within the node timeout")
)

// Ask puts a request to the nodes at once, which may include this one. It waits
// for at most the node timeout, and not for nodes that are down.
func Ask[Q, A any](ctx context.Context, m *Mesh, nodes []*cluster.Node, procedure control.Procedure[Q, A], request Q) []Answer[A] {
	ctx, cancel := context.WithTimeoutCause(ctx, m.timeout(), ErrNoAnswer)
	defer cancel()
	self := m.Topology().Self.ID
	answers := make([]Answer[A], len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		answer, link := &answers[i], m.bus.Peer(string(node.ID))
		answer.Node = node
		switch {
		case node.ID == self:
			answer.Value = procedure.CallSelf(request)
		case node.Health.Down() || link == nil:
			answer.Err = ErrNodeDown
		default:
			calls.Go(func() { answer.Value, answer.Err = procedure.Call(ctx, link, request) })
		}
	}
	calls.Wait()
	return answers
}

type countRequest struct {
	Shard    bool
	Channels [][]byte
}

// CountSubscribers adds up each channel's subscribers over the cluster. It fails
// rather than leave out a node that is not known to be down.
func (m *Mesh) CountSubscribers(shard bool, channels [][]byte) ([]int64, error) {
	nodes := m.Topology().Nodes
	if silent := m.countSilent(nodes); 2*silent >= len(nodes) {
		return nil, fmt.Errorf("cannot count subscribers: %d of %d nodes are silent, so this one may be cut off", silent, len(nodes))
	}
	totals := make([]int64, len(channels))
	for _, answer := range Ask(m.running, m, nodes, m.counts, countRequest{shard, channels}) {
		switch {
		case errors.Is(answer.Err, ErrNodeDown):
		case answer.Err != nil:
			return nil, fmt.Errorf("cannot count the subscribers of node %s: %w", answer.Node.ID, answer.Err)
		case len(answer.Value) != len(totals):
			return nil, fmt.Errorf("node %s counted %d channels of %d", answer.Node.ID, len(answer.Value), len(totals))
		}
		for i, count := range answer.Value {
			totals[i] += count
		}
	}
	return totals, nil
}

// countSilent counts the nodes that are held to be down only because nothing is heard of them.
func (m *Mesh) countSilent(nodes []*cluster.Node) (silent int) {
	for _, node := range nodes {
		if node.Health == cluster.Failed && !m.Contact(node.ID).Refused {
			silent++
		}
	}
	return silent
}
