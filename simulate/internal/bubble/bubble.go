// Package bubble runs code in virtual time outside of tests.
package bubble

import (
	"fmt"
	"runtime/debug"
	"testing"
	"testing/synctest"
)

// Run calls f in a testing/synctest bubble, where time moves only when every
// goroutine is blocked, and then jumps to the next timer. It fails if f panics,
// deadlocks or leaves a goroutine behind.
func Run(f func() error) (err error) {
	defer func() {
		if stuck := recover(); stuck != nil && err == nil {
			err = fmt.Errorf("%v", stuck)
		}
	}()
	// synctest uses its T only to report failures, and none is reported through it.
	synctest.Test(new(testing.T), func(*testing.T) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
			}
		}()
		err = f()
	})
	return err
}
