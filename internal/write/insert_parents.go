package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// checkInserted enforces the kept keys of rows that were written.
func (in *insertion) checkInserted(rows []row) error {
	var duties []*duty
	for _, fk := range in.table.KeptKeys {
		duties = append(duties, &duty{fk: fk, event: childWritten, tuples: tuplesOf(rows, fk.Columns)})
		if in.Dialect.InOrder && !in.resolvesConflicts() && refersAhead(fk, rows) {
			return in.Dialect.Errors.NoParent(fk, nil, in.DatabaseName)
		}
	}
	return in.enforce(duties)
}

// refersAhead reports whether a row's parent comes after it.
func refersAhead(fk *schema.ForeignKey, rows []row) bool {
	if fk.Parent != fk.Child {
		return false
	}
	later := map[string]bool{}
	for _, r := range slices.Backward(rows) {
		if t := pick(r.cells, fk.Columns); t.nulls() == 0 && later[t.key()] {
			return true
		}
		later[pick(r.cells, fk.Refers).key()] = true
	}
	return false
}

// parentsExist locks the parents of all rows beforehand, so that it does not matter which of them
// the shards then write. It reports false if it did not find them all.
func (in *insertion) parentsExist() (bool, error) {
	for _, fk := range in.table.KeptKeys {
		tuples := tuplesOf(in.rows, fk.Columns)
		if fk.MatchFull && slices.ContainsFunc(tuples, func(t tuple) bool { return t.nulls() > 0 }) {
			return false, nil
		}
		if missing, err := in.tryParents(fk, distinct(tuples)); err != nil || len(missing) > 0 {
			return false, err
		}
	}
	return true, nil
}

// lostKey returns a key under which a row that is yet to be written has no parent, or nil.
func (in *insertion) lostKey(r row) (*schema.ForeignKey, error) {
	for _, fk := range in.table.KeptKeys {
		t := pick(r.cells, fk.Columns)
		if fk.Parent == in.table && t.key() == pick(r.cells, fk.Refers).key() {
			continue
		}
		if missing, err := in.lockParents(fk, distinct([]tuple{t})); err != nil || len(missing) > 0 {
			return fk, err
		}
	}
	return nil, nil
}

// mayMissParent reports whether a shard's own key could fail a row because its parent, which was
// looked up without a lock, has moved.
func (in *insertion) mayMissParent() bool {
	t := in.table
	if !t.Sharded() || t.Placement.Parent == nil ||
		!slices.ContainsFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Parent == t.Placement.Parent }) {
		return false
	}
	l, _ := t.Locator()
	return l.Key != nil && (in.Dialect.AwaitsInserts || in.Tx.Options().Isolation != query.RepeatableRead) && !in.hasOwnParents(l)
}

// chaseParents runs the INSERT, and again for as long as it fails on parents that have moved.
func (in *insertion) chaseParents(sink shard.Sink) (result shard.Result, err error) {
	in.reply = repeatable{headerOnce: headerOnce{Sink: sink}}
	var before []*entry
	for chases := 0; ; chases++ {
		if in.alone || in.Dialect.AwaitsInserts {
			result, err = in.attempt(&in.reply)
		} else {
			err = in.Tx.Try(func() (err error) {
				result, err = in.steps(&in.reply)
				return err
			})
		}
		stayed := chases > 0 && slices.EqualFunc(before, in.parents, func(a, b *entry) bool { return a.location() == b.location() })
		if !sqlerr.Is(err, sqlerr.NoParent) || len(in.parents) == 0 || in.reply.hasRows || stayed || chases == maxChases {
			return result, err
		}
		before, in.chasing = in.parents, true
	}
}

// findMovedParents reads entries once the moves that are under way have reached their shards.
func (w *Writer) findMovedParents(parents []*entry) error {
	if err := w.hold(parents); err != nil {
		return err
	}
	settled := map[int]bool{}
	for _, e := range parents {
		if at := w.shardOf(e.location()); !settled[at] {
			settled[at] = true
			if err := w.awaitCommits(at); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeatable is a sink for a statement that may run again, as long as it has returned no row.
type repeatable struct {
	headerOnce
	hasRows bool
}

func (r *repeatable) Row(row []byte) error {
	r.hasRows = true
	return r.Sink.Row(row)
}

// ownRow is the last row with a generated id that the open transaction inserted into a table. Nobody
// else can move it.
type ownRow struct {
	key  *schema.Key
	id   int64
	part partition.ID
}

// noteOwn lets the transaction's later children of the row do without a lookup.
func (in *insertion) noteOwn() {
	r := in.rows[len(in.rows)-1]
	if in.alone || r.id == 0 || !in.table.Sharded() || len(in.table.Placement.Children) == 0 || in.resolvesConflicts() {
		return
	}
	if key := idKey(in.table); key != nil {
		in.forgetOwn(key)
		in.own = append(in.own, ownRow{key, r.id, r.part})
	}
}

func (s *Session) forgetOwn(key *schema.Key) {
	s.own = slices.DeleteFunc(s.own, func(o ownRow) bool { return o.key == key })
}

// ownParent returns the partition of a parent that noteOwn has seen.
func (in *insertion) ownParent(l schema.Locator, key value.Key) (partition.ID, bool) {
	id, isID := key.Int()
	for _, o := range in.own {
		if isID && o.key == l.Key && o.id == id && in.isTied(in.table) {
			return o.part, true
		}
	}
	return 0, false
}

// hasOwnParents reports whether the constants of all rows name such parents.
func (in *insertion) hasOwnParents(l schema.Locator) bool {
	at := slices.Index(in.columns, l.Columns[0])
	return len(in.own) > 0 && len(l.Columns) == 1 && at >= 0 && !slices.ContainsFunc(in.rows, func(r row) bool {
		c := r.cells[at]
		if !in.quickKey(&c) {
			return true
		}
		_, own := in.ownParent(l, c.key)
		return !own
	})
}
