package server

import (
	"time"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/wire"
	"github.com/slotcast/slotcast/pubsub"
)

// turn is the working memory for the commands of one read. Turns are pooled, so
// an idle client has none, and a busy one allocates nothing.
type turn struct {
	settings *config.Settings
	maxRun   int // the most that one batch may hold for one subscriber
	counts   *statsStripe
	args     [][]byte
	batch    pubsub.Batch
	feeder   wire.Feeder

	// Turns are pooled per core, so one that goes from client to client without a
	// pause has work queueing for it.
	busy             bool
	lastClient       int64
	beganAt, endedAt time.Duration

	command *command // the latest one
	spelled []byte   // its name, as the client spelled it
	out     []byte   // replies that are not yet in the connection's queue
	failure string   // the error that the command replied with
	silent  bool     // its reply is dropped, as CLIENT REPLY asked
	leaving error    // why the connection closes after this command

	// Neighbouring publishes, or subscribes, are carried out together. At most
	// one of these runs is open, and settle ends it.
	run    runKind
	staged []pubsub.Message
	subscribing

	executing bool   // EXEC is running, so out must stay in one piece
	echoes    []byte // the client's own messages, which follow EXEC's reply
}

const busyGap = 10 * time.Microsecond

type runKind uint8

const (
	noRun runKind = iota
	publishRun
	subscribeRun
)

func (s *Server) takeTurn() *turn {
	t, ok := s.turns.Get().(*turn)
	if !ok {
		t = &turn{counts: s.stats.stripe()}
	}
	t.settings, t.maxRun = s.settings.Current(), s.hub.MaxOutput(true)
	return t
}

func (s *Server) returnTurn(t *turn) {
	const maxKeptBytes, maxKeptArgs = 1 << 20, 16 << 10
	if cap(t.out)+cap(t.echoes) > maxKeptBytes || cap(t.args) > maxKeptArgs {
		return
	}
	t.command, t.spelled, t.leaving, t.silent, t.busy = nil, nil, nil, false, false
	t.out, t.echoes = t.out[:0], t.echoes[:0]
	s.turns.Put(t)
}

// settle carries out the open run, whose replies precede whatever comes next.
func (c *client) settle() {
	run := c.run
	c.run = noRun
	switch run {
	case publishRun:
		c.publishStaged()
	case subscribeRun:
		c.commitSubscriptions()
	case noRun:
	}
}

// joinRun lets the next command continue the open run, if it is of that kind.
func (c *client) joinRun(kind runKind) {
	if c.run != kind {
		c.settle()
		c.run = kind
	}
}
