package node

import (
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// Set is a set of nodes, one bit for each index.
type Set = uint32

// Claim is one value under one key, with what is known of it on each node. All
// operations about that value share it.
type Claim struct {
	Key, Value      string
	Permit, Permits int // both 0 unless it is a permit

	keyArg, valueArg any // boxed for go-redis once, not per node and operation
	bucket           uint16

	slotPlusOne atomic.Uint32 // 0 until a cluster needs it

	over      atomic.Bool
	touched   atomic.Uint32 // nodes that may have it
	confirmed atomic.Uint32 // nodes that have had it
	granted   atomic.Uint32 // nodes that have had it from its Acquire
	unsure    atomic.Uint32 // nodes that a request to store it may yet reach
}

// NewClaim returns a claim that no node has heard of.
func NewClaim(key, value string) *Claim {
	return &Claim{Key: key, Value: value, keyArg: key, valueArg: value, bucket: uint16(xxhash.Sum64String(key) % buckets)}
}

func (c *Claim) slot() int {
	if c.slotPlusOne.Load() == 0 {
		c.slotPlusOne.Store(uint32(slotOf(c.Key)) + 1)
	}
	return int(c.slotPlusOne.Load()) - 1
}

// Abandon drops the requests to store the claim that have not been sent yet.
func (c *Claim) Abandon() { c.over.Store(true) }

// Confirmed returns the nodes that have reported storing the claim.
func (c *Claim) Confirmed() Set { return c.confirmed.Load() }
