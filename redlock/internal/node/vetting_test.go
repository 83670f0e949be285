package node

import (
	"testing"
	"time"
)

func TestOnlyAVettedRecordThatHasWaitedIsNamed(t *testing.T) {
	start := time.Unix(1000, 0)
	good := Report{ID: "abc", since: 5, vetted: true}
	for name, c := range map[string]struct {
		reports     []Report
		manyRecords bool
		after       time.Duration
		want        string
	}{
		"good":          {reports: []Report{good}, want: "node abc 5 "},
		"rewritten":     {reports: []Report{good, {ID: "abc", since: 6, admitted: "x"}}, want: "node abc 6 x"},
		"a second on":   {reports: []Report{good}, after: vettingLasts, want: "node"},
		"never vetted":  {reports: []Report{{ID: "abc", since: 5}}, want: "node"},
		"waiting":       {reports: []Report{{ID: "abc", since: 5, vetted: true, Waiting: waiting(1)}}, want: "node abc"},
		"flawed since":  {reports: []Report{good, {ID: "abc", since: 5, Flaw: &Fault{}}}, want: "node"},
		"cluster shard": {reports: []Report{good, {ID: "def", vetted: true}}, manyRecords: true, want: "node abc def"},
	} {
		v := vetting{manyRecords: c.manyRecords}
		v.current(start)
		for _, report := range c.reports {
			v.note(&report)
		}
		if got := v.current(start.Add(c.after)).arg; got != c.want {
			t.Errorf("%s: the check is %q, want %q", name, got, c.want)
		}
	}
}
