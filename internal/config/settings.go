// Package config holds a node's settings. One table names each setting, and
// from it come the command-line flags, the SLOTCAST_* variables, the parser
// for files in redis.conf syntax, CONFIG GET, SET and REWRITE, and the
// reference page. To add a setting, give it a field in Settings and a row in
// the table.
package config

import (
	"net"
	"strconv"
	"time"

	"github.com/slotcast/slotcast/internal/acl"
)

// Settings is one consistent view of every setting; docs/settings.md explains
// each. Load makes every path absolute. It must not be modified once a Store
// holds it.
type Settings struct {
	// File is the absolute path of the config file, or empty.
	File string

	Port             int // 0: no plain listener
	Bind             []BindAddress
	PublishedPort    int      // 0: no second plain listener
	PublishedAddress HostPort // how clients of PublishedPort reach this node; zero if unset
	Dir              string

	MaxClients             int
	Timeout                time.Duration // 0: idle clients stay
	TCPKeepAlive           time.Duration // 0: off
	ProtoMaxBulkLen        int64
	ClientQueryBufferLimit int64
	OutputLimits           OutputLimits
	MaxMemoryClients       int64 // 0: no limit
	ShutdownTimeout        time.Duration

	ClusterEnabled                  bool // also true when Peers is set
	Peers                           []string
	Replicas                        int
	ClusterPort                     int // 0: see BusPort
	ClusterNodeTimeout              time.Duration
	ClusterSecret                   Secret // already read from ClusterSecretFile
	ClusterSecretFile               string
	ClusterAnnounceIP               string
	ClusterAnnounceHostname         string
	ClusterAnnouncePort             int // 0: Port
	ClusterAnnounceTLSPort          int // 0: TLSPort
	ClusterAnnounceBusPort          int // 0: BusPort()
	ClusterPreferredEndpointType    EndpointType
	ClusterLinkSendbufLimit         int64
	ClusterGapAction                GapAction // applies to REPLICAOF links too
	ClusterAllowPubSubShardWhenDown bool
	ClusterAllowCrossSlotSubscribe  bool
	PublishRouting                  Routing

	ReplicaOf      HostPort // zero: not a replica
	MasterUser     string
	MasterAuth     Secret // already read from MasterAuthFile
	MasterAuthFile string

	ProtectedMode    bool
	RequirePass      Secret // already read from RequirePassFile
	RequirePassFile  string
	ACLFile          string
	Users            []acl.Definition
	ACLPubSubDefault ChannelDefault

	TLSPort           int // 0: no TLS listener
	TLSCertFile       string
	TLSKeyFile        string
	TLSClientCertFile string
	TLSClientKeyFile  string
	TLSCACertFile     string
	TLSCACertDir      string
	TLSAuthClients    ClientAuth
	TLSProtocols      []string // of "TLSv1.2" and "TLSv1.3"; empty: both
	TLSReplication    bool
	TLSCluster        bool
	// TLSRevision counts the CONFIG SETs of TLS settings. Setting a path to the
	// value that it has is how operators ask for a renewed file to be read.
	TLSRevision int

	LogLevel      LogLevel
	LogFile       string // empty: standard error
	HTTP          string // host:port; empty: off
	HTTPProfiling bool
}

// BusPortOffset separates the default bus port from the client port.
const BusPortOffset = 10000

// BusPort is the port that the cluster bus listens on.
func (s *Settings) BusPort() int {
	switch {
	case s.ClusterPort != 0:
		return s.ClusterPort
	case s.TLSPort != 0 && (s.TLSCluster || s.Port == 0):
		return s.TLSPort + BusPortOffset
	default:
		return s.Port + BusPortOffset
	}
}

// BindAddress is one address to listen on.
type BindAddress struct {
	// Host is an IP address or a host name. "*" is read as "0.0.0.0" and
	// "::*" as "::"; each means its own address family only.
	Host string
	// Optional addresses, written with a leading "-", are skipped on a
	// machine that lacks them.
	Optional bool
}

// HostPort is an address whose zero value means "none".
type HostPort struct {
	Host string
	Port int
}

// IsZero reports whether no address is set.
func (a HostPort) IsZero() bool { return a == HostPort{} }

// String returns host:port, or nothing for the zero value.
func (a HostPort) String() string {
	if a.IsZero() {
		return ""
	}
	return net.JoinHostPort(a.Host, strconv.Itoa(a.Port))
}

// OutputLimit bounds what may be queued for one client. Zero turns a bound off.
type OutputLimit struct {
	Hard    int64
	Soft    int64
	SoftFor time.Duration // how long a client may stay above Soft
}

// OutputLimits holds an OutputLimit for each class of client.
type OutputLimits struct {
	Normal, Replica, PubSub OutputLimit
}

// Secret is a password or key. It prints as a placeholder, so that it cannot
// reach a log by accident; convert it to a string to use it.
type Secret string

// String hides the secret.
func (Secret) String() string { return "(hidden)" }

// MarshalText hides the secret.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// EndpointType is the kind of address that redirects name.
type EndpointType string

// The values of cluster-preferred-endpoint-type.
const (
	EndpointIP       EndpointType = "ip"
	EndpointHostname EndpointType = "hostname"
	EndpointUnknown  EndpointType = "unknown-endpoint"
)

// GapAction is what happens to subscribers that missed messages.
type GapAction string

// The values of cluster-gap-action.
const (
	GapDisconnect GapAction = "disconnect"
	GapContinue   GapAction = "continue"
)

// Routing is how classic messages cross the bus.
type Routing string

// The values of publish-routing.
const (
	RoutingBroadcast Routing = "broadcast"
	RoutingInterest  Routing = "interest"
)

// ChannelDefault is the channel access that a new ACL user starts with.
type ChannelDefault string

// The values of acl-pubsub-default.
const (
	NoChannels  ChannelDefault = "resetchannels"
	AllChannels ChannelDefault = "allchannels"
)

// ClientAuth says whether TLS clients must show a certificate.
type ClientAuth string

// The values of tls-auth-clients.
const (
	ClientAuthRequired ClientAuth = "yes"
	ClientAuthNone     ClientAuth = "no"
	ClientAuthOptional ClientAuth = "optional"
)

// LogLevel is the least severe kind of line that is logged.
type LogLevel string

// The values of loglevel.
const (
	LogDebug   LogLevel = "debug"
	LogVerbose LogLevel = "verbose"
	LogNotice  LogLevel = "notice"
	LogWarning LogLevel = "warning"
	LogNothing LogLevel = "nothing"
)
