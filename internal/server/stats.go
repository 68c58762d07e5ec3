package server

import (
	"maps"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/slotcast/slotcast/pubsub"
	"github.com/slotcast/slotcast/pubsub/block"
)

type counter int

const (
	bytesIn counter = iota
	bytesOut
	deliveredClassic
	deliveredShard
	acceptedConnections
	rejectedConnections
	outputLimitEvictions
	inputLimitEvictions
	memoryEvictions
	gapEvictions
	cutOffEvictions

	counters
)

// stats is the server's counters. They are striped, so that publishers on
// different cores share none.
type stats struct {
	stripes    []statsStripe
	nextStripe atomic.Uint32

	mu     sync.Mutex
	errors map[string]int64 // by code
}

type statsStripe struct {
	counters [counters]atomic.Int64
	commands []commandStats // by index
	_        cpu.CacheLinePad
}

type commandStats struct{ calls, nanoseconds, rejected, failed atomic.Int64 }

func newStats(commands int) *stats {
	s := &stats{stripes: make([]statsStripe, 4*runtime.GOMAXPROCS(0)), errors: map[string]int64{}}
	for i := range s.stripes {
		s.stripes[i].commands = make([]commandStats, commands)
	}
	return s
}

func (s *stats) stripe() *statsStripe {
	return &s.stripes[s.nextStripe.Add(1)%uint32(len(s.stripes))]
}

// add is for rare events. Frequent ones go to the stripe of their turn.
func (s *stats) add(which counter, n int) { s.stripes[0].add(which, n) }

func (s *statsStripe) add(which counter, n int) {
	if n != 0 {
		s.counters[which].Add(int64(n))
	}
}

func (s *commandStats) record(calls int, took time.Duration, failed bool) {
	s.calls.Add(int64(calls))
	s.nanoseconds.Add(int64(took))
	if failed {
		s.failed.Add(int64(calls))
	}
}

func (s *stats) countError(text string) {
	code, _, _ := strings.Cut(text, " ")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.errors[code]++
}

func (s *stats) errorCounts() map[string]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.errors)
}

func (s *stats) total(which counter) (n int64) {
	for i := range s.stripes {
		n += s.stripes[i].counters[which].Load()
	}
	return n
}

type commandTotals struct{ calls, nanoseconds, rejected, failed int64 }

func (s *stats) command(cmd *command) (t commandTotals) {
	for i := range s.stripes {
		stripe := &s.stripes[i].commands[cmd.index]
		t.calls += stripe.calls.Load()
		t.nanoseconds += stripe.nanoseconds.Load()
		t.rejected += stripe.rejected.Load()
		t.failed += stripe.failed.Load()
	}
	return t
}

// reset is CONFIG RESETSTAT.
func (s *stats) reset() {
	for i := range s.stripes {
		stripe := &s.stripes[i]
		for j := range stripe.counters {
			stripe.counters[j].Store(0)
		}
		for j := range stripe.commands {
			c := &stripe.commands[j]
			for _, n := range []*atomic.Int64{&c.calls, &c.nanoseconds, &c.rejected, &c.failed} {
				n.Store(0)
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.errors)
}

// ByKind is a count of classic and of shard messages.
type ByKind struct{ Classic, Shard int64 }

func (k *ByKind) add(shard bool, n int) {
	if shard {
		k.Shard += int64(n)
	} else {
		k.Classic += int64(n)
	}
}

// Stats is a snapshot of the client side of a node. Its counters run from the
// start, or from CONFIG RESETSTAT.
type Stats struct {
	Published, Delivered ByKind
	BytesIn, BytesOut    int64
	Redirects            int64
	Evictions            map[string]int64 // by reason

	Connections   int
	Subscriptions pubsub.Totals
	// BufferedBytes is what maxmemory-clients limits.
	BufferedBytes int64
}

// Stats returns the present figures. It takes no time that grows with clients or channels.
func (s *Server) Stats() Stats {
	published := func(cmd *command) int64 {
		totals := s.stats.command(cmd)
		return totals.calls - totals.failed
	}
	snapshot := Stats{
		Published:     ByKind{published(s.commands.publish), published(s.commands.spublish)},
		Delivered:     ByKind{s.stats.total(deliveredClassic), s.stats.total(deliveredShard)},
		BytesIn:       s.stats.total(bytesIn),
		BytesOut:      s.stats.total(bytesOut),
		Redirects:     s.stats.errorCounts()["MOVED"],
		Evictions:     map[string]int64{},
		Connections:   s.clientCount(),
		Subscriptions: s.registry.Totals(),
		BufferedBytes: block.Lent(),
	}
	for _, eviction := range evictions {
		snapshot.Evictions[eviction.reason] = s.stats.total(eviction.counter)
	}
	return snapshot
}

// Traffic returns the bytes read from clients and queued for them so far.
func (s *Server) Traffic() int64 { return s.stats.total(bytesIn) + s.stats.total(bytesOut) }
