package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// maxRequest is about the most bytes of rows that one INSERT of a move carries.
const maxRequest = 1 << 20

// movedRows is about how many rows and descendants move together, and so are in memory.
const movedRows = 200_000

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

// leg is the way of a row from one partition to another.
type leg struct{ from, to partition.ID }

// travellers is the rows of a table that a condition finds, and their legs.
type travellers struct {
	where func(*rewrite.Builder)
	legs  []leg
	// Unless there is just one leg, a row's is found by its key in some columns.
	by    []*schema.Column
	byKey map[string]leg
}

// appendCondition also names the partitions, if the table has a column for that.
func (s travellers) appendCondition(b *rewrite.Builder, t *schema.Table) {
	if c := t.Placement.Column; c != nil {
		named := map[partition.ID]bool{}
		b.SQL(c.SQL, " IN (")
		for _, l := range s.legs {
			if !named[l.from] {
				b.Comma(len(named)).Int(int64(l.from))
				named[l.from] = true
			}
		}
		b.SQL(") AND ")
	}
	s.where(b)
}

func (s travellers) legsOf(t *schema.Table, rows [][]cell) ([]leg, error) {
	if len(s.legs) == 1 {
		return slices.Repeat(s.legs, len(rows)), nil
	}
	legs := make([]leg, len(rows))
	for i, cells := range rows {
		var known bool
		if legs[i], known = s.byKey[string(joinKeys(cells, s.by))]; !known {
			return nil, sqlerr.Refuse("Give both one type and collation.", "rows of table %q cannot move, because their key does not compare as their parents' does", t.Label)
		}
	}
	return legs, nil
}

// move is the passage of some rows of one shard, with their descendants, to other partitions.
type move struct {
	*Writer
	at int
	// physical is false if the rows can stay as they are, and only their entries change.
	physical bool
	taken    []batch // children before their parents
}

type batch struct {
	table *schema.Table
	rows  [][]cell
	legs  []leg
}

// nextSize returns how many rows may move next, at most, now that n have moved with their descendants.
func (m *move) nextSize(n, most int) int {
	rows := 1
	for _, b := range m.taken {
		rows += len(b.rows)
	}
	return min(max(n*movedRows/rows, 1), most)
}

func hasPartitionColumn(t *schema.Table, above []*schema.Table) bool {
	return !slices.Contains(above, t) && (t.Placement.Column != nil ||
		slices.ContainsFunc(ties(t), func(tie tie) bool { return hasPartitionColumn(tie.child, append(above, t)) }))
}

// take reads and locks rows, repoints their entries, takes their descendants, and deletes them.
func (m *move) take(t *schema.Table, which travellers, above []*schema.Table) error {
	if slices.Contains(above, t) {
		return sqlerr.Refuse(moveRemedy, "rows of table %q cannot move, because they refer to each other", t.Label)
	}
	rows, err := m.readRows(t, which)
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
	taken := batch{table: t, rows: rows}
	if taken.legs, err = which.legsOf(t, rows); err != nil {
		return err
	}
	if err := m.repointRows(taken); err != nil {
		return err
	}
	for _, tie := range ties(t) {
		if err := m.takeChildren(tie, taken, append(above, t)); err != nil {
			return err
		}
	}
	m.taken = append(m.taken, taken)
	if !m.physical {
		return nil
	}
	b := m.on(m.at).SQL("DELETE FROM ", t.SQL, " WHERE ")
	which.appendCondition(b, t)
	result, err := m.Tx.Run(m.at, txn.Write, b.Internal(), nil)
	if err == nil && result.Rows != uint64(len(rows)) {
		return sqlerr.New(sqlerr.Retry, "rows of table %q changed while they were being moved", t.Label).WithHint("Run the transaction again.")
	}
	return err
}

func (m *move) readRows(t *schema.Table, which travellers) (rows [][]cell, err error) {
	var columns, keyed []*schema.Column
	tied := ties(t)
	for _, c := range t.Columns {
		refers := slices.ContainsFunc(tied, func(tie tie) bool { return slices.Contains(tie.refers, c) })
		if refers || slices.Contains(which.by, c) || t.Tracks(c) || t.Guards(c) {
			keyed = append(keyed, c)
		}
		if m.physical && !c.Generated || slices.Contains(keyed, c) {
			columns = append(columns, c)
		}
	}
	columns, keyed = append(columns, t.Terms...), append(keyed, t.Terms...)
	b := m.on(m.at).SQL("SELECT ")
	m.appendRead(b, columns, keyed)
	instants := m.appendInstants(b, columns)
	which.appendCondition(b.SQL(" FROM ", t.SQL, " WHERE "), t)
	if !b.EndsWith(" LIMIT 1") {
		b.SQL(m.unlimited())
	}
	values, err := m.read(m.at, txn.Lock, b.SQL(" FOR UPDATE"))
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
func (m *move) repointRows(taken batch) (err error) {
	var entries []*entry
	for i, cells := range taken.rows {
		entries = m.appendEntries(entries, taken.table, cells, taken.legs[i].to, nil)
	}
	if way := taken.legs[0]; slices.ContainsFunc(taken.legs, func(l leg) bool { return l != way }) {
		err = m.reassign(entries) // which needs no statement for each leg
	} else {
		err = m.repoint(entries, way)
	}
	if err != nil || len(entries) == 0 || len(taken.table.Placement.Children) == 0 {
		return err
	}
	return m.awaitCommits(m.at)
}

func (m *move) takeChildren(tie tie, parents batch, above []*schema.Table) error {
	tuples, legs := make([]tuple, len(parents.rows)), map[string]leg{}
	for i, cells := range parents.rows {
		tuples[i] = pick(cells, tie.refers)
		legs[tuples[i].key()] = parents.legs[i]
	}
	tuples = distinct(tuples)
	return chunks(tuples, m.namedAtOnce(tuples), func(tuples []tuple) error {
		return m.take(tie.child, followers(tie.columns, tuples, legs), above)
	})
}

// putAll inserts the taken rows in their new partitions, parents first.
func (m *move) putAll() error {
	for _, taken := range slices.Backward(m.taken) {
		for at := 0; at < len(m.Databases) && m.physical; at++ {
			bound := batch{table: taken.table}
			for i, l := range taken.legs {
				if m.shardOf(l.to) == at {
					bound.rows, bound.legs = append(bound.rows, taken.rows[i]), append(bound.legs, l)
				}
			}
			if err := m.put(at, bound); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *move) put(at int, taken batch) error {
	t := taken.table
	columns := slices.DeleteFunc(slices.Clone(t.Columns), isGenerated)
	inUTC, err := respellInUTC(t, taken.rows)
	if err != nil {
		return err
	}
	for next := 0; next < len(taken.rows); {
		b := m.on(at).SQL("INSERT INTO ", t.SQL, " (")
		for i, c := range columns {
			b.Comma(i).SQL(c.SQL)
		}
		b.SQL(") ", m.Dialect.Overriding, " VALUES ")
		for i := 0; next < len(taken.rows) && b.Len() < maxRequest; i, next = i+1, next+1 {
			if err := m.appendValues(b.Comma(i), t, columns, taken.rows[next], taken.legs[next].to); err != nil {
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

func (m *move) appendValues(b *rewrite.Builder, t *schema.Table, columns []*schema.Column, cells []cell, to partition.ID) error {
	b.SQL("(")
	for i, column := range columns {
		for cells[0].column != column { // both are in the table's order
			cells = cells[1:]
		}
		c := &cells[0]
		if id, ok := c.key.Int(); ok && id == 0 && column.Sequence != nil && m.Dialect.AutoIncrement && !m.Tx.Settings().ZeroIsID {
			return sqlerr.Refuse("Add NO_AUTO_VALUE_ON_ZERO to sql_mode.", "a row of table %q with id 0 cannot move", t.Label)
		}
		if b.Comma(i); column == t.Placement.Column {
			b.Int(int64(to))
		} else {
			c.appendTo(b)
		}
	}
	b.SQL(")")
	return nil
}
