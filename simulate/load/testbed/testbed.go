// Package testbed starts local nodes for a measurement, behind links that add
// delay if need be, and makes some of them slow, frozen or dead.
package testbed

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/link"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// Fault is what ails the faulty nodes.
type Fault string

// The faults.
const (
	Healthy Fault = "none"
	Slow    Fault = "slow"   // answers late
	Frozen  Fault = "frozen" // accepts connections and never answers
	Dead    Fault = "dead"   // killed
)

// Layout describes a testbed.
type Layout struct {
	Nodes int
	// Embedded asks for miniredis nodes instead of redis-server processes.
	Embedded bool
	// Delay is added to every round trip.
	Delay time.Duration
	// Fault strikes the last Faulty nodes when Strike is called.
	Fault  Fault
	Faulty int
	// SlowBy is what Slow adds to a round trip, on top of Delay.
	SlowBy time.Duration
}

// Testbed is a running set of nodes.
type Testbed struct {
	// Addrs are the addresses that clients use.
	Addrs []string

	layout   Layout
	real     realnode.Nodes
	embedded redlocktest.Nodes
	links    []*link.Link // nil where clients connect directly
}

// Start starts healthy nodes. The caller closes the testbed.
func Start(layout Layout) (_ *Testbed, err error) {
	b := &Testbed{layout: layout, links: make([]*link.Link, layout.Nodes)}
	if layout.Embedded {
		b.embedded, err = redlocktest.Start(layout.Nodes)
	} else {
		b.real, err = realnode.Start(layout.Nodes)
	}
	if err != nil {
		return nil, err
	}
	b.Addrs = slices.Concat(b.embedded.Addrs(), b.real.Addrs())
	for i, addr := range b.Addrs {
		// A proxy costs time and CPU of its own, so it stands only where needed.
		faultOnLink := layout.Fault == Slow || layout.Fault == Frozen && layout.Embedded
		if layout.Delay > 0 || faultOnLink && i >= b.firstFaulty() {
			if b.links[i], err = link.Start(addr); err != nil {
				b.Close()
				return nil, err
			}
			b.links[i].SetDelay(layout.Delay)
			b.Addrs[i] = b.links[i].Addr()
		}
	}
	return b, nil
}

func (b *Testbed) firstFaulty() int { return b.layout.Nodes - b.layout.Faulty }

// Strike applies the layout's fault.
func (b *Testbed) Strike() error {
	for i := b.firstFaulty(); i < b.layout.Nodes; i++ {
		switch fault, embedded := b.layout.Fault, b.layout.Embedded; {
		case fault == Slow:
			b.links[i].SetDelay(b.layout.Delay + b.layout.SlowBy)
		case fault == Dead && embedded:
			b.embedded[i].Kill()
		case fault == Dead:
			b.real[i].Kill()
		case fault == Frozen && embedded:
			b.links[i].Stall()
		case fault == Frozen:
			if err := b.real[i].Freeze(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Thaw lets frozen redis-server processes go on.
func (b *Testbed) Thaw() error {
	for _, node := range b.real {
		if err := node.Thaw(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the links and the nodes.
func (b *Testbed) Close() {
	for _, l := range b.links {
		if l != nil {
			l.Close()
		}
	}
	b.real.Close()
	b.embedded.Close()
}

// Admit lets nodes that have just started vote. It uses a locker of its own, so
// that the measured one can keep its default options.
func Admit(ctx context.Context, urls []string, opts ...redlock.Option) error {
	locker, err := redlock.Dial(urls, append(slices.Clip(opts), redlock.WithLogger(slog.New(slog.DiscardHandler)))...)
	if err != nil {
		return err
	}
	defer locker.Close()
	if err := locker.AdmitNewNodes(ctx); err != nil {
		return fmt.Errorf("admit the nodes: %w", err)
	}
	return nil
}
