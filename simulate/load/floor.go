package load

import "context"

// Floor returns a Lock that locks nothing: acquiring it is one call of ping.
// With Locker.Ping and one caller, it measures the least time that any quorum
// lock can take.
func Floor(ping func(context.Context) error) Lock {
	nothing := UnlockFunc(func(context.Context) error { return nil })
	return func(ctx context.Context, _ int, _ string) (Held, error) {
		// Cancelling drops the PINGs that still wait for a connection to a slow node.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		return nothing, ping(ctx)
	}
}
