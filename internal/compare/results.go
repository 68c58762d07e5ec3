package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/slotcast/slotcast/internal/bench"
)

// results is everything that a run measured.
type results struct {
	Machine      string        `json:"machine"`
	RoundSeconds float64       `json:"round_seconds"`
	Servers      []participant `json:"servers"`
	Rows         []row         `json:"rows"`
}

type participant struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// row is one figure of one load, for each server.
type row struct {
	Load  string     `json:"load"`
	About string     `json:"about"`
	Unit  bench.Unit `json:"unit"`
	// Cells has an entry for each server that took part.
	Cells map[string]*cell `json:"servers"`
	// Ratio is how many times better than the best rival slotcast is, or 0.
	Ratio     float64 `json:"ratio,omitempty"`
	BestRival string  `json:"best_rival,omitempty"`
	MustReach float64 `json:"must_reach,omitempty"`
	Aim       float64 `json:"aim,omitempty"`
	// A fault has no ratio, and may have a limit.
	Fault bool     `json:"fault,omitempty"`
	Limit *float64 `json:"limit,omitempty"`
}

type cell struct {
	Failure string    `json:"failure,omitempty"`
	Rounds  []float64 `json:"rounds,omitempty"`
	Median  float64   `json:"median,omitempty"`
	// Spread is half the distance from the lowest round to the highest, as a
	// share of the median.
	Spread       float64 `json:"spread,omitempty"`
	ServerCPU    float64 `json:"server_cpu_ns_per_delivery,omitempty"`
	GeneratorCPU float64 `json:"generator_cpu_ns_per_delivery,omitempty"`
}

func newResults(matches []match, duration time.Duration) *results {
	r := &results{Machine: describeMachine(), RoundSeconds: duration.Seconds()}
	for _, match := range matches {
		for _, server := range match.servers {
			if entry := (participant{server.name, server.version}); !slices.Contains(r.Servers, entry) {
				r.Servers = append(r.Servers, entry)
			}
		}
	}
	return r
}

func describeMachine() string {
	model := runtime.GOARCH
	cpuInfo, _ := os.ReadFile("/proc/cpuinfo")
	if found := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(cpuInfo); found != nil {
		model = string(found[1])
	}
	return fmt.Sprintf("%d cores of %s, %s, %s", runtime.NumCPU(), model, runtime.GOOS, runtime.Version())
}

func (m match) rows(players []*player) []row {
	rows := make([]row, len(m.figures))
	for i, figure := range m.figures {
		rows[i] = row{Load: m.name, About: m.about, Unit: figure.unit, Cells: map[string]*cell{}}
		if slices.ContainsFunc(m.servers, func(s *server) bool { return s.isPeer }) { // a target is a ratio to peers
			rows[i].MustReach, rows[i].Aim = figure.mustReach, figure.aim
		}
		rows[i].Fault, rows[i].Limit = m.isFault, figure.limit
		if len(m.figures) > 1 || m.isFault {
			rows[i].Load += ": " + figure.name
		}
		for _, player := range players {
			rows[i].Cells[player.server.name] = player.cell(i)
		}
		rows[i].rank()
	}
	for _, player := range players {
		if player.failure != nil {
			fmt.Fprintf(os.Stderr, "%-18s %-15s failed: %v\n", m.name, player.server.name, player.failure)
		}
	}
	return rows
}

func (p *player) cell(figure int) *cell {
	if p.failure != nil {
		return &cell{Failure: strings.Join(strings.Fields(p.failure.Error()), " ")}
	}
	c := &cell{}
	var serverCPU, generatorCPU []float64
	for _, sample := range p.samples {
		c.Rounds = append(c.Rounds, sample.values[figure])
		serverCPU, generatorCPU = append(serverCPU, sample.serverCPU), append(generatorCPU, sample.generatorCPU)
	}
	if c.Median = median(c.Rounds); c.Median > 0 {
		c.Spread = (slices.Max(c.Rounds) - slices.Min(c.Rounds)) / 2 / c.Median
	}
	if figure == 0 {
		c.ServerCPU, c.GeneratorCPU = median(serverCPU), median(generatorCPU)
	}
	return c
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rank finds the rival against which the ratio is lowest. Rates should be high,
// and times and sizes low.
func (r *row) rank() {
	ours := r.Cells[subject]
	for name, rival := range r.Cells {
		if r.Fault || name == subject || ours == nil || ours.Median == 0 || rival.Median == 0 {
			continue
		}
		ratio := rival.Median / ours.Median
		if r.Unit == bench.PerSecond {
			ratio = 1 / ratio
		}
		if r.BestRival == "" || ratio < r.Ratio {
			r.Ratio, r.BestRival = ratio, name
		}
	}
}

func (r *row) overLimit() bool {
	ours := r.Cells[subject]
	return r.Limit != nil && ours != nil && (ours.Failure != "" || ours.Median > *r.Limit)
}

// subjectFailure reports the loads on which slotcast failed, lost messages or passed a limit.
func (r *results) subjectFailure() (err error) {
	for _, row := range r.Rows {
		if cell := row.Cells[subject]; cell != nil && cell.Failure != "" || row.overLimit() {
			err = errors.Join(err, fmt.Errorf("%s failed on %s", subject, row.Load))
		}
	}
	return err
}

func (r *results) json() ([]byte, error) {
	content, err := json.MarshalIndent(r, "", "  ")
	return append(content, '\n'), err
}
