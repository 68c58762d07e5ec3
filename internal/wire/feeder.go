package wire

import (
	"github.com/slotcast/slotcast/bus/linger"
	"github.com/slotcast/slotcast/pubsub/block"
)

// Feeder is how one goroutine hands messages to other connections. Feed may run
// under a lock; Dispatch and then Pace must follow, outside it. The zero value is ready.
type Feeder struct {
	due   []*Conn // which this feeder has marked as scheduled
	heavy []*Conn
	fed   int
	hub   *Hub
	batch int
	busy  bool
}

// Begin says how many published messages the following calls of Feed come from,
// and whether more work is known to be waiting, which their writes could share.
func (f *Feeder) Begin(messages int, busy bool) { f.batch, f.busy = messages, busy }

// Feed adds pieces to a connection's output, and returns their size.
// A closing connection takes no more, so that its client never sees a message
// that follows one it missed.
func (f *Feeder) Feed(c *Conn, pieces []block.Piece) int {
	c.mu.Lock()
	if c.cause != nil {
		c.mu.Unlock()
		return 0
	}
	size := c.enqueue(pieces)
	c.bulk = linger.Pipelined(f.batch)
	due := !c.scheduled && !c.writing
	c.scheduled = c.scheduled || due
	heavy := c.pending > c.limit().watchFrom() || c.aborted
	c.mu.Unlock()

	f.hub = c.hub
	f.fed += size
	if due {
		f.due = append(f.due, c)
	}
	if heavy {
		f.heavy = append(f.heavy, c)
	}
	return size
}

// Evict is Feed for more than the output limit allows.
func (f *Feeder) Evict(c *Conn) {
	c.mu.Lock()
	c.abortLocked(ErrOutputLimit)
	c.mu.Unlock()
	f.heavy = append(f.heavy, c)
}

// Waking a flusher takes about as long as this many writes.
const maxInlineWrites = 4

// Dispatch gets the output on its way. It does not wait.
func (f *Feeder) Dispatch() {
	if f.hub == nil {
		return
	}
	bulk := linger.Pipelined(f.batch)
	for i := range f.hub.bulkFlushers {
		f.hub.bulkFlushers[i].gate.Count(f.batch, bulk)
	}
	if f.busy && f.batch == 1 {
		for i := range f.hub.promptFlushers {
			f.hub.promptFlushers[i].gate.Count(1, true)
		}
	}
	inline := !bulk && !f.busy && len(f.due) <= maxInlineWrites
	for _, c := range f.due {
		if flusher := f.hub.flusher(c, bulk); inline && flusher.busySince.Load() == 0 {
			c.flush(true)
		} else {
			flusher.add(c)
		}
	}
	clear(f.due)
	f.due = f.due[:0]
}

// The server's own backlog is looked at once per this many bytes fed.
const paceEvery = 32 << 10

// Pace holds the caller back while the server, or a subscriber that it fed and
// that is still reading, is far behind.
func (f *Feeder) Pace() {
	for _, c := range f.heavy {
		c.Pace()
	}
	clear(f.heavy)
	f.heavy = f.heavy[:0]

	if f.fed < paceEvery {
		return
	}
	f.fed = 0
	f.hub.CheckTotal()
	for _, flushers := range [...][]flusher{f.hub.promptFlushers, f.hub.bulkFlushers} {
		for i := range flushers {
			flushers[i].awaitRound()
		}
	}
}
