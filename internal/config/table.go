package config

import (
	"math"
	"slices"
	"strings"
	"time"
)

// setting is one row of the table.
type setting struct {
	name    string
	alias   string // Redis's older name for it
	initial string // the default, as a user would write it
	live    bool   // CONFIG SET may change it
	hidden  bool   // CONFIG GET does not show it
	value   value
	help    string
}

// group is a heading in --help and on the reference page.
type group struct {
	title    string
	settings []setting
}

// groups is the table of settings, each bound to its field of s.
func (s *Settings) groups() []group {
	return []group{
		{"Network", []setting{
			{name: "port", initial: "6379", value: port(&s.Port),
				help: "Port for clients; 0 for none"},
			{name: "bind", initial: "127.0.0.1 -::1", value: bindAddresses(&s.Bind),
				help: "Addresses to listen on; * is all of IPv4, ::* all of IPv6, and a leading - makes one optional"},
			{name: "published-port", initial: "0", value: port(&s.PublishedPort),
				help: "Second port for clients, for those who arrive through a port mapping"},
			{name: "published-address", value: hostPort(&s.PublishedAddress),
				help: "Address by which clients of published-port reach this node; their redirects name these addresses"},
			{name: "dir", initial: ".", value: path(&s.Dir),
				help: "Folder for the cluster state file, and the base of relative paths"},
			{name: "shutdown-timeout", initial: "10", live: true, value: duration(&s.ShutdownTimeout, time.Second, 0),
				help: "Longest time that a stopping node spends delivering what it holds"},
		}},
		{"Clients", []setting{
			{name: "maxclients", initial: "10000", live: true, value: integer(&s.MaxClients, 1, math.MaxInt32),
				help: "Most clients connected at once"},
			{name: "timeout", initial: "0", live: true, value: duration(&s.Timeout, time.Second, 0),
				help: "Close a client that is idle this long, unless it is a subscriber; 0 for never"},
			{name: "tcp-keepalive", initial: "300", live: true, value: duration(&s.TCPKeepAlive, time.Second, 0),
				help: "Silence before TCP probes a new connection's client; 0 for never"},
			{name: "proto-max-bulk-len", initial: "512mb", live: true, value: size(&s.ProtoMaxBulkLen, mebibyte),
				help: "Largest argument, and so the largest message"},
			{name: "client-query-buffer-limit", initial: "1gb", live: true, value: size(&s.ClientQueryBufferLimit, mebibyte),
				help: "Most input held for one client"},
			{name: "client-output-buffer-limit", live: true, value: outputLimits(&s.OutputLimits),
				initial: "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
				help:    "Close a client whose queued output passes HARD, or stays above SOFT for SECONDS; CLASS is normal or pubsub (replica has no effect)"},
			{name: "maxmemory-clients", initial: "1gb", live: true, value: clientMemory(&s.MaxMemoryClients),
				help: "Most memory in the buffers of all clients together, past which the largest is closed; 0 for no limit"},
		}},
		{"Cluster", []setting{
			{name: "cluster-enabled", initial: "no", value: boolean(&s.ClusterEnabled),
				help: "Run as a cluster node"},
			{name: "peers", value: peers(&s.Peers),
				help: "The nodes that form a cluster by themselves, in the same order on each; add @BUSPORT to one with its own cluster-port; implies cluster-enabled"},
			{name: "replicas", initial: "0", value: integer(&s.Replicas, 0, math.MaxInt16),
				help: "Replicas per shard when the peers form a cluster"},
			{name: "cluster-port", initial: "0", value: port(&s.ClusterPort),
				help: "Port of the bus, TCP and UDP; 0 for the client port plus 10000"},
			{name: "cluster-secret", hidden: true, value: secret(&s.ClusterSecret, &s.ClusterSecretFile),
				help: "Shared secret of 32 characters or more that encrypts the bus; required beyond loopback"},
			{name: "cluster-secret-file", value: path(&s.ClusterSecretFile),
				help: "File that holds cluster-secret"},
			{name: "cluster-node-timeout", initial: "2000", live: true, value: duration(&s.ClusterNodeTimeout, time.Millisecond, 100),
				help: "Silence after which a node counts as down"},
			{name: "publish-routing", initial: "broadcast", live: true, value: choice(&s.PublishRouting, RoutingBroadcast, RoutingInterest),
				help: "Send a PUBLISH to every node, or only to those with a matching subscriber"},
			{name: "cluster-link-sendbuf-limit", initial: "32mb", value: linkBuffer(&s.ClusterLinkSendbufLimit),
				help: "Most unacknowledged data kept for one peer, and so the largest message in a cluster"},
			{name: "cluster-gap-action", initial: "disconnect", live: true, value: choice(&s.ClusterGapAction, GapDisconnect, GapContinue),
				help: "What happens to subscribers who missed messages that a link had to drop"},
			{name: "cluster-allow-pubsubshard-when-down", initial: "no", live: true, value: boolean(&s.ClusterAllowPubSubShardWhenDown),
				help: "Keep serving shard channels while cut off in a minority"},
			{name: "cluster-allow-cross-slot-subscribe", initial: "no", live: true, value: boolean(&s.ClusterAllowCrossSlotSubscribe),
				help: "Accept one SSUBSCRIBE for several slots if this shard owns them all"},
		}},
		{"Cluster addresses", []setting{
			{name: "cluster-announce-ip", value: host(&s.ClusterAnnounceIP),
				help: "Address by which others reach this node"},
			{name: "cluster-announce-hostname", value: host(&s.ClusterAnnounceHostname),
				help: "Host name by which others reach this node"},
			{name: "cluster-announce-port", initial: "0", value: port(&s.ClusterAnnouncePort),
				help: "Client port to announce; 0 for port"},
			{name: "cluster-announce-tls-port", initial: "0", value: port(&s.ClusterAnnounceTLSPort),
				help: "TLS port to announce; 0 for tls-port"},
			{name: "cluster-announce-bus-port", initial: "0", value: port(&s.ClusterAnnounceBusPort),
				help: "Bus port to announce; 0 for the one listened on"},
			{name: "cluster-preferred-endpoint-type", initial: "ip", live: true,
				value: choice(&s.ClusterPreferredEndpointType, EndpointIP, EndpointHostname, EndpointUnknown),
				help:  "The kind of address that redirects and slot maps name"},
		}},
		{"Replicas between datacenters", []setting{
			{name: "replicaof", alias: "slaveof", value: hostPort(&s.ReplicaOf),
				help: "Receive everything published on that node; not in cluster mode"},
			{name: "masteruser", live: true, value: text(&s.MasterUser, "USER"),
				help: "User that a replica authenticates as"},
			{name: "masterauth", live: true, value: secret(&s.MasterAuth, &s.MasterAuthFile),
				help: "Password that a replica authenticates with"},
			{name: "masterauth-file", value: path(&s.MasterAuthFile),
				help: "File that holds masterauth"},
		}},
		{"Passwords and users", []setting{
			{name: "protected-mode", initial: "yes", live: true, value: boolean(&s.ProtectedMode),
				help: "Refuse clients from beyond loopback while the default user needs no password"},
			{name: "requirepass", live: true, value: secret(&s.RequirePass, &s.RequirePassFile),
				help: "Password of the default user"},
			{name: "requirepass-file", value: path(&s.RequirePassFile),
				help: "File that holds requirepass"},
			{name: "user", hidden: true, value: users(&s.Users),
				help: "An ACL user; repeat it for each"},
			{name: "aclfile", value: path(&s.ACLFile),
				help: "File of ACL users, instead of user"},
			{name: "acl-pubsub-default", initial: "resetchannels", live: true, value: choice(&s.ACLPubSubDefault, AllChannels, NoChannels),
				help: "The channels that a new user starts with"},
		}},
		{"TLS", []setting{
			{name: "tls-port", initial: "0", value: port(&s.TLSPort),
				help: "Port for TLS clients; 0 for none"},
			{name: "tls-cert-file", live: true, value: path(&s.TLSCertFile),
				help: "This node's certificate chain, in PEM"},
			{name: "tls-key-file", live: true, value: path(&s.TLSKeyFile),
				help: "Its private key, in PEM and not encrypted"},
			{name: "tls-ca-cert-file", live: true, value: path(&s.TLSCACertFile),
				help: "Authorities that sign the certificates of clients, and of a replica's primary"},
			{name: "tls-ca-cert-dir", live: true, value: path(&s.TLSCACertDir),
				help: "Folder of such authorities"},
			{name: "tls-auth-clients", initial: "yes", live: true, value: choice(&s.TLSAuthClients, ClientAuthNone, ClientAuthRequired, ClientAuthOptional),
				help: "Whether a client must show a certificate"},
			{name: "tls-protocols", live: true, value: tlsProtocols(&s.TLSProtocols),
				help: "Versions to accept, of TLSv1.2 and TLSv1.3; both if empty"},
			{name: "tls-replication", initial: "no", live: true, value: boolean(&s.TLSReplication),
				help: "Use TLS for the replicaof link"},
			{name: "tls-client-cert-file", live: true, value: path(&s.TLSClientCertFile),
				help: "Certificate that a replica shows its primary, if not tls-cert-file"},
			{name: "tls-client-key-file", live: true, value: path(&s.TLSClientKeyFile),
				help: "Its private key"},
			{name: "tls-cluster", initial: "no", value: boolean(&s.TLSCluster),
				help: "Insist on an encrypted bus, which takes cluster-secret, and count the bus port from tls-port"},
		}},
		{"Logs and metrics", []setting{
			{name: "loglevel", initial: "notice", live: true, value: choice(&s.LogLevel, LogDebug, LogVerbose, LogNotice, LogWarning, LogNothing),
				help: "Least severe lines to log"},
			{name: "logfile", value: path(&s.LogFile),
				help: "File to append the log to, instead of standard error"},
			{name: "http", value: listenAddress(&s.HTTP),
				help: "Address for the live page, /metrics, /healthz and /readyz; off if empty"},
			{name: "http-profiling", initial: "no", live: true, value: boolean(&s.HTTPProfiling),
				help: "Also serve Go's profiles under /debug/pprof/"},
		}},
	}
}

// table returns every row.
func (s *Settings) table() []setting {
	var rows []setting
	for _, g := range s.groups() {
		rows = append(rows, g.settings...)
	}
	return rows
}

// find returns the row with this lower-case name or alias.
func (s *Settings) find(name string) (setting, bool) {
	rows := s.table()
	i := slices.IndexFunc(rows, func(row setting) bool { return slices.Contains(row.names(), name) })
	if i < 0 {
		return setting{}, false
	}
	return rows[i], true
}

func (row setting) names() []string { return strings.Fields(row.name + " " + row.alias) }

// Default returns the settings of a node that was given none.
func Default() *Settings {
	s := &Settings{}
	for _, row := range s.table() {
		if err := row.value.setText(row.initial); err != nil {
			panic("config: default of " + row.name + ": " + err.Error())
		}
	}
	return s
}
