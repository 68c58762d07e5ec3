package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// link hands payloads straight to another Exchange, unless it is down.
type link struct {
	to   *Exchange
	back *link
	down bool
}

func (*link) ID() string { return "peer" }

func (l *link) SendControl(payload []byte) {
	if !l.down {
		_ = l.to.Receive(l.back, payload)
	}
}

func connect() (here, there *Exchange, out *link) {
	here, there = NewExchange(), NewExchange()
	out = &link{to: there}
	out.back = &link{to: here, back: out}
	return here, there, out
}

func TestNoticesReachTheirTopic(t *testing.T) {
	here, there, out := connect()
	var got []string
	NewTopic(there, "words", func(_ Link, word string) { got = append(got, word) })
	NewTopic(here, "words", func(Link, string) {}).Send(out, "first")
	NewTopic(here, "unknown", func(Link, string) {}).Send(out, "ignored")
	NewTopic(here, "words", func(Link, string) {}).Send(out, "\x00\xff")
	if !slices.Equal(got, []string{"first", "\x00\xff"}) {
		t.Fatalf("got %q", got)
	}
}

func TestACallSurvivesLossInEitherDirection(t *testing.T) {
	for name, broken := range map[string]func(*link) *link{
		"request": func(out *link) *link { return out },
		"answer":  func(out *link) *link { return out.back },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				here, there, out := connect()
				NewProcedure(there, "upper", strings.ToUpper)
				upper := NewProcedure(here, "upper", strings.ToUpper)
				broken(out).down = true
				go func() {
					synctest.Wait()
					broken(out).down = false
					here.Reconnected(out)
				}()
				if got, err := upper.Call(t.Context(), out, "hi"); got != "HI" || err != nil {
					t.Fatalf("got %q, %v", got, err)
				}
			})
		})
	}
}

func TestCallsThatCannotSucceedEnd(t *testing.T) {
	here, _, out := connect()
	upper := NewProcedure(here, "upper", strings.ToUpper)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := upper.Call(ctx, out, "unanswered"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an unanswered call gave %v", err)
	}
	if _, err := upper.Call(t.Context(), out, strings.Repeat("x", MaxBody)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a huge call gave %v", err)
	}
	if len(here.calls) != 0 {
		t.Errorf("%d calls are still held", len(here.calls))
	}
}

func TestNothingCarriesOverBetweenMessages(t *testing.T) {
	first, second := Encode("first"), Encode("second")
	for range 20 { // pools may drop what they are given
		if got, err := Decode[string](slices.Concat(first, second)); got != "first" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
		if got, err := Decode[string](nil); err == nil {
			t.Fatalf("no input gave %q", got)
		}
		if got, err := Decode[string](second); got != "second" || err != nil {
			t.Fatalf("after an error: got %q, %v", got, err)
		}
	}
}

func TestALongMessageIsNotCopiedAgainAndAgain(t *testing.T) {
	encoded := Encode(make([]byte, 100<<10))
	allocations := testing.AllocsPerRun(10, func() {
		if got, err := Decode[[]byte](encoded); len(got) != 100<<10 || err != nil {
			t.Fatalf("got %d bytes, %v", len(got), err)
		}
	})
	if allocations > 20 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(Encode(envelope{Name: "count", Call: 1, Body: Encode([]string{"a"})}))
	f.Add([]byte{0xdd, 0x7f, 0xff, 0xff, 0xff})
	_, there, out := connect()
	NewProcedure(there, "count", func(words []string) int { return len(words) })
	f.Fuzz(func(_ *testing.T, payload []byte) { out.SendControl(payload) })
}
