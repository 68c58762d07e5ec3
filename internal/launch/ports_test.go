package launch

import (
	"errors"
	"net"
	"testing"
)

func reserve(t *testing.T, count int) *Ports {
	t.Helper()
	ports, err := ReservePorts(count)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(ports.Release)
	return ports
}

func TestReservedPortsCannotBeClaimedAgain(t *testing.T) {
	held := reserve(t, 3)
	rival := &Ports{First: held.First + 2}
	defer rival.Release()
	if rival.claim(1) == nil {
		t.Errorf("port %d was claimed twice", rival.First)
	}
	if err := CheckPort(held.First); err != nil {
		t.Errorf("a server cannot use a reserved port: %v", err)
	}
}

func TestPrepareRefusesATakenBusPort(t *testing.T) {
	first := reserve(t, 2).First
	taken := first + 1 + BusOffset
	listener, err := net.Listen("tcp", Addr(taken))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, err = Prepare(Options{Shards: 2, FirstPort: first})
	if inUse, ok := errors.AsType[*PortInUseError](err); !ok || inUse.Port != taken {
		t.Errorf("got %v, want port %d in use", err, taken)
	}
}
