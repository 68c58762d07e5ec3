package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the tables of docs/settings.md")

func TestReferencePageMatchesTheTable(t *testing.T) {
	const (
		page   = "../../docs/settings.md"
		marker = "<!-- The rest is generated: go test ./internal/config -update -->\n"
	)
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	introduction, tables, _ := strings.Cut(string(text), marker)
	if *update {
		if err := os.WriteFile(page, []byte(introduction+marker+referenceTables()), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if tables != referenceTables() {
		t.Error("docs/settings.md is out of date; run: go test ./internal/config -update")
	}
}

func referenceTables() string {
	code := func(text string) string {
		if text == "" {
			return ""
		}
		return "`" + strings.ReplaceAll(text, "|", `\|`) + "`"
	}
	var page strings.Builder
	for _, g := range new(Settings).groups() {
		fmt.Fprintf(&page, "\n## %s\n\n| Setting | Default | Live | Meaning |\n|---|---|---|---|\n", g.title)
		for _, row := range g.settings {
			live, help := "", strings.ReplaceAll(row.help, "*", `\*`)+"."
			if row.live {
				live = "live"
			}
			if row.alias != "" {
				help += " Also called " + code(row.alias) + "."
			}
			fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", code(row.name+" "+row.value.syntax), code(row.initial), live, help)
		}
	}
	page.WriteString("\n## Fixed answers\n\nClients and tools ask `CONFIG GET` for these.\n\n| Setting | Value |\n|---|---|\n")
	for _, pair := range probed {
		fmt.Fprintf(&page, "| %s | %s |\n", code(pair.Name), code(quote(pair.Value)))
	}
	return page.String()
}
