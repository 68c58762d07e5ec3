package mesh

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/slotcast/slotcast/cluster"
)

// transport is the Mesh as the cluster sees it.
type transport struct{ *Mesh }

func (t transport) Apply(next *cluster.Topology) { t.apply(next) }

func (t transport) Send(to cluster.ID, message []byte) {
	if link := t.bus.Peer(string(to)); link != nil {
		t.membership.Send(link, message)
	}
}

func (t transport) Contact(peer cluster.ID) (contact cluster.Contact) {
	status := t.Mesh.Contact(peer)
	contact.Heard = status.Acknowledged
	if status.Refused {
		contact.Refused = time.Now()
	}
	return contact
}

func (t transport) Request(ctx context.Context, address netip.AddrPort, request []byte) ([]byte, error) {
	reply, err := t.bus.Call(ctx, address.String(), request)
	// That nobody answers is everyday. A node that answers and disagrees needs an operator.
	if _, unreachable := errors.AsType[net.Error](err); err != nil && !unreachable && ctx.Err() == nil {
		t.rareLog.Warn().Err(err).Stringer("address", address).Msg("cannot talk to a node")
	}
	return reply, err
}

func (t transport) DialGossip(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}

func (m *Mesh) acceptGossip() {
	for {
		select {
		case conn, open := <-m.bus.GossipStreams():
			if !open {
				return
			}
			m.cluster.AcceptGossip(conn)
		case <-m.running.Done():
			return
		}
	}
}
