package launch

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"

	"github.com/slotcast/slotcast/internal/config"
)

const (
	// Host is the address on which launched nodes listen.
	Host = "127.0.0.1"
	// BusOffset is the distance from a node's port to its bus port.
	BusOffset = config.BusPortOffset

	// Free ports and their bus ports stay below the ephemeral range, where an
	// outgoing connection could take one while its node restarts.
	firstFreePort = 10000
	freePortCount = BusOffset
)

// Addr returns the loopback address with the given port.
func Addr(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }

// PortInUseError says that another program listens on a port.
type PortInUseError struct{ Port int }

func (e *PortInUseError) Error() string { return fmt.Sprintf("port %d is already in use", e.Port) }

// CheckPort returns an error unless a server could listen on the TCP port.
func CheckPort(port int) error {
	listener, err := net.Listen("tcp", Addr(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return &PortInUseError{Port: port}
	}
	if err != nil {
		return err
	}
	return listener.Close()
}

// Ports is a reserved run of consecutive TCP ports, each with its bus port.
type Ports struct {
	First  int
	claims []io.Closer
}

// ReservePorts finds count free ports in a row. Until Release, no other caller
// gets them, in this process or another: the claim is the UDP port of the same
// number, which no node uses and which the kernel frees if we die.
func ReservePorts(count int) (*Ports, error) {
	err := errors.New("too many")
	for attempt := 0; attempt < 200 && count <= freePortCount; attempt++ {
		ports := &Ports{First: firstFreePort + rand.IntN(freePortCount-count+1)}
		if err = ports.claim(count); err == nil {
			return ports, nil
		}
		ports.Release()
	}
	return nil, fmt.Errorf("cannot find %d free ports in a row: %w", count, err)
}

func (p *Ports) claim(count int) error {
	for port := p.First; port < p.First+count; port++ {
		claim, err := net.ListenPacket("udp", Addr(port))
		if err != nil {
			return err
		}
		p.claims = append(p.claims, claim)
		if err := errors.Join(CheckPort(port), CheckPort(port+BusOffset)); err != nil {
			return err
		}
	}
	return nil
}

// Release gives the ports up.
func (p *Ports) Release() {
	for _, claim := range p.claims {
		_ = claim.Close()
	}
	p.claims = nil
}
