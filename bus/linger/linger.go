// Package linger decides when a socket's writer should wait for more to write.
//
// A write costs as much as a hundred messages do, so a writer that keeps up with
// a flood spends the machine on system calls. Waiting a moment makes them many
// times fewer. Only a sustained flood is made to wait: a lone message, a burst
// or a stream that the server takes in its stride never is. On a machine that has
// run out of processor time, a slower flood counts, and waits longer: see Strain.
package linger

import (
	"sync/atomic"
	"time"
)

// Flood is a kind of load that is worth waiting for. A wait goes on step by step,
// for as long as each step brings enough of its messages.
type Flood struct {
	step    time.Duration
	steps   int
	perStep int64
}

var (
	// Pipelines is publishers that batch, and so have chosen throughput.
	Pipelines = Flood{step: time.Millisecond, steps: 4, perStep: 64}
	// Crowds is publishers of single messages, so many that they queue for the server.
	Crowds = Flood{step: 200 * time.Microsecond, steps: 10, perStep: 4}
)

// Pipelined reports whether a batch of this many messages comes from a deep pipeline.
func Pipelined(messages int) bool { return messages >= 16 }

const (
	// A flood is sustained after this long, with no write further from the last.
	sustained = 10 * time.Millisecond
	maxRest   = 64 * time.Millisecond
	maxCredit = 256
	// One message that is no part of the flood outweighs this many that are.
	bystanderWeight = 4
)

// Gate belongs to one writer.
type Gate struct {
	Flood
	// Strain, if set, makes waits longer and easier to earn while it lasts.
	Strain *Strain
	// Full, if set, reports that a larger write would gain nothing.
	Full func() bool

	// credit rises with the flood's messages, and falls with others.
	// It stops at maxCredit, so that publishers mostly just read it.
	credit atomic.Int64

	floodSince, wroteAt, restUntil time.Time
	rest, lastStep                 time.Duration
}

// Count notes a batch that was queued, and whether it is of the gate's kind of
// flood. Any goroutine may call it.
func (g *Gate) Count(messages int, flood bool) {
	if flood {
		g.Strain.countBatch()
	}
	switch credit := g.credit.Load(); {
	case flood && credit < maxCredit:
		g.credit.Add(int64(messages))
	case !flood && credit > -maxCredit:
		g.credit.Add(-bystanderWeight * int64(messages))
	}
}

// Wait is called before a write, and returns when waiting no longer pays.
func (g *Gate) Wait() {
	flood, strained := g.Strain.flood()
	if !strained {
		flood = g.Flood
	}
	now := time.Now()
	if flood.step > g.lastStep {
		g.restUntil, g.rest = now, 0 // a longer step may pay where the last did not
	}
	g.lastStep = flood.step
	if g.credit.Swap(0) < 0 || now.Sub(g.wroteAt) > max(sustained, 2*flood.step) {
		g.floodSince = now
	}
	if now.Sub(g.floodSince) < sustained || now.Before(g.restUntil) {
		return
	}
	for range flood.steps {
		if g.Full != nil && g.Full() {
			break
		}
		pause := flood.step
		if strained { // gates that wake together cost one wake-up
			now = time.Now()
			pause = now.Add(pause).Round(pause).Sub(now)
		}
		time.Sleep(pause)
		if g.credit.Swap(0) < flood.perStep {
			// The publishers may be waiting for these very messages to arrive. If
			// that keeps happening, try ever more seldom.
			g.restUntil, g.rest = time.Now().Add(g.rest), min(2*g.rest+flood.step/4, maxRest)
			return
		}
	}
	g.rest = 0
}

// Wrote is called after a write.
func (g *Gate) Wrote() { g.wroteAt = time.Now() }
