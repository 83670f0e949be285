//go:build !linux

package link

import (
	"context"
	"time"
)

// alarm waits on the runtime's timers.
type alarm struct{}

func (*alarm) wait(ctx context.Context, d time.Duration) { sleep(ctx, d) }

func (*alarm) close() {}
