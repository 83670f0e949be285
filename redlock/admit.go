package redlock

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorumlock/quorumlock/redlock/internal/node"
)

// admission lets one caller at a time find out whether the nodes are new.
type admission struct {
	turn chan struct{} // its one slot guards the rest

	goodUntil time.Time // attempts that began by then can use result
	result    error
	explained bool
}

var (
	errInUse = errors.New("some nodes are in use already, so the others may have forgotten locks and must wait")
	errYoung = errors.New("all the nodes have just started, or were once flushed or promoted, and may have lost locks that are still held; " +
		"if they are new, run `redlock init` or call AdmitNewNodes once for this prefix, or use AssumeNewNodes in development")
)

// AdmitNewNodes lets nodes that have all just started vote at once. Call it once
// per prefix when setting them up, never to cut short the wait after an outage:
// a lock that they have forgotten may still be held.
//
// Every node must answer. It returns nil if none is waiting afterwards, and
// admits none if some are in use.
func (l *Locker) AdmitNewNodes(ctx context.Context) error {
	if err := l.enter(); err != nil {
		return err
	}
	defer l.exit()
	return l.admit(ctx, true)
}

// admitOnFirstUse is admit for an attempt that found the nodes waiting.
func (l *Locker) admitOnFirstUse(ctx context.Context, attemptStart time.Time) error {
	a := &l.admission
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if attemptStart.Before(a.goodUntil) {
		return a.result
	}
	start := l.clock.Now()
	err := l.admit(ctx, l.assumeNew)
	if ctx.Err() != nil {
		return err
	}
	a.result, a.goodUntil = err, start
	if errors.Is(err, errInUse) || errors.Is(err, errYoung) {
		// Neither changes soon, and on a cluster finding out is costly.
		a.goodUntil = start.Add(10 * l.clock.Since(start))
	}
	if err != nil && !a.explained {
		a.explained = true
		l.logger.Warn("redlock: nodes must wait before they vote", "reason", err.Error(), "wait", l.guard().Grants.Round(time.Second))
	}
	return err
}

// adviceOn returns what a failed first use adds to an [ErrNoQuorum].
func adviceOn(err error) string {
	if errors.Is(err, errYoung) {
		return errYoung.Error()
	}
	return ""
}

// admit waives the wait of a set of nodes that are all waiting, since no lock
// can have been granted on them, unless they all lost their data. Without trust
// that they are new, each must show that it has not.
func (l *Locker) admit(ctx context.Context, trusted bool) error {
	records := make([][]node.Record, len(l.nodes))
	err := l.onNodes(ctx, len(l.nodes), func(n *node.Node) (err error) {
		records[n.Index], err = n.Census(ctx)
		return err
	})
	if missing, ok := errors.AsType[*quorumError](err); ok {
		missing.advice = "nodes can be admitted only all together, as one that is missing may be in use"
	}
	all := slices.Concat(records...)
	if err != nil || !slices.ContainsFunc(all, func(r node.Record) bool { return r.Waiting != nil }) {
		return err
	}

	// Nodes are admitted under a name for this very set of records. A client that
	// finds some with that name can finish what another began.
	name := fingerprint(all)
	begun := false
	for _, record := range all {
		if !record.Young || record.AdmittedAs() != "" && record.AdmittedAs() != name {
			return fmt.Errorf("%w: %w, for up to %v", ErrNoQuorum, errInUse, l.guard().Grants.Round(time.Second))
		}
		begun = begun || record.AdmittedAs() == name
	}
	if !trusted && !begun {
		if err := l.proveUntouched(ctx, records); err != nil {
			return err
		}
	}
	return l.onNodes(ctx, len(l.nodes), func(n *node.Node) error { return n.Admit(ctx, records[n.Index], name) })
}

func (l *Locker) proveUntouched(ctx context.Context, records [][]node.Record) error {
	surveys := make([][]node.Surveyed, len(l.nodes))
	err := l.onNodes(ctx, len(l.nodes), func(n *node.Node) (err error) {
		surveys[n.Index], err = n.Survey(ctx, records[n.Index])
		return err
	})
	if err != nil {
		return err
	}
	for _, s := range slices.Concat(surveys...) {
		// Redis overstates its uptime by up to a second.
		if s.Uptime-time.Second < l.guard().Grants || s.Flushed || s.Promoted {
			return errYoung
		}
	}
	return nil
}

func fingerprint(records []node.Record) string {
	incarnations := make([]string, len(records))
	for i, record := range records {
		incarnations[i] = record.Incarnation()
	}
	slices.Sort(incarnations)
	sum := sha256.Sum256([]byte(strings.Join(incarnations, ",")))
	return hex.EncodeToString(sum[:8])
}
