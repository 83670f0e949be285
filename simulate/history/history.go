// Package history is the record of one simulated run: what every client and
// node did, and when. It holds data only. Package check judges a history, and
// the reports draw it.
//
// All times are true time since the run began, whatever a client's or a node's
// own clock said.
package history

import "time"

// History is everything that happened in a run, each list in order of its
// start. Events, Messages and Faults are kept only in runs that are traced.
type History struct {
	Lanes     []Lane
	Events    []Event
	Messages  []Message
	Faults    []Fault
	Attempts  []Attempt
	Holds     []Hold
	Sales     []Sale
	Leftovers []Leftover
	End       time.Duration
}

// Span is the time from From up to, but not including, To.
type Span struct {
	From, To time.Duration
}

// Role says what a lane stands for.
type Role string

// The roles of lanes.
const (
	RoleClient Role = "client"
	RoleNode   Role = "node"
	RoleStore  Role = "store"
)

// Lane is one party to a run. Everything else refers to it by Name.
type Lane struct {
	Name string
	Role Role
}

// EventKind groups events for colouring and filtering.
type EventKind string

// The kinds of event.
const (
	EventAsk      EventKind = "ask"      // a client asks for a lock
	EventAcquired EventKind = "acquired" // it believes that it holds it
	EventRefused  EventKind = "refused"  // its attempt failed, or the store turned it away
	EventReleased EventKind = "released" // it unlocked, or learned that the lock was lost
	EventStore    EventKind = "store"    // it read or wrote the stock
	EventNode     EventKind = "node"     // a node stored, refused, deleted or expired a key
	EventRenewal  EventKind = "renewal"  // a node extended a key
	EventFault    EventKind = "fault"    // a fault began or ended
	EventNote     EventKind = "note"     // anything else worth telling
)

// Event is one step of the story.
type Event struct {
	At   time.Duration
	Lane string
	Kind EventKind
	// Text follows the lane's name and is in the past tense, so that it also
	// reads well after several names: "stored Alice's key".
	Text string
	// Keys is what each node held just after the event, by lane. A node that is
	// down has no entry. Events share these maps, so they must not be changed.
	Keys map[string][]Key
}

// Never is the expiry of a key that has no TTL.
const Never time.Duration = -1

// Key is a lock's key on a node.
type Key struct {
	Name    string
	Owners  []string      // the clients whose values it holds
	Expires time.Duration // or Never
}

// Message is one request or reply between a client and a node.
type Message struct {
	From, To      string
	Sent, Arrived time.Duration // for a lost message, Arrived is when it was due
	Lost          bool
	Label         string // a word or two: "lock", "granted"
}

// Fault is a fault as it affected one lane. An instant one has an empty span.
type Fault struct {
	Span
	Lane  string
	Label string // a word or two: "down", "paused"
}

// Attempt is one call to take a lock.
type Attempt struct {
	Span
	Client, Name string
	Won          bool
	// Due is set when the faults were over and the client waited long enough
	// for every lease and guard to end, so that failure is a lack of progress.
	Due bool
}

// Mode says whom a hold excludes.
type Mode string

// The modes of a hold.
const (
	Exclusive Mode = "exclusive"
	Shared    Mode = "shared"
	Permit    Mode = "permit"
)

// Hold is the time for which a client acted as a holder of one name: from the
// return of its call until it unlocked, stopped relying on the lock, or crashed.
type Hold struct {
	Span
	Client, Name string
	Mode         Mode
	Permits      int // how many may hold at once, for Permit
	// LeaseEnd is when the last lease that the client knew of ran out. It is
	// before To for a client that worked on without a valid lock.
	LeaseEnd time.Duration
	// Unwarned is set if the lease ran out before the lock's context had ended.
	Unwarned bool
	// Deadline, if not zero, is a TTL after an operator forced the lock open. No
	// renewal may carry the lease past it.
	Deadline time.Duration
	Fence    int64 // 0 if the client took no token
}

// Sale is one read of a stock counter at From and the write of one less at To.
type Sale struct {
	Span
	Client, Name string
	Read         int
	Rejected     bool // the store refused the write for its stale token
}

// Leftover is a key that a node still had when everything should have expired.
type Leftover struct {
	Node, Key string
}
