package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Request is what to refresh.
type Request struct {
	// Tables is labels, as the file spells them. None means all of the source's.
	Tables []string
	Skip   replicate.Skip
	// Where, if set, is a condition for the rows to refresh. It needs replicate.SkipNone.
	Where string
}

// Outcome is what a refresh did.
type Outcome struct {
	Tables []Copied
	// Dropped is the labels of the tables that the source no longer has.
	Dropped []string
	// Left is the source's objects that were not carried.
	Left []*blueprint.Object
}

// Copied is what a refresh did to one table.
type Copied struct {
	Label string
	// Rows is how many the source has, in the part that was refreshed.
	Rows             int64
	Written, Deleted int64
}

// Run suspends integrate, and refreshes tables.
func (m *Mirror) Run(ctx context.Context, request Request) (*Outcome, error) {
	turn, err := m.Suspend(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	if err := turn.Prepare(ctx); err != nil {
		return nil, err
	}
	known := namesOf(turn.Tables)
	for _, record := range turn.Control.Records {
		if turn.Table(record.Name) == nil {
			known = append(known, record.Name)
		}
	}
	names, err := m.pick(request.Tables, known)
	if err != nil {
		return nil, err
	}
	return m.refresh(ctx, turn, names, request)
}

// Refresh implements replicate.Copier.
func (m *Mirror) Refresh(ctx context.Context, turn *replicate.Turn, tables []schema.Name) error {
	outcome, err := m.refresh(ctx, turn, tables, Request{Skip: replicate.SkipBoth})
	if err != nil {
		return err
	}
	for _, t := range outcome.Tables {
		m.Log.Info("refreshed", "table", t.Label, "rows", t.Rows)
	}
	m.logLeft(outcome.Left)
	return nil
}

// Reshape implements replicate.Copier.
func (m *Mirror) Reshape(ctx context.Context, _ *replicate.Turn, tables []schema.Name) error {
	own := m.connections(ctx)
	defer own.close()
	plan, err := own.blueprint(tables, true)
	if err != nil {
		return err
	}
	defer plan.Close()
	if err := plan.BeforeRows(); err != nil {
		return err
	}
	record, err := plan.AfterRows()
	if err != nil {
		return err
	}
	m.logLeft(record.Left)
	_, err = m.passSequences(plan.Source, plan.First, plan.Catalog())
	return err
}

// logLeft names the objects that it did not name the last time.
func (m *Mirror) logLeft(left []*blueprint.Object) {
	named := make(map[blueprint.ID]string, len(left))
	for _, o := range left {
		if named[o.ID()] = o.Why; m.named[o.ID()] != o.Why {
			m.Log.Warn("not carried", "kind", o.Kind, "name", o.Name, "why", o.Why)
		}
	}
	m.named = named
}

func (cs *connections) blueprint(tables []schema.Name, keepRows bool) (*blueprint.Copy, error) {
	source, err := cs.source()
	if err != nil {
		return nil, err
	}
	first, err := cs.shard(0)
	if err != nil {
		return nil, err
	}
	return blueprint.Open(cs.ctx, blueprint.Options{
		Config: cs.Config, Server: cs.Server, Dialect: cs.Dialect, Store: cs.SQL.Store, Codec: cs.SQL.Codec,
		Source: source, First: first, Tables: tables, KeepRows: keepRows, Parallel: cs.Parallel,
	})
}

// refreshing is one refresh.
type refreshing struct {
	*connections
	Outcome
	turn   *replicate.Turn
	plan   *blueprint.Copy
	names  []schema.Name
	where  map[schema.Name]string // of the tables that are refreshed in part
	copies []replicate.Copy
}

func (m *Mirror) refresh(ctx context.Context, turn *replicate.Turn, names []schema.Name, request Request) (*Outcome, error) {
	r := &refreshing{connections: m.connections(ctx), turn: turn, where: map[schema.Name]string{}}
	defer r.close()
	var gone []schema.Name
	for _, name := range names {
		if turn.Table(name) == nil {
			gone = append(gone, name)
		} else {
			r.names = append(r.names, name)
		}
	}
	if err := r.limit(request.Where); err != nil {
		return nil, err
	}
	r.names = turn.Widen(r.names)
	whole := slices.DeleteFunc(slices.Clone(r.names), func(name schema.Name) bool { return r.where[name] != "" })
	var err error
	if r.plan, err = r.blueprint(whole, false); err != nil {
		return nil, err
	}
	defer r.plan.Close()
	for _, step := range []func() error{
		func() error { return r.forget(gone) }, r.makeTables, r.copyAll,
		func() error { return r.passCounters(r.plan.Source, r.plan.First, r.plan.Catalog(), r.names) }, r.makeRest,
		func() error { return turn.Finish(ctx, request.Skip, r.copies) },
	} {
		if err := step(); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	return &r.Outcome, nil
}

// limit tries a condition on the source, and gives it to the tables of which a part can be refreshed.
func (r *refreshing) limit(where string) error {
	if where == "" {
		return nil
	}
	source, err := r.source()
	if err != nil {
		return err
	}
	syntax := source.Settings().Syntax
	if where, err = bracket(where, syntax); err != nil {
		return fmt.Errorf("--where is not one condition: %w", err)
	}
	if err := shard.Exec(source, r.Dialect.BeginSnapshot()...); err != nil {
		return err
	}
	together := r.turn.Widen(r.names)
	for _, name := range r.names {
		t := r.naming().Absent(name, syntax)
		if err := shard.Exec(source, "SELECT 1 FROM "+t.SQL+" WHERE "+where+" LIMIT 0"); err != nil {
			return fmt.Errorf("--where does not fit table %q: %w", t.Label, err)
		}
		if r.turn.Whole(name) && !r.turn.Exact(name, together) {
			r.where[name] = where
		} else {
			r.Log.Warn("the whole table is refreshed, since it has no complete copy, or its changes cannot be applied twice", "table", t.Label)
		}
	}
	return shard.Exec(source, "ROLLBACK")
}

// bracket returns a condition in brackets that it cannot leave.
func bracket(condition string, syntax query.Syntax) (string, error) {
	text, err := query.Lex(condition, syntax)
	if err != nil {
		return "", err
	}
	depth := 0
	for i := int32(0); i < text.All().To && depth >= 0; i++ {
		if text.Is(i, "(") {
			depth++
		} else if text.Is(i, ")") {
			depth--
		}
	}
	if depth != 0 {
		return "", errors.New("its brackets do not pair up")
	}
	return "(" + string(text.Bytes(text.All())) + ")", nil
}

// forget drops the tables that the source no longer has.
func (r *refreshing) forget(gone []schema.Name) error {
	if len(gone) == 0 {
		return nil
	}
	if err := r.turn.Begin(r.ctx, gone); err != nil {
		return err
	}
	if err := r.plan.Drop(gone); err != nil {
		return err
	}
	for _, name := range gone {
		if err := r.turn.Forget(r.ctx, name); err != nil {
			return err
		}
		r.Dropped = append(r.Dropped, r.naming().Label(name))
	}
	return nil
}

// makeTables gives the tables the source's definitions. One that cannot be altered to fit is made
// anew, and so are those whose rows are placed with its own.
func (r *refreshing) makeTables() error {
	for remade := map[schema.Name]bool{}; ; {
		if err := r.turn.Begin(r.ctx, r.names); err != nil {
			return err
		}
		err := r.plan.BeforeRows()
		misfit, ok := errors.AsType[*blueprint.Misfit](err)
		if !ok || remade[misfit.Table] || r.turn.Control.Record(misfit.Table) == nil {
			return err
		}
		t := r.plan.Catalog().Tables[misfit.Table]
		if t == nil || t.Absent {
			return err
		}
		r.Log.Warn("the table is made anew on the shards", "table", t.Label, "cause", misfit)
		remade[t.Name] = true
		if err := r.remake(t); err != nil {
			return err
		}
	}
}

func (r *refreshing) remake(t *schema.Table) error {
	family := []schema.Name{t.Name}
	if t.Placement != nil {
		for _, child := range layout.Descendants(t) {
			if r.turn.Table(child.Name) != nil {
				family = append(family, child.Name)
			}
		}
	}
	for _, name := range r.turn.Widen(family) {
		if delete(r.where, name); !slices.Contains(r.names, name) {
			r.names = append(r.names, name)
		}
	}
	if err := r.turn.Begin(r.ctx, r.names); err != nil {
		return err
	}
	return r.plan.Drop(family)
}

// copyAll copies the rows. A table that is rewritten meanwhile gets a snapshot of its own.
func (r *refreshing) copyAll() error {
	for attempt, names := 0, r.names; len(names) > 0; attempt++ {
		if attempt == attempts {
			return fmt.Errorf("table %q could not be copied in %d attempts: %w. Refresh it when it is left alone", r.naming().Label(names[0]), attempts, ErrRewritten)
		}
		tasks, err := r.newTasks(names)
		if err != nil {
			return err
		}
		at, err := r.copyRows(r.ctx, r.turn, tasks)
		if err != nil {
			return err
		}
		names = nil
		for _, t := range tasks {
			if t.rewritten.Load() {
				names = append(names, t.Name)
			}
		}
		names = slices.DeleteFunc(r.turn.Widen(names), func(name schema.Name) bool { return !slices.Contains(r.names, name) })
		for _, t := range tasks {
			if !slices.Contains(names, t.Name) {
				r.copies = append(r.copies, replicate.Copy{Name: t.Name, Begin: at, End: at})
				r.Tables = append(r.Tables, Copied{t.Label, t.rows.Load(), t.written.Load(), t.deleted.Load()})
			}
		}
	}
	return nil
}

func (r *refreshing) newTasks(names []schema.Name) (tasks []*task, err error) {
	for _, name := range names {
		t, err := r.newTable(r.plan.Catalog(), name, r.turn.Tables)
		if err != nil {
			return nil, fmt.Errorf("%w: the source's schema has changed meanwhile. Run the command again", err)
		}
		if p := t.Placement; p != nil && p.Unresolved != "" {
			return nil, errors.New(p.Unresolved)
		}
		t.where = r.where[name]
		tasks = append(tasks, &task{table: t, ended: make(chan struct{})})
	}
	return tasks, nil
}

func (r *refreshing) makeRest() error {
	record, err := r.plan.AfterRows()
	if err == nil {
		r.Left = record.Left
	}
	return err
}
