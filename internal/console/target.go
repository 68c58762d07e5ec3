// Package console is what a person runs beside a cluster: up, sub, pub, status,
// health and secret. It talks to nodes as any application would, through go-redis.
package console

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	dialTimeout = 2 * time.Second
	// replyTimeout is well above the node timeout, for which a node may hold
	// back a publisher or a subscribe's acknowledgement.
	replyTimeout = 10 * time.Second
)

// Target is a node to start from, and how to log in to it and its peers.
type Target struct {
	Addr           string
	User, Password string
	TLS            *tls.Config // nil for plain TCP
}

// go-redis would log the errors that it also returns.
var silenceLibrary = sync.OnceFunc(logging.Disable)

// Client returns a client for one node. It never retries by itself, which
// could publish a message twice.
func (t Target) Client(addr string) *redis.Client {
	silenceLibrary()
	return redis.NewClient(&redis.Options{
		Addr: addr, Username: t.User, Password: t.Password, TLSConfig: t.TLS,
		Protocol: 2, PoolSize: 1, MaxRetries: -1, DialerRetries: 1,
		DialTimeout: dialTimeout, ReadTimeout: replyTimeout, ContextTimeoutEnabled: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	})
}

// Explain words an error from the node at addr for a person.
func Explain(addr string, err error) error {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("nothing listens on %s: start a cluster with slotcast up, or name a node with --addr", addr)
	case redis.HasErrorPrefix(err, "NOAUTH"):
		return fmt.Errorf("%s needs a password: give it with --password or SLOTCAST_PASSWORD", addr)
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET):
		return fmt.Errorf("%s closed the connection: if that port uses TLS, check --tls and --cert", addr)
	default:
		return fmt.Errorf("%s: %s", addr, cause(err))
	}
}

// cause is an error's text without the addresses that net puts before it.
func cause(err error) string {
	if errors.Is(err, io.EOF) {
		return "the node closed the connection"
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err
	}
	return Printable(err.Error())
}
