package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
)

// effects works out, before locked rows are deleted or changed, what kept keys will then require.
// It follows the shards' own cascades, whose rows cannot be read afterwards.
type effects struct {
	*Writer
	duties   []*duty
	followed map[followed]bool
}

type followed struct {
	fk      *schema.ForeignKey
	key     string
	deleted bool
}

func (e *effects) note(t *schema.Table, rows []*found, deleted bool) error {
	what := parentRekeyed
	if deleted {
		what = parentDeleted
	}
	for _, fk := range t.KeptReferrers {
		if tuples, successors := leaving(fk, rows, deleted); len(tuples) > 0 {
			e.duties = append(e.duties, &duty{fk: fk, event: what, tuples: tuples, successors: successors})
		}
	}
	for _, fk := range t.KeptKeys {
		var tuples []tuple
		for _, f := range rows {
			if slices.ContainsFunc(fk.Columns, f.changes) {
				tuples = append(tuples, pick(f.after(), fk.Columns))
			}
		}
		if len(tuples) > 0 {
			e.duties = append(e.duties, &duty{fk: fk, event: childWritten, tuples: tuples})
		}
	}
	for _, fk := range t.Referrers {
		if fk.Carries(deleted) {
			if err := e.follow(fk, rows, deleted); err != nil {
				return err
			}
		}
	}
	return nil
}

// leaving returns the values under a key that parents give up, and those that they take.
func leaving(fk *schema.ForeignKey, rows []*found, deleted bool) (tuples, successors []tuple) {
	for _, f := range rows {
		old := pick(f.old, fk.Refers)
		if old.nulls() == 0 && (deleted || slices.ContainsFunc(fk.Refers, f.changes) || slices.ContainsFunc(fk.Refers, f.respells)) {
			tuples, successors = append(tuples, old), append(successors, pick(f.after(), fk.Refers))
		}
	}
	return tuples, successors
}

// follow locks the children that a shard's own action will reach, and notes their effects.
func (e *effects) follow(fk *schema.ForeignKey, parents []*found, deleted bool) error {
	all, successors := leaving(fk, parents, deleted)
	var tuples []tuple
	successorOf := map[string]tuple{}
	for i, t := range all {
		if visit := (followed{fk, t.key(), deleted}); !e.followed[visit] {
			e.followed[visit], successorOf[visit.key], tuples = true, successors[i], append(tuples, t)
		}
	}
	if err := e.barNewChildren(fk, tuples); err != nil {
		return err
	}
	children, err := e.readChildren(fk, tuples)
	if err != nil || len(children) == 0 {
		return err
	}
	action := fk.OnUpdate
	if deleted {
		action = fk.OnDelete
	}
	if deleted && action == schema.Cascade {
		return e.note(fk.Child, children, true)
	}
	for _, f := range children {
		successor := successorOf[pick(f.old, fk.Columns).key()]
		for i, c := range resetColumns(fk, deleted) {
			switch {
			case action == schema.SetNull:
				f.new = append(f.new, cell{column: c, form: spelled, sql: "NULL", key: value.AppendNull(nil)})
			case action == schema.Cascade && successor != nil:
				f.new = append(f.new, cell{column: c, form: spelled, sql: successor[i].sql, key: successor[i].key})
			default:
				return sqlerr.Refuse("Change the children first.",
					"the action of foreign key %q would change column %q of table %q, which ties it to other shards", fk.Name, c.Name, fk.Child.Label)
			}
		}
	}
	return e.note(fk.Child, children, false)
}

// barNewChildren locks what a shard's own key locks for a new child, where the parents' row locks
// are not that: their other copies, and InnoDB's entries in the index that the key refers to.
func (e *effects) barNewChildren(fk *schema.ForeignKey, tuples []tuple) error {
	lock := func(at int, tuples []tuple) error {
		b := e.on(at).SQL("SELECT 1 FROM ", fk.Parent.SQL, " WHERE ")
		appendAmong(b, fk.Refers, tuples)
		_, err := e.read(at, txn.Lock, b.SQL(e.unlimited(), " FOR UPDATE"))
		return err
	}
	switch t := fk.Parent; {
	case t.Replicated():
		for at := range e.Databases {
			if err := cmp.Or(e.settle(at), chunks(tuples, maxNamed, func(tuples []tuple) error { return lock(at, tuples) })); err != nil {
				return err
			}
		}
	case e.Dialect.AwaitsInserts && (len(t.Keys) == 0 || !t.Keys[0].Primary || !slices.Equal(t.Keys[0].Columns, fk.Refers)):
		return search{Writer: e.Writer, table: t, columns: fk.Refers}.each(tuples, lock)
	}
	return nil
}

func (e *effects) readChildren(fk *schema.ForeignKey, tuples []tuple) (children []*found, err error) {
	t := fk.Child
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool { return !t.Guards(c) && !slices.Contains(fk.Columns, c) })
	err = search{Writer: e.Writer, table: t, columns: fk.Columns}.each(tuples, func(at int, tuples []tuple) error {
		if err := e.checkVisible(t, at); err != nil {
			return err
		}
		b := e.on(at).SQL("SELECT ")
		e.appendRead(b, columns, columns)
		appendAmong(b.SQL(" FROM ", t.SQL, " WHERE "), fk.Columns, tuples)
		rows, err := e.read(at, txn.Lock, b.SQL(e.unlimited(), " FOR UPDATE"))
		for i := 0; i < len(rows) && err == nil; i++ {
			f := new(found)
			f.old, err = e.readCells(rows[i], columns, columns)
			children = append(children, f)
		}
		return err
	})
	return children, denied(t, err)
}

// guard does a part of a statement's work, and what kept keys require of it.
func (r *rowwise) guard(rows []*found) error {
	e := effects{Writer: r.Writer, followed: map[followed]bool{}}
	if err := e.note(r.table, rows, r.deletes()); err != nil {
		return err
	}
	if err := r.checkOwnChild(rows); err != nil {
		return err
	}
	before := matched(r.total)
	if err := r.perform(rows); err != nil {
		return cmp.Or(r.restrictFirst(e.duties, err), err)
	}
	for _, d := range e.duties {
		d.doubtful = matched(r.total)-before < uint64(len(rows))
	}
	return r.enforce(e.duties)
}

// restrictFirst gives InnoDB's error where a key change both leaves children and meets a duplicate.
func (r *rowwise) restrictFirst(duties []*duty, err error) error {
	if !r.Dialect.InOrder || !sqlerr.Is(err, sqlerr.Duplicate) {
		return nil
	}
	for _, d := range duties {
		if action := d.action(); d.event == parentRekeyed && (action == schema.Restrict || action == schema.NoAction) {
			if err := r.requireChildless(d, d.tuples); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOwnChild gives InnoDB's error for a row that is held back by its reference to itself.
func (r *rowwise) checkOwnChild(rows []*found) error {
	for _, fk := range r.table.KeptReferrers {
		if !r.goesInOrder() || fk.Child != r.table || !r.deletes() || fk.OnDelete == schema.Cascade || fk.OnDelete == schema.SetNull {
			continue
		}
		if own := pick(rows[0].old, fk.Columns); own.nulls() == 0 && own.key() == pick(rows[0].old, fk.Refers).key() {
			return r.Dialect.Errors.HasChildren(fk, fk.OnDelete, nil, r.DatabaseName)
		}
	}
	return nil
}

// goesInOrder reports whether each row must see what the rows before it did to their own table.
func (r *rowwise) goesInOrder() bool {
	return r.Dialect.InOrder && r.enforces() && r.current == nil &&
		slices.ContainsFunc(r.table.KeptKeys, func(fk *schema.ForeignKey) bool { return fk.Parent == r.table })
}
