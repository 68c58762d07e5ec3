package replication

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/bus/direct"
	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/slots"
)

// The link of a replica that is away is remembered, so that it can resume or be
// told exactly what it missed. Once forgotten, it assumes a gap in all slots.
const (
	maxAwayTime  = 10 * time.Minute
	maxAwayLinks = 16
)

// feed serves a node's replicas.
type feed struct {
	options    Options
	startedAt  time.Time
	current    atomic.Pointer[[]*link] // replaced under mu, never changed
	offset     atomic.Int64
	used       atomic.Bool // it has had a message, with or without a link to take it
	stopTicker context.CancelFunc
	ticker     sync.WaitGroup

	// Sends share the gate, so that none is under way once stop has closed it.
	gate    sync.RWMutex
	stopped atomic.Bool

	mu   sync.Mutex
	path []string
}

// link is one replica's stream. feed.mu guards all but id and sender.
type link struct {
	id     string
	sender *bus.Sender

	address     config.HostPort
	connections int // briefly 2, while a new one takes over
	leftAt      time.Time
	confirmed   checkpoint
	awaited     checkpoint
	arrived     func() bool // whether awaited has been acknowledged
}

type checkpoint struct {
	offset int64
	at     time.Time
}

func startFeed(options Options) *feed {
	ctx, cancel := context.WithCancel(context.Background())
	f := &feed{options: options, startedAt: time.Now(), path: []string{options.RunID}, stopTicker: cancel}
	f.current.Store(new([]*link))
	f.ticker.Go(func() {
		for sleep(ctx, beaconInterval) {
			f.tick()
		}
	})
	return f
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

func (f *feed) links() []*link { return *f.current.Load() }

// noteUse must precede the look at the links, so that a new one gets either the
// message or a late beacon.
func (f *feed) noteUse() {
	if !f.used.Load() {
		f.used.Store(true)
	}
}

func (f *feed) send(messages []bus.Message) error {
	f.gate.RLock()
	defer f.gate.RUnlock()
	if f.stopped.Load() {
		return errStopping
	}
	if links := f.links(); len(links) > 0 {
		frames := bus.NewFrames(messages)
		defer frames.Release()
		for _, l := range links {
			l.sender.Send(frames, bus.All)
		}
	}
	return nil
}

func (f *feed) passOn(gap *bus.Gap) {
	for _, l := range f.links() {
		l.sender.PassOn(gap)
	}
}

func (f *feed) becomeRoot() { f.setPath([]string{f.options.RunID}) }

func (f *feed) setPath(path []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.path, path) {
		f.path = path
		for _, l := range f.links() {
			f.sendBeacon(l)
		}
	}
}

func (f *feed) beacon() beacon {
	return beacon{Path: f.path, Offset: f.offset.Load(), Uptime: time.Since(f.startedAt), Timeout: f.options.timeout()}
}

func (f *feed) sendBeacon(l *link) {
	b := f.beacon()
	l.sender.Mark(b.encode())
	if l.arrived != nil && !l.arrived() {
		return
	}
	l.confirmed, l.awaited, l.arrived = l.awaited, checkpoint{b.Offset, time.Now()}, l.sender.Flushed()
}

func (f *feed) serve(conn net.Conn, id string, port int) error {
	address := config.HostPort{Host: conn.RemoteAddr().(*net.TCPAddr).IP.String(), Port: port}
	l := f.attach(id, address)
	if l == nil {
		return errStopping
	}
	f.options.Log.Info().Stringer("replica", address).Msg("a replica connected")
	err := l.sender.Serve(direct.Wrap(conn))
	f.options.Log.Info().Stringer("replica", address).Err(err).Msg("a replica disconnected")

	f.mu.Lock()
	defer f.mu.Unlock()
	l.connections--
	l.leftAt = time.Now()
	f.updateLinks(f.links())
	return err
}

func (f *feed) attach(id string, address config.HostPort) *link {
	f.mu.Lock()
	defer f.mu.Unlock()
	links := slices.Clone(f.links())
	i := slices.IndexFunc(links, func(l *link) bool { return l.id == id })
	isNew := i < 0
	if isNew {
		if f.stopped.Load() {
			return nil
		}
		i = len(links)
		links = append(links, &link{id: id, awaited: checkpoint{f.offset.Load(), time.Now()}, sender: bus.NewSender(bus.SenderConfig{
			Slot:  func(channel []byte) uint16 { return uint16(slots.Of(channel)) },
			Paced: true,
			Log:   f.options.Log.With().Stringer("replica", address).Logger(),
		})})
	}
	l := links[i]
	l.address = address
	l.connections++
	f.sendBeacon(l)
	f.updateLinks(links)
	if isNew && f.used.Load() {
		late := f.beacon()
		late.Late = true
		l.sender.Mark(late.encode())
	}
	return l
}

// updateLinks publishes the links that are worth keeping, with their limits. A
// link that it forgets has no connection, so closing it does no I/O.
func (f *feed) updateLinks(links []*link) {
	var kept []*link
	away := 0
	for _, l := range slices.Backward(links) {
		if l.connections == 0 {
			if away++; away > maxAwayLinks || time.Since(l.leftAt) > maxAwayTime {
				l.sender.Close()
				continue
			}
		}
		kept = append(kept, l)
	}
	slices.Reverse(kept)
	limits := linkLimits(f.options.Settings.Current())
	for _, l := range kept {
		l.sender.SetLimits(limits.Share(len(kept)))
	}
	f.current.Store(&kept)
}

func (f *feed) tick() {
	f.mu.Lock()
	f.updateLinks(f.links())
	for _, l := range f.links() {
		if l.connections > 0 {
			f.sendBeacon(l)
		}
	}
	f.mu.Unlock()
	for _, l := range f.links() {
		l.sender.Tick()
	}
}

func (f *feed) replicas() []Replica {
	f.mu.Lock()
	defer f.mu.Unlock()
	var replicas []Replica
	for _, l := range f.links() {
		if l.connections > 0 {
			stats := l.sender.Stats()
			replicas = append(replicas, Replica{
				HostPort: l.address, Offset: l.confirmed.offset, Lag: time.Since(l.confirmed.at),
				QueuedBytes: stats.QueuedBytes, Dropped: stats.Dropped,
			})
		}
	}
	return replicas
}

// awayFor returns how long a link has been without a connection.
func (f *feed) awayFor(l *link) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	if l.connections > 0 {
		return 0
	}
	return time.Since(l.leftAt)
}

// stop waits until each replica has its backlog, or is sure to assume a gap. For
// that its latest beacon must be over a timeout old, which may outlast ctx.
func (f *feed) stop(ctx context.Context) {
	f.gate.Lock()
	f.stopped.Store(true)
	f.gate.Unlock()
	start, noticed := time.Now(), f.options.timeout()+beaconInterval
	for _, l := range f.links() {
		flushed := l.sender.Flushed()
		for !flushed() && f.awayFor(l) < noticed && (ctx.Err() == nil || time.Since(start) < noticed) {
			time.Sleep(2 * time.Millisecond)
		}
		if !flushed() {
			f.options.Log.Warn().Int("bytes", l.sender.Stats().QueuedBytes).Msg("stopping before a replica has taken its backlog")
		}
	}
	f.stopTicker()
	f.ticker.Wait()
	for _, l := range f.links() {
		l.sender.Close()
	}
}
