package pubsub

import (
	"slices"

	"github.com/slotcast/slotcast/pubsub/block"
	"github.com/slotcast/slotcast/resp"
)

const (
	// A shorter run is cheaper for each subscriber to copy than to refer to.
	minSharedRun = 2 << 10
	// A payload this large is stored once, however many runs it is part of.
	minSharedPayload = 4 << 10
	// The most that RESP adds to a payload besides the route's header.
	maxFraming = len("$4294967295\r\n\r\n")
)

// encoder is the scratch space in which a batch encodes its runs.
type encoder struct {
	deliveries []delivery
	scratch    []byte
	pieces     []block.Piece
	blocks     []*block.Block
	payloads   map[int32]*block.Block // by message
}

// delivery is a message and a route, packed so that they sort in that order.
type delivery uint64

func newDelivery(message, route int32) delivery { return delivery(message)<<32 | delivery(route) }
func (d delivery) message() int32               { return int32(d >> 32) }
func (d delivery) route() int32                 { return int32(d) }

// encodeRun encodes all that an audience receives, or nothing if that is too much.
func (m *matched) encodeRun(audience int32, protocol resp.Protocol, maxBytes int) []block.Piece {
	size, shared := m.listDeliveries(audience, protocol, maxBytes)
	if size > maxBytes {
		return []block.Piece{}
	}
	var holder *block.Block
	var out []byte
	if shared || size >= minSharedRun {
		holder = m.borrow(size)
		out = holder.Bytes
	} else {
		out = m.reserve(size)
	}

	firstPiece := len(m.pieces)
	for _, d := range m.deliveries {
		payload := m.batch.Messages[d.message()].Payload
		out = resp.AppendBulkStart(append(out, m.routes[d.route()].headers[protocol]...), len(payload))
		if len(payload) < minSharedPayload {
			out = append(out, payload...)
		} else {
			m.pieces = append(m.pieces, block.Piece{Bytes: out, Block: holder}, m.sharePayload(d.message()))
			out = out[len(out):]
		}
		out = resp.AppendBulkEnd(out)
	}
	m.pieces = append(m.pieces, block.Piece{Bytes: out, Block: holder})
	return m.pieces[firstPiece:]
}

// listDeliveries fills deliveries for an audience. It returns the room that they
// need apart from shared payloads, and whether there are any of those.
func (m *matched) listDeliveries(audience int32, protocol resp.Protocol, maxBytes int) (size int, shared bool) {
	deliveries := m.deliveries[:0]
	for a := audience; a != 0 && size <= maxBytes; a = m.audiences[a].parent {
		index := m.audiences[a].route
		rt := &m.routes[index]
		overhead := len(m.header(rt, protocol)) + maxFraming
		for i := m.batch.Groups[rt.group].first; i != none; i = m.batch.links[i].nextInGroup {
			deliveries = append(deliveries, newDelivery(i, index))
			size += overhead
			if length := len(m.batch.Messages[i].Payload); length < minSharedPayload {
				size += length
			} else {
				shared = true
			}
		}
	}
	if m.audiences[audience].parent != 0 {
		slices.Sort(deliveries)
	}
	m.deliveries = deliveries
	return size, shared
}

// header returns what precedes the payload in a route's pushes.
func (m *matched) header(rt *route, protocol resp.Protocol) []byte {
	if rt.headers[protocol] != nil {
		return rt.headers[protocol]
	}
	channel, word := m.batch.Groups[rt.group].Channel, replyWords[rt.topic.kind].message
	out := m.reserve(len(word) + len(rt.topic.name) + len(channel) + 3*maxFraming)
	if rt.glob != nil {
		out = resp.AppendBulk(resp.AppendBulk(protocol.AppendPush(out, 4), word), rt.topic.name)
	} else {
		out = resp.AppendBulk(protocol.AppendPush(out, 3), word)
	}
	rt.headers[protocol] = resp.AppendBulk(out, channel)
	return rt.headers[protocol]
}

// Echoes reports whether the publisher itself receives message i.
func (m *matched) Echoes(i int) bool { return m.reach[m.batch.GroupOf(i)].echoed }

// AppendEcho appends the publisher's own copies of message i, for which Echoes is
// true. It stops once dst is over maxBytes, and the publisher must then be disconnected.
func (m *matched) AppendEcho(dst []byte, protocol resp.Protocol, i, maxBytes int) []byte {
	group, payload := m.batch.GroupOf(i), m.batch.Messages[i].Payload
	for r := int(m.reach[group].firstRoute); r < len(m.routes) && m.routes[r].group == group; r++ {
		if rt := &m.routes[r]; rt.echoed && len(dst) <= maxBytes {
			dst = resp.AppendBulk(append(dst, m.header(rt, protocol)...), payload)
		}
	}
	return dst
}

func (m *matched) sharePayload(message int32) block.Piece {
	holder := m.payloads[message]
	if holder == nil {
		if m.payloads == nil {
			m.payloads = map[int32]*block.Block{}
		}
		payload := m.batch.Messages[message].Payload
		holder = m.borrow(len(payload))
		holder.Bytes = append(holder.Bytes, payload...)
		m.payloads[message] = holder
	}
	return block.Piece{Bytes: holder.Bytes, Block: holder}
}

func (e *encoder) borrow(size int) *block.Block {
	holder := block.Get(size)
	e.blocks = append(e.blocks, holder)
	return holder
}

// reserve returns empty scratch space with room for size bytes.
func (e *encoder) reserve(size int) []byte {
	if cap(e.scratch)-len(e.scratch) < size {
		e.scratch = make([]byte, 0, max(2*cap(e.scratch), size))
	}
	start := len(e.scratch)
	e.scratch = e.scratch[:start+size]
	return e.scratch[start : start : start+size]
}

func (e *encoder) release() {
	for _, holder := range e.blocks {
		holder.Release()
	}
	if len(e.payloads) > 0 {
		clear(e.payloads)
	}
	e.blocks, e.pieces, e.scratch = emptied(e.blocks), emptied(e.pieces), e.scratch[:0]
}
