package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/simulate/load"
	"github.com/quorumlock/quorumlock/simulate/load/chart"
	"github.com/quorumlock/quorumlock/simulate/load/sweep"
)

type benchReport struct {
	bench        sweep.Bench
	measurements []sweep.Measurement
}

// servers returns a word for programs and a phrase for people.
func (r benchReport) servers() (word, phrase string) {
	switch {
	case len(r.bench.URLs) > 0:
		return "own", "your nodes"
	case r.bench.Embedded:
		return "embedded", "embedded nodes, not real Redis"
	default:
		return "local", "local redis-server " + r.measurements[0].Each[0].Version
	}
}

// failure reports the first measurement in which the lock went wrong.
func (r benchReport) failure() error {
	for _, m := range r.measurements {
		switch {
		case m.Overlaps > 0:
			return fmt.Errorf("%v: two callers held the lock at once, %d times", m.Point, m.Overlaps)
		case m.Errors > 0:
			return fmt.Errorf("%v: %d calls failed, the first with: %w", m.Point, m.Errors, m.FirstError)
		case m.Acquire.Count == 0 && m.Unserved > 0:
			return fmt.Errorf("%v: no caller got a lock", m.Point)
		}
	}
	return nil
}

func (r benchReport) print(to io.Writer) {
	w := r.bench.Workload
	_, servers := r.servers()
	names, pace := "distinct names", "at full speed"
	if w.OneName {
		names = "one name"
	}
	if w.Hold > 0 {
		names += fmt.Sprintf(" held for %v", w.Hold)
	}
	if w.Rate > 0 {
		pace = fmt.Sprintf("%v times a second (queueing included)", w.Rate)
	}
	fmt.Fprintf(to, "Lock and unlock of %s, %s, for %v each, on %s.\n", names, pace, w.Duration, printable(servers))
	if r.bench.Embedded {
		fmt.Fprintln(to, "Embedded nodes run in this process and are far slower than Redis; install redis-server for real figures.")
	}
	fmt.Fprintln(to)
	printRows(to, r.latencyRows())
	fmt.Fprintln(to, "\nEach node's median time to answer a batch:")
	printRows(to, r.nodeRows())
	if len(r.bench.URLs) > 0 {
		fmt.Fprintln(to)
		for i, node := range r.widest().Each {
			fmt.Fprintf(to, "Node %d is %s\n", i+1, printable(node.Node))
		}
	}
}

func (r benchReport) latencyRows() [][]string {
	rows := [][]string{{"SETUP", "CYCLES/S", "PING", "ACQUIRE p50", "p99", "p99.9", "RELEASE p50", "p99", "p99.9"}}
	troubled := slices.ContainsFunc(r.measurements, func(m sweep.Measurement) bool { return m.Errors+m.Unserved > 0 })
	if troubled {
		rows[0] = append(rows[0], "ERRORS", "UNSERVED")
	}
	for _, m := range r.measurements {
		row := slices.Concat([]string{m.String(), load.FormatNumber(m.Throughput)},
			percentileCells(m.Floor)[:1], percentileCells(m.Acquire), percentileCells(m.Release))
		if troubled {
			row = append(row, strconv.Itoa(m.Errors), strconv.Itoa(m.Unserved))
		}
		rows = append(rows, row)
	}
	return rows
}

func percentileCells(l load.Latency) []string {
	if l.Count == 0 {
		return make([]string, 3)
	}
	return []string{load.FormatDuration(l.P50), load.FormatDuration(l.P99), load.FormatDuration(l.P999)}
}

func (r benchReport) widest() sweep.Measurement {
	return slices.MaxFunc(r.measurements, func(a, b sweep.Measurement) int { return a.Nodes - b.Nodes })
}

func (r benchReport) nodeRows() [][]string {
	header := []string{"SETUP"}
	for i := range r.widest().Nodes {
		header = append(header, "NODE "+strconv.Itoa(i+1))
	}
	rows := [][]string{header}
	for _, m := range r.measurements {
		row := make([]string, len(header))
		row[0] = m.String()
		for i, node := range m.Each {
			if row[i+1] = string(node.State); node.State == redlock.NodeReady {
				row[i+1] = load.FormatDuration(node.Batches.P50)
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (r benchReport) writeSVG(path string) error {
	_, servers := r.servers()
	titled := func(title string) chart.Panel { return chart.Panel{Title: title + " (" + printable(servers) + ")"} }
	rate, median, tail := titled("Lock and unlock cycles a second"), titled("Acquire p50"), titled("Acquire p99")
	for _, m := range r.measurements {
		label := m.String()
		timeBar := func(d time.Duration) chart.Bar {
			return chart.Bar{Label: label, Value: d.Seconds(), Text: load.FormatDuration(d)}
		}
		rate.Bars = append(rate.Bars, chart.Bar{Label: label, Value: m.Throughput, Text: load.FormatNumber(m.Throughput)})
		p50, p99 := timeBar(m.Acquire.P50), timeBar(m.Acquire.P99)
		if m.Floor.Count > 0 {
			p50.Text += " (PING " + load.FormatDuration(m.Floor.P50) + ")"
		}
		if m.Acquire.Count == 0 {
			p50.Text, p99.Text = "no lock taken", "no lock taken"
		}
		median.Bars, tail.Bars = append(median.Bars, p50), append(tail.Bars, p99)
	}
	var svg bytes.Buffer
	if err := chart.WriteSVG(&svg, rate, median, tail); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o644)
}
