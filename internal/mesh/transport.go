package mesh

import (
	"context"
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
	return t.bus.Call(ctx, address.String(), request)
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
