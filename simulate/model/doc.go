// Package model holds redlock.pml, a Promela model of the lock's protocol, and
// the test that has spin search all of its states:
//
//	go test -v ./simulate/model [-deep]
//
// The model has three nodes and two clients. It covers acquiring within the
// attempt window, renewal, repair, both waits after data loss, and fencing with
// skewed node clocks. It leaves out clock drift, first use, hand-over, forced
// unlocks, queues, and shared and permit locks. Nothing ties it to the Go code:
// change the two together.
//
// To see a counterexample step by step, in a scratch copy of this folder:
//
//	spin -DGRANT_WAIT=0 -run -bfs redlock.pml
//	spin -DGRANT_WAIT=0 -t -g redlock.pml
package model
