package mesh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slotcast/slotcast/bus"
	"github.com/slotcast/slotcast/cluster"
	"github.com/slotcast/slotcast/internal/config"
)

func busLimits(s *config.Settings) bus.Limits {
	return bus.Limits{LinkBytes: int(s.ClusterLinkSendbufLimit), Timeout: s.ClusterNodeTimeout}
}

func clusterSettings(s *config.Settings, ip netip.Addr) cluster.Settings {
	return cluster.Settings{
		Address: cluster.Address{
			IP:            ip,
			Port:          uint16(cmp.Or(s.ClusterAnnouncePort, s.Port)),
			TLSPort:       uint16(cmp.Or(s.ClusterAnnounceTLSPort, s.TLSPort)),
			BusPort:       uint16(cmp.Or(s.ClusterAnnounceBusPort, s.BusPort())),
			Hostname:      s.ClusterAnnounceHostname,
			PublishedHost: s.PublishedAddress.Host,
			PublishedPort: uint16(s.PublishedAddress.Port),
		},
		NodeTimeout:   s.ClusterNodeTimeout,
		ServeWhenDown: s.ClusterAllowPubSubShardWhenDown,
	}
}

// announcedIP is cluster-announce-ip, or else the first bound address that
// another machine could reach, or else the first.
func announcedIP(s *config.Settings, bind []netip.Addr) (netip.Addr, error) {
	if s.ClusterAnnounceIP == "" {
		return bind[max(0, slices.IndexFunc(bind, func(ip netip.Addr) bool { return !ip.IsLoopback() }))], nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(context.Background(), "ip", s.ClusterAnnounceIP)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("cluster-announce-ip: %w", err)
	}
	return slices.MinFunc(ips, func(a, b netip.Addr) int { return a.Unmap().Compare(b.Unmap()) }).Unmap(), nil
}

// peerBusAddresses reads each host[:port][@bus-port] of the peers setting. A peer
// on this node's client port is taken to have this node's bus port too.
func peerBusAddresses(s *config.Settings) []string {
	addresses := make([]string, len(s.Peers))
	for i, peer := range s.Peers {
		peer, busPort, explicit := strings.Cut(peer, "@")
		host, portText, err := net.SplitHostPort(peer)
		if err != nil {
			host = strings.Trim(peer, "[]")
		}
		if !explicit {
			busPort = strconv.Itoa(s.BusPort())
			if port, err := strconv.Atoi(portText); err == nil && port != s.Port {
				busPort = strconv.Itoa(port + config.BusPortOffset)
			}
		}
		addresses[i] = net.JoinHostPort(host, busPort)
	}
	return addresses
}
