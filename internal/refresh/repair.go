package refresh

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
)

const (
	// deleteGroup is how many statements go to a shard at once.
	deleteGroup = 200
	// A row that lay on a wrong shard takes a second round, and the last one only checks.
	repairRounds = 4
)

// repair makes a filled table equal to the source's, and writes only the rows that differ.
func (w *worker) repair(t *task) error {
	for round := range repairRounds {
		var equal bool
		err := w.paired(t, func(shards []shard.Conn) error {
			rows, differing, err := w.pair(t.table, []shard.Conn{w.source}, shards, w.throttle)
			t.rows.Store(rows)
			if equal = len(differing) == 0; err != nil || round == repairRounds-1 {
				return err
			}
			for _, p := range differing {
				if err := w.mend(t, p); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil || equal {
			return err
		}
	}
	return errors.New(`its rows on the shards do not come out as they are on the source. ` +
		`See that nothing else writes to the shards, and run "shardway compare" for the rows`)
}

// paired calls f with fresh snapshots of the shards that have rows of t.
func (w *worker) paired(t *task, f func(shards []shard.Conn) error) (err error) {
	if w.shards == nil {
		if w.shards, err = w.own.allShards(); err != nil {
			return err
		}
	}
	shards := w.shards[:t.Holders(len(w.shards))]
	err = w.holding(t.table, []shard.Conn{w.source}, func() error {
		if err := execAll(shards, w.Dialect.BeginSnapshot()...); err != nil {
			return err
		}
		return f(shards)
	})
	if err != nil {
		return err
	}
	return execAll(shards, "ROLLBACK")
}

// mend deletes and updates before it inserts, so that no stale row holds a new row's unique value.
func (w *worker) mend(t *task, p *pairing) error {
	m := &mending{worker: w, task: t, deletes: make([][]string, len(p.conns))}
	missing := false
	err := p.walk(w.values(t.columns), w.Dialect.Address(t.key), func(theirs, ours *side) error {
		missing = missing || lacks(t, theirs, ours)
		return m.add(theirs, ours)
	})
	if err == nil {
		err = m.flush()
	}
	if err != nil || !missing {
		return err
	}
	// The shards' snapshots still show the rows as they were.
	fill := func(add adder) error {
		return p.walk(w.values(t.columns), nil, func(theirs, ours *side) error {
			if !lacks(t, theirs, ours) {
				return nil
			}
			return add(theirs.values())
		})
	}
	if t.Replicated() {
		return w.insertCopy(t, p.shards[0], fill)
	}
	rows, err := w.insert(t, fill)
	t.written.Add(rows)
	return err
}

// lacks reports whether a row that differs must be inserted. A burst would write every copy of a
// reference table, so there a changed row is deleted first. In a part of a table all goes by bursts,
// since a stale row outside it may hold a unique value.
func lacks(t *task, theirs, ours *side) bool {
	return t.where == "" && theirs != nil && (ours == nil || t.Replicated())
}

// mending is the deletes and updates that wait for the next transaction.
type mending struct {
	*worker
	task    *task
	deletes [][]string // by shard
	updates batch
	count   int
}

func (m *mending) add(theirs, ours *side) error {
	switch t := m.task; {
	case ours == nil && lacks(t, theirs, ours):
		return nil
	case theirs == nil || lacks(t, theirs, ours):
		sql := m.Dialect.DeleteSQL(t.Table, t.key, ours.key, ours.values())
		m.deletes[ours.shard], m.updates.size = append(m.deletes[ours.shard], sql), m.updates.size+len(sql)
		t.deleted.Add(1)
	default:
		m.updates.add(write.UpsertRow, theirs.values())
		t.written.Add(1)
	}
	if m.count++; !m.updates.full() {
		return nil
	}
	return m.flush()
}

func (m *mending) flush() error {
	if m.count == 0 {
		return nil
	}
	t := m.task
	err := m.write(t, func(w *write.Writer) error {
		for at, statements := range m.deletes {
			for group := range slices.Chunk(statements, deleteGroup) {
				if err := w.Tx.With(at, txn.Write, func(c shard.Conn) error { return shard.Exec(c, group...) }); err != nil {
					return err
				}
			}
		}
		return m.burst(w, t, &m.updates, true)
	})
	clear(m.deletes)
	m.count = 0
	return err
}
