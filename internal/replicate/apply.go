package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/proxy"
)

const (
	// A burst ends with the transaction that takes it past burstSize or burstTime. Changes are written out
	// when they take heldSize in memory, also within a transaction.
	burstSize = 12 << 20
	burstTime = time.Second
	heldSize  = 16 << 20
	// What a change and a value take besides their bytes.
	changeSize = 256
	valueSize  = 24
)

// applier gathers the changes of one burst by table, and writes them.
type applier struct {
	in      *integrator
	job     *proxy.Job
	staging *write.Staging

	// What was worked out from these two.
	catalog *schema.Catalog
	control *Control
	targets map[schema.Name]*target
	forms   map[*change.Relation]*form

	// at is the burst's first position. All its transactions are skipped, resilient or strict alike.
	at      change.Position
	began   time.Time
	open    bool // the transaction on the shards
	taken   int
	waiting []*target
	actions []*action
	held    arena
	// hasty says that a change has overtaken an action.
	hasty bool
}

// target is a table on the shards.
type target struct {
	write.Burst
	record  *Record
	changes []write.RowChange
	// actions is the foreign keys that refer to it, and own its own. doomed says that an action that is
	// waiting may reach its rows.
	actions, own []*action
	doomed       bool
	// derived is the columns that actions refer to, and that are not among Columns, being generated.
	derived []*schema.Column
}

// form is where a relation has its target's columns.
type form struct {
	*target
	places []int
}

func newApplier(ctx context.Context, in *integrator) (*applier, error) {
	settings := in.sql.Write.Staging.Replica
	job, err := in.Server.NewJob(ctx, settings.Setup, settings.Names)
	if err != nil {
		return nil, err
	}
	return &applier{in: in, job: job, staging: write.NewStaging()}, nil
}

func (a *applier) close() {
	a.job.Close()
	a.staging.Close()
}

func (a *applier) start(at change.Position) {
	a.at, a.began, a.taken, a.hasty = at, time.Now(), 0, false
	const formLimit = 10_000 // each segment has relations of its own
	if catalog := a.job.Catalog(); catalog != a.catalog || a.in.control != a.control || len(a.forms) > formLimit {
		a.catalog, a.control, a.forms = catalog, a.in.control, map[*change.Relation]*form{}
		a.plan()
	}
}

func (a *applier) enough() bool {
	return a.taken+a.held.size >= burstSize || a.open && time.Since(a.began) > burstTime
}

func (a *applier) plan() {
	a.targets = map[schema.Name]*target{}
	for _, record := range a.control.Records {
		target := &target{record: record}
		if t := a.catalog.Tables[record.Name]; t != nil && !t.Absent {
			key, deferrable := rowKey(t)
			target.Burst = write.Burst{
				Table: t, Key: key, Replica: true,
				Columns: slices.DeleteFunc(slices.Clone(t.Columns), func(c *schema.Column) bool { return c.Generated || t.IsPartitionColumn(c) }),
				// A table that is not listed has no settings.
				Duplicates: deferrable || t.Placement == nil || a.in.Config.DuplicateRows(t.Label),
			}
		}
		a.targets[record.Name] = target
	}
	for _, record := range a.control.Records {
		for _, cascade := range record.Cascades {
			a.planAction(a.targets[record.Name], cascade)
		}
	}
}

// rowKey returns what tells a table's rows apart after each single change, which a deferrable key does not.
func rowKey(t *schema.Table) (key schema.RowKey, deferrable bool) {
	key = t.ReplicationKey()
	if len(key.Unique) > 0 && !slices.ContainsFunc(key.Unique, func(k *schema.Key) bool { return !k.Deferrable }) {
		return t.ImplicitKey(), true
	}
	return key, false
}

func placeIn(columns []*schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c *schema.Column) bool { return c.Name == name })
}

// match finds a target's columns in a relation. If they do not fit, it returns why.
func (a *applier) match(t *target, r *change.Relation, at change.Position) (*form, *obstacle) {
	misfit := func(kind change.Kind, format string, args ...any) (*form, *obstacle) {
		return nil, &obstacle{at, kind, r.Name, fmt.Sprintf(format, args...)}
	}
	if t.Table == nil {
		return misfit(change.Recopy, "it is missing on the shards")
	}
	ordered, last := true, -1
	for i, name := range r.Columns {
		known := slices.IndexFunc(t.record.Columns, func(c change.Column) bool { return c.Name == name })
		switch {
		case known < 0 && at > a.in.followed && !a.in.strays[stray{r.Name, name}]:
			return misfit(change.Redefine, "column %q was added", name)
		case known < 0:
			a.in.strays[stray{r.Name, name}] = true
		case r.Types != nil && r.Types[i] != t.record.Columns[known].Type:
			return misfit(change.Recopy, "the type of column %q has changed", name)
		default:
			ordered, last = ordered && known > last, known
		}
	}
	// Columns may have swapped their names. A partition has an order of its own, which is accepted once.
	if order := (stray{r.Name, strings.Join(r.Columns, "\x00")}); !ordered && !a.in.strays[order] {
		if at > a.in.followed {
			return misfit(change.Redefine, "its columns have another order")
		}
		a.in.strays[order] = true
	}
	f := &form{target: t}
	for _, c := range t.Columns {
		if f.places = append(f.places, slices.Index(r.Columns, c.Name)); f.places[len(f.places)-1] >= 0 {
			continue
		}
		if at > a.in.followed {
			return misfit(change.Redefine, "column %q was dropped", c.Name)
		}
		return misfit(change.Recopy, "its changes lack column %q", c.Name)
	}
	return f, nil
}

// take adds a change of the transaction at a position to the burst.
func (a *applier) take(c *change.Change, at change.Position) error {
	f := a.forms[c.Relation]
	if f == nil || c.Kind >= change.Redefine {
		t := a.targets[c.Relation.Name]
		if c.Kind >= change.Redefine {
			return a.notice(t, c, at)
		}
		if t == nil {
			return nil
		}
		if a.skips(t) {
			return a.passOn(t, c)
		}
		var o *obstacle
		if f, o = a.match(t, c.Relation, at); o != nil {
			return o
		}
		a.forms[c.Relation] = f
	}
	if c.Kind == change.Truncate {
		return a.empty(f.target)
	}
	if f.doomed && !a.overtakes(f, c) {
		if err := a.flush(); err != nil {
			return err
		}
	}
	if len(f.places) == 0 {
		return &obstacle{at, change.Recopy, c.Relation.Name, "it has rows, but no column to copy"}
	}
	a.add(f.target, write.RowChange{Op: ops[c.Kind], Old: a.held.pick(c.Old, f.places), New: a.held.pick(c.New, f.places)})
	if err := a.passOn(f.target, c); err != nil || a.held.size < heldSize {
		return err
	}
	return a.flush()
}

var ops = [...]write.Op{change.Insert: write.InsertRow, change.Update: write.UpdateRow, change.Delete: write.DeleteRow}

func (a *applier) skips(t *target) bool { return a.at <= t.record.Skipped }

// notice returns the obstacle that a change of a definition is, unless it has been dealt with.
func (a *applier) notice(t *target, c *change.Change, at change.Position) error {
	o := &obstacle{at, c.Kind, c.Relation.Name, c.Cause}
	switch {
	case o.table.Name == "":
		if at <= a.control.needed(0) {
			return nil
		}
	case t == nil || c.Kind == change.Redefine:
		if o.kind = change.Redefine; at <= a.in.followed {
			return nil
		}
	case a.skips(t):
		return nil
	}
	return o
}

// add adds a change whose rows are held.
func (a *applier) add(t *target, row write.RowChange) {
	if len(t.changes) == 0 {
		a.waiting = append(a.waiting, t)
	}
	t.changes = append(t.changes, row)
	a.held.size += changeSize
}

// write calls f within the burst's transaction, whose first step fences off every other job.
func (a *applier) write(tables []*schema.Table, f func(*write.Writer) error) error {
	if a.open {
		return a.job.Write(tables, f)
	}
	if _, err := a.job.Run("BEGIN", nil); err != nil {
		return err
	}
	a.open = true
	return a.job.Write(tables, func(w *write.Writer) error {
		if err := a.advance(w, "moment = moment + 1"); err != nil {
			return err
		}
		return f(w)
	})
}

func (a *applier) advance(w *write.Writer, assignments string) error {
	result, err := w.Tx.Run(0, txn.Write, shard.Text(a.in.advanceSQL(assignments)), nil)
	if err == nil && result.Rows == 0 {
		return errOvertaken
	}
	return err
}

// flush writes the changes that are waiting, and then does what their foreign keys ask for.
func (a *applier) flush() error {
	if err := a.writeRows(); err != nil {
		return err
	}
	return a.cascade()
}

func (a *applier) writeRows() error {
	if len(a.waiting) == 0 {
		return nil
	}
	// Parents go first, so that their children need not move. The order is otherwise that of the source.
	slices.SortStableFunc(a.waiting, func(x, y *target) int { return cmp.Compare(depth(x.Table), depth(y.Table)) })
	var tables []*schema.Table
	for _, t := range a.waiting {
		tables = append(tables, t.Table)
	}
	err := a.write(tables, func(w *write.Writer) error {
		for _, t := range a.waiting {
			t.Resilient = a.at <= t.record.Resilient
			if _, err := w.Burst(a.staging, t.Burst, t.changes); err != nil {
				return t.explain(err)
			}
			if err := t.passIDs(w); err != nil {
				return err
			}
			t.changes = nil
		}
		return nil
	})
	a.taken += a.held.size
	a.waiting = a.waiting[:0]
	a.held.reset()
	return err
}

// explain drops the line of a row's error, and adds a remedy.
func (t *target) explain(err error) error {
	row, blamed := errors.AsType[*write.RowError](err)
	if blamed {
		err = row.Err
	}
	if sqlerr.Is(err, sqlerr.Duplicate) && len(t.record.Keys) == 0 && t.Table.Placement != nil && len(t.Table.Placement.ReplicationKey) == 0 {
		return fmt.Errorf("%w. Set `duplicate_rows: true` for the table, and refresh it", err)
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Hint == "" && blamed {
		return fmt.Errorf(`%w. Run "shardway refresh --table %s"`, err, t.Table.Label)
	}
	return err
}

func depth(t *schema.Table) (n int) {
	for ; t.Placement != nil && t.Placement.Parent != nil && t.Placement.Parent != t; t = t.Placement.Parent {
		n++
	}
	return n
}

// passIDs makes generated ids go past those in the changes.
func (t *target) passIDs(w *write.Writer) error {
	for at, c := range t.Columns {
		if !t.Table.Counts(c) {
			continue
		}
		var last int64
		for _, row := range t.changes {
			if row.New == nil || row.Old != nil && string(row.Old[at]) == string(row.New[at]) {
				continue
			}
			if id, err := strconv.ParseInt(string(row.New[at]), 10, 64); err == nil && id <= c.Sequence.Max {
				last = max(last, id)
			}
		}
		if last == 0 {
			continue
		}
		if err := w.PassID(c, last); err != nil {
			return err
		}
	}
	return nil
}

// empty deletes a table's rows, since TRUNCATE could not be part of the transaction.
func (a *applier) empty(t *target) error {
	if err := a.flush(); err != nil {
		return err
	}
	return a.write([]*schema.Table{t.Table}, func(w *write.Writer) error {
		for at := range t.Table.Holders(len(a.catalog.Shards)) {
			result, err := w.Tx.Run(at, txn.Write, shard.Text(a.in.Dialect.EmptySQL(t.Table)), nil)
			if err != nil {
				return err
			}
			w.Cluster.Deleted(t.Table, result.Rows)
		}
		return nil
	})
}

func (a *applier) commit(end change.Mark) error {
	if err := a.flush(); err != nil {
		return err
	}
	if err := a.write(nil, func(w *write.Writer) error { return a.advance(w, appliedSQL(end)) }); err != nil {
		return err
	}
	a.open = false
	_, err := a.job.Run("COMMIT", nil)
	return err
}
