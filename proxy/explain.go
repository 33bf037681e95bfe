package proxy

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/router"
)

var routeColumns = []string{"shard", "reason", "sql"}

// Step is what one shard would get of a statement, and why.
type Step struct {
	Shard, Reason, SQL string
}

// Explain returns the route of a statement, as EXPLAIN ROUTE does, without running it.
func (s *Server) Explain(ctx context.Context, sql string) ([]Step, error) {
	opened, err := s.Open(ctx, endpoint.Hello{ID: s.NewID(), Database: s.Database()})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	f := opened.(*Session).frame()
	text, err := query.Lex(sql, opened.Settings().Syntax)
	if err != nil {
		return nil, err
	}
	f.start(text, nil)
	if slices.ContainsFunc(text.Tokens, func(t query.Token) bool { return t.Kind == query.ParamToken }) {
		return nil, errors.New("the route depends on the parameters: write values in their place")
	}
	if err = f.hold(nil); err == nil && f.plan.Trespass != nil {
		err = f.plan.Trespass
	} else if err == nil && f.plan.Tree.Kind == query.Other {
		err = f.Judge(nil) // it may be a mistake, and not a statement that passes through
	}
	if err != nil {
		return nil, err
	}
	return f.steps()
}

// explain runs EXPLAIN ROUTE, or the database's own EXPLAIN.
func (f *frame) explain(out shard.Sink) (shard.Result, error) {
	outer := f.plan
	if outer.Tree.Inner == nil {
		return f.passThrough(out)
	}
	f.first = false
	inner, err := f.nest(f.builder.Start(&f.stmt, f.writes.Database).Copy(outer.Tree.Inner.Span).Request())
	defer inner.free()
	switch inner.writer.Overlocks = false; {
	case err != nil:
		return shard.Result{}, err
	case outer.Tree.Kind == query.Route:
		return inner.sendSteps(out)
	}
	return inner.explainNatively(f.stmt.Text, query.Span{To: outer.Tree.Inner.Span.From}, outer.Tree.Analyze, out)
}

func (f *frame) sendSteps(out shard.Sink) (shard.Result, error) {
	steps, err := f.clientSteps()
	if err != nil {
		return shard.Result{}, err
	}
	codec := f.server.dialect.Codec
	header := codec.TextHeader(routeColumns, &shard.Request{Prepared: f.stmt.Prepared, Formats: f.stmt.Formats})
	err = out.Header(header)
	for i := 0; i < len(steps) && err == nil; i++ {
		s := steps[i]
		err = out.Row(codec.Join(nil, codec.Columns(header), [][]byte{[]byte(s.Shard), []byte(s.Reason), []byte(s.SQL)}))
	}
	return shard.Result{Command: "EXPLAIN", Rows: uint64(len(steps))}, err
}

// steps returns the route of the frame's statement.
func (f *frame) steps() (named []Step, err error) {
	if err := f.check(); err != nil && f.plan.Tree.Kind != query.Define {
		return nil, err
	}
	if f.plan.Tree.Kind == query.Copy {
		return nil, sqlerr.Refuse("Explain an INSERT or a SELECT of the same rows.", "the route of %s cannot be shown", f.plan.Tree.Verb)
	}
	var steps []write.Step
	switch p := f.plan; {
	case p.Unfolding != nil && p.Unfolding.Write:
		return f.unfoldedSteps()
	case p.Chained, p.Stores, p.Composite && p.Tree.Change == nil && p.Tree.Insert == nil:
		steps = f.stepsOn(f.binder.Shards(nil), "in steps: it is taken apart, and each query and write is routed when it runs")
	case p.Tree.Kind == query.Insert && p.Target != nil:
		steps, err = f.writer.ExplainInsert(p.Plan)
	default:
		route, err := f.bind()
		if err != nil {
			return nil, err
		}
		if p.Unfolding != nil && route.Reach > router.Single && p.Tree.Kind == query.Select {
			return f.unfoldedSteps()
		}
		if steps, err = f.routeSteps(route); err != nil {
			return nil, err
		}
	}
	for _, step := range steps {
		named = append(named, Step{f.plan.Catalog.Shards[step.Shard], step.Reason, strings.TrimSpace(step.SQL)})
	}
	return named, err
}

// unfoldedSteps returns the route of a statement that is rewritten before it runs.
func (f *frame) unfoldedSteps() (steps []Step, err error) {
	for _, view := range f.plan.Unfolding.Views {
		if !f.server.dialect.Blocks { // where not every user of a view may see its definition
			if err := f.tx.Aside(0, shard.Text("SHOW CREATE VIEW "+view.SQL), nil); err != nil {
				return nil, err
			}
		}
	}
	err = f.unfolded(f.plan.Unfolding, func(inner *frame) (err error) {
		steps, err = inner.steps()
		return err
	})
	return steps, err
}

func (f *frame) routeSteps(route *router.Route) ([]write.Step, error) {
	p := f.plan
	shards, reason := route.Shards, f.binder.Reason()
	if route.Reach == router.Anywhere {
		shards = []int{f.anyShard()}
	}
	switch {
	case p.Composite, route.Reach == router.Apart && p.Target != nil:
		return f.stepsOn(f.binder.Shards(nil), reason+"; in steps: a query finds the rows, which are then written by key"), nil
	case p.Tree.Kind == query.Define:
		return f.stepsOn(f.binder.Shards(nil), "every shard has the schema"), nil
	case p.Target != nil && p.Target.Replicated():
		return f.stepsOn(f.binder.Shards(nil), "every shard has a copy of a reference table"), nil
	case !p.Sharded():
		return f.stepsOn(shards, reason), nil
	}
	way, err := f.way(route)
	if !strings.HasPrefix(way, "gather") {
		f.narrow(route)
	}
	return f.stepsOn(shards, reason+"; "+way), err
}

// way says how a statement on sharded tables runs on its route.
func (f *frame) way(route *router.Route) (string, error) {
	p := f.plan
	switch {
	case p.Rekeys:
		return "in steps: rows whose key changes may move", nil
	case p.Guarded:
		return "in steps: foreign keys that cross shards are checked", nil
	case route.Reach <= router.Single:
		return "push down", nil
	case route.Reach == router.Apart:
		return "gather: " + p.Obstacle(), nil
	case p.Tree.Change != nil && p.Tree.Change.Limit.Span.Empty():
		return "push down to each, in one transaction", nil
	case p.Tree.Kind != query.Select || f.locksByKey():
		return "in steps: the rows are chosen first, and then taken by key", nil
	}
	merges, err := f.server.executor.Merges(f.selection(), route.Shards)
	switch {
	case merges || err != nil:
		return "merge", err
	case p.CallsRoutine():
		return "", p.Misplaced("")
	}
	return "gather: its windows, groups or order need the rows of all shards together", nil
}

func (f *frame) stepsOn(shards []int, reason string) (steps []write.Step) {
	for _, at := range shards {
		sql := f.builder.Start(&f.stmt, f.writes.Databases[at]).Copy(f.plan.Tree.Span).Request().SQL
		steps = append(steps, write.Step{Shard: at, Reason: reason, SQL: string(sql)})
	}
	return steps
}
