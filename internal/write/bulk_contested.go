package write

import (
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/partition"
)

// contestedRun is the rows that wait to be sent together.
type contestedRun struct {
	*Bulk
	batch *bulkBatch
	from  int
	// stale is their entries that name another partition, and replaced those of which a row is there.
	stale, replaced []*entry
}

func (r *contestedRun) sendUpTo(end int) error {
	rows, stale := r.batch.rows[r.from:end], r.stale
	if err := r.deleteReplaced(); err != nil {
		return err
	}
	r.from, r.stale, r.replaced = end, nil, nil
	if err := r.send(r.batch, rows); err != nil {
		return err
	}
	childless, others, err := r.byChildren(stale)
	if err == nil {
		err = r.repointHeld(childless)
	}
	if err != nil {
		return err
	}
	return r.takeOver(others)
}

// deleteReplaced deletes the rows of other partitions that REPLACE meets.
func (r *contestedRun) deleteReplaced() error {
	for _, k := range r.Table.Keys {
		var tuples []tuple
		for _, e := range r.replaced {
			if e.key == k {
				tuples = append(tuples, pick(e.cells, k.Columns))
			}
		}
		err := search{Writer: r.Writer, table: r.Table, columns: k.Columns, entries: r.hold}.each(tuples, func(at int, tuples []tuple) error {
			sql := r.on(at).SQL("DELETE FROM ", r.Table.SQL, " WHERE ")
			appendAmong(sql, k.Columns, tuples)
			deleted, err := r.Tx.Run(at, txn.Write, sql.Internal(), nil)
			r.result.Add(shard.Result{Rows: deleted.Rows, Info: shard.Info{B: deleted.Rows}})
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// byChildren tells apart the stale entries under which no child waits, which is nearly all.
func (b *Bulk) byChildren(stale []*entry) (childless, others []*entry, err error) {
	awaited := map[*entry]bool{}
	for _, child := range b.Table.Placement.Children {
		l, ok := child.Locator()
		entries := slices.DeleteFunc(slices.Clone(stale), func(e *entry) bool { return !ok || e.key != l.Key })
		if len(entries) == 0 {
			continue
		}
		tuples := make([]tuple, len(entries))
		for i, e := range entries {
			tuples[i] = pick(e.cells, l.Key.Columns)
		}
		found, err := search{Writer: b.Writer, table: child, columns: l.Columns, entries: b.hold, settles: true}.lock(tuples, false)
		if err != nil {
			return nil, nil, err
		}
		for i, e := range entries {
			awaited[e] = awaited[e] || child.RowSecurity || found[tuples[i].key()]
		}
	}
	for _, e := range stale {
		if awaited[e] {
			others = append(others, e)
		} else {
			childless = append(childless, e)
		}
	}
	return childless, others, nil
}

// repointHeld is repoint for many entries that the transaction has locked.
func (b *Bulk) repointHeld(entries []*entry) error {
	groups := map[partition.ID][]*entry{}
	for _, e := range entries {
		groups[e.part] = append(groups[e.part], e)
	}
	for part, group := range groups {
		err := byHome(group, false, func(home int, run []*entry) error {
			sql := b.on(home).SQL("UPDATE ", b.Dialect.Directory, " SET part = ").Int(int64(part)).SQL(" WHERE ")
			b.appendMatch(sql, run)
			_, err := b.Tx.Run(home, txn.Write, sql.Internal(), nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fail sends the rows up to one whose key is taken, and that one to the row that has it.
func (r *contestedRun) fail(i int, e *entry) error {
	t := r.batch
	t.redirect(&t.rows[i], e.holder)
	if err := r.send(t, t.rows[r.from:i+1]); err != nil {
		return err
	}
	return &RowError{Line: t.lines[number(&t.rows[i])], Err: r.Dialect.Duplicate(r.Table, e.key, nil)} // a trigger has skipped it
}

// sendAlone sends the rows before one, and then that one as an upsert would.
func (r *contestedRun) sendAlone(i int) error {
	if err := r.sendUpTo(i); err != nil {
		return err
	}
	t := r.batch
	r.from = i + 1
	rows := t.rows[i : i+1]
	if _, err := r.comparable(t, []*row{&rows[0]}, t.columns); err != nil {
		return err
	}
	collisions, err := t.findCollisions(&rows[0])
	if err != nil {
		return err
	}
	before, resolve := r.result, t.upsert
	if t.Replace {
		resolve = t.replace
	}
	t.carrier = func(rows []row) (shard.Result, error) {
		r.result = shard.Result{}
		err := r.send(t, rows)
		return r.result, err
	}
	result, err := resolve(rows, collisions, nil)
	if t.Replace {
		result.Info.B = result.Rows - min(result.Rows, 1)
	}
	r.result = before
	r.result.Add(result)
	return err
}
