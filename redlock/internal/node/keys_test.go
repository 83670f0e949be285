package node

import (
	"testing"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

func TestSlotsAreThoseOfRedis(t *testing.T) {
	server := realnode.RunCluster(t, 1, 0).Masters[0].Client()
	for _, key := range []string{"", "123456789", "a{b}c", "a{}c{d}", "{{a}}", "a{b", "}{x}{y}", "\xff\x00{\n}"} {
		if want, err := server.ClusterKeySlot(t.Context(), key).Result(); err != nil || int64(slotOf(key)) != want {
			t.Errorf("slotOf(%q) = %d; Redis says %d, %v", key, slotOf(key), want, err)
		}
	}
}

func TestEverySlotHasItsOwnKeys(t *testing.T) {
	for slot, tag := range slotTags() {
		for _, key := range keysAt("app}:", tag) {
			key := key.(string)
			if slotOf(key) != slot {
				t.Fatalf("%q is in slot %d, want %d", key, slotOf(key), slot)
			}
		}
	}
}
