package explore

import (
	"testing"

	"github.com/quorumlock/quorumlock/simulate"
)

func BenchmarkSchedule(b *testing.B) {
	b.ReportAllocs()
	for seed := uint64(0); b.Loop(); seed++ {
		if _, err := Draw(seed, simulate.Redlock).play(b.Context(), false); err != nil {
			b.Fatal(err)
		}
	}
}
