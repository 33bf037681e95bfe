package write

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// A handover is a unique value that one row of an UPDATE gives up and another takes. A database
// checks each row as it writes it, so the outcome depends on the order of the rows, and must not
// depend on their shards.

// orderHandovers puts the rows of an UPDATE with handovers in the order of the index that one
// database would scan, and returns its error if a row takes a value too early.
func (r *rowwise) orderHandovers(rows []*found) error {
	var keys []*schema.Key
	for _, k := range r.table.Keys {
		if !k.Deferrable && r.passesValues(k, rows) {
			keys = append(keys, k)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	if r.OrderBySpan.Empty() {
		columns := r.scannedColumns(keys)
		slices.SortStableFunc(rows, func(a, b *found) int { return compareTuples(pick(a.old, columns), pick(b.old, columns)) })
	}
	for _, k := range keys {
		if early := findHandover(k, rows, func(taker, giver int) bool { return taker < giver }); early != nil {
			values, err := r.printed(early)
			return cmp.Or(err, r.Dialect.Duplicate(r.table, k, values))
		}
	}
	return nil
}

// refuseEarlyCheck returns a refusal in place of an error that PostgreSQL, which checks some
// constraints only after the last row, might not have raised.
func (r *rowwise) refuseEarlyCheck(rows []*found, err error) error {
	t := r.table
	if r.Dialect.InOrder || len(rows) < 2 {
		return nil
	}
	for _, k := range t.Keys {
		if k.Deferrable && sqlerr.Is(err, sqlerr.Duplicate) && r.passesValues(k, rows) {
			return sqlerr.Refuse("Defer the key with SET CONSTRAINTS.", "rows of table %q cannot exchange values of key %q in one step", t.Label, k.Name)
		}
	}
	for _, fk := range t.ForeignKeys {
		if fk.Parent == t && sqlerr.Is(err, sqlerr.NoParent) && slices.ContainsFunc(fk.Refers, rows[0].changes) && slices.ContainsFunc(fk.Columns, rows[0].changes) {
			return sqlerr.Refuse(moveRemedy, "rows of table %q cannot change keys together, because they refer to each other", t.Label)
		}
	}
	return nil
}

// passesValues reports whether the rows are known to have a handover in a key.
func (r *rowwise) passesValues(k *schema.Key, rows []*found) bool {
	unknown := func(c *schema.Column) bool { return !slices.Contains(r.keyed, c) }
	return len(rows) > 1 && k.Computed == nil && isExact(k) && !slices.ContainsFunc(k.Columns, unknown) &&
		findHandover(k, rows, func(taker, giver int) bool { return taker != giver }) != nil
}

// findHandover returns a value of a key that passes between two rows whose places match, or nil.
func findHandover(k *schema.Key, rows []*found, match func(taker, giver int) bool) tuple {
	changes := func(f *found) bool { return slices.ContainsFunc(k.Columns, f.changes) }
	givers := map[string]int{}
	for i, f := range rows {
		if changes(f) {
			givers[pick(f.old, k.Columns).key()] = i
		}
	}
	for i, f := range rows {
		if !changes(f) {
			continue
		}
		taken := pick(f.after(), k.Columns)
		if giver, ok := givers[taken.key()]; ok && match(i, giver) && (k.NullsEqual || taken.nulls() == 0) {
			return taken
		}
	}
	return nil
}

// scannedColumns returns those of a key whose first column the condition names, or else the row's key.
func (r *rowwise) scannedColumns(keys []*schema.Key) []*schema.Column {
	for _, k := range keys {
		if r.key == nil || r.Where.Any(func(e *query.Expr) bool { return e.Kind == query.Column && e.Name == k.Columns[0].Folded }) {
			return k.Columns
		}
	}
	return r.key
}

// compareTuples orders integers by value, and other values in some fixed way.
func compareTuples(a, b tuple) int {
	return slices.CompareFunc(a, b, func(a, b cell) int {
		m, aIsInt := a.key.Int()
		n, bIsInt := b.key.Int()
		if aIsInt && bIsInt {
			return cmp.Compare(m, n)
		}
		return bytes.Compare(a.key, b.key)
	})
}
