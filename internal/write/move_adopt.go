package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/rewrite"
)

// firstAdopters is how many parents an adoption starts with.
const firstAdopters = 2048

// takeOver makes stale entries, which the transaction has locked, their new rows' own. Children
// that arrived without a parent, or outlived one, come along, so the rows must be written first.
func (w *Writer) takeOver(stale []*entry) error {
	if len(stale) == 0 {
		return nil
	}
	if err := w.reassign(stale); err != nil {
		return err
	}
	for _, child := range stale[0].table.Placement.Children {
		l, ok := child.Locator()
		if !ok {
			continue
		}
		// Rows that stay on their shard need only new entries.
		staying, leaving := make([][]*entry, len(w.Databases)), make([][]*entry, len(w.Databases))
		for _, e := range stale {
			switch from := w.shardOf(e.holder); {
			case e.key != l.Key:
			case from == w.shardOf(e.part):
				staying[from] = append(staying[from], e)
			default:
				leaving[from] = append(leaving[from], e)
			}
		}
		for _, parents := range slices.Concat(staying, leaving) {
			if err := w.adopt(child, l, parents); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt brings the rows of child that wait on one shard to their parents, which are all on that
// shard or all elsewhere.
func (w *Writer) adopt(child *schema.Table, l schema.Locator, parents []*entry) error {
	if len(parents) == 0 {
		return nil
	}
	from := w.shardOf(parents[0].holder)
	physical := from != w.shardOf(parents[0].part) || hasPartitionColumn(child, nil)
	tuples, legs := make([]tuple, len(parents)), map[string]leg{}
	for i, e := range parents {
		tuples[i] = pick(e.cells, l.Key.Columns)
		legs[tuples[i].key()] = leg{e.holder, e.part}
	}
	tuples = distinct(tuples)
	if err := w.makeComparable(tuples, false); err != nil {
		return err
	}
	if err := w.settle(from); err != nil {
		return err
	}
	most := w.namedAtOnce(tuples)
	for size := min(firstAdopters, most); len(tuples) > 0; {
		some := tuples[:min(size, len(tuples))]
		m := move{Writer: w, at: from, physical: physical}
		if err := m.take(child, followers(l.Columns, some, legs), nil); err != nil {
			return err
		}
		if err := m.putAll(); err != nil {
			return err
		}
		tuples, size = tuples[len(some):], m.nextSize(len(some), most)
	}
	return nil
}

// followers selects the rows whose columns hold one of the tuples, each of which has a leg.
func followers(columns []*schema.Column, tuples []tuple, legs map[string]leg) travellers {
	all := make([]leg, len(tuples))
	for i, t := range tuples {
		all[i] = legs[t.key()]
	}
	return travellers{legs: all, by: columns, byKey: legs, where: func(b *rewrite.Builder) { appendAmong(b, columns, tuples) }}
}
