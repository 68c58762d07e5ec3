package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
)

const (
	// maxClients leaves room above the loads with 10,000 connections.
	maxClients   = "12000"
	formingPause = 50 * time.Millisecond
)

func startSlotcast(ctx context.Context, d *deployment) error {
	args := []string{"serve", "--" + launch.LifelineFlag}
	if d.cluster {
		args = append(args, "--peers", strings.Join(d.addrs(), ","), "--replicas", strconv.Itoa(clusterReplicas))
	}
	if d.byInterest {
		args = append(args, "--publish-routing", "interest")
	}
	if d.busSecret {
		args = append(args, "--cluster-secret", rand.Text()+rand.Text())
	}
	if d.metrics {
		address := launch.Addr(d.sparePort())
		args, d.metricsURL = append(args, "--http", address), "http://"+address+"/metrics"
	}
	if err := d.startRESP(ctx, args); err != nil {
		return err
	}
	return d.configure(ctx)
}

func startRedis(ctx context.Context, d *deployment) error {
	args := []string{"--bind", launch.Host, "--save", "", "--appendonly", "no", "--repl-diskless-sync-delay", "0"}
	if d.cluster {
		args = append(args, "--cluster-enabled", "yes")
	}
	if err := d.startRESP(ctx, args); err != nil {
		return err
	}
	if d.cluster {
		cli := strings.TrimSuffix(d.server.program, "server") + "cli"
		create := slices.Concat([]string{"--cluster", "create"}, d.addrs(),
			[]string{"--cluster-replicas", strconv.Itoa(clusterReplicas), "--cluster-yes"})
		if output, err := exec.CommandContext(ctx, cli, create...).CombinedOutput(); err != nil {
			return fmt.Errorf("creating the cluster: %w: %s", err, output)
		}
	}
	return d.configure(ctx)
}

// startRESP adds the settings that slotcast, Redis and Valkey spell alike.
func (d *deployment) startRESP(ctx context.Context, args []string) error {
	args = slices.Concat(args, d.args, []string{"--maxclients", maxClients})
	if d.tls {
		certFile, keyFile, config, err := writeCertificate(d.dir)
		if err != nil {
			return err
		}
		d.dialer.TLS = config
		args = append(args, "--tls-port", strconv.Itoa(d.sparePort()), "--tls-auth-clients", "no",
			"--tls-cert-file", certFile, "--tls-key-file", keyFile)
	}
	return d.startNodes(ctx, load.RESP{}, func(node int) []string {
		own := append(slices.Clone(args), "--port", strconv.Itoa(d.port(node)))
		if d.proxied {
			own = append(own, "--cluster-announce-bus-port", strconv.Itoa(d.proxyPort(node)))
		}
		return own
	})
}

// configure finishes the setup by commands, and waits until it has taken effect.
func (d *deployment) configure(ctx context.Context) error {
	dialect := load.RESP{RESP3: d.resp3, Multi: d.multi}
	if d.aclUser {
		dialect.User, dialect.Password = "app", rand.Text()
		rules := []string{"on", ">" + dialect.Password, "resetchannels", "&chat.*", "&" + channelPrefix + "*", "+@pubsub", "+@connection"}
		if err := withClient(d.addr(0), func(c *redis.Client) error { return c.ACLSetUser(ctx, dialect.User, rules...).Err() }); err != nil {
			return err
		}
	}
	d.dialer.Dialect = dialect
	d.topology = load.Unsharded(d.addrs()...)
	switch {
	case d.tls:
		d.topology = load.Unsharded(launch.Addr(d.sparePort()))
	case d.replica:
		return withClient(d.addr(1), func(c *redis.Client) error { return d.replicate(ctx, c) })
	case d.cluster:
		for node := range d.nodes() {
			if err := poll(ctx, formingPause, func() error { return d.checkFormed(ctx, node) }); err != nil {
				return err
			}
		}
		return poll(ctx, formingPause, func() error { return load.Probe(ctx, d.topology) })
	}
	return nil
}

func withClient(addr string, use func(*redis.Client) error) error {
	client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, ReadTimeout: startTimeout, MaxRetries: -1})
	defer client.Close()
	return use(client)
}

func (d *deployment) replicate(ctx context.Context, replica *redis.Client) error {
	if err := replica.ReplicaOf(ctx, launch.Host, strconv.Itoa(d.port(0))).Err(); err != nil {
		return err
	}
	return poll(ctx, formingPause, func() error { return expect(replica.Info(ctx, "replication"), "master_link_status:up") })
}

func (d *deployment) checkFormed(ctx context.Context, node int) error {
	err := withClient(d.addr(node), func(c *redis.Client) error { return expect(c.ClusterInfo(ctx), "cluster_state:ok") })
	if err != nil {
		return err
	}
	if d.topology, err = bench.Discover(ctx, console.Target{Addr: d.addr(node)}); err != nil {
		return err
	}
	if found := len(d.topology.Nodes()); found != d.nodes() || len(d.topology) != d.shardCount() {
		return fmt.Errorf("%s sees %d nodes in %d shards", d.addr(node), found, len(d.topology))
	}
	return nil
}

func expect(reply *redis.StringCmd, line string) error {
	if reply.Err() == nil && !strings.Contains(reply.Val(), line) {
		return fmt.Errorf("still no %s", line)
	}
	return reply.Err()
}
