package timeline

import (
	"slices"
	"strings"
)

const premise = "To sell an item, a client takes the lock from Redis (the letters are masters), reads the stock, " +
	"writes one less and unlocks. Time runs down, not to scale."

// legendEntry explains one mark. The "sample" template draws it.
type legendEntry struct {
	Mark, Text string
	X, Y       int // on a poster
}

var legend = []legendEntry{
	{Mark: "lease", Text: "a client's lease"},
	{Mark: "lapsed", Text: "at work after the lease"},
	{Mark: "key", Text: "the client's key on a master"},
	{Mark: "message", Text: "message"},
	{Mark: "message lost", Text: "lost message"},
	{Mark: "message late", Text: "still on its way at the end"},
	{Mark: "sale", Text: "read or write"},
	{Mark: "fault", Text: "fault"},
	{Mark: "overlap", Text: "too many holders"},
	{Mark: "sale twice", Text: "lost update"},
	{Mark: "sale rejected", Text: "refused write"},
}

// legendOf returns the entries for the marks that the panels have.
func legendOf(panels []*panel) []legendEntry {
	used := map[string]bool{}
	for _, p := range panels {
		for _, b := range slices.Concat(p.Faults, p.Overlaps, p.Holds, p.Keys) {
			mark, _, _ := strings.Cut(b.Class, " ") // the rest is its colour
			used[mark] = true
		}
		for _, a := range p.Arrows {
			used[a.Class] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(legend), func(entry legendEntry) bool { return !used[entry.Mark] })
}
