package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/slotcast/slotcast/slots"
)

// A subscriber pings all the time, so a long silence means that its node is lost.
const (
	pingInterval = time.Second
	silenceLimit = 4 * time.Second
)

var (
	errSlotMoved = errors.New("the slot moved")
	errSilent    = errors.New("the node does not answer")
	errEnough    = errors.New("enough messages")
)

// SubOptions says what to listen to, and how to print it.
type SubOptions struct {
	Channels       []string
	Shard, Pattern bool
	Raw            bool   // print payloads alone, unescaped
	Count          uint64 // stop after so many messages; 0: never
}

// Sub prints messages to out until ctx ends. It subscribes again whenever it
// loses a subscription, and says so in notices.
func Sub(ctx context.Context, target Target, options SubOptions, out, notices io.Writer) error {
	group, listening := errgroup.WithContext(ctx)
	lines := make(chan string, 256)
	var listeners sync.WaitGroup
	for _, channels := range options.connections() {
		l := &listener{options: options, channels: channels, lines: lines, notices: notices}
		listeners.Add(1)
		group.Go(func() error {
			defer listeners.Done()
			return l.run(listening, target)
		})
	}
	group.Go(func() error { return printLines(out, lines, options.Count) })
	listeners.Wait()
	close(lines)
	if err := group.Wait(); ctx.Err() == nil && !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// connections divides the channels among connections: one for each slot of
// shard channels, since slots move independently.
func (o SubOptions) connections() map[slots.Slot][]string {
	groups := map[slots.Slot][]string{}
	for _, channel := range o.Channels {
		var slot slots.Slot
		if o.Shard {
			slot = slots.Of([]byte(channel))
		}
		if !slices.Contains(groups[slot], channel) {
			groups[slot] = append(groups[slot], channel)
		}
	}
	return groups
}

func (o SubOptions) format(message *redis.Message) string {
	if o.Raw {
		return message.Payload + "\n"
	}
	return Printable(message.Channel) + "\t" + Printable(message.Payload) + "\n"
}

func printLines(out io.Writer, lines <-chan string, limit uint64) error {
	var count uint64
	for line := range lines {
		if _, err := io.WriteString(out, line); err != nil {
			return err
		}
		if count++; count == limit {
			return errEnough
		}
	}
	return nil
}

// listener keeps one connection subscribed to its channels.
type listener struct {
	options  SubOptions
	channels []string
	lines    chan<- string
	notices  io.Writer

	route         *route
	subscribed    bool
	wasSubscribed bool
	saidWaiting   bool
}

func (l *listener) run(ctx context.Context, target Target) (err error) {
	if l.route, err = openRoute(ctx, target); err != nil {
		return err
	}
	defer l.route.close()
	for ctx.Err() == nil {
		err := l.listen(ctx)
		if refused, temporary := refusal(err); ctx.Err() != nil || refused && !temporary {
			return Explain(l.route.addr(), err)
		}
		l.reportFailure(err)
		l.route.advance(ctx, err)
	}
	return ctx.Err()
}

// listen subscribes on the route's present node, and passes messages on until
// that fails.
func (l *listener) listen(ctx context.Context) error {
	subscription := l.route.client.Subscribe(ctx)
	if err := l.subscribe(ctx, subscription); err != nil {
		_ = subscription.Close()
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var pinger sync.WaitGroup
	pinger.Go(func() {
		defer subscription.Close() // which also interrupts a receive
		for sleep(ctx, pingInterval); ctx.Err() == nil; sleep(ctx, pingInterval) {
			_ = subscription.Ping(ctx) // the receiver meets the same failure
		}
	})
	defer pinger.Wait()
	defer stop()

	for {
		received, err := l.receive(ctx, subscription)
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *redis.Message:
			select {
			case l.lines <- l.options.format(received):
			case <-ctx.Done():
			}
		case *redis.Subscription:
			if received.Kind == "sunsubscribe" {
				return errSlotMoved
			}
			if received.Count == len(l.channels) {
				l.route.arrived(ctx)
				l.reportSubscribed()
			}
		}
	}
}

func (l *listener) subscribe(ctx context.Context, subscription *redis.PubSub) error {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	switch {
	case l.options.Shard:
		return subscription.SSubscribe(ctx, l.channels...)
	case l.options.Pattern:
		return subscription.PSubscribe(ctx, l.channels...)
	default:
		return subscription.Subscribe(ctx, l.channels...)
	}
}

func (l *listener) receive(ctx context.Context, subscription *redis.PubSub) (any, error) {
	received, err := subscription.ReceiveTimeout(ctx, silenceLimit)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errSilent
	case l.subscribed && redis.IsPermissionError(err): // may not PING, but the node lives
		return &redis.Pong{}, nil
	}
	return received, err
}

func (l *listener) reportSubscribed() {
	if l.wasSubscribed {
		fmt.Fprintf(l.notices, "subscribed again to %s; messages published meanwhile were missed\n", l.subject())
	} else {
		fmt.Fprintf(l.notices, "subscribed to %s\n", l.subject())
	}
	l.subscribed, l.wasSubscribed, l.saidWaiting = true, true, false
}

// reportFailure speaks once for each outage, and not for a mere redirect.
func (l *listener) reportFailure(err error) {
	_, moved := redis.IsMovedError(err)
	switch {
	case l.subscribed:
		fmt.Fprintf(l.notices, "lost %s: %s\n", l.subject(), cause(err))
	case !l.saidWaiting && !moved:
		fmt.Fprintf(l.notices, "cannot subscribe to %s: %s; still trying\n", l.subject(), cause(err))
	default:
		return
	}
	l.subscribed, l.saidWaiting = false, true
}

// subject names the channels and the node, for a notice.
func (l *listener) subject() string {
	return Printable(strings.Join(l.channels, ", ")) + " on " + Printable(l.route.addr())
}
