package bench

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/slotcast/slotcast/internal/console"
	"github.com/slotcast/slotcast/internal/load"
)

// metric is one row of a table, and perhaps a chart.
type metric struct {
	label string
	unit  Unit
	value func(*Run) *float64
	// charted metrics get a chart, and a table across sizes in a sweep.
	charted bool
	// atFixedRate metrics are left out of runs at full speed.
	atFixedRate bool
}

var metrics = []metric{
	{label: "published", unit: PerSecond, charted: true, value: func(r *Run) *float64 { return &r.PublishedPerSecond }},
	{label: "delivered", unit: PerSecond, value: func(r *Run) *float64 { return &r.DeliveredPerSecond }},
	{label: "lost", unit: Count, value: func(r *Run) *float64 { return float(&r.Lost) }},
	{label: "repeated", unit: Count, value: func(r *Run) *float64 { return float(r.Repeated) }},
	{label: "reordered", unit: Count, value: func(r *Run) *float64 { return float(r.Reordered) }},
	{label: "latency p50", unit: Nanoseconds, atFixedRate: true, charted: true, value: func(r *Run) *float64 { return float(r.LatencyP50) }},
	{label: "latency p99", unit: Nanoseconds, atFixedRate: true, charted: true, value: func(r *Run) *float64 { return float(r.LatencyP99) }},
	{label: "latency p99.9", unit: Nanoseconds, atFixedRate: true, value: func(r *Run) *float64 { return float(r.LatencyP999) }},
	{label: "bus messages per publish", unit: Number, charted: true, value: func(r *Run) *float64 { return r.BusMessagesPerPublish }},
	{label: "bus bytes per publish", unit: Bytes, charted: true, value: func(r *Run) *float64 { return r.BusBytesPerPublish }},
	{label: "bus messages with no subscriber", unit: Share, value: func(r *Run) *float64 { return r.BusUnheardShare }},
	{label: "server CPU per publish", unit: Nanoseconds, charted: true, value: func(r *Run) *float64 { return r.CPUPerPublish }},
}

func float(count *int64) *float64 {
	if count == nil {
		return nil
	}
	return new(float64(*count))
}

func (m metric) text(run *Run) string {
	if value := m.value(run); value != nil {
		return m.unit.Format(*value)
	}
	return "unavailable"
}

func (r *Report) metrics() []metric {
	return slices.DeleteFunc(slices.Clone(metrics), func(m metric) bool { return m.atFixedRate && r.Runs[0].Load.Rate == 0 })
}

// table is figures as text, with a column for each kind of run.
type table struct {
	Title, Subtitle string
	Head            []string
	Rows            [][]string
}

func head(corner string, runs []*Run) []string {
	return row(corner, runs, (*Run).Title)
}

func row(label string, runs []*Run, text func(*Run) string) []string {
	cells := []string{label}
	for _, run := range runs {
		cells = append(cells, text(run))
	}
	return cells
}

// clusterTables has one table for each cluster, with every figure.
func (r *Report) clusterTables() (tables []table) {
	for _, runs := range r.byCluster() {
		t := table{Title: runs[0].describeCluster(), Subtitle: runs[0].describeLoad(), Head: head("", runs)}
		for _, metric := range r.metrics() {
			t.Rows = append(t.Rows, row(metric.label, runs, metric.text))
		}
		tables = append(tables, t)
	}
	return tables
}

// sweepTables has one table for each main figure, across the sizes of a sweep.
func (r *Report) sweepTables() (tables []table) {
	clusters := r.byCluster()
	for _, metric := range r.metrics() {
		if !metric.charted || len(clusters) < 2 {
			continue
		}
		t := table{Title: capitalize(metric.label) + ", as the cluster grows", Head: head("nodes", clusters[0])}
		for _, runs := range clusters {
			t.Rows = append(t.Rows, row(strconv.Itoa(runs[0].Nodes), runs, metric.text))
		}
		tables = append(tables, t)
	}
	return tables
}

func capitalize(label string) string { return strings.ToUpper(label[:1]) + label[1:] }

func (r *Run) describeCluster() string {
	if r.Nodes == 1 {
		return r.Server + ", one node"
	}
	return fmt.Sprintf("%s, %d nodes in %s", r.Server, r.Nodes, console.Plural(r.Shards, "shard"))
}

func (r *Run) describeLoad() string {
	shape, where, pace := r.Load, "", "at full speed"
	if shape.Placement == load.OnOneNode {
		where = " on one node"
	}
	if shape.Rate > 0 {
		pace = "at " + PerSecond.Format(float64(shape.Rate))
	}
	return fmt.Sprintf("%s, pipeline %d, %s with %s each%s, %d B, %s", console.Plural(shape.Publishers, "publisher"), shape.Pipeline,
		console.Plural(shape.Channels, "channel"), console.Plural(shape.Subscribers, "subscriber"), where, shape.Payload, pace)
}

// WriteTable prints the report for people.
func (r *Report) WriteTable(out io.Writer) error {
	var blocks []string
	for _, table := range append(r.clusterTables(), r.sweepTables()...) {
		blocks = append(blocks, table.String())
	}
	_, err := io.WriteString(out, strings.Join(blocks, "\n"))
	return err
}

func (t table) String() string {
	var text strings.Builder
	text.WriteString(strings.TrimSpace(t.Title+"\n"+t.Subtitle) + "\n\n")
	labelWidth := len(t.Head[0])
	for _, row := range t.Rows {
		labelWidth = max(labelWidth, len(row[0]))
	}
	// Figures align to the right; labels are padded, so they stay on the left.
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range append([][]string{t.Head}, t.Rows...) {
		fmt.Fprintf(columns, "%-*s\t %s\t\n", labelWidth, row[0], strings.Join(row[1:], "\t "))
	}
	_ = columns.Flush()
	return text.String()
}
