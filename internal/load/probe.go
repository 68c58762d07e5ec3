package load

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Probe reports an error unless a classic message gets from every node to every
// node. Nothing else shows that a new Redis or Valkey cluster is whole: they say
// "ok" and "connected" before their links work, and drop messages until then.
func Probe(ctx context.Context, topology Topology) error {
	const duration, patience = 20 * time.Millisecond, 500 * time.Millisecond
	nodes := len(topology.Nodes())
	session, err := Open(ctx, Config{
		Shape:        Shape{Publishers: nodes, Pipeline: 1, Channels: 1, Subscribers: nodes, Payload: stampSize, Placement: OnAllNodes},
		Dialer:       Dialer{Dialect: RESP{}},
		Topology:     topology,
		Prefix:       "probe:",
		Threads:      1, // so that all publishers send, or none
		DrainTimeout: patience,
	})
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.Run(ctx, duration)
	if err == nil && result.Published == 0 {
		return errors.New("the probe ended before it sent anything")
	}
	return cmp.Or(err, result.Fault())
}
