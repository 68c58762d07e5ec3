package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/console"
)

func upCommand() *cli.Command {
	var options console.UpOptions
	return &cli.Command{
		Name:      "up",
		Usage:     "run a cluster on this machine, until Ctrl-C",
		ArgsUsage: settingsArgs,
		Description: `Each node is a process of its own on 127.0.0.1, so you can kill one and watch.

slotcast up                                 3 primaries and 3 replicas
slotcast up --shards 8 --replicas 0 --port 7200
slotcast up -- --publish-routing interest   with a setting of slotcast serve`,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "shards", Destination: &options.Shards, Value: 3, Usage: "`NUMBER` of shards"},
			&cli.IntFlag{Name: "replicas", Destination: &options.Replicas, Value: 1, Usage: "`NUMBER` of replicas in each shard"},
			&cli.IntFlag{Name: "port", Destination: &options.Port, Value: firstUpPort, Usage: "the first node's `PORT`"},
			&cli.IntFlag{Name: "http-port", Destination: &options.HTTPPort, DefaultText: "--port + 100", Usage: "the first node's `PORT` for the live page"},
			&cli.StringFlag{Name: "dir", Destination: &options.Dir, DefaultText: "temporary", Usage: "keep the nodes' state and logs in `FOLDER`"},
			&cli.StringFlag{Name: "password", Destination: &options.Password, EnvVars: []string{"SLOTCAST_PASSWORD"}, Usage: "require `PASSWORD` of clients"},
		},
		Before: refuseAllButSettings,
		Action: func(c *cli.Context) error {
			options.Settings = c.Args().Slice()
			options.ToolsAddr = upAddr
			ctx, stop := signal.NotifyContext(c.Context, upSignals()...)
			defer stop()
			return console.Up(ctx, options, c.App.Writer)
		},
	}
}

// upSignals are caught until `up` exits, so that even a second one lets it
// clean up. A closed terminal stops it too, except under nohup.
func upSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}
