package wire

import "github.com/slotcast/slotcast/pubsub/block"

// Feeder is how one goroutine hands messages to other connections. Feed may run
// under a lock; Dispatch and then Pace must follow, outside it. The zero value is ready.
type Feeder struct {
	due   []*Conn // which this feeder has marked as scheduled
	heavy []*Conn
	fed   int
	hub   *Hub
}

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

// Dispatch gets the output on its way. It does not wait.
func (f *Feeder) Dispatch() {
	if len(f.due) == 1 && f.due[0].flusher.busySince.Load() == 0 {
		f.due[0].flush(true) // waking the flusher would take longer than the write
	} else {
		for _, c := range f.due {
			c.flusher.add(c)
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
	for i := range f.hub.flushers {
		f.hub.flushers[i].awaitRound()
	}
}
