package main

import (
	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/console"
)

func secretCommand() *cli.Command {
	return &cli.Command{
		Name:      "secret",
		Usage:     "write a random bus secret to a file, unless it exists",
		ArgsUsage: "FILE",
		Description: `slotcast secret bus.secret    then copy it to every host, and there:
slotcast serve --cluster-secret-file bus.secret ...`,
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return usageError(c, "name one file")
			}
			return console.CreateSecret(c.Args().First(), c.App.Writer)
		},
	}
}
