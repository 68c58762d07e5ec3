package cluster

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"
)

// minRequestTimeout leaves time for a name to resolve, however short the node timeout is.
const minRequestTimeout = time.Second

// request makes one of the machine's requests, and hands it the outcome.
func (c *Cluster) request(r request, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(c.ctx, max(timeout, minRequestTimeout))
	defer cancel()
	outcome := response{requestKey: requestKey{r.target, r.msg.Kind}}
	addrs, err := resolve(ctx, r.target)
	for _, addr := range addrs {
		if outcome.reply, err = c.exchange(ctx, addr, *r.msg); err == nil {
			outcome.localIP = localIPToward(addr)
			break
		}
	}
	if err != nil {
		outcome.refused = len(addrs) > 0 && errors.Is(err, syscall.ECONNREFUSED)
		c.log.Trace().Err(err).Str("address", r.target).Msg("no node answers")
	}
	select {
	case c.inbox <- func() { c.machine.complete(outcome) }:
	case <-c.ctx.Done():
	}
}

func (c *Cluster) exchange(ctx context.Context, addr netip.AddrPort, msg message) (*message, error) {
	msg.Dialed = addr.Addr()
	reply, err := c.transport.Request(ctx, addr, msg.encode())
	if err != nil {
		return nil, err
	}
	return decodeMessage(reply)
}

// resolve looks a host:port up afresh, since a node may have moved.
func resolve(ctx context.Context, target string) ([]netip.AddrPort, error) {
	if addr, err := netip.ParseAddrPort(target); err == nil {
		return []netip.AddrPort{addr}, nil
	}
	host, service, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	var addrs []netip.AddrPort
	for _, ip := range ips {
		addrs = append(addrs, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
	}
	return addrs, err
}

// localIPToward asks the routing table which source address it would use. No packet is sent.
func localIPToward(addr netip.AddrPort) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return netip.Addr{}
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}
