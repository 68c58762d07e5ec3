package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// publishPatience is how long a message waits for some node to take it.
	publishPatience = 10 * time.Second
	// longestLine is the most that a node accepts by default.
	longestLine = 512 << 20
)

// PubOptions says where to publish.
type PubOptions struct {
	Channel string
	Shard   bool
}

// Pub publishes one message, and says in notices who took it.
func Pub(ctx context.Context, target Target, options PubOptions, message string, notices io.Writer) error {
	route, err := openRoute(ctx, target)
	if err != nil {
		return err
	}
	defer route.close()
	receivers, err := options.publish(ctx, route, message, notices)
	if err != nil {
		return err
	}
	fmt.Fprintf(notices, "published on %s, to %s on that node\n", Printable(route.addr()), Plural(receivers, "subscriber"))
	return nil
}

// PubLines publishes each line of in, without its line ending, until in or ctx
// ends. It stops at the first line that it cannot be sure of.
func PubLines(ctx context.Context, target Target, options PubOptions, in io.Reader, notices io.Writer) error {
	route, err := openRoute(ctx, target)
	if err != nil {
		return err
	}
	defer route.close()
	lines := bufio.NewScanner(interruptible(ctx, in))
	lines.Buffer(nil, longestLine)
	count := 0
	for ; lines.Scan() && ctx.Err() == nil; count++ {
		line := lines.Text()
		if count == 0 {
			line = strings.TrimPrefix(line, "\ufeff")
		}
		if _, err := options.publish(ctx, route, line, notices); err != nil {
			return fmt.Errorf("line %d: %w", count+1, err)
		}
	}
	if err := lines.Err(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("line %d: %w", count+1, err)
	}
	fmt.Fprintln(notices, "published", Plural(count, "message"))
	return nil
}

// interruptible returns a reader that fails once ctx ends. A read of standard
// input cannot be cancelled, so its goroutine may last as long as the process.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	return reader
}

// publish tries other nodes only while the message has certainly not been
// published, so it never repeats one.
func (o PubOptions) publish(ctx context.Context, route *route, message string, notices io.Writer) (int64, error) {
	command := "publish"
	if o.Shard {
		command = "spublish"
	}
	deadline, saidWaiting := time.Now().Add(publishPatience), false
	for {
		receivers, err := route.client.Do(ctx, command, o.Channel, message).Int64()
		if err == nil {
			if route.hops > 0 {
				route.arrived(ctx)
			}
			return receivers, nil
		}
		refused, temporary := refusal(err)
		if !refused && !neverConnected(err) {
			return 0, fmt.Errorf("%w; the message may or may not have been published", Explain(route.addr(), err))
		}
		if refused && !temporary || time.Now().After(deadline) || ctx.Err() != nil {
			return 0, fmt.Errorf("not published: %s: %s", Printable(route.addr()), cause(err))
		}
		if _, moved := redis.IsMovedError(err); !moved && !saidWaiting {
			fmt.Fprintf(notices, "cannot publish on %s: %s; still trying\n", Printable(route.addr()), cause(err))
			saidWaiting = true
		}
		route.advance(ctx, err)
	}
}

func neverConnected(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}
