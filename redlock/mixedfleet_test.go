package redlock_test

import (
	"testing"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
)

func TestPlainSetIsExcluded(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		lock := take(t, f.locker(), "job")
		f.awaitKeys("job")
		for node, client := range f.clients {
			if set, err := client.SetNX(t.Context(), "job", "plain", time.Minute).Result(); set || err != nil {
				t.Errorf("SET NX on node %d gave %v, %v under a held lock", node, set, err)
			}
			if ttl := client.PTTL(t.Context(), "job").Val(); ttl <= 0 || ttl > 30*time.Second {
				t.Errorf("the key on node %d has a TTL of %v", node, ttl)
			}
		}
		must(t, lock.Unlock(t.Context()))
		f.awaitKeys()
	})
}

func TestPlainSetExcludes(t *testing.T) {
	onBoth(t, 3, func(t *testing.T, f *fleet) {
		locker := f.locker()
		for _, client := range f.clients[:2] {
			must(t, client.SetNX(t.Context(), "job", "plain", time.Minute).Err())
		}
		for _, kind := range [][]redlock.LockOption{nil, {redlock.Shared()}, {redlock.Fair()}, {redlock.Permits(2)}} {
			_, err := locker.TryLock(t.Context(), "job", kind...)
			wantError(t, err, redlock.ErrHeld, "another client")
		}
		for node, client := range f.clients[:2] {
			if value := client.Get(t.Context(), "job").Val(); value != "plain" {
				t.Errorf("the plain client's value on node %d became %q", node, value)
			}
			must(t, client.PExpire(t.Context(), "job", 100*time.Millisecond).Err())
		}
		take(t, locker, "job")
	})
}
