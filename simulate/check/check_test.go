package check

import (
	"cmp"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/quorumlock/quorumlock/simulate/history"
)

type (
	holds = []history.Hold
	sales = []history.Sale
)

func hold(client string, mode history.Mode, from, to time.Duration) history.Hold {
	return history.Hold{Span: history.Span{From: from, To: to}, Client: client, Name: "x", Mode: mode, Permits: 2, LeaseEnd: to}
}

func writer(client string, from, to time.Duration) history.Hold {
	return hold(client, history.Exclusive, from, to)
}

func with(h history.Hold, change func(*history.Hold)) history.Hold {
	change(&h)
	return h
}

func fenced(h history.Hold, token int64) history.Hold {
	return with(h, func(h *history.Hold) { h.Fence = token })
}

func sale(read int, from, to time.Duration) history.Sale {
	return history.Sale{Span: history.Span{From: from, To: to}, Client: "a", Name: "x", Read: read}
}

func TestEachRule(t *testing.T) {
	const shared, permit = history.Shared, history.Permit
	elsewhere := func(h *history.Hold) { h.Name = "y" }
	rejected := sale(9, 0, 5)
	rejected.Rejected = true

	for _, c := range []struct {
		name string
		h    history.History
		want Rule
	}{
		{"nothing", history.History{}, ""},
		{"one after the other", history.History{Holds: holds{writer("a", 0, 5), writer("b", 5, 9)}}, ""},
		{"overlap of a nanosecond", history.History{Holds: holds{writer("a", 0, 6), writer("b", 5, 9)}}, Exclusion},
		{"two tasks of one client", history.History{Holds: holds{writer("a", 0, 6), writer("a", 1, 2)}}, Exclusion},
		{"other names", history.History{Holds: holds{writer("a", 0, 6), with(writer("b", 1, 2), elsewhere)}}, ""},
		{"readers", history.History{Holds: holds{hold("a", shared, 0, 6), hold("b", shared, 1, 6), hold("c", shared, 2, 6)}}, ""},
		{"reader and writer", history.History{Holds: holds{hold("a", shared, 0, 6), writer("b", 1, 2)}}, Exclusion},
		{"reader and permit", history.History{Holds: holds{hold("a", shared, 0, 6), hold("b", permit, 1, 2)}}, Exclusion},
		{"two of two permits", history.History{Holds: holds{hold("a", permit, 0, 9), hold("b", permit, 1, 2), hold("c", permit, 2, 6)}}, ""},
		{"three of two permits", history.History{Holds: holds{hold("a", permit, 0, 9), hold("b", permit, 1, 3), hold("c", permit, 2, 6)}}, Permits},

		{"rising tokens", history.History{Holds: holds{fenced(writer("a", 0, 1), 7), writer("b", 1, 2), fenced(writer("c", 2, 3), 8)}}, ""},
		{"equal tokens", history.History{Holds: holds{fenced(writer("a", 0, 1), 7), writer("b", 1, 2), fenced(writer("c", 2, 3), 7)}}, FenceOrder},
		{"reader's token below a writer's", history.History{Holds: holds{fenced(writer("a", 0, 1), 7), fenced(hold("b", shared, 1, 2), 6)}}, FenceOrder},
		{"readers' tokens", history.History{Holds: holds{fenced(hold("a", shared, 0, 1), 7), fenced(hold("b", shared, 1, 2), 6)}}, ""},
		{"tokens of other names", history.History{Holds: holds{fenced(writer("a", 0, 1), 7), with(fenced(writer("b", 1, 2), 6), elsewhere)}}, ""},
		{"token too large", history.History{Holds: holds{fenced(writer("a", 0, 1), 1<<53)}}, FenceOrder},

		{"sales in turn", history.History{Sales: sales{sale(9, 0, 1), sale(8, 2, 3)}}, ""},
		{"one item sold twice", history.History{Sales: sales{sale(9, 0, 5), sale(9, 1, 2)}}, LostUpdate},
		{"the stale write refused", history.History{Sales: sales{rejected, sale(9, 1, 2)}}, ""},
		{"an item skipped", history.History{Sales: sales{sale(9, 0, 1), sale(7, 2, 3)}}, LostUpdate},
		{"stock that goes up", history.History{Sales: sales{sale(8, 0, 1), sale(9, 2, 3)}}, LostUpdate},

		{"no warning", history.History{Holds: holds{with(writer("a", 0, 5), func(h *history.Hold) { h.Unwarned = true })}}, Notice},
		{"gave up when forced", history.History{Holds: holds{with(writer("a", 0, 5), func(h *history.Hold) { h.Deadline = 5 })}}, ""},
		{"renewed when forced", history.History{Holds: holds{with(writer("a", 0, 5), func(h *history.Hold) { h.Deadline = 4 })}}, Notice},

		{"refused under faults", history.History{Attempts: []history.Attempt{{}, {Due: true, Won: true}}}, ""},
		{"refused after healing", history.History{Attempts: []history.Attempt{{Due: true}}}, Progress},
		{"key left", history.History{Leftovers: []history.Leftover{{Node: "A", Key: "x"}}}, Leftovers},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := Judge(&c.h)
			if c.want == "" && len(v.Violations) > 0 || c.want != "" && (len(v.Violations) != 1 || !v.Broke(c.want)) {
				t.Errorf("got %v, want %q", v.Violations, c.want)
			}
		})
	}
}

func TestAVerdictSaysWhereItWentWrong(t *testing.T) {
	v := Judge(&history.History{
		Holds: holds{writer("a", 0, 6), writer("b", 2, 4)},
		Sales: sales{sale(9, 1, 5), sale(9, 2, 3)},
	})
	overlaps := []Overlap{{Span: history.Span{From: 2, To: 4}, Name: "x", Clients: []string{"a", "b"}}}
	if v.MaxHolders != 2 || !reflect.DeepEqual(v.Overlaps, overlaps) || !slices.Equal(v.LostUpdates, sales{sale(9, 1, 5)}) {
		t.Errorf("got %+v", v)
	}
}

func TestTheGravestViolationComesFirst(t *testing.T) {
	const permit = history.Permit
	v := Judge(&history.History{Holds: holds{
		hold("a", permit, 0, 3), hold("b", permit, 1, 3), hold("c", permit, 2, 3), writer("a", 4, 6), writer("b", 5, 6),
	}})
	if len(v.Violations) != 2 || v.Violations[0].Rule != Exclusion || v.Violations[1].Rule != Permits {
		t.Errorf("got %v", v.Violations)
	}
}

func TestOverlapsAgreeWithLookingAtEveryInstant(t *testing.T) {
	const end = 20
	anyHold := rapid.Custom(func(t *rapid.T) history.Hold {
		from := time.Duration(rapid.IntRange(0, end).Draw(t, "from"))
		mode := rapid.SampledFrom([]history.Mode{history.Exclusive, history.Shared, history.Permit, history.Permit}).Draw(t, "mode")
		return hold("a", mode, from, from+time.Duration(rapid.IntRange(0, 6).Draw(t, "length")))
	})
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(anyHold, 0, 6).Draw(t, "holds")
		slices.SortFunc(all, func(a, b history.Hold) int { return cmp.Compare(a.From, b.From) })

		most, broken := 0, false
		for now := range time.Duration(end + 1) {
			count, total := map[history.Mode]int{}, 0
			for _, h := range all {
				if h.From <= now && now < h.To {
					count[h.Mode]++
					total++
				}
			}
			most = max(most, total)
			broken = broken || len(count) > 1 || count[history.Exclusive] > 1 || count[history.Permit] > 2
		}
		if v := Judge(&history.History{Holds: all}); v.MaxHolders != most || (len(v.Violations) > 0) != broken {
			t.Fatalf("got %d holders and %v, want %d holders and broken = %v", v.MaxHolders, v.Violations, most, broken)
		}
	})
}
