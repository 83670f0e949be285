package node

import (
	"strings"
	"testing"
	"time"
)

var testGuard = Guard{Grants: 30 * time.Second, Renewals: time.Second}

// decodeTwo takes the fields of an array with | between them, or a lone string.
func decodeTwo(made *check, reply string) ([]item, *Report, error) {
	var result any = reply
	if strings.Contains(reply, "|") {
		var fields []any
		for field := range strings.SplitSeq(reply, "|") {
			fields = append(fields, field)
		}
		result = fields
	}
	items := make([]item, 2)
	report, err := (&call{items: []*item{&items[0], &items[1]}, check: made}).decode(result, testGuard)
	return items, report, err
}

func TestTheRecordsAgeDecidesWhatANodeCountsFor(t *testing.T) {
	for _, c := range []struct {
		header             string
		waiting, unsettled bool
	}{
		{"|id 100000  |100|999000", true, true},
		{"|id 100000  |101|0", true, false},
		{"|id 100000  |129|999000", true, false},
		{"|id 100000  |130|0", false, false},
		{"|id 100000 admitted |100|0", false, false},
		{"|   |100|0", false, false},
	} {
		_, report, err := decodeTwo(fullCheck, c.header)
		if err != nil || (report.Waiting != nil) != c.waiting || (report.Unsettled != nil) != c.unsettled {
			t.Errorf("%q gave %+v, %v", c.header, report, err)
		}
	}
}

func TestSettingsAreVetted(t *testing.T) {
	for settings, want := range map[string]State{
		"7.0.0 0 allkeys-lru":   Ready,
		"10.1 99 noeviction":    Ready,
		"7.2.4 99 volatile-ttl": Evicting,
		"7.2.4 unknown unknown": Evicting,
		"6.2.14 0 noeviction":   TooOld,
		"x 0 noeviction":        TooOld,
	} {
		_, report, _ := decodeTwo(fullCheck, "|id 0  settings "+settings+"|100|0")
		got := Ready
		if report.Flaw != nil {
			got = report.Flaw.State
		}
		if got != want {
			t.Errorf("%q is %v, want %v", settings, got, want)
		}
	}
}

func TestNoNewsCountsOnlyWhereARecordWasNamed(t *testing.T) {
	for _, reply := range []string{"7", "7||100|0"} {
		if _, report, err := decodeTwo(fullCheck, reply); err == nil {
			t.Errorf("%q passed for a check: %+v", reply, report)
		}
		named := &check{known: &Reply{Report: &Report{ID: "id", Fence: 3}}, record: "id 0  "}
		if _, report, err := decodeTwo(named, reply); err != nil || report.ID != "id" || report.Fence != 7 || named.known.Report.Fence != 3 {
			t.Errorf("%q gave %+v, %v", reply, report, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("|id 1  settings 7.0.0 0 noeviction|2|3|1|held|5 0 6 1,2 ql1 a.1 1@h x|2|missing|")
	f.Add("|   |||1|holder|5 -1 0 foreign type|1|waiters|3|2|survey|7 1 true false true")
	f.Add("4|id 1 a denied x|2|3|1|error|OOM|1|error|OOM")
	f.Add("17")
	f.Fuzz(func(t *testing.T, reply string) {
		items, _, err := decodeTwo(noCheck, reply)
		for _, it := range items {
			if err == nil && ((it.reply.Code == Failed) != (it.reply.Report == nil) || (it.reply.Code == Failed) != (it.reply.Fault != nil)) {
				t.Fatalf("a reply must have either a report or a fault: %+v", it.reply)
			}
		}
	})
}
