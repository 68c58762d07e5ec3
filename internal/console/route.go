package console

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// retryPause separates attempts, so that waiting for a failover costs little.
const retryPause = 100 * time.Millisecond

// route is the node that a publisher or subscriber talks to, and the others to
// fall back on. go-redis's ClusterClient cannot do this job: it leaves a
// subscriber deaf after a slot move, and sends a publish again when in doubt.
type route struct {
	target Target
	client *redis.Client
	known  []string // the target's address, then the cluster's
	turn   int      // the index in known of the latest fallback
	hops   int      // attempts since the last success
}

// openRoute connects to the target, so that a wrong address or password fails
// at once instead of being retried.
func openRoute(ctx context.Context, target Target) (*route, error) {
	r := &route{target: target, client: target.Client(target.Addr), known: []string{target.Addr}}
	if err := r.client.Ping(ctx).Err(); err != nil && !redis.IsPermissionError(err) {
		r.close()
		return nil, Explain(target.Addr, err)
	}
	r.arrived(ctx)
	return r, nil
}

func (r *route) addr() string { return r.client.Options().Addr }

func (r *route) close() { _ = r.client.Close() }

// arrived records that the present node works, and learns its peers. A
// standalone node has none, and an ACL user may not be allowed to ask.
func (r *route) arrived(ctx context.Context) {
	r.hops = 0
	shards, err := r.target.ReadShards(ctx, r.client)
	if err != nil {
		return
	}
	r.known = r.known[:1]
	for _, node := range allNodes(shards) {
		if !slices.Contains(r.known, node.Addr) {
			r.known = append(r.known, node.Addr)
		}
	}
}

// advance moves on after a failure: to where a redirect points, or else to the
// next node known.
func (r *route) advance(ctx context.Context, failure error) {
	if r.hops++; r.hops > 1 {
		sleep(ctx, retryPause)
	}
	addr, moved := redis.IsMovedError(failure)
	if colon := strings.LastIndexByte(addr, ':'); moved && colon >= 0 {
		addr = announced(addr[:colon], addr[colon+1:], r.client)
	} else {
		r.turn = (r.turn + 1) % len(r.known)
		addr = r.known[r.turn]
	}
	r.close()
	r.client = r.target.Client(addr)
}

// refusal sorts a node's error replies. Those that are temporary may not come
// from another node, or from this one later.
func refusal(err error) (refused, temporary bool) {
	_, refused = errors.AsType[redis.Error](err)
	_, moved := redis.IsMovedError(err)
	return refused, moved || redis.IsClusterDownError(err) || redis.IsTryAgainError(err) || redis.IsLoadingError(err)
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
