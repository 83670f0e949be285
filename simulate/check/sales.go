package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/quorumlock/quorumlock/simulate/history"
)

// stockModel is a counter from which each sale takes one. Its state is what the
// next sale must read, or nil before the first.
var stockModel = porcupine.Model{
	Init: func() any { return nil },
	Step: func(state, _, read any) (bool, any) {
		return state == nil || state == read, read.(int) - 1
	},
}

func (v *Verdict) checkSales(sales []history.Sale) {
	accepted := map[string][]history.Sale{}
	for _, sale := range sales {
		if sale.Rejected {
			v.RejectedWrites++
		} else {
			accepted[sale.Name] = append(accepted[sale.Name], sale)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(accepted)) {
		sales := accepted[name]
		if linearizable(sales) {
			continue
		}
		slices.SortStableFunc(sales, func(a, b history.Sale) int { return cmp.Compare(a.To, b.To) })
		lost := soldTwice(sales)
		v.LostUpdates = append(v.LostUpdates, lost...)
		if len(lost) == 0 {
			v.violate(LostUpdate, sales[0].To, "the sales of %s fit no order", name)
		}
		for _, sale := range lost {
			v.violate(LostUpdate, sale.To, "%s sold item %d a second time: an update to %s is lost", sale.Client, sale.Read, name)
		}
	}
}

// linearizable reports whether the sales could have happened one at a time.
func linearizable(sales []history.Sale) bool {
	operations := make([]porcupine.Operation, len(sales))
	for i, sale := range sales {
		operations[i] = porcupine.Operation{Call: int64(sale.From), Return: int64(sale.To), Output: sale.Read}
	}
	return porcupine.CheckOperations(stockModel, operations)
}

// soldTwice returns the sales that read the same count as an earlier one.
func soldTwice(sales []history.Sale) []history.Sale {
	var lost []history.Sale
	sold := map[int]bool{}
	for _, sale := range sales {
		if sold[sale.Read] {
			lost = append(lost, sale)
		}
		sold[sale.Read] = true
	}
	return lost
}
