package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/quorumlock/quorumlock/simulate/load"
	"github.com/quorumlock/quorumlock/simulate/load/chart"
)

func printList(to io.Writer, rows []row) {
	columns := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	for _, r := range rows {
		fmt.Fprintf(columns, "%s\t%s\t%s\n", r.group, r.id, r.title)
	}
	columns.Flush()
}

func printReport(to io.Writer, machine string, s settings, outcomes []outcome) {
	fmt.Fprintf(to, "%s.\nFive nodes unless stated. Medians of alternating rounds (%d × %v); ratios of single rounds in brackets.\n",
		machine, s.rounds, s.duration)

	printHeader(to, "Workload", "Measure", ourName, "Compared with", "Ratio", "Must reach", "Aim", "Result")
	for _, o := range outcomes {
		for i, t := range o.targets {
			printCells(to, append([]string{firstOnly(i, o.title)}, targetCells(t, t.judge(o))...)...)
		}
	}

	printHeader(to, "Row", "Library", "First measure", "Cycles/s", "Acquire p50", "Acquire p99", "Errors", "Unserved", "Overlaps")
	var notes []string
	for _, o := range outcomes {
		for i, s := range o.series {
			cells := []string{firstOnly(i, "`"+o.id+"`"), s.name}
			for _, m := range []*metric{o.targets[0].metric, throughput, acquireP50, acquireP99} {
				cells = append(cells, formatValue(m, s.median(m)))
			}
			f := s.faults()
			printCells(to, append(cells, strconv.Itoa(f.errors), strconv.Itoa(f.unserved), strconv.Itoa(f.overlaps))...)
			if f.firstError != nil {
				notes = append(notes, fmt.Sprintf("- `%s`, %s: %s\n", o.id, s.name, f))
			}
		}
	}
	if len(notes) > 0 {
		fmt.Fprint(to, "\n", strings.Join(notes, ""))
	}
}

func targetCells(t target, j judgement) []string {
	var baseline, ratio string
	if j.baselineName != "" {
		baseline = fmt.Sprintf("%s (%s)", formatValue(t.metric, j.baseline), j.baselineName)
	}
	if !math.IsNaN(j.ratio) && !math.IsInf(j.ratio, 0) {
		ratio = t.formatRatio(j.ratio)
		if j.lowest < j.highest {
			ratio += fmt.Sprintf(" (%s–%s)", load.FormatNumber(j.lowest), load.FormatNumber(j.highest))
		}
	}
	must, aim := t.formatBounds()
	return []string{t.metric.name, formatValue(t.metric, j.subject), baseline, ratio, must, aim, j.verdict}
}

func formatValue(m *metric, value float64) string {
	if math.IsNaN(value) {
		return ""
	}
	return m.format(value)
}

func firstOnly(line int, text string) string {
	if line > 0 {
		return ""
	}
	return text
}

func printHeader(to io.Writer, titles ...string) {
	fmt.Fprintln(to)
	printCells(to, titles...)
	fmt.Fprintln(to, strings.Repeat("|---", len(titles))+"|")
}

func printCells(to io.Writer, cells ...string) {
	fmt.Fprintln(to, "| "+strings.Join(cells, " | ")+" |")
}

// writeCharts writes GROUP.svg for each group, with a panel for each row that
// compares something.
func writeCharts(dir string, outcomes []outcome) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	groups := map[string][]chart.Panel{}
	for _, o := range outcomes {
		if panel := panelOf(o); len(panel.Bars) > 1 {
			groups[o.group] = append(groups[o.group], panel)
		}
	}
	for group, panels := range groups {
		var svg bytes.Buffer
		if err := chart.WriteSVG(&svg, panels...); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, group+".svg"), svg.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func panelOf(o outcome) chart.Panel {
	m, better := o.targets[0].metric, "lower"
	if m.higherIsBetter {
		better = "higher"
	}
	panel := chart.Panel{Title: fmt.Sprintf("%s: %s (%s is better)", o.title, m.name, better)}
	for _, s := range o.series {
		if value := s.median(m); !math.IsNaN(value) {
			panel.Bars = append(panel.Bars, chart.Bar{Label: s.name, Value: value, Text: m.format(value), Muted: !s.ours})
		}
	}
	return panel
}
