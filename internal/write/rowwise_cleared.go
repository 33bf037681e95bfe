package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/partition"
)

// placesByCascade reports whether a shard's own key cascades a parent's new values into the columns
// that place its children. They follow their parent to any value but NULL, which has its own partition.
func placesByCascade(fk *schema.ForeignKey) bool {
	p := fk.Child.Placement
	return fk.OnUpdate == schema.Cascade && fk.Child.Sharded() && p.Strategy != partition.ParentChild && overlap(p.Key, fk.Columns)
}

// clearChildren does beforehand the cascades that give a row's children a NULL in their placement
// key, by an UPDATE that moves them.
func (r *rowwise) clearChildren(f *found) error {
	for _, fk := range r.table.Referrers {
		if !placesByCascade(fk) || !slices.ContainsFunc(fk.Refers, f.changes) || r.Tx.Settings().NoForeignKey ||
			slices.ContainsFunc(fk.Refers, func(c *schema.Column) bool { return cellOf(f.old, c) == nil }) {
			continue
		}
		before, after := pick(f.old, fk.Refers), pick(f.after(), fk.Refers)
		if before.nulls() > 0 || after.nulls() == 0 {
			continue
		}
		b := r.logical().SQL("UPDATE ", fk.Child.SQL)
		for i, c := range fk.Columns {
			after[i].appendTo(b.SQL(pickWord(i, " SET ", ", "), c.SQL, " = "))
		}
		appendAmong(b.SQL(" WHERE "), fk.Columns, []tuple{before})
		if _, err := r.Host.Run(b.Internal(), discard{}); err != nil {
			return err
		}
	}
	return nil
}

// clearsChildren reports whether an upsert that assigns a column may cascade a NULL into a placement key.
func (in *insertion) clearsChildren(c *schema.Column) bool {
	return slices.ContainsFunc(in.table.Referrers, func(fk *schema.ForeignKey) bool { return placesByCascade(fk) && slices.Contains(fk.Refers, c) }) &&
		slices.ContainsFunc(in.rows, func(r row) bool {
			given := cellOf(r.cells, c)
			return given != nil && given.key.HasNull()
		})
}
