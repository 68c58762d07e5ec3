package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/load"
	"github.com/slotcast/slotcast/internal/proxy"
)

const startTimeout = 30 * time.Second

// setup is what a scenario needs from the servers and their clients.
type setup struct {
	// cluster is shards of two nodes, by default three, in place of one node.
	cluster bool
	shards  int
	// proxied puts a proxy in front of each bus port.
	proxied bool
	// args are settings that slotcast, Redis and Valkey spell alike.
	args []string
	// replica adds a REPLICAOF replica to the one node.
	replica bool
	tls     bool
	// aclUser logs in as a user that is limited by command and channel.
	aclUser            bool
	busSecret, metrics bool
	resp3, multi       bool
	// byInterest is slotcast's publish-routing, unless a server's own settings differ.
	byInterest bool
}

const clusterShards, clusterReplicas = 3, 1

func (s setup) shardCount() int { return cmp.Or(s.shards, clusterShards) }

func (s setup) nodes() int {
	switch {
	case s.cluster:
		return s.shardCount() * (1 + clusterReplicas)
	case s.replica:
		return 2
	default:
		return 1
	}
}

// deployment is one server's running processes.
type deployment struct {
	setup
	server    *server
	dir       string
	ports     *launch.Ports
	processes []*launch.Process
	proxies   []*proxy.Proxy
	held      []*load.Conn

	topology load.Topology
	dialer   load.Dialer
	// metricsURL is empty for a server without an HTTP side.
	metricsURL string
	// startup is the time from starting the processes to the first one's answer,
	// and forming until all is ready.
	startup, forming time.Duration
}

func deploy(ctx context.Context, server *server, setup setup) (*deployment, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	d := &deployment{setup: setup, server: server}
	var err error
	if d.ports, err = launch.ReservePorts(2*setup.nodes() + 1); err != nil {
		return nil, err
	}
	if d.dir, err = os.MkdirTemp("", "slotcast-compare-"); err == nil {
		err = d.startProxies()
	}
	if began := time.Now(); err == nil {
		err = server.start(ctx, d)
		d.forming = time.Since(began)
	}
	if err != nil {
		d.stop()
		return nil, fmt.Errorf("starting: %w", err)
	}
	return d, nil
}

func (d *deployment) stop() {
	for _, process := range d.processes {
		process.Kill()
	}
	for _, p := range d.proxies {
		p.Close()
	}
	d.release()
	d.ports.Release()
	_ = os.RemoveAll(d.dir)
}

func (d *deployment) port(node int) int { return d.ports.First + node }

func (d *deployment) addr(node int) string { return launch.Addr(d.port(node)) }

// first is the address at which clients reach the first primary.
func (d *deployment) first() string { return d.topology[0].Nodes[0] }

// sparePort is for TLS or HTTP.
func (d *deployment) sparePort() int { return d.port(d.nodes()) }

func (d *deployment) proxyPort(node int) int { return d.sparePort() + 1 + node + launch.BusOffset }

func (d *deployment) startProxies() error {
	for node := 0; d.proxied && node < d.nodes(); node++ {
		p, err := proxy.Start(launch.Addr(d.proxyPort(node)), launch.Addr(d.port(node)+launch.BusOffset))
		if err != nil {
			return err
		}
		d.proxies = append(d.proxies, p)
	}
	return nil
}

func (d *deployment) addrs() []string {
	addrs := make([]string, d.nodes())
	for node := range addrs {
		addrs[node] = d.addr(node)
	}
	return addrs
}

// startNodes runs the server's program once for each node, in a folder of its
// own, and waits until all of them answer.
func (d *deployment) startNodes(ctx context.Context, dialect load.Dialect, args func(node int) []string) error {
	began := time.Now()
	for node := range d.nodes() {
		cmd := exec.Command(d.server.program, append(args(node), d.server.args...)...)
		cmd.Dir = filepath.Join(d.dir, strconv.Itoa(node))
		cmd.Env = slices.Concat(launch.Environ(), d.server.env)
		if err := os.Mkdir(cmd.Dir, 0o700); err != nil {
			return err
		}
		process, err := launch.StartProcess(cmd, d.logPath(node))
		if err != nil {
			return err
		}
		d.processes = append(d.processes, process)
	}
	for node := range d.nodes() {
		if err := d.awaitAnswer(ctx, dialect, node); err != nil {
			return err
		}
		if node == 0 {
			d.startup = time.Since(began)
		}
	}
	return nil
}

func (d *deployment) logPath(node int) string {
	return filepath.Join(d.dir, strconv.Itoa(node), "log")
}

func (d *deployment) awaitAnswer(ctx context.Context, dialect load.Dialect, node int) error {
	return poll(ctx, time.Millisecond, func() error {
		if !d.processes[node].Running() {
			log, _ := os.ReadFile(d.logPath(node))
			return finalError{fmt.Errorf("the server ended: %s", log[max(len(log)-300, 0):])}
		}
		conn, err := load.Dialer{Dialect: dialect}.Dial(ctx, d.addr(node))
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Subscribe(ctx, load.Channel, []string{"ready"})
	})
}

// finalError ends a poll.
type finalError struct{ error }

// poll calls check until it succeeds, and returns its last error otherwise.
func poll(ctx context.Context, interval time.Duration, check func() error) error {
	for {
		err := check()
		if _, final := errors.AsType[finalError](err); err == nil || final || pause(ctx, interval) != nil {
			return err
		}
	}
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// hold opens a connection that stays until release, and subscribes it.
func (d *deployment) hold(ctx context.Context, kind load.Kind, names []string) (*load.Conn, error) {
	return d.listen(ctx, d.first(), kind, names...)
}

// listen is hold on any node.
func (d *deployment) listen(ctx context.Context, addr string, kind load.Kind, names ...string) (*load.Conn, error) {
	conn, err := d.dialer.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	d.held = append(d.held, conn)
	return conn, conn.Subscribe(ctx, kind, names)
}

func (d *deployment) release() {
	for _, conn := range d.held {
		conn.Close()
	}
	d.held = nil
}

// cpu returns the CPU time of all the processes so far. It adds up the
// scheduler's nanoseconds, since /proc/PID/stat counts in steps of 10 ms.
func (d *deployment) cpu() (time.Duration, error) {
	var total time.Duration
	for _, process := range d.processes {
		threads, err := procfs.AllThreads(process.PID())
		if err != nil {
			return 0, err
		}
		for _, thread := range threads {
			stat, err := thread.Schedstat()
			if err != nil {
				return 0, err
			}
			total += time.Duration(stat.RunningNanoseconds)
		}
	}
	return total, nil
}

// resident returns the first process's resident bytes.
func (d *deployment) resident() (float64, error) {
	process, err := procfs.NewProc(d.processes[0].PID())
	if err != nil {
		return 0, err
	}
	memory, err := process.ProcSMapsRollup()
	return float64(memory.Rss), err
}
