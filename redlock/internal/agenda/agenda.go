// Package agenda starts recurring jobs when they are due, a bounded number at a
// time. Jobs with one due time share a timer and a goroutine.
package agenda

import (
	"slices"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
)

// Job is something to be started. Start must not block, and must see to it that
// [Agenda.Done] is called once.
type Job interface{ Start() }

// Entry is a job's place in an agenda.
type Entry struct {
	Job Job

	slot  *slot // nil unless it is waiting
	index int
}

// slot is the entries that share a due time.
type slot struct {
	due, latest time.Time
	entries     []*Entry
	timer       clockwork.Timer // for due, and then for latest
}

// Agenda is safe for concurrent use. No job is started under its mutex.
type Agenda struct {
	clock  clockwork.Clock
	window int

	mu       sync.Mutex
	upcoming map[time.Time]*slot
	backlog  []*slot // due, oldest first
	running  int
	draining bool // some goroutine is starting the backlog
}

// New returns an agenda that holds jobs back while window of them are running.
func New(clock clockwork.Clock, window int) *Agenda {
	return &Agenda{clock: clock, window: window, upcoming: map[time.Time]*slot{}}
}

// Put sets or moves the start of a job. It comes at due or when there is room,
// and by latest whether there is or not.
func (a *Agenda) Put(e *Entry, due, latest time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.remove(e)
	s := a.upcoming[due]
	if s == nil {
		s = &slot{due: due, latest: latest}
		s.timer = a.clock.AfterFunc(a.clock.Until(due), func() { a.ring(s) })
		a.upcoming[due] = s
	}
	if latest.Before(s.latest) {
		s.latest = latest
	}
	e.slot, e.index = s, len(s.entries)
	s.entries = append(s.entries, e)
}

// Remove cancels the start of a job, if it is still to come.
func (a *Agenda) Remove(e *Entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.remove(e)
}

func (a *Agenda) remove(e *Entry) {
	s := e.slot
	if s == nil {
		return
	}
	last := len(s.entries) - 1
	s.entries[e.index], s.entries[last].index = s.entries[last], e.index
	s.entries, e.slot = slices.Delete(s.entries, last, last+1), nil
	if last > 0 {
		return
	}
	s.timer.Stop()
	if a.upcoming[s.due] == s {
		delete(a.upcoming, s.due)
	}
}

// Done reports that a job has ended.
func (a *Agenda) Done() {
	a.mu.Lock()
	defer a.mu.Unlock()
	// Waiting for some room lets the next jobs start together.
	if a.running--; a.running <= a.window-a.window/8 {
		a.summon()
	}
}

// ring moves a slot to the backlog when it is due, and forces it out at its latest.
func (a *Agenda) ring(s *slot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.upcoming[s.due] != s {
		for len(s.entries) > 0 {
			a.startOne(s)
		}
		return
	}
	delete(a.upcoming, s.due)
	a.backlog = append(a.backlog, s)
	s.timer.Reset(a.clock.Until(s.latest))
	a.summon()
}

func (a *Agenda) summon() {
	if !a.draining && len(a.backlog) > 0 {
		a.draining = true
		go a.drain()
	}
}

func (a *Agenda) drain() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.backlog) > 0 && a.running < a.window {
		if s := a.backlog[0]; len(s.entries) > 0 {
			a.startOne(s)
		} else {
			a.backlog[0], a.backlog = nil, a.backlog[1:]
		}
	}
	a.draining = false
}

// startOne lets go of the mutex while the job starts.
func (a *Agenda) startOne(s *slot) {
	e := s.entries[len(s.entries)-1]
	a.remove(e)
	a.running++
	a.mu.Unlock()
	defer a.mu.Lock()
	e.Job.Start()
}
