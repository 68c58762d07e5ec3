package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/urfave/cli/v2"

	"github.com/slotcast/slotcast/internal/config"
)

// refuseMistakes makes every slip on the command line a one-line error. Left
// alone, cli prints pages of help for some and silently accepts others.
func refuseMistakes(app *cli.App) {
	app.ExitErrHandler = func(*cli.Context, error) {} // main reports
	app.OnUsageError = explainFlagError
	app.Action = refuseUnknownCommand
	for _, command := range app.Commands {
		command.OnUsageError = explainFlagError
		command.HideHelpCommand = true // "help" and "h" are good channel names
		if command.ArgsUsage == "" && command.Before == nil {
			command.Before = refuseArguments
		}
	}
}

func usageError(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s (see %s --help)", fmt.Sprintf(format, args...), c.Command.HelpName)
}

func explainFlagError(c *cli.Context, err error, _ bool) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		text := strings.NewReplacer("flag -", "--", "for -", "for --", ": -", ": --", ": parse error", "").Replace(err.Error())
		for _, flag := range c.Command.Flags {
			if _, isTime := flag.(*cli.DurationFlag); isTime && strings.HasSuffix(text, "--"+flag.Names()[0]) {
				text += "; give a unit, as in 5s"
			}
		}
		return usageError(c, "%s", text)
	}
	hint := suggest("--"+name, flagNames(c))
	isSetting := slices.ContainsFunc(config.Flags(), func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	if isSetting && c.Command.ArgsUsage == settingsArgs {
		hint = "; settings for the nodes go after --"
	}
	return usageError(c, "unknown flag %q%s", "--"+name, hint)
}

func refuseUnknownCommand(c *cli.Context) error {
	if !c.Args().Present() {
		return cli.ShowAppHelp(c)
	}
	names := []string{"--version"}
	for _, command := range c.App.VisibleCommands() {
		names = append(names, command.Name)
	}
	return usageError(c, "unknown command %q%s", c.Args().First(), suggest(c.Args().First(), names))
}

func refuseArguments(c *cli.Context) error {
	if c.Args().Present() {
		return usageError(c, "unexpected argument %q", c.Args().First())
	}
	return nil
}

const settingsArgs = "[-- SETTINGS FOR EVERY NODE]"

// refuseAllButSettings is for commands that pass what follows "--" to their nodes.
func refuseAllButSettings(c *cli.Context) error {
	if strings.HasPrefix(c.Args().First(), "--") {
		return nil
	}
	return refuseArguments(c)
}

// refuseLateFlags catches a flag after the first argument, which cli would
// pass on as one more argument.
func refuseLateFlags(c *cli.Context) error {
	if os.Args[len(os.Args)-c.NArg()-1] == "--" {
		return nil
	}
	for _, arg := range c.Args().Slice() {
		if strings.HasPrefix(arg, "--") || slices.Contains(flagNames(c), "-"+arg) {
			return usageError(c, "%q comes too late: put flags first, or -- before the arguments if it is text", arg)
		}
	}
	return nil
}

func flagNames(c *cli.Context) []string {
	var names []string
	for _, flag := range c.Command.VisibleFlags() {
		names = append(names, "--"+flag.Names()[0])
	}
	return names
}

// suggest names the candidate nearest to a mistyped word, if one is near.
func suggest(word string, candidates []string) string {
	const farthest = 2
	distance := func(candidate string) int { return levenshtein.ComputeDistance(strings.ToLower(word), candidate) }
	nearest := slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > farthest {
		return ""
	}
	return "; did you mean " + nearest + "?"
}
