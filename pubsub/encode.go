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
func (b *batch) encodeRun(audience int32, protocol resp.Protocol, maxBytes int) []block.Piece {
	size, shared := b.listDeliveries(audience, protocol, maxBytes)
	if size > maxBytes {
		return []block.Piece{}
	}
	var holder *block.Block
	var out []byte
	if shared || size >= minSharedRun {
		holder = b.borrow(size)
		out = holder.Bytes
	} else {
		out = b.reserve(size)
	}

	firstPiece := len(b.pieces)
	for _, d := range b.deliveries {
		payload := b.messages[d.message()].Payload
		out = resp.AppendBulkStart(append(out, b.routes[d.route()].headers[protocol]...), len(payload))
		if len(payload) < minSharedPayload {
			out = append(out, payload...)
		} else {
			b.pieces = append(b.pieces, block.Piece{Bytes: out, Block: holder}, b.sharePayload(d.message()))
			out = out[len(out):]
		}
		out = resp.AppendBulkEnd(out)
	}
	b.pieces = append(b.pieces, block.Piece{Bytes: out, Block: holder})
	return b.pieces[firstPiece:]
}

// listDeliveries fills deliveries for an audience. It returns the room that they
// need apart from shared payloads, and whether there are any of those.
func (b *batch) listDeliveries(audience int32, protocol resp.Protocol, maxBytes int) (size int, shared bool) {
	deliveries := b.deliveries[:0]
	for a := audience; a != 0 && size <= maxBytes; a = b.audiences[a].parent {
		index := b.audiences[a].route
		rt := &b.routes[index]
		overhead := len(b.header(rt, protocol)) + maxFraming
		for i := b.grouping.Groups[rt.group].first; i != none; i = b.grouping.links[i].nextInGroup {
			deliveries = append(deliveries, newDelivery(i, index))
			size += overhead
			if length := len(b.messages[i].Payload); length < minSharedPayload {
				size += length
			} else {
				shared = true
			}
		}
	}
	if b.audiences[audience].parent != 0 {
		slices.Sort(deliveries)
	}
	b.deliveries = deliveries
	return size, shared
}

// header returns what precedes the payload in a route's pushes.
func (b *batch) header(rt *route, protocol resp.Protocol) []byte {
	if rt.headers[protocol] != nil {
		return rt.headers[protocol]
	}
	channel, word := b.grouping.Groups[rt.group].Channel, replyWords[rt.topic.kind].message
	out := b.reserve(len(word) + len(rt.topic.name) + len(channel) + 3*maxFraming)
	if rt.glob != nil {
		out = resp.AppendBulk(resp.AppendBulk(protocol.AppendPush(out, 4), word), rt.topic.name)
	} else {
		out = resp.AppendBulk(protocol.AppendPush(out, 3), word)
	}
	rt.headers[protocol] = resp.AppendBulk(out, channel)
	return rt.headers[protocol]
}

// Echoes reports whether the publisher itself receives message i.
func (b *batch) Echoes(i int) bool { return b.reach[b.grouping.GroupOf(i)].echoed }

// AppendEcho appends the publisher's own copies of message i, for which Echoes is
// true. It stops once dst is over maxBytes, and the publisher must then be disconnected.
func (b *batch) AppendEcho(dst []byte, protocol resp.Protocol, i, maxBytes int) []byte {
	group, payload := b.grouping.GroupOf(i), b.messages[i].Payload
	for r := int(b.reach[group].firstRoute); r < len(b.routes) && b.routes[r].group == group; r++ {
		if rt := &b.routes[r]; rt.echoed && len(dst) <= maxBytes {
			dst = resp.AppendBulk(append(dst, b.header(rt, protocol)...), payload)
		}
	}
	return dst
}

func (b *batch) sharePayload(message int32) block.Piece {
	holder := b.payloads[message]
	if holder == nil {
		if b.payloads == nil {
			b.payloads = map[int32]*block.Block{}
		}
		payload := b.messages[message].Payload
		holder = b.borrow(len(payload))
		holder.Bytes = append(holder.Bytes, payload...)
		b.payloads[message] = holder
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
