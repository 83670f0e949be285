package node

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
)

// Record is the state of what vouches for a node's data. A cluster has one in
// each slot, so that it moves, and is lost, together with that slot's locks.
type Record struct {
	*Report
	key string
}

// Incarnation names the stretch of time through which the data has been whole.
func (r Record) Incarnation() string { return r.ID + " " + strconv.FormatInt(r.since, 10) }

// AdmittedAs returns the name under which its wait was waived, if it was.
func (r Record) AdmittedAs() string { return r.admitted }

// probes returns an operation that checks each of the node's records.
func (n *Node) probes() []Op {
	if _, tagged := hashTag(n.cfg.Prefix); n.cluster == nil || tagged {
		return []Op{{Verb: probe, Claim: NewClaim(n.cfg.Prefix+Mark, "")}}
	}
	ops := make([]Op, clusterSlots)
	for slot, tag := range slotTags() {
		ops[slot] = Op{Verb: probe, Claim: NewClaim(n.cfg.Prefix+Mark+tag, "")}
	}
	return ops
}

// Census checks, and returns, all of the node's records.
func (n *Node) Census(ctx context.Context) ([]Record, error) {
	n.sweep.count(+1)
	defer n.sweep.count(-1)
	ops := n.probes()
	replies, err := n.Ask(ctx, ops...)
	records := make([]Record, len(replies))
	for i, reply := range replies {
		records[i] = Record{reply.Report, ops[i].Claim.Key}
	}
	return records, err
}

// Surveyed is a survey and the check that came with it.
type Surveyed struct {
	Survey
	*Report
}

// Survey looks at each server that has one of the records.
func (n *Node) Survey(ctx context.Context, records []Record) ([]Surveyed, error) {
	var ops []Op
	seen := map[string]bool{}
	for _, record := range records {
		if !seen[record.ID] {
			seen[record.ID] = true
			ops = append(ops, Op{Verb: survey, Claim: NewClaim(record.key, "")})
		}
	}
	replies, err := n.Ask(ctx, ops...)
	surveys := make([]Surveyed, len(replies))
	for i, reply := range replies {
		if reply.survey == nil {
			return nil, errors.New("did not answer the survey")
		}
		surveys[i] = Surveyed{*reply.survey, reply.Report}
	}
	return surveys, err
}

// Admit ends the wait of those records that have not changed since the census.
func (n *Node) Admit(ctx context.Context, records []Record, as string) error {
	ops := make([]Op, len(records))
	for i, record := range records {
		ops[i] = Op{Verb: admit, Claim: NewClaim(record.key, record.Incarnation()), Arg: as}
	}
	_, err := n.Ask(ctx, ops...)
	return err
}

const sweepPasses = 3

// sweep knows whether a census is running.
type sweep struct {
	mu      sync.Mutex
	running int
	done    chan struct{} // of the last one that started by itself
}

func (s *sweep) count(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running += change
}

// sweepIfReset starts a census when a slot's record has just been rewritten.
// The rest of its shard needs the same, and would otherwise each start a wait
// of their own whenever they are next used.
func (n *Node) sweepIfReset(report *Report) {
	if n.cluster == nil || report.since != report.Time/1000 || report.Flaw != nil {
		return
	}
	s := &n.sweep
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running > 0 {
		return
	}
	done := make(chan struct{})
	s.running, s.done = 1, done
	n.cfg.Group.Go(func() error {
		defer close(done)
		defer s.count(-1)
		// What is still missed after this starts another sweep when it is used.
		chunks := slices.Collect(slices.Chunk(n.probes(), maxBatch))
		for range sweepPasses {
			chunks = slices.DeleteFunc(chunks, func(chunk []Op) bool {
				_, err := n.Ask(n.ctx, chunk...)
				return err == nil
			})
		}
		return nil
	})
}

func (n *Node) awaitSweep(ctx context.Context) {
	n.sweep.mu.Lock()
	done := n.sweep.done
	n.sweep.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}
