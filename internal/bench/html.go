package bench

import (
	_ "embed"
	"html/template"
	"io"
	"math"
	"slices"
)

//go:embed report.html
var pageSource string

// The plotting area of a line chart, within the template's viewBox.
const plotLeft, plotRight, plotTop, plotBottom = 70, 440, 12, 212

// chart shows one metric: as bars for one cluster, as lines across a sweep.
type chart struct {
	Title          string
	Bars           []bar
	Lines          [][]point
	XTicks, YTicks []point
}

type bar struct {
	Title, Text string
	Percent     float64
}

type point struct {
	X, Y int
	Text string
}

// WriteHTML writes a report with at least one run as a self-contained page.
func (r *Report) WriteHTML(out io.Writer) error {
	page, err := template.New("report").Parse(pageSource)
	if err != nil {
		return err
	}
	clusters := r.byCluster()
	var charts []chart
	for _, metric := range r.metrics() {
		switch highest := metric.highest(r.Runs); {
		case !metric.charted || highest == 0:
		case len(clusters) == 1:
			charts = append(charts, barChart(metric, r.Runs, highest))
		default:
			charts = append(charts, lineChart(metric, clusters, highest))
		}
	}
	return page.Execute(out, struct {
		Runs   []*Run
		Fault  error
		Charts []chart
		Tables []table
	}{clusters[0], r.Fault(), charts, r.clusterTables()})
}

func (m metric) highest(runs []*Run) (highest float64) {
	for _, run := range runs {
		if value := m.value(run); value != nil {
			highest = max(highest, *value)
		}
	}
	return highest
}

func barChart(m metric, runs []*Run, highest float64) chart {
	c := chart{Title: capitalize(m.label)}
	for _, run := range runs {
		share := m.highest([]*Run{run}) / highest
		c.Bars = append(c.Bars, bar{Title: run.Title(), Text: m.text(run), Percent: math.Round(share*1000) / 10})
	}
	return c
}

// lineChart takes clusters in ascending order of size.
func lineChart(m metric, clusters [][]*Run, highest float64) chart {
	step := tickStep(highest)
	steps := math.Ceil(highest / step)
	y := func(value float64) int { return plotBottom - int(value/(steps*step)*(plotBottom-plotTop)) }
	c := chart{Title: capitalize(m.label), Lines: make([][]point, len(clusters[0]))}
	for tick := 0.0; tick <= steps; tick++ {
		c.YTicks = append(c.YTicks, point{X: plotLeft, Y: y(tick * step), Text: m.unit.Format(tick * step)})
	}
	mostNodes := clusters[len(clusters)-1][0].Nodes
	for _, runs := range clusters {
		x := plotLeft + runs[0].Nodes*(plotRight-plotLeft)/mostNodes
		c.XTicks = append(c.XTicks, point{X: x, Y: plotBottom, Text: Count.Format(float64(runs[0].Nodes))})
		for line, run := range runs {
			if value := m.value(run); value != nil {
				c.Lines[line] = append(c.Lines[line], point{X: x, Y: y(*value), Text: m.text(run)})
			}
		}
	}
	return c
}

// tickStep returns a round distance that covers a value in at most five steps.
func tickStep(highest float64) float64 {
	const mostSteps = 5
	magnitude := math.Pow(10, math.Floor(math.Log10(highest/mostSteps)))
	factors := []float64{1, 2, 5, 10}
	at, _ := slices.BinarySearch(factors[:len(factors)-1], highest/mostSteps/magnitude)
	return factors[at] * magnitude
}
