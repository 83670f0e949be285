package node

import (
	"strconv"
	"strings"
	"sync"
	"time"
)

// vettingLasts is for how long a look at a server's settings is trusted.
const vettingLasts = time.Second

// check is the script's first argument: see check.lua.
type check struct {
	arg any // a string, boxed for go-redis once
	// known is the reply to a success if the script has no news, and record is
	// what it would have found. Both are unset if it must have news.
	known  *Reply
	record string
}

var (
	noCheck    = &check{arg: "", known: &Reply{Report: &Report{}}}
	clockCheck = &check{arg: "clock"}
	fullCheck  = &check{arg: "node"}
)

// vetting remembers what the node check need not report again: the servers, one
// per shard, whose settings are good, and a record that has done its waiting.
type vetting struct {
	manyRecords bool // as on a cluster, where none is worth remembering

	mu    sync.Mutex
	ids   string // each after a space
	next  *check
	since time.Time
}

func (v *vetting) current(now time.Time) *check {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.next == nil || now.Sub(v.since) >= vettingLasts {
		v.ids, v.next, v.since = "", fullCheck, now
	}
	return v.next
}

func (v *vetting) note(report *Report) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if report.Flaw != nil || v.next == nil {
		v.next = nil
		return
	}
	if report.vetted && !strings.Contains(v.ids, report.ID) {
		v.ids += " " + report.ID
		v.next = &check{arg: "node" + v.ids}
	}
	if v.manyRecords || report.Waiting != nil || !strings.Contains(v.ids, report.ID) {
		return
	}
	// The time in this report then stands for later ones. That is enough for
	// fencing, which needs a time after the wait, and the counter as it is.
	if known := v.next.known; known == nil || !known.Report.sameRecord(report) {
		record := report.ID + " " + strconv.FormatInt(report.since, 10) + " " + report.admitted
		v.next = &check{arg: "node " + record, known: &Reply{Report: report}, record: record + " "}
	}
}
