package replication

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

const (
	minRedialDelay = 10 * time.Millisecond
	maxRedialDelay = time.Second
)

var (
	errLoop   = errors.New("the replicas form a loop, so none of them receives anything: run REPLICAOF NO ONE on one")
	errSilent = errors.New("the primary went silent")
)

// follower keeps up the link to one primary, and is the Sink of its stream.
type follower struct {
	options Options
	primary config.HostPort
	linkID  string
	feed    *feed
	log     zerolog.Logger
	cancel  context.CancelFunc
	running sync.WaitGroup

	// The goroutine of run owns these.
	upstream   upstream
	complaints *rate.Sometimes

	mu    sync.Mutex
	state Primary
}

// upstream is what a follower knows of one run of the primary's process.
type upstream struct {
	runID    string
	receiver *bus.Receiver
	relays   bool // it is a replica itself
	looped   bool
	// seamless is set if subscribers have been kept from an earlier run.
	seamless bool

	// By the local clock: when it started, when it queued the latest beacon that
	// has arrived, and when its port began to refuse connections.
	startedAt, beaconAt, goneAt time.Time
	timeout                     time.Duration
}

// hear places a beacon on the local clock. The one that came fastest shows best
// how the two clocks relate, and that estimate may creep as they drift apart.
func (u *upstream) hear(b beacon) {
	const maxDrift = beaconInterval / 250
	u.startedAt = u.startedAt.Add(maxDrift)
	if startedAt := time.Now().Add(-b.Uptime); u.beaconAt.IsZero() || startedAt.Before(u.startedAt) {
		u.startedAt = startedAt
	}
	u.beaconAt, u.timeout, u.relays = u.startedAt.Add(b.Uptime), b.Timeout, len(b.Path) > 1
}

// leftAHole reports, once another run has taken its place, whether more can be
// missing than what was inside it when it crashed.
func (u *upstream) leftAHole() bool {
	if u.beaconAt.IsZero() || u.looped {
		return false
	}
	return u.relays || cmp.Or(u.goneAt, time.Now()).Sub(u.beaconAt) > u.timeout
}

func startFollower(options Options, primary config.HostPort, feed *feed) *follower {
	ctx, cancel := context.WithCancel(context.Background())
	f := &follower{
		options: options, primary: primary, linkID: rand.Text(), feed: feed, cancel: cancel,
		log:        options.Log.With().Stringer("primary", primary).Logger(),
		complaints: newComplaints(),
		state:      Primary{HostPort: primary},
	}
	f.log.Info().Msg("becoming a replica")
	f.running.Go(func() { f.run(ctx) })
	return f
}

// newComplaints limits the log lines of one outage, whose error texts can differ
// at every attempt.
func newComplaints() *rate.Sometimes { return &rate.Sometimes{First: 5, Interval: 10 * time.Second} }

func (f *follower) stop() {
	f.cancel()
	f.running.Wait()
}

func (f *follower) status() *Primary {
	f.mu.Lock()
	defer f.mu.Unlock()
	return new(f.state)
}

func (f *follower) run(ctx context.Context) {
	for delay := minRedialDelay; ; delay = min(2*delay, maxRedialDelay) {
		err := f.receive(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			f.upstream.goneAt = cmp.Or(f.upstream.goneAt, time.Now())
		}
		if f.status().Up {
			delay = minRedialDelay
		}
		f.setDown(err)
		if !sleep(ctx, delay) {
			return
		}
	}
}

// receive serves one connection.
func (f *follower) receive(ctx context.Context) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	var watchdog sync.WaitGroup
	defer watchdog.Wait()
	defer hangUp(nil)
	conn, runID, err := f.dial(ctx)
	if err != nil {
		return err
	}
	if u := &f.upstream; u.receiver == nil || u.runID != runID {
		hole := u.leftAHole()
		*u = upstream{runID: runID, receiver: bus.NewReceiver(f), seamless: !hole && (u.seamless || !u.beaconAt.IsZero())}
		if hole {
			f.Gap(bus.TotalGap())
		}
	}
	f.upstream.goneAt = time.Time{}

	receiver, start := f.upstream.receiver, time.Now()
	watchdog.Go(func() {
		for sleep(ctx, beaconInterval) {
			if min(time.Since(start), time.Since(receiver.Heard())) > 2*f.options.timeout() {
				hangUp(errSilent)
			}
		}
	})
	err = receiver.Serve(conn)
	return fmt.Errorf("the link broke: %w", cmp.Or(context.Cause(ctx), err))
}

func (f *follower) setUp() {
	f.mu.Lock()
	wasUp := f.state.Up
	f.state.Up, f.state.Problem, f.state.Heard = true, "", time.Now()
	f.mu.Unlock()
	if !wasUp {
		f.complaints = newComplaints()
		f.log.Info().Msg("the link to the primary is up")
	}
}

func (f *follower) setDown(cause error) {
	f.mu.Lock()
	if f.state.Up {
		f.state.DownSince = time.Now()
	}
	changed := f.state.Problem != cause.Error()
	f.state.Up, f.state.Problem = false, cause.Error()
	f.mu.Unlock()
	if changed {
		f.complaints.Do(func() { f.log.Warn().Err(cause).Msg("the link to the primary is down") })
	}
}

// Marker takes a beacon.
func (f *follower) Marker(payload []byte) {
	var b beacon
	if json.Unmarshal(payload, &b) != nil {
		return
	}
	path, looped := b.extend(f.options.RunID)
	f.upstream.hear(b)
	f.upstream.looped = looped
	f.feed.setPath(path)
	if looped {
		f.setDown(errLoop)
		return
	}
	if b.Late && f.upstream.seamless {
		f.Gap(bus.TotalGap())
	}
	f.feed.offset.Store(b.Offset)
	f.setUp()
}

// Deliver passes messages to the local subscribers and down the chain.
func (f *follower) Deliver(messages []bus.Message) {
	if !f.upstream.looped {
		f.feed.noteUse()
		_ = f.feed.send(messages) // the feed stops only after the follower
		f.options.Local.Deliver(messages)
	}
}

// Gap tells the local subscribers and the rest of the chain.
func (f *follower) Gap(gap *bus.Gap) {
	if f.upstream.looped {
		return
	}
	f.feed.passOn(gap)
	closed := 0
	if f.options.Settings.Current().ClusterGapAction != config.GapContinue {
		closed = f.options.Local.DisconnectMissed((*slots.Set)(&gap.Classic), (*slots.Set)(&gap.Shard), gap.End)
	}
	f.mu.Lock()
	f.state.Gaps++
	f.mu.Unlock()
	f.log.Warn().Uint64("messages", gap.Messages).Int("subscribers_closed", closed).
		Msg("gap: messages from the primary were lost")
}
