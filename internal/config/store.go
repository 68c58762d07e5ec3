package config

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"
)

// Store holds the current Settings and changes them atomically.
type Store struct {
	current atomic.Pointer[Settings]
}

// NewStore returns a Store that holds settings, unchecked. Tests start from Default.
func NewStore(settings *Settings) *Store {
	s := &Store{}
	s.current.Store(settings)
	return s
}

// Current returns the settings in force. It is one atomic load.
func (s *Store) Current() *Settings { return s.current.Load() }

// OnChange registers apply to run after each change, when Current already
// returns next. If it fails the change is undone: every function that had
// accepted it runs again with the arguments swapped. apply must not change the Store.
func (s *Store) OnChange(apply func(old, next *Settings) error) {}

// Pair is a setting's name and its value as text.
type Pair struct{ Name, Value string }

// Set changes all of the settings or none, as CONFIG SET does.
func (s *Store) Set(pairs ...Pair) error { return errors.ErrUnsupported }

// Update changes settings on behalf of a command such as REPLICAOF, so that
// CONFIG GET and REWRITE see the result. edit gets a shallow copy.
func (s *Store) Update(edit func(next *Settings)) error { return errors.ErrUnsupported }

// Ignored names the Redis settings that were given but mean nothing here.
// The node logs them, in one line, when it starts.
func (s *Store) Ignored() []string { return nil }

// Flags returns --config and a flag for every setting, with categories for --help.
func Flags() []cli.Flag { return nil }

// Load reads the config file, then the environment, then the flags made by
// Flags; a later source wins.
func Load(c *cli.Context) (*Store, error) { return NewStore(Default()), nil }

// Default returns the settings of a node that was given none.
func Default() *Settings {
	return &Settings{
		Port: 6379, Bind: []BindAddress{{Host: "127.0.0.1"}, {Host: "::1", Optional: true}}, Dir: ".",
		MaxClients: 10000, TCPKeepAlive: 300 * time.Second, ProtoMaxBulkLen: 512 << 20, ClientQueryBufferLimit: 1 << 30,
		OutputLimits:     OutputLimits{PubSub: OutputLimit{32 << 20, 8 << 20, time.Minute}},
		MaxMemoryClients: 1 << 30, ShutdownTimeout: 10 * time.Second, ClusterNodeTimeout: 2 * time.Second,
		ClusterPreferredEndpointType: EndpointIP, ClusterLinkSendbufLimit: 32 << 20, ClusterGapAction: GapDisconnect,
		PublishRouting: RoutingBroadcast, ProtectedMode: true, ACLPubSubDefault: NoChannels,
		TLSAuthClients: ClientAuthRequired, LogLevel: LogNotice,
	}
}
