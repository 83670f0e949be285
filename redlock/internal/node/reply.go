package node

import "time"

// Code is the gist of a [Reply].
type Code uint8

const (
	// Done means that the node did as asked.
	Done Code = iota
	// Missing means that the node does not have the claim.
	Missing
	// Held means that another value is in the way.
	Held
	// Queued means that there is room, but an earlier waiter goes first.
	Queued
	// Mismatch means that the key has another number of permits, given as Rival.
	Mismatch
	// Spared means that the operation had become needless and was not sent.
	Spared
	// Failed means that there is only a Fault. The operation may still have run.
	Failed
)

// Reply is one node's answer to one operation. Replies are shared: read only.
type Reply struct {
	Code   Code
	Report *Report // nil if Spared or Failed
	Fault  *Fault  // set if Failed

	// For Held, Queued and Mismatch:
	Rival      string        // what is in the way; equal on all nodes where it is the same
	Wait       time.Duration // until that runs out; negative if never
	LastTicket int64         // the highest in the key's queue
	Spare      []int         // other permits that are free here

	Waiters int      // other than the sender; for those, and for Inspect
	Holders []Holder // for Inspect

	survey *Survey
}

var spared = &Reply{Code: Spared}

func failure(fault *Fault) *Reply { return &Reply{Code: Failed, Fault: fault} }

// Report is what the node check found, in the same atomic step as the
// operations that it comes with.
type Report struct {
	ID    string // the replication id; empty without node checks
	Time  int64  // the node's clock in microseconds; up to a second old if all went plainly
	Fence int64

	// Flaw keeps the node from being counted, however long one waits.
	Flaw *Fault
	// Waiting keeps its grants from being counted, as it may have forgotten a lock.
	Waiting *Fault
	// Unsettled keeps even its renewals from being counted, as it may have
	// forgotten a grant to an attempt that can still complete.
	Unsettled *Fault
	// Young is set while the record is too new to vouch for the node by its age,
	// whether or not it has been admitted.
	Young bool

	since    int64 // milliseconds on the node's clock
	admitted string
	vetted   bool // its settings were looked at just now, and are fine
}

func (r *Report) sameRecord(other *Report) bool {
	return r.ID == other.ID && r.since == other.since && r.admitted == other.admitted
}

// Unfit returns why the node's grant does not count, or nil if it does.
func (r *Reply) Unfit() *Fault {
	switch {
	case r.Report == nil:
		return r.Fault
	case r.Report.Flaw != nil:
		return r.Report.Flaw
	default:
		return r.Report.Waiting
	}
}

// Holder is one value found under a key.
type Holder struct {
	Value           string
	Kind            Kind
	Permit, Permits int
	Left            time.Duration // negative if it never expires
}

// Survey is what a server tells of its past and its permissions.
type Survey struct {
	Version           string
	Uptime            time.Duration
	Flushed, Promoted bool
	MayPublish        bool
}
