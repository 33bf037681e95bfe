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
	if err = f.hold(nil); err == nil && f.plan.Tree.Kind == query.Other {
		err = f.Judge(nil) // it may be a mistake, and not a statement that passes through
	}
	if err != nil {
		return nil, err
	}
	return f.steps()
}

// explain runs EXPLAIN ROUTE, or the database's own EXPLAIN on the first shard that the statement needs.
func (f *frame) explain(out shard.Sink) (shard.Result, error) {
	outer := f.plan
	defer func() { f.plan = outer }()
	if outer.Tree.Inner == nil {
		return f.passThrough(out)
	}
	for current := false; !current; {
		var err error
		f.plan = f.build(f.view.Catalog(), f.stmt.Text, outer.Tree.Inner)
		if current, err = f.view.Hold(f.plan.Catalog, f.plan.Held); err != nil {
			return shard.Result{}, err
		}
	}
	f.stmt.Databases = f.plan.Databases
	if outer.Tree.Kind == query.Route {
		return f.sendSteps(out)
	}
	if err := f.check(); err != nil {
		return shard.Result{}, err
	}
	route, err := f.bind()
	if err != nil {
		return shard.Result{}, err
	}
	if outer.Tree.Analyze && (f.plan.Target != nil || f.plan.Composite || f.plan.Stores || route.Reach > router.Single) {
		return shard.Result{}, sqlerr.Refuse("Leave out ANALYZE.", "EXPLAIN ANALYZE is not supported for a write to a listed table or for a query of several shards")
	}
	f.narrow(route)
	at := append(route.Shards, 0)[0]
	return f.tx.Run(at, f.access(), f.request(at), out)
}

func (f *frame) sendSteps(out shard.Sink) (shard.Result, error) {
	steps, err := f.steps()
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
	if p := f.plan; p.Tree.Kind == query.Insert && p.Target != nil && !p.Chained {
		steps, err = f.writer.ExplainInsert(p.Plan)
	} else {
		steps, err = f.routeSteps()
	}
	for _, step := range steps {
		named = append(named, Step{f.plan.Catalog.Shards[step.Shard], step.Reason, strings.TrimSpace(step.SQL)})
	}
	return named, err
}

func (f *frame) routeSteps() (steps []write.Step, err error) {
	p := f.plan
	route, err := f.bind()
	if err != nil {
		return nil, err
	}
	f.narrow(route)
	shards, reason := route.Shards, f.binder.Reason()
	switch {
	case p.Chained, p.Stores, p.Tree.Merge != nil && p.Composite:
		shards, reason = f.binder.Shards(nil), "it is taken apart, and each query and write is routed when it runs"
	case p.Composite && p.Tree.Change != nil, route.Reach == router.Apart && p.Target != nil:
		shards, reason = f.binder.Shards(nil), reason+"; a query finds the rows, which are then written by key"
	case p.Tree.Kind == query.Define:
		shards, reason = f.binder.Shards(nil), "every shard has the schema"
	case p.Target != nil && p.Target.Replicated():
		shards, reason = f.binder.Shards(nil), "every shard has a copy of a reference table"
	case route.Reach == router.Anywhere:
		shards = []int{f.anyShard()}
	case route.Reach == router.Apart:
		reason += "; the rows are gathered on the first shard"
	case route.Reach == router.Union && p.Target == nil:
		reason += "; the results are merged"
	}
	if p.Rekeys {
		reason += "; rows whose key changes may move"
	}
	for _, at := range shards {
		sql := f.builder.Start(&f.stmt, f.writes.Databases[at]).Copy(p.Tree.Span).Request().SQL
		steps = append(steps, write.Step{Shard: at, Reason: reason, SQL: string(sql)})
	}
	return steps, nil
}
