package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/launch"
	"github.com/slotcast/slotcast/internal/logging"
	"github.com/slotcast/slotcast/internal/node"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run one node",
		Description: `Settings have Redis's names and spellings. They come from --config, then from
SLOTCAST_* variables, then from flags; a later source wins.

slotcast serve                         a standalone server on 127.0.0.1:6379
slotcast serve --config redis.conf     settings from a file
slotcast serve --cluster-enabled yes   an empty node, for redis-cli --cluster
slotcast serve --port 7000 --dir a --peers 127.0.0.1:7000,127.0.0.1:7001
                                       one of two nodes that find each other`,
		Flags: append(config.Flags(), &cli.BoolFlag{Name: launch.LifelineFlag, Hidden: true}),
		Before: func(c *cli.Context) error {
			if c.Args().Present() { // not quoted, since it may be part of a password
				return usageError(c, "unexpected argument: serve takes only flags, and a config file goes after --config")
			}
			return nil
		},
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	settings, err := config.Load(c)
	if err != nil {
		return err
	}
	log, err := logging.Open(settings.Current().LogFile)
	if err != nil {
		return err
	}
	defer log.Close()
	logging.SetLevel(settings.Current().LogLevel)
	settings.OnChange(func(_, next *config.Settings) error {
		logging.SetLevel(next.LogLevel)
		return nil
	})

	signal.Ignore(syscall.SIGHUP) // as Redis does
	ctx, stop := context.WithCancel(c.Context)
	defer stop()
	if c.Bool(launch.LifelineFlag) {
		go func() { // a read of standard input cannot be interrupted; it ends with the process
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	return node.Run(ctx, settings, log.Logger)
}
