package bus

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

const drainPollInterval = 2 * time.Millisecond

// Drain is the last use of the links before Close. It waits until every peer
// that is in contact has acknowledged the data and the control payloads queued
// so far, or ctx ends. What is left then becomes a gap, and Drain takes up to one
// more timeout to tell the peers that it was meant for.
func (b *Bus) Drain(ctx context.Context) error {
	err := b.awaitAcknowledgements(ctx)
	b.confessLosses()
	return err
}

func (b *Bus) awaitAcknowledgements(ctx context.Context) error {
	start := time.Now()
	flushed := make(map[*Peer]func() bool)
	for _, p := range b.Peers() {
		flushed[p] = p.sender.Flushed()
	}
	for {
		maps.DeleteFunc(flushed, func(p *Peer, isFlushed func() bool) bool {
			status := p.Status()
			if p.ctx.Err() != nil || status.Refused || time.Since(status.Acknowledged) > b.limits.Load().Timeout {
				return true
			}
			if status.Acknowledged.Before(start) {
				p.outbox.requestHeartbeat()
				return false
			}
			return isFlushed()
		})
		if len(flushed) == 0 {
			return nil
		}
		select {
		case <-time.After(drainPollInterval):
		case <-ctx.Done():
			return fmt.Errorf("%d links did not drain: %w", len(flushed), ctx.Err())
		}
	}
}

// confessLosses reports each backlog as a gap on both control connections, since
// the data connection is stuck or down. A peer that cannot be told is left
// unanswered for a timeout, after which it assumes a gap by itself.
func (b *Bus) confessLosses() {
	var untold []*Peer
	for _, p := range b.Peers() {
		if lost := p.sender.abandon(); lost != nil {
			p.log.Warn().Uint64("messages", lost.Messages).Msg("stopping before a peer has taken its backlog")
			p.confession.Store(new(lost.frame()))
			untold = append(untold, p)
		}
	}
	start, timeout := now(), b.limits.Load().Timeout
	for _, p := range untold {
		p.outbox.requestHeartbeat()
	}
	for now().since(start) <= timeout {
		if untold = slices.DeleteFunc(untold, func(p *Peer) bool { return p.needsNoTelling(start, timeout) }); len(untold) == 0 {
			return
		}
		time.Sleep(drainPollInterval)
	}
}

// abandon discards the backlog, and returns all that the Receiver has missed, or nil.
func (s *Sender) abandon() (lost *loss) {
	s.mu.Lock()
	conn := s.conn
	if s.lost == nil && s.queue.size() == 0 {
		s.mu.Unlock()
		return nil
	}
	s.discard()
	lost, s.lost = s.lost, nil
	s.mu.Unlock()
	hangUp(conn)
	return lost
}

func (p *Peer) needsNoTelling(confessedAt instant, timeout time.Duration) bool {
	heard := instant(p.heard.Load())
	told := instant(max(p.acknowledged.Load(), p.echoed.Load())) > confessedAt
	gone := instant(p.refusedAt.Load()) > heard
	return told || gone || now().since(heard) > timeout
}

// hearConfession takes the gap that a stopping peer repeats with all it sends.
func (p *Peer) hearConfession(body []byte) error {
	lost, err := parseLoss(body)
	if err != nil || p.confessedEnd.Swap(int64(lost.End)) == int64(lost.End) {
		return err
	}
	p.mu.Lock()
	p.stats.GapsReceived++
	p.mu.Unlock()
	p.bus.handler.Gap(p, lost.gap(time.Now()))
	return nil
}
