package agenda_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/quorumlock/quorumlock/redlock/internal/agenda"
)

// board records when jobs start, in seconds. They run until the test ends them.
type board struct {
	*agenda.Agenda
	zero time.Time

	mu      sync.Mutex
	started []int
}

func newBoard(window int) *board {
	return &board{Agenda: agenda.New(clockwork.NewRealClock(), window), zero: time.Now()}
}

func (b *board) Start() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.started = append(b.started, int(time.Since(b.zero)/time.Second))
}

func (b *board) at(seconds int) time.Time { return b.zero.Add(time.Duration(seconds) * time.Second) }

func (b *board) add(due, latest int) *agenda.Entry {
	e := &agenda.Entry{Job: b}
	b.Put(e, b.at(due), b.at(latest))
	return e
}

func (b *board) wantBy(t *testing.T, seconds int, want ...int) {
	t.Helper()
	time.Sleep(time.Until(b.at(seconds)))
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Equal(b.started, want) {
		t.Fatalf("by %d s jobs had started at %v, want %v", seconds, b.started, want)
	}
}

func TestJobsStartOnceAtTheirLastDueTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard(100)
		removed, moved := b.add(1, 9), b.add(1, 9)
		b.add(1, 9)
		b.Remove(b.add(2, 9))
		b.add(2, 9)
		b.Remove(removed)
		b.Remove(removed)
		b.Put(moved, b.at(3), b.at(9))
		b.wantBy(t, 20, 1, 2, 3)
	})
}

func TestFullWindowHoldsJobsBackUntilOthersEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard(2)
		for range 4 {
			b.add(1, 60)
		}
		waiting := b.add(2, 60)
		b.wantBy(t, 5, 1, 1)
		b.Remove(waiting)
		b.Done()
		b.wantBy(t, 7, 1, 1, 5)
		b.Done()
		b.Done()
		b.wantBy(t, 99, 1, 1, 5, 7)
	})
}

func TestNoJobWaitsPastItsLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBoard(1)
		b.add(1, 60)
		b.add(2, 50)
		b.add(3, 60)
		b.add(3, 5)
		b.wantBy(t, 99, 1, 5, 5, 50)
	})
}
