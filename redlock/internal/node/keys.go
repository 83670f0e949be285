package node

import (
	"strconv"
	"strings"
	"sync"
)

// Mark is in the name of every key and channel of the library's own, and may
// be in no lock's key.
const Mark = "__quorumlock:"

const clusterSlots = 16384

// ownKeys are the record, the queue and the expiries that go with a lock's key.
// They are strings, boxed for go-redis once.
type ownKeys [3]any

// keysAt names them for a node, or with a tag for one slot of a cluster.
func keysAt(prefix, tag string) ownKeys {
	stem := prefix + Mark + tag
	return ownKeys{stem + "node", stem + "queue", stem + "expiry"}
}

func wakeChannel(prefix, locker string) string { return prefix + Mark + "wake:" + locker }

// hashTag returns the part of key that Redis Cluster hashes in place of it all.
func hashTag(key string) (tag string, ok bool) {
	_, rest, _ := strings.Cut(key, "{")
	tag, _, closed := strings.Cut(rest, "}")
	return tag, closed && tag != ""
}

// slotOf is CRC-16/XMODEM modulo the number of slots, as Redis Cluster defines it.
func slotOf(key string) int {
	if tag, ok := hashTag(key); ok {
		key = tag
	}
	var crc uint16
	for i := range len(key) {
		crc ^= uint16(key[i]) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	return int(crc % clusterSlots)
}

// slotTags holds, for each slot, the smallest number that hashes to it.
var slotTags = sync.OnceValue(func() *[clusterSlots]string {
	var tags [clusterSlots]string
	for n, missing := 0, clusterSlots; missing > 0; n++ {
		number := strconv.Itoa(n)
		if slot := slotOf(number); tags[slot] == "" {
			tags[slot] = "{" + number + "}"
			missing--
		}
	}
	return &tags
})

// Entry returns a waiter's place in a key's queue, as queue.lua describes it.
func Entry(kind Kind, ticket int64, fair bool, locker, waiter string) string {
	class, manner := "w", "p"
	if kind == Shared {
		class = "r"
	}
	if fair {
		manner = "f"
	}
	digits := strconv.FormatInt(ticket, 10)
	return class + strings.Repeat("0", max(0, 16-len(digits))) + digits + manner + locker + "." + waiter
}
