package schema

import (
	"slices"

	"github.com/shardway/shardway/partition"
)

// Together reports whether two rows of sharded tables share their partition, given which column of
// a has the key of which column of b.
func Together(a, b *Table, equated func(x, y *Column) bool) bool {
	if x, y := a.Placement.Column, b.Placement.Column; x != nil && y != nil && equated(x, y) {
		return true
	}
	for _, la := range a.Locators() {
		for _, lb := range b.Locators() {
			if SameRule(la, lb) && slices.EqualFunc(la.Columns, lb.Columns, equated) {
				return true
			}
		}
	}
	return false
}

// SameRule reports whether two locators give equal keys the same partition.
func SameRule(a, b Locator) bool {
	if a.Key != nil || b.Key != nil {
		return a.Key == b.Key
	}
	pa, pb := a.Table.Placement, b.Table.Placement
	return pa.Range == pb.Range && (pa.Strategy == partition.Hash) == (pb.Strategy == partition.Hash)
}
