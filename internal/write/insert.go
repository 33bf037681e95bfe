package write

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/router"
)

// maxRedraws is how often an INSERT draws new ids after they met ids that a client supplied.
const maxRedraws = 8

// insertion is one execution of an INSERT.
type insertion struct {
	*Writer
	*query.InsertStmt
	table *schema.Table
	// columns is those that the client lists, the first given, then those that shardway needs.
	columns []*schema.Column
	given   int
	keyed   []int // the columns whose keys are needed
	rows    []row
	// overrides says that a value goes into a column that is always generated.
	overrides bool
	// dry says that it is only being explained.
	dry bool
	// valued says that findValues has run.
	valued  bool
	claims  []lane.Entry
	bound   []shard.Param
	claimed []byte // backs both
	// passLater is a given id that moves the counter once its row is written.
	passLater int64

	// parents is the entries that placed the rows. chasing says that one may have been out of date.
	parents []*entry
	chasing bool
	reply   repeatable
	// idleAction, if set, takes the place of the conflict clause's action.
	idleAction string
	action     query.Span
	// arbiters is the keys that a shard has found the conflict clause to name, if it was asked.
	arbiters []string
	// affected is the keys of the rows that a stepwise upsert has written, which it may not meet again.
	affected map[string]bool
	// carrier, if set, writes placed rows in place of an INSERT.
	carrier func([]row) (shard.Result, error)

	cells  []cell // backs the rows
	arena  value.Key
	ids    []int64
	open   []int // the rows that wait for an id
	listed []int // the columns of the request that is being built
}

// row is one row of an INSERT.
type row struct {
	span  query.Span
	cells []cell
	part  partition.ID
	id    int64 // generated for the identity column, or 0
}

// Insert runs an INSERT of rows whose plan has a Target.
func (w *Writer) Insert(plan *router.Plan, sink shard.Sink) (shard.Result, error) {
	w.plan, sink = plan, orDiscard(sink)
	if err := refuseUnresolved(plan.Target); err != nil {
		return shard.Result{}, err
	}
	if len(plan.Tree.Tables) > 1 {
		return w.insertAtOneTime(w.insertValues, sink)
	}
	return w.insertValues(sink)
}

func (w *Writer) insertValues(sink shard.Sink) (shard.Result, error) {
	edits := slices.Clone(w.stmt().Edits)
	for redraws := 0; ; redraws++ {
		in := &w.insert
		if err := in.start(w); err != nil {
			return shard.Result{}, err
		}
		if in.RowAlias != nil && len(in.RowAlias.Columns) > 0 {
			return in.withoutColumnAliases(sink)
		} else if in.RowAlias != nil {
			in.qualifyAdded()
		}
		result, err := in.run(sink)
		if err == nil && in.passLater > 0 {
			// The row may be committed. If this fails, an id that meets it is drawn again.
			_ = w.View.Supplied(in.table.Identity.Sequence, in.passLater)
		}
		if err == nil || redraws == maxRedraws || !in.metSuppliedID(err) {
			return result, err
		}
		if err := w.View.Discard(in.table.Identity.Sequence); err != nil {
			return result, err
		}
		w.stmt().Edits = slices.Clone(edits) // the next try makes its own again
	}
}

// metSuppliedID reports whether a generated id was a duplicate of one that was supplied through
// another proxy, past which one database would have counted.
func (in *insertion) metSuppliedID(err error) bool {
	return errors.Is(err, errIDTaken) || in.Dialect.AutoIncrement && sqlerr.Is(err, sqlerr.Duplicate) && slices.ContainsFunc(in.rows, func(r row) bool {
		return r.id != 0 && strings.Contains(err.Error(), "'"+strconv.FormatInt(r.id, 10)+"' for key")
	})
}

func (in *insertion) run(sink shard.Sink) (result shard.Result, err error) {
	in.alone = in.Tx.Status() == shard.Idle
	defer func() { in.alone = false }()
	if in.mayJoinOthers() {
		if result, ran, err := in.joinOthers(sink); ran {
			return result, err
		}
	}
	if in.mayMissParent() {
		return in.chaseParents(sink)
	}
	return in.attempt(sink)
}

func (in *insertion) attempt(sink shard.Sink) (result shard.Result, err error) {
	if !in.needsSteps() {
		return in.steps(sink)
	}
	err = in.Tx.Atomically(func() (err error) {
		result, err = in.steps(sink)
		return err
	})
	return result, err
}

// needsSteps reports whether the INSERT may write or lock more than its own shards' rows.
func (in *insertion) needsSteps() bool {
	t := in.table
	if in.chasing || in.enforces() || in.isStepwise() || in.insertLocks(!in.alone) {
		return true
	}
	if !t.Sharded() {
		return t.Replicated()
	}
	return hasDirectory(t) || in.plan.First || t.Placement.Strategy == partition.KeyAffinity && !in.parentIsEnforced()
}

func (in *insertion) steps(sink shard.Sink) (result shard.Result, err error) {
	if err := in.findValues(); err != nil {
		return result, err
	}
	in.valued = true
	if err := in.checkIDsAreFree(); err != nil {
		return result, err
	}
	stepwise, mayLoseRows := in.isStepwise(), in.Conflict != nil || in.Ignore
	if !stepwise && in.enforces() && mayLoseRows {
		exist, err := in.parentsExist()
		if stepwise = !exist; err != nil {
			return result, err
		}
	}
	if stepwise {
		return in.resolveRowByRow(sink)
	}
	if result, err = in.dispatch(sink); err == nil && in.enforces() && !mayLoseRows {
		in.parents, err = nil, in.checkInserted(in.rows)
	}
	if err != nil {
		return result, err
	}
	in.noteOwn()
	return result, in.reportIDs(&result)
}

// dispatch sends the rows to their shards.
func (in *insertion) dispatch(sink shard.Sink) (shard.Result, error) {
	switch {
	case in.table.Replicated():
		return in.sendEverywhere(sink)
	case in.table.Sharded():
		return in.sendPlaced(sink)
	}
	if err := in.shareClock(0); err != nil {
		return shard.Result{}, err
	}
	return in.Host.Alone(0, in.build(in.on(0), in.rows).Request(), lane.Row{}, sink)
}

func (in *insertion) sendPlaced(sink shard.Sink) (shard.Result, error) {
	if err := in.place(); err != nil {
		return shard.Result{}, err
	}
	if err := in.jumpID(); err != nil {
		return shard.Result{}, err
	}
	if hasDirectory(in.table) {
		return in.sendClaimed(sink)
	}
	return in.send(in.rows, sink)
}

// start lays the statement's values out as rows of cells.
func (in *insertion) start(w *Writer) error {
	*in = insertion{
		Writer: w, InsertStmt: w.plan.Tree.Insert, table: w.plan.Target,
		columns: in.columns[:0], keyed: in.keyed[:0], rows: in.rows[:0], cells: in.cells[:0], arena: in.arena[:0], ids: in.ids, open: in.open, listed: in.listed,
		claims: in.claims, bound: in.bound, claimed: in.claimed[:0],
	}
	if !in.findColumns() {
		return in.malformed()
	}
	if err := in.findArbiters(); err != nil {
		return err
	}
	in.addColumns()
	in.cells = slices.Grow(in.cells, len(in.Rows)*len(in.columns))
	for _, r := range in.Rows {
		if len(r.Cells) != in.given {
			return in.malformed()
		}
		first := len(in.cells)
		for i, column := range in.columns {
			c := cell{column: column}
			if i < in.given && r.Cells[i].Kind != query.Default {
				c.form, c.expr = written, r.Cells[i]
			}
			in.cells = append(in.cells, c)
		}
		in.rows = append(in.rows, row{span: r.Span, cells: in.cells[first:len(in.cells):len(in.cells)]})
	}
	return nil
}

func (in *insertion) malformed() error {
	return in.Host.Judge(sqlerr.Refuse("List the columns, and give each row one value for each.",
		"the values of this INSERT do not match the columns of table %q", in.table.Label))
}

// findColumns works out which columns the client gives values for.
func (in *insertion) findColumns() bool {
	for _, name := range in.Columns {
		c := in.table.Column(name)
		if c == nil || slices.Contains(in.columns, c) {
			return false
		}
		in.columns = append(in.columns, c)
	}
	if width := len(in.Rows[0].Cells); len(in.Columns) == 0 && width > 0 {
		in.columns = appendVisible(in.columns, in.table)
		if !in.Dialect.AutoIncrement { // PostgreSQL takes a short row for the first columns
			in.columns = in.columns[:min(width, len(in.columns))]
		}
	}
	in.given = len(in.columns)
	return true
}

func appendVisible(dst []*schema.Column, t *schema.Table) []*schema.Column {
	for _, c := range t.Columns {
		if !c.Invisible {
			dst = append(dst, c)
		}
	}
	return dst
}

// addColumns adds the columns that shardway fills or must know.
func (in *insertion) addColumns() {
	t := in.table
	resolves := in.resolvesConflicts() && (hasDirectory(t) || in.enforces() || in.isStepwise())
	for _, c := range t.Columns {
		keyed := t.Sharded() && (t.Tracks(c) || slices.Contains(t.Placement.Key, c)) || resolves && inExactKey(t, c) ||
			in.enforces() && t.Guards(c) || c.Sequence != nil && in.Dialect.AutoIncrement
		if !keyed && c.Sequence == nil && (!c.Varies || c.Generated) {
			continue
		}
		at := slices.Index(in.columns, c)
		if at < 0 {
			at, in.columns = len(in.columns), append(in.columns, c)
		}
		if keyed {
			in.keyed = append(in.keyed, at)
		}
	}
	in.columns = append(in.columns, t.Terms...)
}

func inExactKey(t *schema.Table, c *schema.Column) bool {
	return slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return isExact(k) && k.Uses(c) })
}

// isExact reports whether the writer can tell that two rows collide in a key.
func isExact(k *schema.Key) bool {
	return isComputed(k) || !k.Inexact && !slices.ContainsFunc(k.Columns, func(c *schema.Column) bool { return c.Generated || c.Type.Family == value.Other })
}

// resolvesConflicts reports whether a duplicate key is something other than an error.
func (in *insertion) resolvesConflicts() bool { return in.Conflict != nil || in.Ignore || in.Replace }
