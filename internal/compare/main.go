// Compare measures slotcast beside whichever of Redis, Valkey and NATS are
// installed, and prints the medians and ratios as Markdown. `make compare` runs
// it. It reads CPU time and memory from /proc, so it needs Linux.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/load"
)

// options are the command line.
type options struct {
	binary, baseline, args string
	loads, servers         cli.StringSlice
	rounds, threads        int
	duration               time.Duration
	jsonPath, chartPath    string
	profilePath            string
	list                   bool
}

func main() {
	var o options
	app := &cli.App{
		Name:            "compare",
		Usage:           "measure slotcast beside Redis, Valkey and NATS, found under $PEERS_DIR or on PATH",
		HideHelpCommand: true,
		Flags:           o.flags(),
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("unexpected argument %q", c.Args().First())
			}
			return o.run(c.Context)
		},
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := app.RunContext(ctx, os.Args)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func (o *options) flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "slotcast", Value: "bin/slotcast", Destination: &o.binary, Usage: "the `BINARY` to measure"},
		&cli.StringFlag{Name: "args", Destination: &o.args, Usage: "more `SETTINGS` for each slotcast node, split at spaces"},
		&cli.StringFlag{Name: "baseline", Destination: &o.baseline, Usage: "another slotcast `BINARY`, to compare with instead of the peers"},
		&cli.StringSliceFlag{Name: "loads", Value: cli.NewStringSlice("targets", "crosscheck"), Destination: &o.loads, Usage: "`NAMES` of loads or suites; see --list"},
		&cli.StringSliceFlag{Name: "servers", Destination: &o.servers, Usage: "`NAMES` of servers, instead of each suite's own; see --list"},
		&cli.IntFlag{Name: "rounds", Destination: &o.rounds, DefaultText: "1 to 5, by load", Usage: "how often to measure each server"},
		&cli.DurationFlag{Name: "duration", Value: time.Second, Destination: &o.duration, Usage: "how long each round publishes"},
		&cli.IntFlag{Name: "threads", Destination: &o.threads, DefaultText: "half of the cores", Usage: "threads of the load generator"},
		&cli.StringFlag{Name: "json", Destination: &o.jsonPath, Usage: "write every round's figures to `FILE`"},
		&cli.StringFlag{Name: "chart", Destination: &o.chartPath, Usage: "write the ratios of the loads with a target to an SVG `FILE`"},
		&cli.StringFlag{Name: "cpuprofile", Destination: &o.profilePath, Usage: "write a CPU profile of the load generator to `FILE`"},
		&cli.BoolFlag{Name: "list", Destination: &o.list, Usage: "list the suites, loads and servers"},
	}
}

func (o *options) run(ctx context.Context) error {
	if o.list {
		o.printList()
		return nil
	}
	if o.rounds < 0 || o.threads < 0 {
		return fmt.Errorf("--rounds and --threads cannot be negative")
	}
	if err := load.ValidateDuration(o.duration); err != nil {
		return err
	}
	matches, err := o.plan()
	if err != nil {
		return err
	}
	if o.profilePath != "" {
		file, err := os.Create(o.profilePath)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	results := newResults(matches, o.duration)
	for _, match := range matches {
		rows := match.play(ctx)
		if ctx.Err() != nil {
			break
		}
		results.Rows = append(results.Rows, rows...)
	}
	if err := o.write(results); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return results.subjectFailure()
}

func (o *options) write(results *results) error {
	fmt.Print(results.markdown())
	for _, output := range []struct {
		path   string
		render func() ([]byte, error)
	}{{o.jsonPath, results.json}, {o.chartPath, results.chart}} {
		if output.path == "" {
			continue
		}
		content, err := output.render()
		if err != nil {
			return err
		}
		if err := os.WriteFile(output.path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (o *options) printList() {
	for _, suite := range suites() {
		fmt.Printf("%s (beside %s)\n", suite.name, strings.Join(suite.rivals, ", "))
		for _, scenario := range suite.scenarios {
			fmt.Printf("  %-18s %s\n", scenario.name, scenario.about)
		}
	}
	fmt.Println("servers")
	for _, server := range o.allServers() {
		fmt.Printf("  %-18s %s\n", server.name, server.about)
	}
}
