package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// merger is a MERGE. Each WHEN clause is a joined write or an INSERT ... SELECT of its own, and
// the queries of all read at one moment before any writes.
type merger struct {
	*composite
	*query.MergeStmt
	changes []*joined
	targets []*target
	inserts map[int]*valueList // by the position of their clause
}

func (c *composite) runMerge() (result shard.Result, err error) {
	m := &merger{composite: c, MergeStmt: c.tree.Merge}
	if !m.ReturningSpan.Empty() {
		return result, sqlerr.Refuse("Read the rows afterwards.", "MERGE into table %q cannot have RETURNING", m.Target.Table.Name)
	}
	if err := m.hoistVolatile(c.tree.Span); err != nil {
		return result, err
	}
	named := c.newNaming(m.Target, c.body())
	for i, when := range m.Whens {
		if when.Action != query.Update && when.Action != query.Delete {
			continue
		}
		t := &target{naming: named, deletes: when.Action == query.Delete, set: when.Set}
		j := &joined{composite: c, from: m.rowsOf(i), targets: []*target{t}}
		release, err := j.open(t, discard{})
		if err != nil {
			return result, err
		}
		defer release()
		m.changes, m.targets = append(m.changes, j), append(m.targets, t)
	}
	err = c.withOneClock(nil, false, func() error {
		if err := findAndLock(m.targets, func() error { return c.Tx.Consistently(c.allShards(), m.find) }); err != nil {
			return err
		}
		result.Rows, err = m.write()
		return err
	})
	return shard.Result{Command: "MERGE", Counted: true, Rows: result.Rows}, err
}

// rowsOf returns the clauses of a query for the rows that a WHEN clause takes.
func (m *merger) rowsOf(i int) fragment {
	when := m.Whens[i]
	return func(b *rewrite.Builder) {
		present, other := m.Target, m.Source
		if when.Match == query.SourceOnly {
			present, other = other, present
		}
		if b.SQL(" FROM ").Copy(present.Span); when.Match == query.Matched {
			b.SQL(", ").Copy(other.Span).SQL(" WHERE (").Copy(m.On.Span).SQL(")")
		} else {
			b.SQL(" WHERE NOT EXISTS (SELECT 1 FROM ").Copy(other.Span).SQL(" WHERE ").Copy(m.On.Span).SQL(")")
		}
		if !slices.ContainsFunc(m.Whens[:i+1], func(w query.When) bool { return w.Match == when.Match && w.Condition != nil }) {
			return
		}
		// A condition is evaluated only for the rows that no earlier clause took.
		b.SQL(" AND CASE")
		for _, earlier := range m.Whens[:i] {
			if earlier.Match == when.Match {
				b.SQL(" WHEN ").Copy(earlier.Condition.Span).SQL(" THEN false")
			}
		}
		if when.Condition != nil {
			b.SQL(" WHEN ").Copy(when.Condition.Span).SQL(" THEN true")
		} else {
			b.SQL(" ELSE true")
		}
		b.SQL(" END")
	}
}

func (m *merger) find() error {
	for _, j := range m.changes {
		if err := j.find(); err != nil {
			return err
		}
	}
	m.inserts = map[int]*valueList{}
	for i, when := range m.Whens {
		if when.Action == query.Insert {
			if err := m.findNew(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// findNew reads the rows that a clause inserts.
func (m *merger) findNew(i int) error {
	insert := m.Whens[i].Insert
	v := &valueList{composite: m.composite, table: m.plan.Tables[m.Target], insert: insert}
	if insert.Partial {
		return sqlerr.Refuse("Give each column a plain value.", "this form of INSERT is not supported for table %q", v.table.Label)
	}
	cells := insert.Rows[0].Cells
	if len(cells) == 0 {
		cells = []*query.Expr{{Kind: query.Default}}
	}
	s := &selection{from: m.rowsOf(i), spans: []query.Span{m.body()}}
	for k, e := range cells {
		column := v.table.Columns[k]
		if insert.HasColumns {
			column = v.table.Column(insert.Columns[k])
		}
		o := output{m.Keys.LiteralSQL(column.Type), m.copied(e.Span)}
		if e.Kind == query.Default {
			o = output{value.Hole, func(b *rewrite.Builder) { b.SQL("'DEFAULT'") }}
		}
		v.columns, s.outputs, s.once = append(v.columns, column), append(s.outputs, o), s.once || e.Any(isSubquery)
	}
	m.inserts[i] = v
	return m.read(s, v.add)
}

// write deletes, updates and inserts, in that order, and returns how many rows it wrote.
func (m *merger) write() (rows uint64, err error) {
	if err := m.checkRepeats(); err != nil {
		return 0, err
	}
	for _, deletes := range []bool{true, false} {
		for _, j := range m.changes {
			if j.targets[0].deletes != deletes {
				continue
			}
			result, err := j.write()
			if rows += result.Rows; err != nil {
				return 0, err
			}
		}
	}
	for i := range m.Whens {
		if v := m.inserts[i]; v != nil {
			result, err := v.send(func(b *rewrite.Builder) { b.SQL("INSERT INTO ", v.table.SQL) }, discard{})
			if rows += result.Rows; err != nil {
				return 0, err
			}
		}
	}
	return rows, nil
}

// checkRepeats returns the server's error if two source rows act on one row of the target.
func (m *merger) checkRepeats() error {
	seen := map[string]bool{}
	for _, t := range m.targets {
		for _, row := range t.names {
			// Without a key, identical rows repeat each other.
			if seen[row.id()] || t.found[row.id()] > max(1, len(t.held[row.stamp])) {
				return sqlerr.New(sqlerr.Condition{Code: "21000"}, "MERGE command cannot affect row a second time").
					WithHint("Ensure that not more than one source row matches any one target row.")
			}
			seen[row.id()] = true
		}
	}
	return nil
}
