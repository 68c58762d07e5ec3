package pubsub

import "github.com/slotcast/slotcast/resp"

// replyWords is what tells the kinds apart on the wire.
var replyWords = [kinds]struct{ subscribe, unsubscribe, message string }{
	Channel: {"subscribe", "unsubscribe", "message"},
	Pattern: {"psubscribe", "punsubscribe", "pmessage"},
	Shard:   {"ssubscribe", "sunsubscribe", "smessage"},
}

// AppendSubscribed appends the acknowledgement of a subscribe.
func (s *Subscriber[S]) AppendSubscribed(dst []byte, protocol resp.Protocol, kind Kind, name []byte) []byte {
	return s.appendAck(dst, protocol, replyWords[kind].subscribe, kind, name, true)
}

// AppendUnsubscribed appends the acknowledgement of an unsubscribe.
func (s *Subscriber[S]) AppendUnsubscribed(dst []byte, protocol resp.Protocol, kind Kind, name []byte) []byte {
	return s.appendAck(dst, protocol, replyWords[kind].unsubscribe, kind, name, true)
}

// AppendNothingToUnsubscribe appends the acknowledgement of an unsubscribe from
// everything, when there was nothing.
func (s *Subscriber[S]) AppendNothingToUnsubscribe(dst []byte, protocol resp.Protocol, kind Kind) []byte {
	return s.appendAck(dst, protocol, replyWords[kind].unsubscribe, kind, nil, false)
}

func (s *Subscriber[S]) appendAck(dst []byte, protocol resp.Protocol, word string, kind Kind, name []byte, named bool) []byte {
	dst = resp.AppendBulk(protocol.AppendPush(dst, 3), word)
	if named {
		dst = resp.AppendBulk(dst, name)
	} else {
		dst = protocol.AppendNull(dst)
	}
	// Shard channels are counted alone; channels and patterns together.
	count := s.Count(Shard)
	if kind != Shard {
		count = s.Count(Channel) + s.Count(Pattern)
	}
	return resp.AppendInt(dst, int64(count))
}
