package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// route decides which chains are staged, and on which shard.
func (r *round) route() error {
	var staged []*chain
	for i := range r.chains {
		c := &r.chains[i]
		// A shard itself refuses a second row with a unique key.
		isNew := len(r.Key.Unique) > 0 && r.onlyInserts(&r.steps[c.first]) && !c.deletes
		if c.staged, c.shard = (c.updates || c.deletes) && !isNew && !c.unnamed, anyShard; c.staged {
			staged = append(staged, c)
		}
	}
	l, ok := r.locator()
	if !ok || len(staged) == 0 {
		return nil
	}
	keys, err := r.locatorKeys(l, staged)
	if err != nil {
		return err
	}
	catalog, own := r.plan.Catalog, r.isPlacedBy(l)
	var found []*chain
	var entries []*entry
	for i, c := range staged {
		switch key := keys[i]; {
		case l.Key == nil || own && key.HasNull():
			c.part = l.Compute(key)
			c.shard = int32(catalog.Shard(c.part))
		case !key.HasNull() || l.Key.NullsEqual:
			entries, found = append(entries, newEntry(catalog, l.Table, l.Key, key)), append(found, c)
		}
	}
	if err := r.peek(entries); err != nil {
		return err
	}
	for i, c := range found {
		e := entries[i]
		c.part = e.location()
		c.shard, c.staged, c.entry = int32(catalog.Shard(c.part)), e.existed || own, e
	}
	return nil
}

// locator returns a way to find rows by their key.
func (b *burst) locator() (schema.Locator, bool) {
	if b.Table.Sharded() {
		for _, l := range b.Table.Locators() {
			if covers(b.Key.Columns, l.Columns) {
				return l, true
			}
		}
	}
	return schema.Locator{}, false
}

// isPlacedBy reports whether a locator is the placement key's, which needs no entry of the row's own.
func (b *burst) isPlacedBy(l schema.Locator) bool {
	return l.Key == nil || !slices.Contains(b.Table.Keys, l.Key)
}

func (r *round) locatorKeys(l schema.Locator, staged []*chain) ([]value.Key, error) {
	if r.keys == nil || !slices.Equal(l.Columns, r.Key.Columns) {
		return r.keysOf(l.Columns, len(staged), func(i int) [][]byte { return staged[i].values })
	}
	keys := make([]value.Key, len(staged))
	for i, c := range staged {
		keys[i] = r.keys[c.first]
	}
	return keys, nil
}

// confirmMisses makes sure that the rows which were not where their entries said have not just moved.
func (r *round) confirmMisses() error {
	var entries []*entry
	var were []partition.ID
	for i := range r.chains {
		if c := &r.chains[i]; c.entry != nil && c.entry.existed && c.found == 0 {
			entries, were = append(entries, c.entry), append(were, c.entry.holder)
		}
	}
	if err := r.hold(entries); err != nil {
		return err
	}
	for i, e := range entries {
		if e.holder != were[i] {
			return errOvertaken
		}
	}
	return nil
}

// Locate returns the shard on which a burst would look for the row of each change, or -1 for an
// insert, a row that the directory lacks, and one that all shards would look for. It writes nothing.
func (w *Writer) Locate(o Burst, changes []RowChange) ([]int, error) {
	b, err := w.newBurst(nil, o)
	shards := slices.Repeat([]int{anyShard}, len(changes))
	if err != nil || len(o.Key.Columns) == 0 {
		return shards, err
	}
	r := round{burst: b}
	for i, c := range changes {
		r.steps = append(r.steps, step{op: c.Op, values: c.named(), change: &changes[i]})
	}
	if err := r.coalesce(); err != nil {
		return nil, err
	}
	err = r.route()
	for i, s := range r.steps {
		if c := r.chains[s.chain]; c.staged {
			shards[i] = int(c.shard)
		}
	}
	return shards, err
}
