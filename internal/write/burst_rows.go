package write

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// oneCopy is one of several identical rows, which a chain deletes or updates.
type oneCopy struct {
	*chain
	shard int
}

// applyRest does what the set-wise statements cannot: it changes single copies, and then inserts
// rows and makes delicate updates in the order of their steps.
func (r *round) applyRest() error {
	for _, c := range r.copies {
		if err := r.changeCopy(c); err != nil {
			return err
		}
	}
	var waiting []*step
	insert := func() error {
		steps := waiting
		waiting = waiting[:0]
		return r.insertRows(len(steps), func(i int) (int64, [][]byte) { return steps[i].change.Line, steps[i].values })
	}
	for i := range r.steps {
		switch s := &r.steps[i]; s.does {
		case insertsRow:
			waiting = append(waiting, s)
		case updatesRow:
			if err := cmp.Or(r.Interrupted(), insert()); err != nil {
				return err
			}
			set := r.setClause(r.set, s.values, r.chains[s.chain].drift == renumbers)
			if n, err := r.update(set, s.values); err != nil {
				return err
			} else if n == 0 && !r.maySkip() {
				return errOvertaken
			}
		}
	}
	return insert()
}

func (b *burst) insertRows(count int, row func(i int) (line int64, values [][]byte)) error {
	if count == 0 {
		return nil
	}
	_, err := b.Bulk(BulkOptions{Table: b.Table, Columns: b.Columns}, func(bulk *Bulk) error {
		for i := range count {
			if err := bulk.Add(row(i)); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func (r *round) changeCopy(c oneCopy) error {
	tests := []string{"1 = 1"}
	for _, at := range r.key {
		column, v := r.Columns[at], c.values[at]
		if v == nil {
			tests = append(tests, column.SQL+" IS NULL")
			continue
		}
		constant := r.Dialect.Typed(column.Type).Fill(r.constant(at, v))
		tests = append(tests, r.Dialect.Staging.Equal(column.Type, column.SQL, constant, r.comparison(false)))
	}
	sql := "DELETE FROM " + r.Table.SQL
	if !c.deletes {
		set := r.setClause(r.set, c.values, false)
		if set == "" {
			return nil
		}
		sql = "UPDATE " + r.Table.SQL + set
	}
	return r.runSetwise([]int{c.shard}, sql+" WHERE "+r.Dialect.OneOf(r.Table.SQL).Fill(strings.Join(tests, " AND ")), 1)
}

func (b *burst) constant(at int, v []byte) string {
	if v == nil {
		return "NULL"
	}
	return b.Dialect.Staging.Constant(b.Columns[at].Type, v)
}

// setClause assigns some columns, and with always also those that are always generated.
func (b *burst) setClause(places []int, values [][]byte, always bool) (sql string) {
	for _, at := range places {
		if c := b.Columns[at]; always || !c.Always {
			sql += pickWord(len(sql), " SET ", ", ") + c.SQL + " = " + b.constant(at, values[at])
		}
	}
	return sql
}

// naming returns a condition for the rows that have a row's values in some columns.
func (b *burst) naming(columns []*schema.Column, values [][]byte) string {
	tests := make([]string, len(columns))
	for i, c := range columns {
		if at := slices.Index(b.Columns, c); values[at] == nil {
			tests[i] = c.SQL + " IS NULL"
		} else {
			tests[i] = c.SQL + " = " + b.constant(at, values[at])
		}
	}
	return strings.Join(tests, " AND ")
}

// besides returns a condition that leaves out the row with a key.
func (b *burst) besides(values [][]byte) string {
	return " AND CASE WHEN " + b.naming(b.Key.Columns, values) + " THEN 0 ELSE 1 END = 1"
}

// update runs an UPDATE of the row with a key as a client's would run, and returns whether it found one.
func (b *burst) update(set string, named [][]byte) (uint64, error) {
	if set == "" {
		return 1, nil
	}
	result, err := b.Host.Run(shard.Text("UPDATE "+b.Table.SQL+set+" WHERE "+b.naming(b.Key.Columns, named)), discard{})
	if err == nil && matched(result) > 1 {
		err = b.errAmbiguous()
	}
	return matched(result), err
}

// rekey changes the key of a row that must keep its partition.
func (b *burst) rekey(c *RowChange) error {
	values := c.New
	later := step{op: UpdateRow, values: values, change: c}
	if b.Resilient {
		sql := "SELECT 1 FROM " + b.Table.SQL + " WHERE " + b.naming(b.Key.Columns, values) + b.besides(c.Old)
		rows, err := b.readPlanned(shard.Text(sql))
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return b.play([]step{{op: DeleteRow, values: c.Old, change: c}, later})
		}
	}
	changed := slices.DeleteFunc(slices.Clone(b.key), func(at int) bool { return sameValue(c.Old[at], values[at]) })
	switch n, err := b.update(b.setClause(slices.Concat(changed, b.set), values, false), c.Old); {
	case err != nil:
		return err
	case n > 0:
		b.counts.Updated++
		return nil
	case !b.Resilient:
		return errMismatch(UpdateRow)
	}
	return b.play([]step{later})
}

// displace applies one resilient change, after deleting the other rows that have its unique values.
// Those are ahead of the changes, so later ones bring them back.
func (b *burst) displace(run []RowChange) error {
	c := &run[0]
	values := c.New
	computed, err := b.computedCells(values)
	if err != nil {
		return err
	}
	for _, k := range b.Table.Keys {
		condition := b.sharing(k, values, computed)
		if condition == "" {
			continue
		}
		sql := "DELETE FROM " + b.Table.SQL + " WHERE " + condition + b.besides(values)
		if c.Old != nil {
			sql += b.besides(c.Old)
		}
		if _, err := b.Host.Run(shard.Text(sql), discard{}); err != nil {
			return err
		}
	}
	return b.apply(run)
}

// sharing returns a condition for the rows that have a change's value in a key other than its
// own, or "" if there can be none, or that value is not known.
func (b *burst) sharing(k *schema.Key, values [][]byte, computed []cell) string {
	if isComputed(k) && computed != nil && k.Covers(joinKeys(computed, k.Parts())) {
		sql := b.logical()
		appendEqual(sql, k.Parts(), computed)
		return string(sql.Internal().SQL)
	}
	unknown := slices.ContainsFunc(k.Columns, func(column *schema.Column) bool {
		at := slices.Index(b.Columns, column)
		return at < 0 || values[at] == nil && !k.NullsEqual
	})
	if unknown || len(k.Columns) == 0 || slices.Contains(b.Key.Unique, k) || k.Inexact {
		return ""
	}
	return b.naming(k.Columns, values)
}
