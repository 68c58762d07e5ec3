package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slotcast/slotcast/internal/bench"
)

func (r *results) markdown() string {
	var names, versions []string
	for _, server := range r.Servers {
		names = append(names, server.Name)
		versions = append(versions, strings.TrimSpace(server.Name+" "+server.Version))
	}
	figures := [][]string{slices.Concat([]string{"Load"}, names, []string{"Ratio", "Must reach", "Shape"})}
	cpu := [][]string{slices.Concat([]string{"Load"}, names, []string{"generator, with " + subject})}
	faults := [][]string{slices.Concat([]string{"Fault"}, names, []string{"Limit", "What happens"})}
	var failures []string
	for i, row := range r.Rows {
		if row.Fault {
			faults = append(faults, row.faultCells(names, i > 0 && r.Rows[i-1].About == row.About))
		} else {
			figures = append(figures, row.figureCells(names))
		}
		if ours := row.Cells[subject]; ours != nil && ours.ServerCPU > 0 {
			cpu = append(cpu, row.cpuCells(names))
		}
		for _, name := range names {
			if cell := row.Cells[name]; cell != nil && cell.Failure != "" {
				failures = append(failures, fmt.Sprintf("- %s failed on %s: %s\n", name, row.Load, cell.Failure))
			}
		}
	}

	text := fmt.Sprintf("%s, on %s.\n", strings.Join(versions, ", "), r.Machine)
	if len(figures) > 1 {
		text += fmt.Sprintf("Medians of interleaved rounds of %g s, ± half their range. The ratio is to the best rival.\n\n%s\n", r.RoundSeconds, table(figures))
		if len(cpu) > 1 {
			text += "CPU time per delivery:\n\n" + table(cpu) + "\n"
		}
		if len(failures) == 0 {
			text += "No message was lost, repeated or reordered.\n"
		}
	}
	if len(faults) > 1 {
		text += "\n" + table(faults) + "\n"
	}
	return text + strings.Join(failures, "")
}

func (r row) serverCells(servers []string) []string {
	cells := []string{r.Load}
	for _, name := range servers {
		switch cell := r.Cells[name]; {
		case cell == nil:
			cells = append(cells, "")
		case cell.Failure != "":
			cells = append(cells, "failed")
		case len(cell.Rounds) == 1:
			cells = append(cells, r.Unit.Format(cell.Median))
		default:
			cells = append(cells, fmt.Sprintf("%s ±%.0f%%", r.Unit.Format(cell.Median), 100*cell.Spread))
		}
	}
	return cells
}

func (r row) faultCells(servers []string, continued bool) []string {
	var limit, about string
	switch {
	case r.overLimit():
		limit = r.Unit.Format(*r.Limit) + ", **missed**"
	case r.Limit != nil:
		limit = r.Unit.Format(*r.Limit) + ", met"
	}
	if !continued {
		about = r.About
	}
	return append(r.serverCells(servers), limit, about)
}

func (r row) figureCells(servers []string) []string {
	var ratio, mustReach string
	if r.Ratio > 0 {
		ratio = "**" + formatRatio(r.Ratio) + "**"
	}
	if r.MustReach > 0 {
		mustReach = fmt.Sprintf("%gx", r.MustReach)
		if r.Ratio > 0 && r.Ratio < r.MustReach {
			mustReach += ", missed"
		}
	}
	return append(r.serverCells(servers), ratio, mustReach, strings.ReplaceAll(r.About, "*", `\*`))
}

func formatRatio(ratio float64) string {
	if ratio >= 10 {
		return fmt.Sprintf("%.0fx", ratio)
	}
	return fmt.Sprintf("%.2fx", ratio)
}

func (r row) cpuCells(servers []string) []string {
	cells := []string{r.Load}
	for _, name := range servers {
		text := ""
		if cell := r.Cells[name]; cell != nil && cell.ServerCPU > 0 {
			text = bench.Nanoseconds.Format(cell.ServerCPU)
		}
		cells = append(cells, text)
	}
	return append(cells, bench.Nanoseconds.Format(r.Cells[subject].GeneratorCPU))
}

// table pads all columns but the last, so that it reads well on a terminal too.
func table(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", max(width, 3))
	}
	var text strings.Builder
	for _, row := range slices.Insert(slices.Clone(rows), 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}
