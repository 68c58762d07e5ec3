package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/slotcast/slotcast/resp"
)

const (
	pollInterval = 20 * time.Millisecond
	askTimeout   = 5 * time.Second
)

// ErrPasswordNeeded says that a cluster cannot be checked without Options.Password.
var ErrPasswordNeeded = errors.New("the nodes need a password")

// WaitListening waits until the node answers a command, if only with a refusal.
// It fails at once if the node ends.
func (n *Node) WaitListening(ctx context.Context) error {
	return n.poll(ctx, func() error {
		_, err := n.ask("PING")
		return err
	})
}

// WaitReady waits until every node serves. In a cluster that forms by itself,
// each must also be connected to all the others and know their roles.
func (c *Cluster) WaitReady(ctx context.Context) error {
	for _, node := range c.Nodes {
		if err := node.WaitListening(ctx); err != nil {
			return err
		}
	}
	if !c.options.formsCluster() {
		return nil
	}
	for _, node := range c.Nodes {
		if err := node.poll(ctx, func() error { return c.checkFormed(node) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) checkFormed(node *Node) error {
	answer, err := node.ask("CLUSTER INFO", "CLUSTER NODES")
	if err != nil {
		return err
	}
	if strings.Contains(answer, "-NOAUTH") {
		return ErrPasswordNeeded
	}
	if !strings.Contains(answer, "cluster_state:ok") {
		return errors.New("its cluster_state is not ok")
	}
	healthy, replicas := 0, 0
	for line := range strings.Lines(answer) {
		const flagsField, linkField = 2, 7
		fields := strings.Fields(line)
		if len(fields) <= linkField || fields[linkField] != "connected" {
			continue
		}
		switch strings.TrimPrefix(fields[flagsField], "myself,") {
		case "master":
			healthy++
		case "slave":
			healthy++
			replicas++
		}
	}
	if healthy < len(c.Nodes) || replicas < c.options.Shards*c.options.Replicas {
		return fmt.Errorf("it sees %d of %d nodes, %d of them as replicas", healthy, len(c.Nodes), replicas)
	}
	return nil
}

func (n *Node) poll(ctx context.Context, check func() error) error {
	for {
		err := check()
		if err == nil || errors.Is(err, ErrPasswordNeeded) {
			return err
		}
		select {
		case <-n.Exited():
			return n.exitError()
		case <-ctx.Done():
			return fmt.Errorf("the node on port %d is not ready: %w: %w", n.Port, err, ctx.Err())
		case <-time.After(pollInterval):
		}
	}
}

// ask sends inline commands on a new connection, and returns the raw replies.
func (n *Node) ask(commands ...string) (string, error) {
	conn, err := net.DialTimeout("tcp", n.Addr(), askTimeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(askTimeout))

	request := strings.Join(commands, "\r\n") + "\r\nQUIT\r\n"
	if n.Password != "" {
		request = string(resp.AppendCommand(nil, "AUTH", n.Password)) + request
	}
	if _, err := io.WriteString(conn, request); err != nil {
		return "", err
	}
	answer, err := io.ReadAll(conn)
	if err == nil && len(answer) == 0 {
		err = io.ErrUnexpectedEOF
	}
	return string(answer), err
}
