// Package control gives the bus's control connection typed messages: a [Topic]
// for one-way notices and a [Procedure] for requests that want an answer. Each
// has a name, so that any package can add its own. Messages are msgpack, and a
// name or field that a node does not know is ignored.
package control

import (
	"math/rand/v2"
	"sync"
)

// Link is the way to one peer, such as a *bus.Peer. It keeps payloads in order
// and may lose them when it breaks.
type Link interface {
	ID() string
	SendControl(payload []byte)
}

// MaxBody is the most that a message may encode to.
const MaxBody = 15 << 20

type envelope struct {
	_struct struct{} `codec:",toarray"` //nolint:unused // read by the codec
	// Name is empty in an answer.
	Name string
	// Call pairs an answer with its request, and is zero in a notice.
	Call uint64
	Body []byte
}

// Exchange routes what arrives from peers to the topics, procedures and calls
// that wait for it.
type Exchange struct {
	mu       sync.Mutex
	handlers map[string]func(from Link, e envelope) error
	calls    map[uint64]*call
	lastCall uint64
}

// NewExchange returns an Exchange with nothing registered.
func NewExchange() *Exchange {
	return &Exchange{
		handlers: map[string]func(Link, envelope) error{},
		calls:    map[uint64]*call{},
		// An answer meant for this node's previous process must match no call.
		lastCall: rand.Uint64() >> 1,
	}
}

func (x *Exchange) register(name string, handler func(Link, envelope) error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.handlers[name] = handler
}

// Receive handles one payload from a peer, on the caller's goroutine.
func (x *Exchange) Receive(from Link, payload []byte) error {
	e, err := Decode[envelope](payload)
	if err != nil {
		return err
	}
	if e.Name == "" {
		x.answered(e)
		return nil
	}
	x.mu.Lock()
	handler := x.handlers[e.Name]
	x.mu.Unlock()
	if handler == nil {
		return nil
	}
	return handler(from, e)
}

// Topic is a kind of notice, which is lost if its link breaks.
type Topic[M any] struct{ name string }

// NewTopic registers handle, which gets each peer's notices in order. The
// peer's heartbeats wait for it, so it must be quick.
func NewTopic[M any](x *Exchange, name string, handle func(from Link, notice M)) Topic[M] {
	x.register(name, func(from Link, e envelope) error {
		notice, err := Decode[M](e.Body)
		if err == nil {
			handle(from, notice)
		}
		return err
	})
	return Topic[M]{name}
}

// Send queues a notice, without waiting.
func (t Topic[M]) Send(to Link, notice M) {
	to.SendControl(Encode(envelope{Name: t.name, Body: Encode(notice)}))
}
