package load

// Dialect is a wire protocol. The generator calls it to set up, and once per
// pipeline or unfamiliar frame, never once per message.
type Dialect interface {
	// Greeting opens a connection.
	Greeting() Request
	// Subscribe subscribes a connection that has made `earlier` subscriptions.
	Subscribe(kind Kind, names []string, earlier int) Request
	// PublishHead is what precedes a message's payload, which CRLF follows.
	// The name starts at nameAt.
	PublishHead(kind Kind, name []byte, payloadSize int) (head []byte, nameAt int)
	// Envelope is what surrounds a pipeline of publishes.
	Envelope() Envelope
	// CountReplies counts the replies to publishes in some complete lines.
	CountReplies(lines []byte) (int, error)
	// Next describes the frame that starts data. It needs only the head of a
	// message, but all of any other frame. An error reply is an error.
	Next(data []byte) (Frame, error)
}

// Kind is a kind of subscription.
type Kind int

// The kinds of subscription. Only channels can be published to.
const (
	Channel Kind = iota
	ShardChannel
	Pattern
)

// Request is bytes to send, and the number of replies that they bring.
type Request struct {
	Bytes   []byte
	Replies int
}

// Envelope is what surrounds a pipeline, and the replies to expect for it.
type Envelope struct {
	Open, Close                           string
	RepliesPerMessage, RepliesPerPipeline int
}

// FrameType tells apart what a server sends.
type FrameType int

// The types of frame.
const (
	Incomplete FrameType = iota
	Message
	Reply
	// Notice is anything that may be ignored.
	Notice
)

// Frame locates one thing that a server sent. A message ends with its payload
// and CRLF.
type Frame struct {
	Type      FrameType
	Size      int
	PayloadAt int
}

const lineEnd = "\r\n"
