package write

import (
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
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
	return r.takeOver(stale)
}

// deleteReplaced deletes the rows of other partitions that REPLACE meets.
func (r *contestedRun) deleteReplaced() error {
	for _, k := range r.Table.Keys {
		var tuples []tuple
		for _, e := range r.replaced {
			if e.key == k {
				tuples = append(tuples, pick(e.cells, k.Parts()))
			}
		}
		err := search{Writer: r.Writer, table: r.Table, columns: k.Parts(), entries: r.hold}.each(tuples, func(at int, tuples []tuple) error {
			sql := r.on(at).SQL("DELETE FROM ", r.Table.SQL, " WHERE ")
			appendAmong(sql, k.Parts(), tuples)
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
