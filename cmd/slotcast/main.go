// Slotcast is a pub/sub server that speaks Redis Cluster's protocol, and the
// tools to try, watch and load-test it. This package holds only the flags and
// subcommands.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/config"
	"github.com/slotcast/slotcast/internal/version"
)

func main() {
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restoreSignals) // a second signal ends the process at once

	args := os.Args
	if len(args) > 1 && args[1] == "serve" {
		args = config.JoinFlagWords(args)
	}
	if err := newApp().RunContext(ctx, args); err != nil {
		fmt.Fprintln(os.Stderr, "slotcast:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
}

func newApp() *cli.App {
	cli.VersionPrinter = func(c *cli.Context) { fmt.Fprintln(c.App.Writer, "slotcast", c.App.Version) }
	app := &cli.App{
		Name:      "slotcast",
		HelpName:  "slotcast",
		Usage:     "sharded pub/sub for Redis Cluster clients, with no keys",
		UsageText: "slotcast COMMAND [options]\nslotcast COMMAND --help",
		Version:   version.String(),
		Description: `slotcast up                       start six nodes on this machine
slotcast sub --shard chat         listen, in a second terminal
slotcast pub --shard chat hello   publish, in a third
slotcast bench                    compare PUBLISH with SPUBLISH`,
		Commands: []*cli.Command{
			upCommand(),
			serveCommand(),
			subCommand(),
			pubCommand(),
			benchCommand(),
			statusCommand(),
			healthCommand(),
			secretCommand(),
		},
	}
	refuseMistakes(app)
	return app
}
