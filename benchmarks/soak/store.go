//go:build unix

package main

// counter is one value in the shared store. Each update adds one to what it read.
// Tokens are all 0 without fencing, so that none is ever refused.
type counter struct {
	value int64
	// acknowledged counts the writes that their senders were told had worked.
	acknowledged int64

	// The highest tokens of any holder, and of a holder that updates.
	highest, highestWriter int64
}

// admit is the fence. Reads must pass it too: a stale write that lands between
// the next holder's read and its write would be acknowledged, then overwritten.
// Readers are not ordered among themselves.
func (c *counter) admit(token int64, updates bool) bool {
	if token < c.highestWriter || updates && token < c.highest {
		return false
	}
	c.highest = max(c.highest, token)
	if updates {
		c.highestWriter = token
	}
	return true
}

func (c *counter) write(token, value int64) bool {
	if !c.admit(token, true) {
		return false
	}
	c.value = value
	c.acknowledged++
	return true
}

// lost counts the acknowledged updates that the value does not include.
func (c *counter) lost() int64 { return c.acknowledged - c.value }
