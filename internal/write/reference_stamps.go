package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// stamps reports whether the write fires triggers that give each copy of a reference row values of
// its own.
func (w *Writer) stamps() bool {
	s, tree := w.plan.Target.Stamps, w.plan.Tree
	if len(s.Columns) == 0 || w.Tx.Settings().NoForeignKey {
		return false
	}
	return tree.Kind == query.Update || tree.Insert != nil && (s.Inserts || tree.Insert.Conflict != nil)
}

// checkUnstamped refuses a load that would fire such triggers.
func (w *Writer) checkUnstamped(t *schema.Table, updates bool) error {
	if len(t.Stamps.Columns) == 0 || !updates && !t.Stamps.Inserts || w.Tx.Settings().NoForeignKey {
		return nil
	}
	return sqlerr.Refuse("Use INSERT or UPDATE, or disable the trigger for the load.",
		"a trigger would give each copy of reference table %q its own value of column %q", t.Label, t.Stamps.Columns[0].Name)
}

// returningKeys makes a write end each row of its result with the constants of that row's key.
func (w *Writer) returningKeys(b *rewrite.Builder) *shard.Request {
	returning, target := query.Span{}, w.plan.Written
	if insert := w.plan.Tree.Insert; insert != nil {
		returning, target = insert.ReturningSpan, insert.Target
	} else {
		returning = w.plan.Tree.Change.ReturningSpan
	}
	if b.SQL("\n"); returning.Empty() { // the text may end in a comment
		b.SQL("RETURNING 1")
	}
	for _, c := range w.plan.Target.NamingKey() {
		b.SQL(", ").Fill(w.Keys.LiteralSQL(c.Type), func() { b.SQL(w.stmt().Text.Syntax.QuoteName(target.Label()), ".", c.SQL) })
	}
	return b.Internal()
}

// copyStamps gives the other copies of some rows the first shard's values of the stamped columns.
// written is a result of returningKeys.
func (w *Writer) copyStamps(written [][][]byte) error {
	if len(written) == 0 {
		return nil
	}
	others := w.allShards()[1:]
	mute := func(on bool) error {
		for _, at := range others {
			if err := w.Cluster.Mute(w.Tx, at, on); err != nil {
				return err
			}
		}
		return nil
	}
	if err := mute(true); err != nil {
		return err
	}
	// A failure ends the transaction or its savepoint, and with it the muting.
	err := chunks(written, maxNamed, func(written [][][]byte) error {
		var result shard.Result
		rows, err := w.readStamps(written)
		if err == nil && len(rows) > 0 {
			result, err = w.changeOn(others, func(b *rewrite.Builder, _ int) { w.appendRestamp(b, rows) }, discard{})
		}
		if err == nil && int(result.Rows) != len(written)*len(others) {
			return sqlerr.Refuse("Write as a user who may read and update the rows, and keep triggers off their key.",
				"the values that triggers gave reference table %q cannot be copied to all shards", w.plan.Target.Label)
		}
		return err
	})
	if err != nil {
		return err
	}
	return mute(false)
}

// readStamps returns the constants of the key and the stamped columns of some rows on the first shard.
func (w *Writer) readStamps(written [][][]byte) ([][][]byte, error) {
	t := w.plan.Target
	key, keys := t.NamingKey(), make([]tuple, len(written))
	for i, row := range written {
		for k, sql := range row[len(row)-len(key):] {
			keys[i] = append(keys[i], literal(key[k], sql))
		}
	}
	b := w.on(0).SQL("SELECT ")
	w.appendRead(b, slices.Concat(key, t.Stamps.Columns), nil)
	appendAmong(b.SQL(" FROM ", t.SQL, " WHERE "), key, keys)
	return w.read(0, txn.Write, b)
}

// appendRestamp appends an UPDATE that stores a result of readStamps.
func (w *Writer) appendRestamp(b *rewrite.Builder, rows [][][]byte) {
	t := w.plan.Target
	key := t.NamingKey()
	columns := slices.Concat(key, t.Stamps.Columns)
	b.SQL("UPDATE ", t.SQL, " AS shardway_copy SET ")
	for i, c := range t.Stamps.Columns {
		b.Comma(i).SQL(c.SQL, " = shardway_rows.", columnName(len(key)+i))
	}
	for n, row := range rows {
		b.SQL(pickWord(n, " FROM (VALUES (", "), ("))
		for i, sql := range row {
			b.Comma(i).Fill(w.Dialect.Typed(columns[i].Type), func() { b.SQL(string(sql)) })
		}
	}
	b.SQL(")) AS shardway_rows (")
	for i := range columns {
		b.Comma(i).SQL(columnName(i))
	}
	for i, c := range key {
		b.SQL(pickWord(i, ") WHERE ", " AND "), "shardway_copy.", c.SQL, " = shardway_rows.", columnName(i))
	}
}
