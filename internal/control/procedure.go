package control

import (
	"context"
	"errors"
)

// ErrTooLarge refuses a request that encodes to more than MaxBody.
var ErrTooLarge = errors.New("the request is too large for the cluster bus")

// Procedure is a kind of request Q with its answer A.
type Procedure[Q, A any] struct {
	exchange *Exchange
	name     string
	answer   func(request Q) A
}

// NewProcedure registers answer. The asking peer's heartbeats wait for it, so
// it must be quick, and it may see a request twice if a link breaks.
func NewProcedure[Q, A any](x *Exchange, name string, answer func(request Q) A) Procedure[Q, A] {
	x.register(name, func(from Link, e envelope) error {
		request, err := Decode[Q](e.Body)
		if err == nil {
			from.SendControl(Encode(envelope{Call: e.Call, Body: Encode(answer(request))}))
		}
		return err
	})
	return Procedure[Q, A]{x, name, answer}
}

// CallSelf answers a request as a peer would.
func (p Procedure[Q, A]) CallSelf(request Q) A { return p.answer(request) }

// Call asks a peer and waits for its answer, through broken connections, until ctx ends.
func (p Procedure[Q, A]) Call(ctx context.Context, to Link, request Q) (A, error) {
	var none A
	body := Encode(request)
	if len(body) > MaxBody {
		return none, ErrTooLarge
	}
	c := p.exchange.begin(to, envelope{Name: p.name, Body: body})
	defer p.exchange.end(c)
	c.send()
	select {
	case answer := <-c.answer:
		return Decode[A](answer)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

type call struct {
	to      Link
	request envelope
	answer  chan []byte
}

func (c *call) send() { c.to.SendControl(Encode(c.request)) }

func (x *Exchange) begin(to Link, request envelope) *call {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.lastCall++
	request.Call = x.lastCall
	c := &call{to: to, request: request, answer: make(chan []byte, 1)}
	x.calls[request.Call] = c
	return c
}

func (x *Exchange) end(c *call) {
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.calls, c.request.Call)
}

func (x *Exchange) answered(e envelope) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if c := x.calls[e.Call]; c != nil {
		delete(x.calls, e.Call)
		c.answer <- e.Body
	}
}

// Reconnected repeats the open requests to a peer, since they or their answers
// may have been lost.
func (x *Exchange) Reconnected(peer Link) {
	var open []*call
	x.mu.Lock()
	for _, c := range x.calls {
		if c.to == peer {
			open = append(open, c)
		}
	}
	x.mu.Unlock()
	for _, c := range open {
		c.send()
	}
}
