package gossip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	maxPacketSize = 2048 // memberlist sends at most 1400 bytes
	// What arrives beyond these is dropped.
	packetBacklog = 256
	// memberlist buffers a whole message before it authenticates it.
	maxIncomingStreams = 32
)

func listenUDP(addr netip.AddrPort) (*net.UDPConn, error) {
	network := "udp6" // one family each, so that both wildcards can be bound
	if addr.Addr().Is4() {
		network = "udp4"
	}
	socket, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return nil, fmt.Errorf("cannot open the bus port for gossip: %w", err)
	}
	return socket, nil
}

func (g *Gossip) readPackets(socket *net.UDPConn) {
	buffer := make([]byte, maxPacketSize)
	for {
		n, from, err := socket.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if s := g.current.Load(); err == nil && s != nil && g.admitsPacket(buffer[:n]) {
			select {
			case s.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:n]), From: from, Timestamp: time.Now()}:
			default:
			}
		}
	}
}

// socketToward picks a socket that can send to ip: one on loopback cannot leave the machine.
func (g *Gossip) socketToward(ip netip.Addr) (*net.UDPConn, error) {
	for _, socket := range g.sockets {
		local := socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
		if local.Is4() == ip.Is4() && (ip.IsLoopback() || !local.IsLoopback()) {
			return socket, nil
		}
	}
	return nil, fmt.Errorf("no bound address can reach %v", ip)
}

// A stream is closed at the end of its session, which frees memberlist's goroutine.
type stream struct {
	net.Conn
	release func()
}

func (s *session) adopt(conn net.Conn, closed func()) net.Conn {
	stop := context.AfterFunc(s.ctx, func() { conn.Close() })
	return stream{conn, sync.OnceFunc(func() { stop(); closed() })}
}

func (s stream) Close() error {
	s.release()
	return s.Conn.Close()
}

func (s *session) accept(conn net.Conn) {
	if s.incoming.Add(1) > maxIncomingStreams {
		s.incoming.Add(-1)
		conn.Close()
		return
	}
	s.streams <- s.adopt(s.guardStream(conn, labelSize), func() { s.incoming.Add(-1) })
}

// The rest is memberlist.Transport.

func (s *session) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return s.identity.Address.Addr().AsSlice(), int(s.identity.Address.Port()), nil
}

func (s *session) WriteTo(packet []byte, address string) (time.Time, error) {
	addr, err := netip.ParseAddrPort(address)
	if err != nil {
		return time.Time{}, err
	}
	socket, err := s.socketToward(addr.Addr())
	if err != nil {
		return time.Time{}, err
	}
	_, err = socket.WriteToUDPAddrPort(packet, addr)
	return time.Now(), err
}

func (s *session) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	addr, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	conn, err := s.host.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	return s.adopt(s.guardStream(conn, 0), func() {}), nil
}

func (s *session) PacketCh() <-chan *memberlist.Packet { return s.packets }
func (s *session) StreamCh() <-chan net.Conn           { return s.streams }
func (s *session) Shutdown() error                     { return nil }
