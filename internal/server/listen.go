package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/resp"
)

// entrance is the kind of port that a client came in by. Redirects name the same kind.
type entrance uint8

const (
	plainPort entrance = iota
	tlsPort
	publishedPort
)

type listener struct {
	*net.TCPListener
	entrance entrance
}

// Ports is a node's open client ports.
type Ports struct{ listeners []listener }

// Listen opens the client ports. Clients wait in the kernel's queue until a Server starts.
func Listen(settings *config.Settings) (*Ports, error) {
	p := &Ports{}
	if err := p.open(settings); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Ports) open(settings *config.Settings) error {
	for _, port := range []struct {
		setting  string
		number   int
		entrance entrance
	}{
		{"port", settings.Port, plainPort},
		{"tls-port", settings.TLSPort, tlsPort},
		{"published-port", settings.PublishedPort, publishedPort},
	} {
		if port.number == 0 {
			continue
		}
		for _, bind := range settings.Bind {
			l, err := listenOn(bind, port.number)
			switch {
			case err == nil:
				p.listeners = append(p.listeners, listener{l, port.entrance})
			case errors.Is(err, syscall.EADDRINUSE):
				return fmt.Errorf("port %d on %s is in use: choose another with --%s", port.number, bind.Host, port.setting)
			case !bind.Optional:
				return fmt.Errorf("cannot listen as --bind and --%s ask: %w", port.setting, err)
			}
		}
	}
	if len(p.listeners) == 0 {
		return errors.New("nothing to listen on: check --bind and --port")
	}
	return nil
}

func listenOn(bind config.BindAddress, port int) (*net.TCPListener, error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(bind.Host, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	// Plain "tcp" would open a wildcard address to both families.
	if address.IP.To4() != nil {
		return net.ListenTCP("tcp4", address)
	}
	return net.ListenTCP("tcp6", address)
}

// Addresses returns the addresses that were bound, without optional ones that the machine lacks.
func (p *Ports) Addresses() []netip.Addr {
	var addresses []netip.Addr
	for _, l := range p.listeners {
		if ip := l.Addr().(*net.TCPAddr).AddrPort().Addr().Unmap(); !slices.Contains(addresses, ip) {
			addresses = append(addresses, ip)
		}
	}
	return addresses
}

// Close may be called more than once.
func (p *Ports) Close() {
	for _, l := range p.listeners {
		_ = l.Close()
	}
}

func (s *Server) accept(l listener) {
	s.log.Info().Stringer("address", l.Addr()).Bool("tls", l.entrance == tlsPort).Msg("accepting clients")
	var backoff time.Duration
	for {
		socket, err := l.AcceptTCP()
		if err == nil {
			backoff = 0
			s.admit(socket, l.entrance)
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			return
		}
		s.acceptLog.Do(func() { s.log.Warn().Err(err).Msg("cannot accept a client; will keep trying") })
		backoff = min(max(2*backoff, 5*time.Millisecond), 250*time.Millisecond)
		time.Sleep(backoff)
	}
}

func (s *Server) admit(socket *net.TCPConn, entrance entrance) {
	settings := s.settings.Current()
	refusal := s.protectedModeRefusal(socket.RemoteAddr())
	if refusal == "" && s.clientCount() >= settings.MaxClients {
		refusal = "ERR max number of clients reached"
	}
	if refusal != "" {
		s.stats.add(rejectedConnections, 1)
		if entrance != tlsPort {
			_, _ = socket.Write(resp.AppendError(nil, refusal)) // a new socket has room
		}
		_ = socket.Close()
		return
	}

	keepAlive := settings.TCPKeepAlive
	_ = socket.SetKeepAliveConfig(net.KeepAliveConfig{Enable: keepAlive > 0, Idle: keepAlive, Interval: keepAlive / 3, Count: 3})
	var tlsConfig *tls.Config
	if entrance == tlsPort {
		tlsConfig = s.certs.Server()
	}
	conn, err := s.hub.Open(socket, tlsConfig)
	if err != nil {
		_ = socket.Close()
		return
	}
	s.stats.add(acceptedConnections, 1)
	conn.Start(s.addClient(conn, entrance))
}
