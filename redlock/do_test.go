package redlock_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

var errWork = errors.New("the work failed")

func noWork(context.Context) error { return nil }

func TestDoHoldsTheLockAndReturnsTheResult(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		locker, rival := f.locker(), f.locker()
		for _, result := range []error{nil, errWork} {
			err := locker.Do(t.Context(), "job", func(context.Context) error {
				wantRefused(t, rival, "job")
				wantOnly(t, rival.Do(t.Context(), "job", func(context.Context) error { return errWork }, redlock.Wait(0)), redlock.ErrHeld)
				return result
			})
			wantError(t, err, result)
			wantOnly(t, err, result)
			f.awaitKeys()
		}
	})
}

func TestDoReleasesWhenTheWorkDoesNotReturn(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		locker := f.locker()
		for want, leave := range map[error]func(){errWork: func() { panic(errWork) }, nil: runtime.Goexit} {
			recovered := make(chan error)
			go func() {
				defer func() {
					err, _ := recover().(error)
					recovered <- err
				}()
				_ = locker.Do(t.Context(), "job", func(context.Context) error { leave(); return nil })
			}()
			wantError(t, <-recovered, want)
			f.awaitKeys()
		}
	})
}

func TestDoReportsALoss(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		for _, result := range []error{nil, errWork} {
			locker, wires := b.wired(redlock.WithTTL(time.Second))
			err := locker.Do(t.Context(), "job", func(ctx context.Context) error {
				sever(true, wires[:2]...)
				<-ctx.Done()
				wantError(t, context.Cause(ctx), redlock.ErrLost)
				return result
			})
			wantError(t, err, redlock.ErrLost)
			if result != nil {
				wantError(t, err, result)
			}
		}
	})
}

func TestDoReportsALossThatOnlyTheReleaseReveals(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		err := b.locker().Do(t.Context(), "job", func(context.Context) error {
			b.forget(0)
			b.forget(1)
			return nil
		})
		wantError(t, err, redlock.ErrLost)
	})
}

func TestDoSucceedsThoughItsReleaseFails(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		locker, wires := b.wired()
		must(t, locker.Do(t.Context(), "job", func(context.Context) error {
			sever(true, wires...)
			return nil
		}))
	})
}

func TestDoKeepsTheLockUntilCancelledWorkReturns(t *testing.T) {
	inBubble(t, 3, func(t *testing.T, b *bubble) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		err := b.locker().Do(ctx, "job", func(ctx context.Context) error {
			cancel()
			<-ctx.Done()
			time.Sleep(5 * time.Second)
			wantRefused(t, b.locker(), "job")
			return ctx.Err()
		}, redlock.TTL(time.Second))
		wantError(t, err, context.Canceled)
		wantOnly(t, err, nil)
	})
}
