package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// A kept foreign key is enforced after the write that it concerns. A child's writer locks the
// parent until it commits. A parent's writer waits for those locks, so the children that it then
// finds are all there will be.

// maxCascades is how many levels of actions one statement may set off, where the database has no
// limit of its own. It ends cycles of updates.
const maxCascades = 100_000

// event is what happened to rows at one end of a kept key.
type event uint8

const (
	childWritten event = iota
	parentDeleted
	parentRekeyed
)

// duty is what a kept key requires after an event.
type duty struct {
	fk    *schema.ForeignKey
	event event
	// tuples is the children's values, or the parents' old ones; successors is the parents' new ones.
	tuples, successors []tuple
	// doubtful says that the shard left some of the statement's rows alone.
	doubtful bool
	// cause is the duty whose action led to this one, at the given depth.
	cause *duty
	depth int
}

func (d *duty) action() string {
	if d.event == parentDeleted {
		return d.fk.OnDelete
	}
	return d.fk.OnUpdate
}

// updates reports whether the duty, or one that led to it, came of an UPDATE of t.
func (d *duty) updates(t *schema.Table) bool {
	return d != nil && (d.event == parentRekeyed && d.fk.Parent == t || d.cause.updates(t))
}

// enforces reports whether the statement must look after kept keys.
func (w *Writer) enforces() bool { return w.plan.Guarded && !w.Tx.Settings().NoForeignKey }

// enforce carries out duties. Those of the statements that it runs for them wait their turn.
func (w *Writer) enforce(duties []*duty) error {
	for _, d := range duties {
		if d.cause = w.current; d.cause != nil {
			d.depth = d.cause.depth + 1
		}
	}
	if w.duties = append(w.duties, duties...); w.current != nil {
		return nil
	}
	defer func() { w.duties, w.current = nil, nil }()
	for len(w.duties) > 0 {
		w.current, w.duties = w.duties[0], w.duties[1:]
		if err := w.carryOut(w.current); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) carryOut(d *duty) (err error) {
	action := d.action()
	switch {
	case d.event == childWritten && d.fk.ChildOff, d.event != childWritten && d.fk.ParentOff:
		return nil
	case d.event == childWritten:
		return w.checkChildren(d)
	case action == schema.NoAction && w.defers(d.fk):
		return w.postpone(d, d.tuples)
	case d.doubtful || action == schema.NoAction && d.event == parentRekeyed && !w.Dialect.InOrder:
		// Another row may have taken the key.
		if err := w.keepVanished(d); err != nil || len(d.tuples) == 0 {
			return err
		}
	}
	switch {
	case action == schema.NoAction || action == schema.Restrict:
		return w.requireChildless(d, d.tuples)
	case w.Dialect.InOrder && (action == schema.SetDefault || d.event == parentRekeyed && d.updates(d.fk.Child)):
		return w.requireChildless(d, d.tuples) // as InnoDB does
	}
	return w.cascade(d)
}

// checkChildren requires a parent for each tuple.
func (w *Writer) checkChildren(d *duty) error {
	if d.fk.MatchFull && slices.ContainsFunc(d.tuples, func(t tuple) bool { return t.nulls() > 0 && t.nulls() < len(t) }) {
		return w.Dialect.Errors.NoParent(d.fk, nil, w.DatabaseName)
	}
	tuples := distinct(d.tuples)
	if w.defers(d.fk) {
		missing, err := w.tryParents(d.fk, tuples)
		if err != nil {
			return err
		}
		return w.postpone(d, missing)
	}
	missing, err := w.lockParents(d.fk, tuples)
	switch {
	case err != nil || len(missing) == 0:
		return err
	case d.doubtful || d.cause != nil: // another action may have taken the child away
		return w.requireChildless(d, missing)
	}
	return w.violation(d, missing[0])
}

// tryParents locks the parents that are where they seem to be, and returns the other tuples.
func (w *Writer) tryParents(fk *schema.ForeignKey, tuples []tuple) ([]tuple, error) {
	if fk.Parent.Absent || len(tuples) == 0 {
		return tuples, nil
	}
	if err := w.makeComparable(tuples, false); err != nil {
		return nil, err
	}
	found, err := search{Writer: w, table: fk.Parent, columns: fk.Refers, entries: w.peek}.lock(tuples, false)
	return without(tuples, found), err
}

// lockParents locks parents until the transaction ends, and returns the tuples that have none.
func (w *Writer) lockParents(fk *schema.ForeignKey, tuples []tuple) ([]tuple, error) {
	missing, err := w.tryParents(fk, tuples)
	if err != nil || len(missing) == 0 || fk.Parent.Absent {
		return missing, err
	}
	// They may be on their way to another shard, or of a commit that has not yet reached theirs.
	s := search{Writer: w, table: fk.Parent, columns: fk.Refers, entries: w.hold, settles: true}
	found, err := s.lock(missing, false)
	if missing = without(missing, found); err == nil && fk.Parent.RowSecurity {
		_, err = s.unseen(missing, false)
	}
	return missing, err
}

func (w *Writer) violation(d *duty, t tuple) error {
	values, err := w.printed(t)
	switch {
	case err != nil:
		return err
	case d.event == childWritten:
		return w.Dialect.Errors.NoParent(d.fk, values, w.DatabaseName)
	}
	return w.Dialect.Errors.HasChildren(d.fk, d.action(), values, w.DatabaseName)
}

// keepVanished leaves a duty the tuples that no parent has.
func (w *Writer) keepVanished(d *duty) error {
	missing, err := w.lockParents(d.fk, d.tuples)
	gone := map[string]bool{}
	for _, t := range missing {
		gone[t.key()] = true
	}
	var tuples, successors []tuple
	for i, t := range d.tuples {
		if gone[t.key()] {
			tuples, successors = append(tuples, t), append(successors, d.successors[i])
		}
	}
	d.tuples, d.successors = tuples, successors
	return err
}

func (w *Writer) children(fk *schema.ForeignKey) search {
	return search{Writer: w, table: fk.Child, columns: fk.Columns, settles: true}
}

// findChild returns one of the tuples that a child has, or nil.
func (w *Writer) findChild(fk *schema.ForeignKey, tuples []tuple) (tuple, error) {
	found, err := w.children(fk).lock(tuples, true)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return tuples[max(0, slices.IndexFunc(tuples, func(t tuple) bool { return found[t.key()] }))], nil
}

// findUnseenChild is like findChild, for those that the transaction cannot see.
func (w *Writer) findUnseenChild(fk *schema.ForeignKey, tuples []tuple) (tuple, error) {
	if !w.hasOldSnapshot() && !fk.Child.RowSecurity {
		return nil, nil
	}
	return w.children(fk).unseen(tuples, w.hasOldSnapshot())
}

// requireChildless returns the key's error if a child has one of the tuples.
func (w *Writer) requireChildless(d *duty, tuples []tuple) error {
	t, err := w.findChild(d.fk, tuples)
	if t == nil && err == nil {
		t, err = w.findUnseenChild(d.fk, tuples)
	}
	if t == nil || err != nil {
		return err
	}
	return w.violation(d, t)
}

// cascade deletes or changes the children.
func (w *Writer) cascade(d *duty) error {
	fk, action := d.fk, d.action()
	if err := w.checkCascade(d); err != nil {
		return err
	}
	err := w.children(fk).each(d.tuples, func(int, []tuple) error { return nil }) // it settles their shards
	switch {
	case err != nil:
	case action == schema.Cascade && d.event == parentRekeyed:
		for i := 0; i < len(d.tuples) && err == nil; i++ {
			err = w.act(d, d.tuples[i:i+1], d.successors[i])
		}
	default:
		err = chunks(d.tuples, maxNamed, func(tuples []tuple) error { return w.act(d, tuples, nil) })
	}
	if err != nil {
		return denied(fk.Child, err)
	}
	return w.checkLeftovers(d)
}

// checkCascade refuses an action that has children to act on, but would not be the database's own.
func (w *Writer) checkCascade(d *duty) error {
	var refusal error
	switch limit := w.Dialect.MaxCascades; {
	case limit > 0 && d.depth >= limit:
		refusal = w.Dialect.TooDeep()
	case d.depth >= maxCascades:
		refusal = sqlerr.New(sqlerr.LimitExceeded, "the actions of foreign key %q go more than %d levels deep", d.fk.Name, maxCascades)
	case w.Dialect.InOrder && d.fk.Child.Triggers && (d.fk.Child.SeesMoves || d.event != parentDeleted || d.action() != schema.Cascade):
		refusal = sqlerr.Refuse("Change the children first.",
			"the action of foreign key %q crosses shards, and so would fire the triggers of table %q", d.fk.Name, d.fk.Child.Label)
	default:
		return nil
	}
	if t, err := w.findChild(d.fk, d.tuples); t == nil || err != nil {
		return err
	}
	return refusal
}

// checkLeftovers makes sure that an action has left no orphan.
func (w *Writer) checkLeftovers(d *duty) error {
	if d.action() == schema.SetDefault { // the default may be the very key that is gone
		if err := w.keepVanished(d); err != nil || len(d.tuples) == 0 {
			return err
		}
		return w.requireChildless(d, d.tuples)
	}
	if d.fk.Child.RowSecurity && d.event == parentDeleted {
		if t, err := w.findChild(d.fk, d.tuples); err != nil {
			return err
		} else if t != nil {
			return hiddenByPolicy(d.fk.Child)
		}
	}
	t, err := w.findUnseenChild(d.fk, d.tuples)
	if t != nil && err == nil {
		return errNewer()
	}
	return err
}

// act runs a key's action on the children of some parents.
func (w *Writer) act(d *duty, tuples []tuple, successor tuple) error {
	fk, b := d.fk, w.logical()
	if d.event == parentDeleted && d.action() == schema.Cascade {
		b.SQL("DELETE FROM ", fk.Child.SQL)
	} else {
		appendResets(b.SQL("UPDATE ", fk.Child.SQL, " SET "), d, successor)
	}
	appendAmong(b.SQL(" WHERE "), fk.Columns, tuples)
	_, err := w.Host.Run(b.Internal(), nil)
	return err
}

func appendResets(b *rewrite.Builder, d *duty, successor tuple) {
	columns := resetColumns(d.fk, d.event == parentDeleted)
	for i, c := range columns {
		switch b.Comma(i).SQL(c.SQL, " = "); d.action() {
		case schema.Cascade:
			successor[i].appendTo(b)
		case schema.SetNull:
			b.SQL("NULL")
		default:
			b.SQL("DEFAULT")
		}
	}
	for _, c := range d.fk.Child.Columns {
		if c.OnUpdate && !slices.Contains(columns, c) { // InnoDB's actions leave it alone
			b.SQL(", ", c.SQL, " = ", c.SQL)
		}
	}
}

// resetColumns returns the columns of a child that a key's action assigns.
func resetColumns(fk *schema.ForeignKey, deleted bool) []*schema.Column {
	if deleted && len(fk.Resets) > 0 {
		return fk.Resets
	}
	return fk.Columns
}

// refersTo reports whether a table has a foreign key to another. Either may be nil.
func refersTo(child, parent *schema.Table) bool {
	return child != nil && slices.ContainsFunc(child.AllForeignKeys(), func(fk *schema.ForeignKey) bool { return fk.Parent == parent })
}

// descends reports whether a chain of foreign keys leads from one table to another.
func descends(child, ancestor *schema.Table, seen map[*schema.Table]bool) bool {
	if child == nil || seen[child] {
		return false
	}
	seen[child] = true
	return slices.ContainsFunc(child.AllForeignKeys(), func(fk *schema.ForeignKey) bool {
		return fk.Parent == ancestor || descends(fk.Parent, ancestor, seen)
	})
}
