package write

import (
	"maps"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// The order of changes to unique values matters only where one row takes a value that another gives
// up. The other changes join the set-wise UPDATE, once their new values are claimed in the directory.

// isRenamable reports whether a delicate column is nothing but part of plain unique keys.
func (b *burst) isRenamable(c *schema.Column) bool {
	t := b.Table
	plain := c.Type.Name != "bit" && c.Type.Name != "year" &&
		slices.Contains([]value.Family{value.Number, value.Text, value.Binary, value.UUID, value.Date}, c.Type.Family)
	if !plain || b.Replica || len(b.Key.Unique) == 0 || t.Triggers || c.Always || t.Guards(c) ||
		slices.ContainsFunc(t.Referrers, func(fk *schema.ForeignKey) bool { return slices.Contains(fk.Refers, c) }) {
		return false
	}
	if p := t.Placement; t.Sharded() && (slices.Contains(p.Key, c) ||
		slices.ContainsFunc(p.Children, func(child *schema.Table) bool { return slices.Contains(child.Placement.ParentKey, c) })) {
		return false
	}
	return !slices.ContainsFunc(t.Keys, func(k *schema.Key) bool {
		return k.Inexact || slices.ContainsFunc(k.Columns, isGenerated) ||
			slices.Contains(k.Columns, c) && (k.NullsEqual || !covers(b.Columns, k.Columns))
	})
}

// givesUpSQL returns the items of a probe for the values that a row loses.
func (r *round) givesUpSQL() (sql string) {
	for _, at := range r.renamable {
		sql += ", CASE WHEN " + r.changedSQL(at) + " THEN t." + r.Columns[at].SQL + " END"
	}
	return sql
}

func (r *round) noteGivenUp(chain int32, values [][]byte) {
	if r.givesUp == nil {
		r.givesUp = map[int32][][]byte{}
	}
	r.givesUp[chain] = cloneRow(values)
}

// allowRenames makes steady the chains whose renames can be made in any order.
func (r *round) allowRenames() error {
	changing := slices.Sorted(maps.Keys(r.givesUp))
	if len(changing) == 0 {
		return nil
	}
	for i := range r.renamable {
		if err := r.findHandovers(i, changing); err != nil {
			return err
		}
	}
	var renamed []*chain
	for _, at := range changing {
		if c := &r.chains[at]; c.drift == renames {
			renamed = append(renamed, c)
		}
	}
	if err := r.claimRenamed(renamed); err != nil {
		return err
	}
	for _, c := range renamed {
		if c.drift == renames {
			c.drift = steady
		}
	}
	return nil
}

// findHandovers marks the chains between which a value of the nth renamable column passes.
func (r *round) findHandovers(n int, changing []int32) error {
	columns := []*schema.Column{r.Columns[r.renamable[n]]}
	old, err := r.rowKeys(columns, len(changing), func(i int) [][]byte { return r.givesUp[changing[i]][n : n+1] })
	if err != nil {
		return err
	}
	wanted, err := r.keysOf(columns, len(r.steps), func(i int) [][]byte { return r.steps[i].values })
	if err != nil {
		return err
	}
	taken := make(map[string]bool, len(old)) // by value that is given up
	for _, key := range old {
		if !key.HasNull() {
			taken[string(key)] = false
		}
	}
	for i, key := range wanted {
		if _, givenUp := taken[string(key)]; givenUp {
			taken[string(key)] = true
			r.chains[r.steps[i].chain].keepOrder()
		}
	}
	for i, key := range old {
		if taken[string(key)] {
			r.chains[changing[i]].keepOrder()
		}
	}
	return nil
}

// keepOrder makes a chain's renames go row by row.
func (c *chain) keepOrder() {
	if c.drift == renames {
		c.drift = drifts
	}
}

// claimRenamed claims the new values of some chains, and leaves to the row writer those that
// another partition has claimed.
func (r *round) claimRenamed(chains []*chain) error {
	keys := slices.DeleteFunc(slices.Clone(r.Table.Keys), func(k *schema.Key) bool {
		return k.Directory == 0 || !slices.ContainsFunc(r.renamable, func(at int) bool { return slices.Contains(k.Columns, r.Columns[at]) })
	})
	if len(keys) == 0 {
		return nil
	}
	chains, err := r.confirmPartitions(chains)
	if err != nil {
		return err
	}
	var entries []*entry
	var owners []*chain
	for _, k := range keys {
		values, err := r.keysOf(k.Columns, len(chains), func(i int) [][]byte { return chains[i].values })
		if err != nil {
			return err
		}
		for i, key := range values {
			if !key.HasNull() {
				e := newEntry(r.plan.Catalog, r.Table, k, key)
				e.part, entries, owners = chains[i].part, append(entries, e), append(owners, chains[i])
			}
		}
	}
	if err := r.claim(entries); err != nil {
		return err
	}
	for i, e := range entries {
		if e.foreign() {
			owners[i].keepOrder()
		}
	}
	return nil
}

// confirmPartitions returns the chains whose rows' partitions are known, now that the rows are locked.
func (r *round) confirmPartitions(chains []*chain) (known []*chain, err error) {
	var entries []*entry
	for _, c := range chains {
		if c.entry != nil {
			entries = append(entries, c.entry)
		}
	}
	if err := r.holdOfRows(entries); err != nil {
		return nil, err
	}
	for _, c := range chains {
		hasNull := slices.ContainsFunc(r.key, func(at int) bool { return c.values[at] == nil })
		if c.shard == anyShard || hasNull || c.entry != nil && c.entry.location() != c.part {
			c.keepOrder()
		} else {
			known = append(known, c)
		}
	}
	return known, nil
}
