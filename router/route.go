package router

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
)

const (
	// maxKeys is the most combinations of several lists of constants that a route spells out.
	maxKeys = 4096
	// maxMerged is how many branches of a union are searched for one with the same locator.
	maxMerged = 16
)

// maxFew is the most keys in a list whose rows count as few.
const maxFew = 256

// route is one way to bound the partitions of a source: those of some keys or, if branches is
// set, the union of other routes.
type route struct {
	locator schema.Locator
	// direct says that the keys are partition IDs: the values of the partition column.
	direct   bool
	keys     [][]operand // each in the order of locator.Columns
	branches []*route
	// lookups says that it needs the directory.
	lookups bool
}

// chooseRoutes works out the routes of a source, from its own filters and those carried to it.
func (s *source) chooseRoutes(carried []filter) {
	s.routes = routes(s.table, slices.Concat(s.filters, carried))
	for _, k := range s.table.Keys {
		if keys, ok := keysOf(k.Columns, s.filters); ok && !k.Inexact && len(k.Columns) > 0 && len(keys) > 0 && !matchesNull(keys) {
			s.listed = s.listed || len(keys) <= maxFew
			s.unique = s.unique || len(keys) == 1 && !keys[0][0].array
		}
	}
}

// routes returns the routes that the filters allow, those without lookups first.
func routes(t *schema.Table, filters []filter) (all []*route) {
	if c := t.Placement.Column; c != nil {
		if keys, ok := keysOf([]*schema.Column{c}, filters); ok {
			all = append(all, &route{locator: schema.Locator{Columns: []*schema.Column{c}, Table: t}, direct: true, keys: keys})
		}
	}
	for _, l := range t.Locators() {
		// A row with NULL in a unique key has no directory entry.
		if keys, ok := keysOf(l.Columns, filters); ok && (l.Key == nil || !matchesNull(keys)) {
			all = append(all, &route{locator: l, keys: keys, lookups: l.Key != nil})
		}
	}
	around := singles(filters)
	for _, f := range filters {
		if union := unionOf(t, f.branches, around); union != nil {
			all = append(all, union)
		}
	}
	slices.SortStableFunc(all, func(a, b *route) int { return a.cost() - b.cost() })
	return all
}

func (r *route) cost() int {
	cost := len(r.keys)
	for _, branch := range r.branches {
		cost += len(branch.keys)
	}
	if r.lookups {
		cost += 1 << 24
	}
	return cost
}

func matchesNull(keys [][]operand) bool {
	return slices.ContainsFunc(keys, func(key []operand) bool {
		return slices.ContainsFunc(key, func(o operand) bool { return o.nullSafe })
	})
}

// singles returns, for each column that the filters give a single value, one that does so.
func singles(filters []filter) (found []filter) {
	for _, f := range filters {
		if len(f.tuples) == 1 && slices.ContainsFunc(f.columns, func(c *schema.Column) bool { return narrowest(c, found) == nil }) {
			found = append(found, f)
		}
	}
	return found
}

// unionOf returns the route of an OR whose branches all have one, given the filters around it.
func unionOf(t *schema.Table, branches [][]filter, around []filter) *route {
	if len(branches) == 0 {
		return nil
	}
	union := &route{}
	for _, branch := range branches {
		found := routes(t, slices.Concat(branch, around))
		if len(found) == 0 {
			return nil
		}
		union.add(found[0])
	}
	return union
}

// add makes r a branch of a union. Keys of one locator share a branch, and so one lookup.
func (union *route) add(r *route) {
	union.lookups = union.lookups || r.lookups
	for _, branch := range r.branches {
		union.add(branch)
	}
	if r.branches != nil {
		return
	}
	at := slices.IndexFunc(union.branches[:min(len(union.branches), maxMerged)], func(other *route) bool {
		return other.direct == r.direct && other.locator.Key == r.locator.Key && slices.Equal(other.locator.Columns, r.locator.Columns) &&
			!other.isArray() && !r.isArray()
	})
	if at < 0 {
		union.branches = append(union.branches, r)
		return
	}
	union.branches[at].keys = append(union.branches[at].keys, r.keys...)
}

func (r *route) isArray() bool { return len(r.keys) == 1 && r.keys[0][0].array }

// keysOf returns the tuples of constants that the filters allow for columns, if they bound them all.
func keysOf(columns []*schema.Column, filters []filter) ([][]operand, bool) {
	keys := [][]operand{make([]operand, len(columns))}
	bound := make([]bool, len(columns))
	for i, c := range columns {
		if bound[i] {
			continue
		}
		f := narrowest(c, filters)
		if f == nil || min(len(keys), len(f.tuples)) > 1 && len(keys)*len(f.tuples) > maxKeys || len(columns) > 1 && f.isArray() {
			return nil, false
		}
		keys = extend(keys, columns, f)
		for j, other := range columns {
			bound[j] = bound[j] || slices.Contains(f.columns, other)
		}
	}
	return keys, true
}

func (f *filter) isArray() bool { return len(f.tuples) == 1 && f.tuples[0][0].array }

func narrowest(c *schema.Column, filters []filter) (best *filter) {
	for i := range filters {
		if f := &filters[i]; slices.Contains(f.columns, c) && (best == nil || len(f.tuples) < len(best.tuples)) {
			best = f
		}
	}
	return best
}

// extend returns each of keys once for each of f's tuples, with that tuple's constants filled in.
func extend(keys [][]operand, columns []*schema.Column, f *filter) (product [][]operand) {
	for _, key := range keys {
		for _, tuple := range f.tuples {
			next := slices.Clone(key)
			for i, c := range f.columns {
				if at := slices.Index(columns, c); at >= 0 {
					next[at] = tuple[i]
				}
			}
			product = append(product, next)
		}
	}
	return product
}
