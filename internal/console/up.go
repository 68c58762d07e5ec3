package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/slotcast/slotcast/internal/launch"
)

const (
	mostUpNodes     = 256
	httpPortOffset  = 100
	upStartPatience = time.Minute
)

// UpOptions describes a cluster on this machine.
type UpOptions struct {
	Shards, Replicas int
	Port             int    // of the first node
	HTTPPort         int    // of the first node; 0: a little above Port
	Dir              string // empty: temporary
	Password         string
	Settings         []string // flags for every node
	ToolsAddr        string   // the address that the other commands need no --addr for
}

// Up runs a cluster until ctx ends. It prints how to use it, and then what
// happens to its nodes.
func Up(ctx context.Context, options UpOptions, out io.Writer) error {
	cluster, err := options.start(ctx)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	w := &watcher{options: options, cluster: cluster, out: out}
	err = w.run(ctx)
	cluster.Stop()
	w.reportStop()
	return err
}

func (o *UpOptions) size() int { return o.Shards * (1 + o.Replicas) }

func (o *UpOptions) httpAddr(index int) string { return launch.Addr(o.HTTPPort + index) }

func (o *UpOptions) start(ctx context.Context) (*launch.Cluster, error) {
	if err := o.settle(); err != nil {
		return nil, err
	}
	options := launch.Options{
		Shards: o.Shards, Replicas: o.Replicas, FirstPort: o.Port, Dir: o.Dir, Args: o.Settings, Password: o.Password,
		NodeArgs: func(index int) []string { return []string{"--http", o.httpAddr(index)} },
	}
	if o.Password != "" {
		options.Env = []string{"SLOTCAST_REQUIREPASS=" + o.Password} // a flag would show in ps
	}
	ctx, cancel := context.WithTimeout(ctx, upStartPatience)
	defer cancel()
	cluster, err := launch.Start(ctx, options)
	if inUse, ok := errors.AsType[*launch.PortInUseError](err); ok {
		hint := ""
		if inUse.Port == 7000 {
			hint = " (on macOS, AirPlay takes 7000)"
		}
		return nil, fmt.Errorf("%w%s: choose another first port with --port", err, hint)
	}
	if errors.Is(err, launch.ErrPasswordNeeded) {
		return nil, errors.New("the nodes need a password: give it with slotcast up --password")
	}
	return cluster, err
}

// settle checks the options and fills in their defaults.
func (o *UpOptions) settle() (err error) {
	switch {
	case o.Shards < 1:
		return errors.New("--shards must be 1 or more")
	case o.Replicas < 0:
		return errors.New("--replicas must be 0 or more")
	case max(o.Shards, o.Replicas, o.size()) > mostUpNodes:
		return fmt.Errorf("--shards and --replicas make more than %d nodes, too many for one machine", mostUpNodes)
	}
	highest := math.MaxUint16 - o.size() + 1
	if o.Port < 1 || o.Port > highest-launch.BusOffset {
		return fmt.Errorf("--port must be from 1 to %d, since each node's bus is %d above its port", highest-launch.BusOffset, launch.BusOffset)
	}
	if o.HTTPPort == 0 {
		o.HTTPPort = o.Port + max(httpPortOffset, o.size())
	}
	if o.HTTPPort < 1 || o.HTTPPort > highest {
		return fmt.Errorf("--http-port must be from 1 to %d", highest)
	}
	for _, first := range []int{o.Port, o.Port + launch.BusOffset} {
		if o.HTTPPort < first+o.size() && first < o.HTTPPort+o.size() {
			return fmt.Errorf("--http-port overlaps the nodes' ports %d-%d", first, first+o.size()-1)
		}
	}
	if err := o.checkHTTPPorts(); err != nil || o.Dir == "" {
		return err
	}
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	return o.claimDir()
}

// claimDir ties the folder to one shape. Nodes with saved state would keep the
// old shape, and wait for members that never start.
func (o *UpOptions) claimDir() error {
	shape := fmt.Sprintf("--shards %d --replicas %d", o.Shards, o.Replicas)
	path := filepath.Join(o.Dir, "shape")
	switch saved, err := os.ReadFile(path); {
	case err == nil && string(saved) != shape:
		return fmt.Errorf("%s holds a cluster of %s: use that shape, or another --dir", o.Dir, Printable(string(saved)))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(shape), 0o600)
}

func (o *UpOptions) checkHTTPPorts() error {
	if launch.CheckPort(o.Port) != nil {
		return nil // launch reports that, and another --port moves these too
	}
	for index := range o.size() {
		if err := launch.CheckPort(o.HTTPPort + index); err != nil {
			return fmt.Errorf("%w: choose another first port for the live page with --http-port", err)
		}
	}
	return nil
}
