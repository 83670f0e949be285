package main

import (
	"context"
	"slices"
	"sync"
	"time"
)

// database stands in for a table of orders with no unique key.
type database struct {
	mu     sync.Mutex
	orders []request
}

// find returns the number of a request's order, or 0.
func (db *database) find(req request) int {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.Index(db.orders, req) + 1
}

func (db *database) insert(ctx context.Context, req request) (number int, err error) {
	select {
	case <-time.After(20 * time.Millisecond):
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.orders = append(db.orders, req)
	return len(db.orders), nil
}
