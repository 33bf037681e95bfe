package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// resolveTogether is sendOneByOne in a few requests, for rows that cannot matter to one another: they
// share no unique value, and the rows that they meet keep theirs. If it reports false, it has written nothing.
func (in *insertion) resolveTogether(entries []*entry, owners []*row, sink shard.Sink) (result shard.Result, done bool, err error) {
	t := in.table
	if len(in.rows) <= fewHolders || in.Replace || in.carrier != nil || t.RowSecurity ||
		slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return !isExact(k) || k.NullsEqual }) {
		return result, false, nil
	}
	met, ok, err := in.findMet()
	if !ok || err != nil {
		return result, false, err
	}
	var stale []*entry
	for i, e := range entries {
		switch k := met[owners[i]]; {
		case k == nil && e.foreign():
			stale = append(stale, e)
		case k == e.key:
			in.redirect(owners[i], e.location())
		}
	}
	if !in.ReturningSpan.Empty() && (!in.updatesOnConflict() || in.Conflict.Where != nil) {
		result, err = in.sendInRuns(in.rows, sink)
	} else {
		result, err = in.send(in.rows, sink)
	}
	if err != nil {
		return result, true, err
	}
	return result, true, in.takeOver(stale)
}

// findMet locks the rows that the new ones collide with. It returns the key in which each is
// resolved, unless it is inserted. It reports false if the rows must take turns.
func (in *insertion) findMet() (met map[*row]*schema.Key, ok bool, err error) {
	t := in.table
	met, fails := map[*row]*schema.Key{}, map[*row]bool{}
	for _, k := range t.Keys {
		var tuples []tuple
		var owners []*row
		for i, r := range in.rows {
			if k.Covers(joinKeys(r.cells, k.Parts())) {
				tuples, owners = append(tuples, pick(r.cells, k.Parts())), append(owners, &in.rows[i])
			}
		}
		if len(distinct(tuples)) < len(tuples) {
			return nil, false, nil
		}
		held, err := in.findHeld(t, k, tuples)
		if err != nil {
			return nil, false, err
		}
		for i, r := range owners {
			switch {
			case met[r] != nil || !held[tuples[i].key()]:
			case !in.isArbiter(k):
				fails[r] = true
			case in.changesMet(k):
				return nil, false, nil
			default:
				met[r] = k
			}
		}
	}
	for r := range fails {
		if met[r] == nil {
			return nil, false, nil
		}
	}
	return met, true, nil
}

// changesMet reports whether a row that is met in a key may get another place or unique value.
func (in *insertion) changesMet(k *schema.Key) bool {
	changes := func(c *schema.Column) bool {
		return in.assigns(c) && (k.Computed != nil || !slices.Contains(k.Columns, c) ||
			slices.ContainsFunc(in.Conflict.Set, func(a query.Assignment) bool { return a.Column == c.Folded && !isExcluded(a, in.Target.Label()) }))
	}
	return slices.ContainsFunc(in.table.Placement.Key, changes) ||
		slices.ContainsFunc(in.table.Keys, func(other *schema.Key) bool { return slices.ContainsFunc(other.Inputs(), changes) })
}
