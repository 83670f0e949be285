package load

import (
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	longestLatency    = time.Hour
	significantDigits = 3
)

// Latency summarises a set of durations, to three significant digits.
type Latency struct {
	Count               int
	P50, P99, P999, Max time.Duration
}

// Recorder collects durations in constant memory. The zero value is ready, and
// safe for concurrent use.
type Recorder struct {
	mu        sync.Mutex
	histogram *hdrhistogram.Histogram
}

// Record adds durations. One above an hour counts as an hour.
func (r *Recorder) Record(durations ...time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.histogram == nil {
		r.histogram = hdrhistogram.New(1, int64(longestLatency), significantDigits)
	}
	for _, d := range durations {
		_ = r.histogram.RecordValue(int64(min(max(d, 0), longestLatency))) // fails only out of range
	}
}

// Latency summarises what was recorded so far.
func (r *Recorder) Latency() Latency {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.histogram == nil || r.histogram.TotalCount() == 0 {
		return Latency{}
	}
	at := func(percentile float64) time.Duration {
		return time.Duration(r.histogram.ValueAtPercentile(percentile))
	}
	return Latency{Count: int(r.histogram.TotalCount()), P50: at(50), P99: at(99), P999: at(99.9), Max: at(100)}
}
