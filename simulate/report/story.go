package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/history"
)

const premise = "The clients sell from one stock counter. To sell an item, a client takes the lock, " +
	"reads the stock, writes one less and unlocks. The letters are Redis masters."

// Story tells one scenario: for each variation the timelines of the featured
// locks and the results of all, and then the lesson.
func Story(w io.Writer, variations []simulate.Comparison, featured []simulate.Lock) error {
	var p page
	for i, c := range variations {
		p.paragraph("", strong, c.Title()+": "+c.Summary)
		p.blank()
		if i == 0 {
			p.paragraph("", plain, premise)
			p.blank()
		}
		for _, run := range c.Runs {
			if slices.Contains(featured, run.Lock) {
				p.paragraph("", strong, fmt.Sprintf("%s: %s", run.Lock, Describe(run.Lock)))
				p.timeline(run, history.Span{To: run.History.End + 1})
				p.blank()
			}
		}
		p.results(c.Runs)
		p.blank()
	}
	if len(variations) > 0 {
		p.paragraph("", plain, variations[0].Lesson)
	}
	return p.writeTo(w)
}

func (p *page) results(runs []simulate.Run) {
	row := func(label string, value func(simulate.Run) cell) {
		cells := make([]cell, len(runs))
		for i, run := range runs {
			cells[i] = value(run)
		}
		p.row(label, cells)
	}
	count := func(label string, value func(simulate.Run) int) {
		row(label, func(run simulate.Run) cell { return cell{strconv.Itoa(value(run)), plain} })
	}
	row("", func(run simulate.Run) cell { return cell{string(run.Lock), strong} })
	count("holders at once", func(run simulate.Run) int { return run.Verdict.MaxHolders })
	count("items sold", sold)
	count("lost updates", func(run simulate.Run) int { return len(run.Verdict.LostUpdates) })
	row("outcome", outcomeCell)
}

func outcomeCell(run simulate.Run) cell {
	text, style := outcome(run)
	return cell{text, style}
}

// line is one event, or the same event on several nodes, or a violation.
type line struct {
	at    time.Duration
	lanes []string
	text  string
	style *color.Color
}

// together is how close in time the nodes must act to share a line.
const together = 8 * time.Millisecond

func (p *page) timeline(run simulate.Run, span history.Span) {
	var lines []line
	for _, event := range run.History.Events {
		lines = join(lines, event)
	}
	for _, violation := range run.Verdict.Violations {
		lines = append(lines, line{violation.At, []string{"!!"}, violation.Text, bad})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.at, b.at) })
	for _, l := range lines {
		if l.at >= span.From && l.at < span.To {
			slices.Sort(l.lanes)
			p.paragraph(timestamp(l.at), l.style, strings.Join(l.lanes, ", ")+" "+l.text)
		}
	}
}

func timestamp(at time.Duration) string { return fmt.Sprintf("%8.3f s  ", at.Seconds()) }

// join adds a node's event to a recent line that says the same, unless that
// would move it ahead of something else that the node did. Any other event gets
// a line of its own.
func join(lines []line, event history.Event) []line {
	for i := len(lines) - 1; i >= 0 && event.At-lines[i].at < together; i-- {
		if slices.Contains(lines[i].lanes, event.Lane) {
			break
		}
		if lines[i].text == event.Text && (event.Kind == history.EventNode || event.Kind == history.EventRenewal) {
			lines[i].lanes = append(lines[i].lanes, event.Lane)
			return lines
		}
	}
	style := map[history.EventKind]*color.Color{history.EventFault: caution, history.EventAcquired: good}[event.Kind]
	return append(lines, line{event.At, []string{event.Lane}, event.Text, cmp.Or(style, plain)})
}
