// Package inventory stands in for the database of the stock examples.
package inventory

import (
	"errors"
	"sync"
	"time"
)

// ErrStale refuses a holder whose lock has since passed to someone else.
var ErrStale = errors.New("the store has seen a higher fencing token")

// Row is a count of items that remembers the highest fencing token shown to it.
type Row struct {
	latency time.Duration

	mu    sync.Mutex
	left  int
	fence int64
}

// NewRow returns a row whose reads and writes each take latency.
func NewRow(items int, latency time.Duration) *Row { return &Row{left: items, latency: latency} }

// Read returns the count. It records the token too: otherwise an earlier
// holder's write could still land between this read and the write that follows.
//
//	UPDATE stock SET fence = $token WHERE id = $id AND fence <= $token RETURNING items
func (r *Row) Read(token int64) (left int, err error) {
	err = r.fenced(token, func() { left = r.left })
	return left, err
}

// Write sets the count.
//
//	UPDATE stock SET fence = $token, items = $left WHERE id = $id AND fence <= $token
func (r *Row) Write(token int64, left int) error {
	return r.fenced(token, func() { r.left = left })
}

func (r *Row) fenced(token int64, access func()) error {
	time.Sleep(r.latency)
	r.mu.Lock()
	defer r.mu.Unlock()
	if token < r.fence {
		return ErrStale
	}
	r.fence = token
	access()
	return nil
}
