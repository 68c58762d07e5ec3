package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/console"
)

func statusCommand() *cli.Command {
	var node connection
	var asJSON bool
	var interval time.Duration
	return &cli.Command{
		Name:  "status",
		Usage: "show a cluster's shards, nodes, health and bus rates",
		Description: `slotcast status                             the cluster of slotcast up
slotcast status --addr node1:6379 --json    any other, for scripts`,
		Flags: append(node.flags(upAddr),
			&cli.BoolFlag{Name: "json", Destination: &asJSON, DisableDefaultText: true, Usage: "print JSON"},
			&cli.DurationFlag{Name: "interval", Destination: &interval, Value: time.Second, Usage: "measure the rates over this `DURATION`"},
		),
		Action: node.action(func(c *cli.Context, target console.Target) error {
			if interval <= 0 {
				return usageError(c, "--interval must be above zero")
			}
			status, err := console.ReadStatus(c.Context, target, interval)
			if err != nil {
				return err
			}
			if asJSON {
				return status.WriteJSON(c.App.Writer)
			}
			return status.WriteTable(c.App.Writer)
		}),
	}
}

func healthCommand() *cli.Command {
	var node connection
	return &cli.Command{
		Name:  "health",
		Usage: "exit with 0 if a node answers and its cluster is whole",
		Description: `This is the container image's health check.

slotcast health --addr 127.0.0.1:6379`,
		Flags: node.flags(upAddr),
		Action: node.action(func(c *cli.Context, target console.Target) error {
			return console.CheckHealth(c.Context, target, c.App.Writer)
		}),
	}
}
