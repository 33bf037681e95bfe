package write

import (
	"context"
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// maxRequest is about the most bytes of rows that one INSERT of a move carries.
const maxRequest = 1 << 20

var errNoRow = errors.New("no row to move")

// tie is how the rows of a table that must stay with their parent refer to it.
type tie struct {
	child           *schema.Table
	columns, refers []*schema.Column
}

// ties returns the ties of the rows that move with a row of t.
func ties(t *schema.Table) (all []tie) {
	add := func(new tie) {
		if !slices.ContainsFunc(all, func(old tie) bool { return old.child == new.child && slices.Equal(old.columns, new.columns) }) {
			all = append(all, new)
		}
	}
	for _, child := range t.Placement.Children {
		if p := child.Placement; !child.Absent && p.Unresolved == "" {
			add(tie{child, p.Key, p.ParentKey})
		}
	}
	for _, fk := range t.Referrers {
		if fk.Child.Sharded() {
			add(tie{fk.Child, fk.Columns, fk.Refers})
		}
	}
	return all
}

// move is the passage of some rows, with their descendants, from one partition to another.
type move struct {
	*Writer
	from, to partition.ID
	// physical is false if the rows can stay as they are, and only their entries change.
	physical bool
	taken    []batch // children before their parents
}

type batch struct {
	table *schema.Table
	rows  [][]cell
}

// relocate moves the rows of t that a condition finds, and gives them the values of overrides. No
// cascade fires, because descendants are taken away first.
func (w *Writer) relocate(t *schema.Table, from, to partition.ID, overrides []cell, where func(*rewrite.Builder)) error {
	m := move{Writer: w, from: from, to: to}
	m.physical = w.shardOf(from) != w.shardOf(to) || len(overrides) > 0 || hasPartitionColumn(t, nil)
	if err := m.take(t, where, nil); err != nil {
		return err
	}
	if len(m.taken) == 0 {
		return errNoRow
	}
	for _, cells := range m.taken[len(m.taken)-1].rows {
		for _, c := range overrides {
			*cellOf(cells, c.column) = c
		}
	}
	for _, b := range slices.Backward(m.taken) {
		if err := m.put(b); err != nil {
			return err
		}
	}
	return nil
}

func hasPartitionColumn(t *schema.Table, above []*schema.Table) bool {
	return !slices.Contains(above, t) && (t.Placement.Column != nil ||
		slices.ContainsFunc(ties(t), func(tie tie) bool { return hasPartitionColumn(tie.child, append(above, t)) }))
}

// take reads and locks rows, repoints their entries, takes their descendants, and deletes them.
func (m *move) take(t *schema.Table, where func(*rewrite.Builder), above []*schema.Table) error {
	if slices.Contains(above, t) {
		return sqlerr.Refuse(moveRemedy, "rows of table %q cannot move, because they refer to each other", t.Label)
	}
	rows, err := m.readRows(t, where)
	if err != nil {
		return err
	}
	// Row security could hide some of the rows, and triggers would see a DELETE and an INSERT.
	if t.RowSecurity && len(above) > 0 || t.SeesMoves && !m.untriggered && m.physical && len(rows) > 0 {
		return sqlerr.Refuse(moveRemedy, "rows of table %q cannot move to another partition, because it has row security, or a trigger on INSERT or DELETE", t.Label)
	}
	if len(rows) == 0 {
		return nil
	}
	if err := m.holdParents(t, rows); err != nil {
		return err
	}
	if err := m.repointRows(t, rows); err != nil {
		return err
	}
	for _, tie := range ties(t) {
		if err := m.takeChildren(tie, rows, append(above, t)); err != nil {
			return err
		}
	}
	m.taken = append(m.taken, batch{t, rows})
	if !m.physical {
		return nil
	}
	at := m.shardOf(m.from)
	b := m.on(at).SQL("DELETE FROM ", t.SQL, " WHERE ")
	appendPartition(b, t, m.from)
	where(b)
	result, err := m.Tx.Run(at, txn.Write, b.Internal(), nil)
	if err == nil && result.Rows != uint64(len(rows)) {
		return sqlerr.New(sqlerr.Retry, "rows of table %q changed while they were being moved", t.Label).WithHint("Run the transaction again.")
	}
	return err
}

func (m *move) readRows(t *schema.Table, where func(*rewrite.Builder)) (rows [][]cell, err error) {
	var columns, keyed []*schema.Column
	for _, c := range t.Columns {
		refers := slices.ContainsFunc(ties(t), func(tie tie) bool { return slices.Contains(tie.refers, c) })
		if refers || router.IsTracked(t, c) || t.Guards(c) {
			keyed = append(keyed, c)
		}
		if m.physical && !c.Generated || slices.Contains(keyed, c) {
			columns = append(columns, c)
		}
	}
	at := m.shardOf(m.from)
	b := m.on(at).SQL("SELECT ")
	m.appendRead(b, columns, keyed)
	instants := m.appendInstants(b, columns)
	appendPartition(b.SQL(" FROM ", t.SQL, " WHERE "), t, m.from)
	where(b)
	if !b.EndsWith(" LIMIT 1") {
		b.SQL(m.unlimited())
	}
	values, err := m.read(at, txn.Lock, b.SQL(" FOR UPDATE"))
	for _, row := range values {
		cells, err := m.readCells(row, columns, keyed)
		if err != nil {
			return nil, err
		}
		readInstants(row[len(columns)+len(keyed):], instants, cells)
		rows = append(rows, cells)
	}
	return rows, err
}

// holdParents locks the parents of moving rows under kept keys, since a parent's writer could
// otherwise look for its children on each shard at the wrong time.
func (m *move) holdParents(t *schema.Table, rows [][]cell) error {
	if !m.physical || m.Tx.Settings().NoForeignKey {
		return nil
	}
	for _, fk := range t.KeptKeys {
		tuples := make([]tuple, len(rows))
		for i, cells := range rows {
			tuples[i] = pick(cells, fk.Columns)
		}
		if _, err := m.lockParents(fk, distinct(tuples)); err != nil {
			return err
		}
	}
	return nil
}

// repointRows also waits for the children that are being inserted under a lock on these entries.
func (m *move) repointRows(t *schema.Table, rows [][]cell) error {
	var entries []*entry
	for _, cells := range rows {
		entries = m.appendEntries(entries, t, cells, m.to, nil)
	}
	for _, e := range entries {
		e.holder, e.existed = m.from, true
	}
	if err := m.repoint(entries); err != nil || len(entries) == 0 || len(t.Placement.Children) == 0 {
		return err
	}
	return m.Cluster.Manager.Settle(context.Background(), m.shardOf(m.from))
}

func (m *move) takeChildren(tie tie, parents [][]cell, above []*schema.Table) error {
	parents = slices.DeleteFunc(slices.Clone(parents), func(cells []cell) bool { return joinKeys(cells, tie.refers).HasNull() })
	return chunks(parents, maxNamed, func(parents [][]cell) error {
		return m.take(tie.child, func(b *rewrite.Builder) {
			b.SQL("(")
			for i, cells := range parents {
				if i > 0 {
					b.SQL(" OR ")
				}
				appendEqual(b, tie.columns, tie.refers, cells)
			}
			b.SQL(")")
		}, above)
	})
}

// put inserts taken rows in their new partition.
func (m *move) put(taken batch) error {
	t, at := taken.table, m.shardOf(m.to)
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool { return c.Generated })
	inUTC, err := respellInUTC(t, taken.rows)
	if err != nil {
		return err
	}
	for rows := taken.rows; m.physical && len(rows) > 0; {
		b := m.on(at).SQL("INSERT INTO ", t.SQL, " (")
		for i, c := range columns {
			b.Comma(i).SQL(c.SQL)
		}
		b.SQL(") ", m.Dialect.Overriding, " VALUES ")
		for i := 0; len(rows) > 0 && b.Len() < maxRequest; i, rows = i+1, rows[1:] {
			if err := m.appendValues(b.Comma(i), t, columns, rows[0]); err != nil {
				return err
			}
		}
		if inUTC {
			err = m.runInUTC(at, b.Internal())
		} else {
			_, err = m.Tx.Run(at, txn.Write, b.Internal(), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *move) appendValues(b *rewrite.Builder, t *schema.Table, columns []*schema.Column, cells []cell) error {
	b.SQL("(")
	for i, column := range columns {
		c := cellOf(cells, column)
		if id, ok := c.key.Int(); ok && id == 0 && column.Sequence != nil && m.Dialect.AutoIncrement && !m.Tx.Settings().ZeroIsID {
			return sqlerr.Refuse("Add NO_AUTO_VALUE_ON_ZERO to sql_mode.", "a row of table %q with id 0 cannot move", t.Label)
		}
		if b.Comma(i); column == t.Placement.Column {
			b.Int(int64(m.to))
		} else {
			c.appendTo(b)
		}
	}
	b.SQL(")")
	return nil
}
