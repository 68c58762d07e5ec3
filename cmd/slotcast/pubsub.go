package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/console"
)

func subCommand() *cli.Command {
	var node connection
	var options console.SubOptions
	return &cli.Command{
		Name:      "sub",
		Usage:     "print the messages of channels",
		ArgsUsage: "CHANNEL...",
		Description: `Prints a line for each message: the channel, a tab, the payload. After a slot move
or a lost node it subscribes again, and says so on standard error.

slotcast sub news weather         SUBSCRIBE
slotcast sub --pattern 'news.*'   PSUBSCRIBE
slotcast sub --shard chat         SSUBSCRIBE`,
		Flags: append(node.flags(upAddr),
			&cli.BoolFlag{Name: "shard", Destination: &options.Shard, DisableDefaultText: true, Usage: "the channels are shard channels"},
			&cli.BoolFlag{Name: "pattern", Destination: &options.Pattern, DisableDefaultText: true, Usage: "the channels are patterns"},
			&cli.BoolFlag{Name: "raw", Destination: &options.Raw, DisableDefaultText: true, Usage: "print only the payloads, with nothing escaped"},
			&cli.Uint64Flag{Name: "count", Destination: &options.Count, DefaultText: "never", Usage: "stop after `NUMBER` messages"},
		),
		Before: refuseLateFlags,
		Action: node.action(func(c *cli.Context, target console.Target) error {
			switch {
			case !c.Args().Present():
				return usageError(c, "name at least one channel")
			case options.Shard && options.Pattern:
				return usageError(c, "patterns do not match shard channels: use --shard or --pattern")
			}
			options.Channels = c.Args().Slice()
			return console.Sub(c.Context, target, options, c.App.Writer, c.App.ErrWriter)
		}),
	}
}

func pubCommand() *cli.Command {
	var node connection
	var options console.PubOptions
	return &cli.Command{
		Name:      "pub",
		Usage:     "publish a message, or each line of standard input",
		ArgsUsage: "CHANNEL [MESSAGE]",
		Description: `slotcast pub news 'hello there'       PUBLISH
slotcast pub --shard chat hello       SPUBLISH
tail -f app.log | slotcast pub logs   a message for each line`,
		Flags: append(node.flags(upAddr),
			&cli.BoolFlag{Name: "shard", Destination: &options.Shard, DisableDefaultText: true, Usage: "the channel is a shard channel"},
		),
		Before: refuseLateFlags,
		Action: node.action(func(c *cli.Context, target console.Target) error {
			options.Channel = c.Args().First()
			switch c.NArg() {
			case 0:
				return usageError(c, "name a channel")
			case 1:
				return console.PubLines(c.Context, target, options, c.App.Reader, c.App.ErrWriter)
			case 2:
				return console.Pub(c.Context, target, options, c.Args().Get(1), c.App.ErrWriter)
			default:
				return usageError(c, "a message is one argument: put quotes around %q", strings.Join(c.Args().Tail(), " "))
			}
		}),
	}
}
