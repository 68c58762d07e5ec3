package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	shortestClusterSecret = 32
	howToMakeSecret       = `make one with "slotcast secret cluster.secret" and give every node that file as cluster-secret-file`
)

// check refuses settings that are each valid, but wrong together.
func (s *Settings) check() error {
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{s.Port == 0 && s.TLSPort == 0, "port is 0 and there is no tls-port, so no client could connect"},
		{len(s.Bind) == 0, "bind names no address, so no client could connect"},
		{(s.PublishedPort == 0) != s.PublishedAddress.IsZero(), "published-port and published-address go together: set both or neither"},
		{s.ACLFile != "" && len(s.Users) > 0, "users are defined both by user and by aclfile: keep them in one place"},
		{s.TLSPort != 0 && (s.TLSCertFile == "" || s.TLSKeyFile == ""), "tls-port needs tls-cert-file and tls-key-file"},
		{s.TLSPort != 0 && s.TLSAuthClients != ClientAuthNone && s.TLSCACertFile == "" && s.TLSCACertDir == "",
			"tls-port needs tls-ca-cert-file or tls-ca-cert-dir to verify clients, or else tls-auth-clients no"},
		{(s.TLSClientCertFile == "") != (s.TLSClientKeyFile == ""), "tls-client-cert-file and tls-client-key-file go together: set both or neither"},
		{s.Replicas > 0 && len(s.Peers) == 0, "replicas needs peers, the list of nodes to arrange"},
		{len(s.Peers) > 0 && len(s.Peers) <= s.Replicas, fmt.Sprintf("replicas %d needs at least %d peers", s.Replicas, s.Replicas+1)},
		{len(slices.Compact(slices.Sorted(slices.Values(s.Peers)))) < len(s.Peers), "peers names a node twice"},
		{s.ClusterEnabled && !s.ReplicaOf.IsZero(), "replicaof is not allowed in cluster mode"},
		{s.ClusterEnabled && s.BusPort() > math.MaxUint16, "the bus port, 10000 above the client port, would pass 65535: set cluster-port"},
		{s.ClusterSecret != "" && len(s.ClusterSecret) < shortestClusterSecret,
			fmt.Sprintf("cluster-secret needs %d characters or more: %s", shortestClusterSecret, howToMakeSecret)},
		{s.ClusterEnabled && s.ClusterSecret == "" && slices.ContainsFunc(s.Bind, func(a BindAddress) bool { return !a.IsLoopback() }),
			"a cluster bus beyond loopback needs cluster-secret: " + howToMakeSecret},
		{s.ClusterEnabled && s.ClusterSecret == "" && s.TLSCluster,
			"tls-cluster needs cluster-secret, which encrypts the bus in place of certificates: " + howToMakeSecret},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return s.checkPortsDiffer()
}

func (s *Settings) checkPortsDiffer() error {
	names := []string{"port", "tls-port", "published-port", "cluster-port"}
	ports := []int{s.Port, s.TLSPort, s.PublishedPort}
	if s.ClusterEnabled {
		ports = append(ports, s.BusPort())
	}
	for i, number := range ports {
		if first := slices.Index(ports, number); number != 0 && first < i {
			return fmt.Errorf("%s and %s are both %d", names[first], names[i], number)
		}
	}
	return nil
}
