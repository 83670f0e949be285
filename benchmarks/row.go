package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/quorumlock/quorumlock/simulate/load/testbed"
)

// row is one workload, the entries measured under it, and what is asked of them.
type row struct {
	id, group, title string
	layout           testbed.Layout
	shards           int  // if set, one Redis Cluster takes the place of layout
	once             bool // too long for several rounds
	// The first entry is the subject, which targets judge against the best of
	// the entries that are not for reference.
	entries []entry
	targets []target
}

type entry struct {
	library
	measure   method
	reference bool
}

// compare measures the libraries in the same way.
func compare(measure method, libraries ...library) (entries []entry) {
	for _, l := range libraries {
		entries = append(entries, entry{library: l, measure: measure})
	}
	return entries
}

// run measures each entry once a round, starting each round with another, so
// that a change in the machine's speed falls on all alike.
func (r row) run(ctx context.Context, s settings, progress io.Writer) (outcome, error) {
	on, err := r.startServers(ctx)
	if err != nil {
		return outcome{}, err
	}
	defer on.close()

	o := outcome{row: r}
	for _, e := range r.entries {
		if e.ours || !s.alone {
			o.series = append(o.series, series{entry: e})
		}
	}
	if r.once {
		s.rounds = 1
	}
	for round := range s.rounds {
		for turn := range o.series {
			next := &o.series[(round+turn)%len(o.series)]
			if err := on.settle(ctx); err != nil {
				return outcome{}, err
			}
			got, err := next.measure(ctx, next.library, on, s.duration)
			if err != nil {
				return outcome{}, fmt.Errorf("%s: %w", next.name, err)
			}
			next.samples = append(next.samples, got)
			m := r.targets[0].metric
			fmt.Fprintf(progress, "%s, round %d: %s: %s %s\n", r.id, round+1, next.name, m.name, m.format(got.values[m]))
		}
	}
	return o, nil
}

// selectRows returns the rows whose id or group matches one of the patterns.
func selectRows(rows []row, list string) ([]row, error) {
	patterns := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(patterns) == 0 {
		return nil, errors.New("-rows is empty; -list shows the rows")
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.matches(pattern) }) {
			return nil, fmt.Errorf("no row or group matches %q; -list shows them", pattern)
		}
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !slices.ContainsFunc(patterns, r.matches) }), nil
}

func (r row) matches(pattern string) bool {
	matched, _ := path.Match(pattern, r.id) // a malformed pattern matches nothing
	return matched || pattern == r.group
}
