package main

import (
	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/simulate/load"
)

// benchJSON is documented in docs/bench.md.
type benchJSON struct {
	Servers  string           `json:"servers"`
	Duration float64          `json:"duration_ms"`
	Rate     float64          `json:"rate"`
	Hold     float64          `json:"hold_ms"`
	OneName  bool             `json:"one_name"`
	Points   []benchPointJSON `json:"points"`
}

type benchPointJSON struct {
	Nodes      int             `json:"nodes"`
	Callers    int             `json:"callers"`
	Delay      float64         `json:"delay_ms"`
	Fault      string          `json:"fault"`
	Faulty     int             `json:"faulty_nodes"`
	Cycles     int             `json:"cycles"`
	Throughput float64         `json:"cycles_per_second"`
	Acquire    latencyJSON     `json:"acquire"`
	Release    latencyJSON     `json:"release"`
	Floor      latencyJSON     `json:"ping_floor"`
	Each       []benchNodeJSON `json:"per_node"`
	Errors     int             `json:"errors"`
	Unserved   int             `json:"unserved"`
	Overlaps   int             `json:"overlaps"`
}

type benchNodeJSON struct {
	Node    string            `json:"node"`
	State   redlock.NodeState `json:"state"`
	Batches latencyJSON       `json:"batches"`
}

type latencyJSON struct {
	Count int     `json:"count"`
	P50   float64 `json:"p50_ms"`
	P99   float64 `json:"p99_ms"`
	P999  float64 `json:"p999_ms"`
	Max   float64 `json:"max_ms"`
}

func latencyForJSON(l load.Latency) latencyJSON {
	return latencyJSON{l.Count, milliseconds(l.P50), milliseconds(l.P99), milliseconds(l.P999), milliseconds(l.Max)}
}

func (r benchReport) forJSON() benchJSON {
	w := r.bench.Workload
	report := benchJSON{Duration: milliseconds(w.Duration), Rate: w.Rate, Hold: milliseconds(w.Hold), OneName: w.OneName}
	report.Servers, _ = r.servers()
	for _, m := range r.measurements {
		point := benchPointJSON{
			Nodes: m.Nodes, Callers: m.Callers, Delay: milliseconds(m.Delay), Fault: string(m.Fault.Kind), Faulty: m.Fault.Nodes,
			Cycles: m.Cycles, Throughput: m.Throughput,
			Acquire: latencyForJSON(m.Acquire), Release: latencyForJSON(m.Release), Floor: latencyForJSON(m.Floor),
			Errors: m.Errors, Unserved: m.Unserved, Overlaps: m.Overlaps,
		}
		for _, node := range m.Each {
			point.Each = append(point.Each, benchNodeJSON{node.Node, node.State, latencyForJSON(node.Batches)})
		}
		report.Points = append(report.Points, point)
	}
	return report
}
