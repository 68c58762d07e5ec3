package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
	"github.com/slotcast/slotcast/slots"
)

const (
	// natsMeshPause lets a new cluster open its pooled routes, and
	// natsInterestPause lets subscriptions spread: NATS acknowledges neither.
	natsMeshPause     = 2 * time.Second
	natsInterestPause = 200 * time.Millisecond
)

func startNATS(ctx context.Context, d *deployment) error {
	route := func(node int) string { return "nats://" + launch.Addr(d.port(node)+launch.BusOffset) }
	var routes []string
	for node := range d.nodes() {
		routes = append(routes, route(node))
	}
	d.dialer.Dialect = natsDialect{}
	err := d.startNodes(ctx, d.dialer.Dialect, func(node int) []string {
		args := []string{"--addr", launch.Host, "--port", strconv.Itoa(d.port(node))}
		if d.cluster {
			args = append(args, "--cluster_name", "compare", "--cluster", route(node), "--routes", strings.Join(routes, ","))
		}
		return args
	})
	d.topology = load.Unsharded(d.addrs()...)
	if err != nil || !d.cluster {
		return err
	}
	d.topology = inShards(d.addrs())
	return pause(ctx, natsMeshPause)
}

// inShards groups nodes as if they were shards, so that clients are placed as
// on the other servers. NATS then routes by interest to just the same nodes.
func inShards(addrs []string) load.Topology {
	topology := make(load.Topology, clusterShards)
	for i, addr := range addrs {
		shard := &topology[i%clusterShards]
		shard.Nodes = append(shard.Nodes, addr)
		shard.Slots.AddRange(slots.Range{Last: slots.Count - 1})
	}
	return topology
}

// natsDialect is core NATS, without verbose acknowledgements or headers. A PING
// after each pipeline stands in for RESP's replies.
type natsDialect struct {
	// unconfirmed leaves the PING out. In lockstep the delivery confirms the
	// publish, and NATS need not pay for a reply that its clients would not ask for.
	unconfirmed bool
}

const natsPing, natsPong = "PING\r\n", "PONG\r\n"

func (natsDialect) Greeting() load.Request {
	const connect = `CONNECT {"verbose":false,"pedantic":false,"echo":false}` + "\r\n"
	return load.Request{Bytes: []byte(connect + natsPing), Replies: 1}
}

func (natsDialect) Subscribe(_ load.Kind, names []string, earlier int) load.Request {
	var request []byte
	for i, name := range names {
		request = fmt.Appendf(request, "SUB %s %d\r\n", name, earlier+i)
	}
	return load.Request{Bytes: append(request, natsPing...), Replies: 1}
}

func (natsDialect) PublishHead(_ load.Kind, name []byte, payloadSize int) (head []byte, nameAt int) {
	return fmt.Appendf(nil, "PUB %s %d\r\n", name, payloadSize), len("PUB ")
}

func (d natsDialect) Envelope() load.Envelope {
	if d.unconfirmed {
		return load.Envelope{}
	}
	return load.Envelope{Close: natsPing, RepliesPerPipeline: 1}
}

func (natsDialect) CountReplies(lines []byte) (int, error) {
	if _, refusal, found := bytes.Cut(lines, []byte("-ERR ")); found {
		return 0, load.Refusal(refusal)
	}
	return bytes.Count(lines, []byte(natsPong)), nil
}

// Next ignores the server's own PINGs: it takes minutes to insist on an answer.
func (natsDialect) Next(data []byte) (load.Frame, error) {
	line := data[:bytes.IndexByte(data, '\n')+1]
	switch {
	case len(line) == 0:
		return load.Frame{}, nil
	case bytes.HasPrefix(line, []byte("MSG ")):
		size, err := strconv.Atoi(string(bytes.TrimSpace(line[bytes.LastIndexByte(line, ' '):])))
		return load.Frame{Type: load.Message, PayloadAt: len(line), Size: len(line) + size + len("\r\n")}, err
	case string(line) == natsPong:
		return load.Frame{Type: load.Reply, Size: len(line)}, nil
	case line[0] == '-':
		return load.Frame{}, load.Refusal(line)
	default:
		return load.Frame{Type: load.Notice, Size: len(line)}, nil
	}
}
