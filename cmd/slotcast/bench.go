package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/slotcast/slotcast/internal/bench"
	"github.com/slotcast/slotcast/internal/load"
)

// benchFlags holds the command line of `slotcast bench`.
type benchFlags struct {
	bench.Options
	connection     connection
	nodes          cli.IntSlice
	colocate, json bool
	reportPath     string
}

func benchCommand() *cli.Command {
	var f benchFlags
	return &cli.Command{
		Name:      "bench",
		Usage:     "put one load on a cluster with PUBLISH and with SPUBLISH, and compare",
		ArgsUsage: settingsArgs,
		Description: `Without --addr it starts a temporary cluster, and adds a column for interest routing.
It exits with status 1 if a message was lost, repeated or reordered.

slotcast bench                                        3 primaries and 3 replicas
slotcast bench --nodes 4,8,16,32 --report storm.html  watch the storm grow
slotcast bench --addr 127.0.0.1:7000 --rate 50000     latency on slotcast, Redis or Valkey`,
		Flags:  append(f.flags(), f.connection.flags("")...),
		Before: refuseAllButSettings,
		Action: f.run,
	}
}

func (f *benchFlags) flags() []cli.Flag {
	const shape, own, output = "Load", "Temporary cluster", "Output"
	return []cli.Flag{
		&cli.DurationFlag{Category: shape, Name: "duration", Destination: &f.Duration, Value: 5 * time.Second, Usage: "how long each run publishes, as a `TIME`"},
		&cli.IntFlag{Category: shape, Name: "publishers", Destination: &f.Shape.Publishers, DefaultText: "1 per node", Usage: "`NUMBER` of publishing connections"},
		&cli.IntFlag{Category: shape, Name: "channels", Destination: &f.Shape.Channels, DefaultText: "2 per node", Usage: "`NUMBER` of channels"},
		&cli.IntFlag{Category: shape, Name: "subscribers", Destination: &f.Shape.Subscribers, Value: 2, Usage: "`NUMBER` of subscribers of each channel"},
		&cli.BoolFlag{Category: shape, Name: "colocate", Destination: &f.colocate, DisableDefaultText: true, Usage: "put each channel's subscribers on one node, not across its shard"},
		&cli.IntFlag{Category: shape, Name: "payload", Destination: &f.Shape.Payload, Value: 100, Usage: "`BYTES` in a message"},
		&cli.IntFlag{Category: shape, Name: "pipeline", Destination: &f.Shape.Pipeline, Value: 256, Usage: "`NUMBER` of messages that a publisher sends before it awaits the replies"},
		&cli.IntFlag{Category: shape, Name: "rate", Destination: &f.Shape.Rate, DefaultText: "full speed", Usage: "publish `NUMBER` messages a second in all, and measure latency"},
		&cli.StringFlag{Category: shape, Name: "prefix", Destination: &f.Prefix, Value: "bench:", Usage: "start channel names with `TEXT`"},
		&cli.DurationFlag{Category: shape, Name: "drain-timeout", Destination: &f.DrainTimeout, Value: load.DefaultDrainTimeout, Usage: "count the rest as lost when nothing has arrived for this `TIME`"},
		&cli.IntSliceFlag{Category: own, Name: "nodes", Destination: &f.nodes, Value: cli.NewIntSlice(6), Usage: "start clusters of these `SIZES` in turn, such as 4,8,16"},
		&cli.IntFlag{Category: own, Name: "replicas", Destination: &f.Replicas, Value: 1, Usage: "`NUMBER` of replicas in each shard"},
		&cli.BoolFlag{Category: output, Name: "json", Destination: &f.json, DisableDefaultText: true, Usage: "print JSON instead of a table"},
		&cli.StringFlag{Category: output, Name: "report", Destination: &f.reportPath, Usage: "also write a page with charts to `FILE`.html"},
	}
}

func (f *benchFlags) run(c *cli.Context) error {
	if err := f.complete(c); err != nil {
		return err
	}
	report, err := bench.Measure(c.Context, f.Options)
	if len(report.Runs) == 0 {
		return err
	}
	return errors.Join(err, report.Fault(), f.write(report, c.App.Writer))
}

// complete fills in the options that are not simply a flag, and checks them all.
func (f *benchFlags) complete(c *cli.Context) (err error) {
	f.Settings = c.Args().Slice()
	f.Nodes = slices.Compact(slices.Sorted(slices.Values(f.nodes.Value())))
	f.Shape.Placement = load.OnShard
	if f.colocate {
		f.Shape.Placement = load.OnOneNode
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		f.Progress = os.Stderr
	}
	for _, name := range []string{"publishers", "channels"} {
		if c.IsSet(name) && c.Int(name) == 0 {
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	if f.connection.addr == "" {
		if slices.ContainsFunc([]string{"user", "tls", "cacert", "cert", "key"}, c.IsSet) {
			return errors.New("--user and the TLS flags need --addr")
		}
	} else if c.IsSet("nodes") || c.IsSet("replicas") || c.Args().Present() {
		return errors.New("--nodes, --replicas and settings are for a temporary cluster, so they cannot go with --addr or SLOTCAST_ADDR")
	} else if f.Target, err = f.connection.resolve(); err != nil {
		return err
	}
	if err := f.Validate(); err != nil {
		return err
	}
	return f.checkReportPath()
}

// checkReportPath fails before the runs rather than after them.
func (f *benchFlags) checkReportPath() error {
	if f.reportPath == "" {
		return nil
	}
	if err := unix.Access(filepath.Dir(f.reportPath), unix.W_OK); err != nil {
		return fmt.Errorf("--report: cannot write in %s: %w", filepath.Dir(f.reportPath), err)
	}
	return nil
}

func (f *benchFlags) write(report *bench.Report, out io.Writer) error {
	write := report.WriteTable
	if f.json {
		write = report.WriteJSON
	}
	if err := write(out); err != nil || f.reportPath == "" {
		return err
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(f.reportPath, page.Bytes(), 0o644)
}
