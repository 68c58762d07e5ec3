package main

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"math"
)

const (
	chartTop, chartLeft   = 62, 100
	barPitch, longestBar  = 28, 440
	chartWidth, chartFoot = 860, 30
)

var chartTemplate = template.Must(template.New("chart").Parse(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {{.Width}} {{.Height}}" width="{{.Width}}" height="{{.Height}}" role="img" font-family="system-ui, sans-serif" font-size="14">
<title>{{.Title}}</title>
<style>
text { fill: #1f2328 } .page { fill: #fff } .muted { fill: #656d76 } .bar { fill: #0b7a66 } line { stroke: #1f2328 }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .page { fill: #0d1117 } .muted { fill: #9198a1 } .bar { fill: #2fbfa3 } line { stroke: #e6edf3 } }
</style>
<rect class="page" width="100%" height="100%" rx="6"/>
<text x="16" y="26" font-size="17" font-weight="600">{{.Title}}</text>
<text x="16" y="46" class="muted" font-size="13">{{.Machine}}</text>
{{- range .Bars}}
<g transform="translate({{$.Left}} {{.Y}})">
<text x="-10" y="15" text-anchor="end">{{.Load}}</text>
<rect class="bar" width="{{.Length}}" height="20" rx="2"/>
<text x="{{.LabelAt}}" y="15" dx="8"><tspan font-weight="600">{{.Ratio}}</tspan><tspan class="muted" dx="8" font-size="13">{{.Detail}}</tspan></text>
</g>
{{- end}}
<g transform="translate({{.Left}} 0)">
<line x1="{{.Par}}" x2="{{.Par}}" y1="{{.Top}}" y2="{{.Bottom}}" stroke-dasharray="3 3"/>
<text x="{{.Par}}" y="{{.Bottom}}" dy="16" dx="-7" class="muted" font-size="13">1x: the best peer on that load</text>
</g>
</svg>
`))

type chartBar struct {
	Load, Ratio, Detail string
	Y, Length, LabelAt  int
}

// chart draws the ratio of each load that has a target.
func (r *results) chart() ([]byte, error) {
	var rows []row
	highest := 1.0
	for _, row := range r.Rows {
		if row.MustReach > 0 && row.Ratio > 0 {
			rows, highest = append(rows, row), max(highest, row.Ratio)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("no load with a target has a ratio to chart")
	}
	length := func(ratio float64) int { return int(math.Round(ratio / highest * longestBar)) }
	bars := make([]chartBar, len(rows))
	for i, row := range rows {
		bars[i] = chartBar{
			Load:  row.Load,
			Ratio: formatRatio(row.Ratio),
			Detail: fmt.Sprintf("%s against %s for %s",
				row.Unit.Format(row.Cells[subject].Median), row.Unit.Format(row.Cells[row.BestRival].Median), row.BestRival),
			Y: chartTop + i*barPitch, Length: length(row.Ratio), LabelAt: length(max(row.Ratio, 1)),
		}
	}
	bottom := chartTop + len(bars)*barPitch
	var svg bytes.Buffer
	err := chartTemplate.Execute(&svg, struct {
		Title, Machine                        string
		Bars                                  []chartBar
		Width, Height, Left, Top, Bottom, Par int
	}{
		"How many times better slotcast does than the best peer", r.Machine, bars,
		chartWidth, bottom + chartFoot, chartLeft, chartTop - 4, bottom, length(1),
	})
	return svg.Bytes(), err
}
