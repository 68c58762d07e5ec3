// Package wire moves bytes between client sockets and the server, with as few
// system calls as it can and within the limits on queued output. It knows no commands.
//
// A connection has a reading goroutine only while it is active, and no writing
// goroutine unless its socket is full. Output waits in its queue until the
// reader, a publisher or a flusher takes the connection's writer token.
package wire

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotcast/slotcast/bus/linger"
	"github.com/slotcast/slotcast/pubsub/block"
)

// OutputLimit is one class of client-output-buffer-limit. Zero means no limit.
type OutputLimit struct {
	Hard, Soft int
	SoftFor    time.Duration
}

// Limits bound the memory that connections hold. Zero means no limit.
type Limits struct {
	Normal, Subscriber OutputLimit
	// Input bounds the incomplete command of one connection.
	Input int
	// Total bounds the input and output of all connections, shared bytes counting once.
	Total int64
}

func (l *Limits) of(subscriber bool) *OutputLimit {
	if subscriber {
		return &l.Subscriber
	}
	return &l.Normal
}

// Hub is what the connections of a server share.
type Hub struct {
	limits atomic.Pointer[Limits]
	// Output from deep pipelines goes to flushers of its own, which linger longer.
	promptFlushers, bulkFlushers []flusher
	opened                       atomic.Uint32
	hurry                        atomic.Bool
	lot                          *parkingLot
	pressure                     chan struct{}
	stop                         chan struct{}
	// A connection counts in conns until it is closed, parked or not.
	conns, services sync.WaitGroup
}

// NewHub starts a hub. Close it after its connections.
func NewHub(limits Limits) (*Hub, error) {
	lot, err := newParkingLot()
	if err != nil {
		return nil, err
	}
	h := &Hub{
		lot:      lot,
		pressure: make(chan struct{}, 1),
		stop:     make(chan struct{}),
	}
	h.SetLimits(limits)
	h.services.Go(lot.watch)
	// Bulk rounds are long, and must leave cores on which publishers fill the next.
	cores := runtime.GOMAXPROCS(0)
	h.promptFlushers, h.bulkFlushers = h.startFlushers(cores, linger.Crowds), h.startFlushers((cores+1)/2, linger.Pipelines)
	return h, nil
}

func (h *Hub) startFlushers(n int, flood linger.Flood) []flusher {
	flushers := make([]flusher, n)
	for i := range flushers {
		f := &flushers[i]
		f.wake, f.gate.Flood = make(chan struct{}, 1), flood
		h.services.Go(func() { f.run(h.stop) })
	}
	return flushers
}

// flusher returns the one that serves a connection's output of either sort.
func (h *Hub) flusher(c *Conn, bulk bool) *flusher {
	flushers := h.promptFlushers
	if bulk {
		flushers = h.bulkFlushers
	}
	return &flushers[c.serial%uint32(len(flushers))]
}

// SetLimits applies new limits to all connections.
func (h *Hub) SetLimits(limits Limits) { h.limits.Store(&limits) }

// Pressure receives when connections hold more than Limits.Total. The receiver
// should Abort those with the most Memory while OverTotal holds.
func (h *Hub) Pressure() <-chan struct{} { return h.pressure }

// OverTotal reports whether connections hold more than Limits.Total.
func (h *Hub) OverTotal() bool {
	limit := h.limits.Load().Total
	return limit > 0 && block.Lent() > limit
}

// CheckTotal signals Pressure if it is due. Call it after taking much memory.
func (h *Hub) CheckTotal() {
	if h.OverTotal() {
		signal(h.pressure)
	}
}

// MaxOutput returns the most that a client of either class could ever have queued.
func (h *Hub) MaxOutput(subscriber bool) int {
	limits := h.limits.Load()
	return cmp.Or(limits.of(subscriber).Hard, int(limits.Total), math.MaxInt)
}

// Close waits for all connections, which the caller has closed, and stops the
// hub. When ctx ends, they give up on output that is still queued.
func (h *Hub) Close(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { h.hurry.Store(true) })()
	h.conns.Wait()
	close(h.stop)
	h.lot.close()
	h.services.Wait()
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// instant is a reading of the monotonic clock, a third the size of a time.Time. Zero is never.
type instant int64

var epoch = time.Now()

func now() instant                            { return instant(time.Since(epoch)) + 1 }
func (t instant) add(d time.Duration) instant { return t + instant(d) }
func (t instant) age() time.Duration          { return time.Duration(now() - t) }
