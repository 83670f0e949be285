package check

import (
	"slices"
	"strings"

	"github.com/quorumlock/quorumlock/simulate/history"
)

// Overlap is a time during which more clients held a name than its mode allows.
type Overlap struct {
	history.Span
	Name    string
	Clients []string
}

// checkOverlaps looks at the start of each hold, since only a start can add a
// holder. The holds are in order of their start.
func (v *Verdict) checkOverlaps(holds []history.Hold) {
	current := map[string][]history.Hold{}
	for _, hold := range holds {
		if hold.To <= hold.From {
			continue
		}
		others := slices.DeleteFunc(current[hold.Name], func(o history.Hold) bool { return o.To <= hold.From })
		together := append(others, hold) //nolint:gocritic // it replaces others on the next line
		current[hold.Name] = together
		v.MaxHolders = max(v.MaxHolders, len(together))

		rivals := slices.DeleteFunc(slices.Clone(others), func(o history.Hold) bool { return !conflict(o, hold) })
		switch {
		case len(rivals) > 0:
			v.overlap(Exclusion, append(rivals, hold))
		case hold.Mode == history.Permit && len(together) > hold.Permits:
			v.overlap(Permits, together)
		}
	}
}

func (v *Verdict) overlap(rule Rule, holds []history.Hold) {
	last := holds[len(holds)-1]
	overlap := Overlap{Span: last.Span, Name: last.Name}
	var who []string
	for _, hold := range holds {
		if slices.Contains(overlap.Clients, hold.Client) {
			who = append(who, "another task of "+hold.Client+"'s")
		} else {
			who = append(who, hold.Client)
		}
		overlap.To = min(overlap.To, hold.To)
		overlap.Clients = append(overlap.Clients, hold.Client)
	}
	v.Overlaps = append(v.Overlaps, overlap)
	v.violate(rule, overlap.From, "%s held the lock on %s at the same time", strings.Join(who, " and "), last.Name)
}

func conflict(a, b history.Hold) bool {
	return a.Mode != b.Mode || a.Mode == history.Exclusive
}

// maxFence is the first integer that a Lua number or a JSON reader may round.
const maxFence = 1 << 53

func (v *Verdict) checkFences(holds []history.Hold) {
	fenced := slices.DeleteFunc(slices.Clone(holds), func(h history.Hold) bool { return h.Fence == 0 })
	for i, hold := range fenced {
		if hold.Fence < 0 || hold.Fence >= maxFence {
			v.violate(FenceOrder, hold.From, "%s's token for %s is out of range", hold.Client, hold.Name)
		}
		for _, earlier := range fenced[:i] {
			if earlier.Name == hold.Name && conflict(earlier, hold) && earlier.Fence >= hold.Fence {
				v.violate(FenceOrder, hold.From, "%s's token for %s is not above that of %s, who held it earlier",
					hold.Client, hold.Name, earlier.Client)
				break
			}
		}
	}
}
