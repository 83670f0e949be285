// Package sweep measures a locker at each point of a grid: node count, callers,
// link delay and faulty nodes. It is the work behind "redlock bench".
package sweep

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/quorumlock/quorumlock/quorum"
	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/simulate/load"
	"github.com/quorumlock/quorumlock/simulate/load/testbed"
)

const (
	// MaxPoints is the most points that a Grid may have.
	MaxPoints = 1000
	// MaxDelay keeps a round trip well within the default node timeout.
	MaxDelay = 250 * time.Millisecond
)

// Fault is a kind of fault and the number of nodes that have it.
type Fault struct {
	Kind testbed.Fault
	// Nodes of zero, in a Grid, means as many as leave a majority.
	Nodes int
}

// NoFault leaves all nodes healthy.
var NoFault = Fault{Kind: testbed.Healthy}

// ParseFault reads "none", or "slow", "frozen" or "dead" with an optional
// count, as in "dead:1".
func ParseFault(text string) (Fault, error) {
	kind, count, counted := strings.Cut(strings.ToLower(text), ":")
	f := Fault{Kind: testbed.Fault(kind)}
	if counted {
		f.Nodes, _ = strconv.Atoi(count)
	}
	ailing := f.Kind == testbed.Slow || f.Kind == testbed.Frozen || f.Kind == testbed.Dead
	if ailing && (!counted || f.Nodes > 0) || f == NoFault && !counted {
		return f, nil
	}
	return Fault{}, fmt.Errorf("%q is no fault: want none, slow, frozen or dead, or one with a count such as dead:1", text)
}

// Point is the conditions of one measurement.
type Point struct {
	Nodes, Callers int
	Delay          time.Duration
	Fault          Fault
}

func (p Point) String() string {
	parts := []string{counted(p.Nodes, "node"), counted(p.Callers, "caller")}
	if p.Delay > 0 {
		parts = append(parts, "+"+load.FormatDuration(p.Delay))
	}
	if p.Fault != NoFault {
		parts = append(parts, fmt.Sprintf("%d %s", p.Fault.Nodes, p.Fault.Kind))
	}
	return strings.Join(parts, ", ")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Grid lists the values to try along each axis.
type Grid struct {
	Nodes, Callers []int
	Delays         []time.Duration
	Faults         []Fault
}

// Points returns every combination in which a majority of the nodes is healthy.
// A fault that fits no node count is an error.
func (g Grid) Points() ([]Point, error) {
	if err := g.validate(); err != nil {
		return nil, err
	}
	var points []Point
	for _, asked := range g.Faults {
		before := len(points)
		for _, nodes := range g.Nodes {
			fault, fits := asked.among(nodes)
			if !fits {
				continue
			}
			for _, delay := range g.Delays {
				for _, callers := range g.Callers {
					points = append(points, Point{Nodes: nodes, Callers: callers, Delay: delay, Fault: fault})
				}
			}
		}
		if faulty := max(asked.Nodes, 1); len(points) == before {
			return nil, fmt.Errorf("with %s, a healthy majority takes at least %d nodes", counted(faulty, string(asked.Kind)+" node"), 2*faulty+1)
		}
	}
	return points, nil
}

func (f Fault) among(nodes int) (_ Fault, fits bool) {
	if f == NoFault {
		return f, true
	}
	minority := nodes - quorum.Majority(nodes)
	if f.Nodes == 0 {
		f.Nodes = minority
	}
	return f, f.Nodes > 0 && f.Nodes <= minority
}

func (g Grid) validate() error {
	if size := float64(len(g.Nodes)*len(g.Callers)) * float64(len(g.Delays)*len(g.Faults)); size < 1 || size > MaxPoints {
		return fmt.Errorf("a sweep has from 1 to %d points, not %.0f", MaxPoints, size)
	}
	for _, nodes := range g.Nodes {
		if nodes < 1 || nodes > redlock.MaxNodes {
			return fmt.Errorf("a node count must be from 1 to %d, not %d", redlock.MaxNodes, nodes)
		}
	}
	for _, delay := range g.Delays {
		if delay < 0 || delay > MaxDelay {
			return fmt.Errorf("a delay must be from 0 to %v, not %v", MaxDelay, delay)
		}
	}
	return nil
}
