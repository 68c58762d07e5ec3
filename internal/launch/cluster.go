// Package launch runs a slotcast node, or a cluster of any shape, as child
// processes on loopback. The children never outlive their parent.
package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// Options describes what to start. The zero value is one standalone node of
// the running program, on a free port, in a temporary folder.
type Options struct {
	Binary string // default: the running program

	Shards   int  // 0 starts one standalone node
	Replicas int  // for each shard
	Unjoined bool // start the nodes empty, waiting for CLUSTER MEET

	FirstPort int    // the nodes take consecutive ports; default: free ones
	Dir       string // gets a folder for each node; default: temporary, removed by Stop

	Args     []string                 // more settings for every node
	NodeArgs func(index int) []string // more settings for one node; may be nil
	Env      []string                 // more environment variables, as NAME=value
	Password string                   // for the readiness checks, if the settings require one
}

// Size returns the number of nodes.
func (o *Options) Size() int { return max(1, o.Shards*(1+o.Replicas)) }

func (o *Options) formsCluster() bool { return o.Shards > 0 && !o.Unjoined }

// Cluster is a group of nodes that were started together.
type Cluster struct {
	Nodes []*Node // in the order of their ports
	Dir   string

	options  Options
	reserved *Ports // nil if the caller chose the ports
}

// Start starts the nodes and waits, as long as ctx allows, until they are
// ready. They then run until Stop or Kill. On an error nothing is left running;
// a chosen port that is taken gives a *PortInUseError.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c, err := Prepare(options)
	if err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		c.Kill()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	for _, node := range c.Nodes {
		if err := node.Start(); err != nil {
			return err
		}
	}
	return c.WaitReady(ctx)
}

// Prepare settles the nodes' ports, folders and command lines, and starts
// none of them. The caller must still call Stop or Kill.
func Prepare(options Options) (*Cluster, error) {
	c := &Cluster{options: options, Dir: options.Dir}
	if err := c.prepare(); err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) prepare() (err error) {
	o := &c.options
	if o.Binary == "" {
		if o.Binary, err = os.Executable(); err != nil {
			return err
		}
	}
	if err := c.settlePorts(); err != nil {
		return err
	}
	if c.Dir == "" {
		if c.Dir, err = os.MkdirTemp("", "slotcast-"); err != nil {
			return err
		}
	}
	for port := o.FirstPort; port < o.FirstPort+o.Size(); port++ {
		dir := filepath.Join(c.Dir, strconv.Itoa(port))
		c.Nodes = append(c.Nodes, &Node{Binary: o.Binary, Port: port, Dir: dir, Env: o.Env, Password: o.Password})
	}
	for index, node := range c.Nodes {
		node.Args = append(c.clusterArgs(), o.Args...)
		if o.NodeArgs != nil {
			node.Args = append(node.Args, o.NodeArgs(index)...)
		}
	}
	return nil
}

func (c *Cluster) settlePorts() (err error) {
	o := &c.options
	if o.FirstPort == 0 {
		if c.reserved, err = ReservePorts(o.Size()); err != nil {
			return err
		}
		o.FirstPort = c.reserved.First
		return nil
	}
	for port := o.FirstPort; port < o.FirstPort+o.Size(); port++ {
		if err := CheckPort(port); err != nil {
			return err
		}
		if o.Shards == 0 {
			continue
		}
		if err := CheckPort(port + BusOffset); err != nil {
			return fmt.Errorf("the bus of node %d: %w", port, err)
		}
	}
	return nil
}

func (c *Cluster) clusterArgs() []string {
	switch {
	case c.options.formsCluster():
		return []string{"--peers", strings.Join(c.Addrs(), ","), "--replicas", strconv.Itoa(c.options.Replicas)}
	case c.options.Unjoined:
		return []string{"--cluster-enabled", "yes"}
	default:
		return nil
	}
}

// Addrs returns the nodes' addresses for clients.
func (c *Cluster) Addrs() []string {
	addrs := make([]string, len(c.Nodes))
	for index, node := range c.Nodes {
		addrs[index] = node.Addr()
	}
	return addrs
}

// Stop stops all nodes gracefully, waits for them, and gives up the free ports
// and the temporary folder.
func (c *Cluster) Stop() { c.end(func(p *Process) { _ = p.Stop() }) }

// Kill is Stop without the grace.
func (c *Cluster) Kill() { c.end((*Process).Kill) }

func (c *Cluster) end(how func(*Process)) {
	var ending sync.WaitGroup
	for _, node := range c.Nodes {
		if node.Process != nil {
			ending.Go(func() { how(node.Process) })
		}
	}
	ending.Wait()
	c.release()
}

func (c *Cluster) release() {
	if c.reserved != nil {
		c.reserved.Release()
	}
	if c.options.Dir == "" {
		_ = os.RemoveAll(c.Dir)
	}
}
