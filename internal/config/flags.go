package config

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Flags returns --config and a flag for every setting, with categories for
// --help. Redis's other settings get hidden flags, and are treated as in a file.
func Flags() []cli.Flag {
	flags := []cli.Flag{&cli.StringFlag{
		Name: "config", EnvVars: []string{variableName("config")}, TakesFile: true,
		Usage: "Read settings from `FILE`, in redis.conf syntax",
	}}
	for _, g := range new(Settings).groups() {
		for _, row := range g.settings {
			flags = append(flags, &settingFlag{
				cli.GenericFlag{Name: row.name, Category: g.title, Value: new(occurrences)}, row,
			})
			if row.alias != "" {
				flags = append(flags, hiddenFlag(row.alias))
			}
		}
	}
	for _, name := range redisNames() {
		flags = append(flags, hiddenFlag(name))
	}
	return flags
}

func hiddenFlag(name string) cli.Flag {
	return &settingFlag{GenericFlag: cli.GenericFlag{Name: name, Hidden: true, Value: new(occurrences)}}
}

// JoinFlagWords lets a flag's value be several arguments, as redis-server does:
// it turns "--replicaof", "host", "6379" into the one value that Flags expects.
func JoinFlagWords(args []string) []string {
	var joined []string
	for len(args) > 0 {
		name, isFlag := strings.CutPrefix(args[0], "--")
		row, _ := new(Settings).find(name)
		joined, args = append(joined, args[0]), args[1:]
		count := slices.IndexFunc(args, startsFlag)
		if count < 0 {
			count = len(args)
		}
		if isFlag && count > 1 && (row.value.several || slices.Contains(redisNames(), name)) {
			joined, args = append(joined, quoteAll(args[:count])), args[count:]
		}
	}
	return joined
}

// startsFlag tells flags from words such as "-::1" and "-@admin".
func startsFlag(arg string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(arg, "-"), "=")
	_, isSetting := new(Settings).find(name)
	return strings.HasPrefix(arg, "--") || strings.HasPrefix(arg, "-") && isSetting
}

// settingFlag shows a setting's syntax and default in --help.
type settingFlag struct {
	cli.GenericFlag
	row setting
}

// Names spares cli a regular expression, which it would run for every pair of
// flags: most of the time that a node takes to start.
func (f *settingFlag) Names() []string { return []string{f.Name} }

func (f *settingFlag) String() string {
	line := fmt.Sprintf("--%s %s\t%s", f.Name, f.row.value.syntax, f.row.help)
	if f.row.initial == "" {
		return line
	}
	return fmt.Sprintf("%s (default: %s)", line, f.row.initial)
}

// occurrences collects a flag's values unparsed. The cli package would split
// them at commas, read 010 as 8, and quote a bad secret in its error.
type occurrences []string

func (o *occurrences) Set(text string) error {
	*o = append(*o, text)
	return nil
}

func (*occurrences) String() string { return "" }

// Load reads the config file, then the environment, then the flags made by
// Flags; a later source wins.
func Load(c *cli.Context) (*Store, error) {
	l := loader{settings: Default()}
	if file := c.String("config"); file != "" {
		if err := l.applyFile(file); err != nil {
			return nil, err
		}
	}
	fileUsers := len(l.settings.Users)
	var names []string
	for _, row := range l.settings.table() {
		names = append(names, row.names()...)
		variable := variableName(row.name)
		if text := os.Getenv(variable); text != "" && !isServiceLink(variable, text) {
			if err := l.apply(variable, row.name, []string{text}); err != nil {
				return nil, fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	for _, name := range append(names, redisNames()...) {
		for _, text := range *c.Generic(name).(*occurrences) {
			if err := l.apply("--"+name, name, []string{text}); err != nil {
				return nil, fmt.Errorf("--%s: %w", name, err)
			}
		}
	}
	l.settings.Users = overrideUsers(l.settings.Users[:fileUsers], l.settings.Users[fileUsers:])
	return l.finish()
}

func variableName(setting string) string {
	return "SLOTCAST_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// isServiceLink recognises what Kubernetes injects for a service whose name
// starts with slotcast, such as SLOTCAST_PORT=tcp://10.0.0.1:6379.
func isServiceLink(variable, text string) bool {
	return strings.HasSuffix(variable, "_PORT") && strings.Contains(text, "://")
}
