package proxy

import (
	"cmp"
	"context"
	"slices"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/router"
)

// Job is a session for one of shardway's own commands, under the login in the shards' URLs. One
// goroutine uses it. The cluster's background work must be running.
type Job struct {
	session *Session
	ctx     context.Context
	stop    func() bool
}

// NewJob opens a session. setup, unless it is empty, is a statement that changes the named
// settings. The end of ctx cancels what the job is running.
func (s *Server) NewJob(ctx context.Context, setup string, names []string) (*Job, error) {
	opened, err := s.Open(ctx, endpoint.Hello{ID: s.NewID(), Database: s.Database(), Setup: setup, Names: names})
	if err != nil {
		return nil, err
	}
	session := opened.(*Session)
	return &Job{session: session, ctx: ctx, stop: context.AfterFunc(ctx, session.cancel)}, nil
}

// Close rolls back what is open.
func (j *Job) Close() {
	j.stop()
	j.session.Close()
}

// Catalog returns the current catalog.
func (j *Job) Catalog() *schema.Catalog { return j.session.view.Catalog() }

// Run runs statements as a client's, and returns the result of the last. sink may be nil.
func (j *Job) Run(sql string, sink shard.Sink) (shard.Result, error) {
	if err := j.ctx.Err(); err != nil {
		return shard.Result{}, err
	}
	out := jobOutput{Sink: sink}
	if sink == nil {
		out.Sink = discard{}
	}
	err := j.session.Query([]byte(sql), &out)
	return out.result, err
}

// Write calls f with a writer, while no schema change can touch the tables. What f writes takes
// effect whole or not at all: in a transaction of its own, or as one statement of the open one.
func (j *Job) Write(tables []*schema.Table, f func(*write.Writer) error) (err error) {
	s := j.session
	defer func() {
		if err != nil {
			s.fail(err)
		}
		s.release()
	}()
	if err := j.hold(tables); err != nil {
		return err
	}
	frame := s.bareFrame(&router.Plan{Catalog: j.Catalog(), Tree: new(query.Statement), Writes: true})
	defer frame.free()
	frame.writer.Drawn, s.state.raised = nil, nil
	steps := func() error { return cmp.Or(f(&frame.writer), j.ctx.Err()) }
	notifies := func(t *schema.Table) bool {
		return router.MayRelay(t) || slices.ContainsFunc(t.Related(), router.MayRelay)
	}
	if slices.ContainsFunc(tables, notifies) && !s.tx.Settings().NoForeignKey { // a replica fires no triggers
		return s.withNotifications(true, false, steps)
	}
	return s.tx.Atomically(steps)
}

// hold holds tables, and those that kept keys tie to them. They may be of an earlier catalog, as
// long as they have not changed since.
func (j *Job) hold(tables []*schema.Table) error {
	var used []*schema.Table
	for _, t := range tables {
		used = append(append(used, t), t.Related()...)
	}
	if j.session.tx.Settings().Syntax.MySQL {
		used = append(cluster.Holds(used, tables), used...)
	}
	for {
		catalog := j.Catalog()
		current, err := j.session.view.Hold(catalog, used)
		if err != nil {
			return err
		}
		if !current {
			continue
		}
		for _, t := range tables {
			if now := catalog.Tables[t.Name]; now != t && (now == nil || !sameShape(now, t)) {
				return sqlerr.New(sqlerr.Retry, "table %q was changed meanwhile", t.Label).WithHint("Run the command again.")
			}
		}
		return nil
	}
}

// sameShape reports whether two versions of a table take the same rows, and place them alike.
func sameShape(a, b *schema.Table) bool {
	columns := func(x, y []*schema.Column) bool {
		return slices.EqualFunc(x, y, func(x, y *schema.Column) bool {
			return x.Name == y.Name && x.Type.SQL == y.Type.SQL && x.Default == y.Default &&
				(x.Sequence == nil) == (y.Sequence == nil) && (x.Sequence == nil || x.Sequence.ID == y.Sequence.ID)
		})
	}
	if p, q := a.Placement, b.Placement; p == nil || q == nil {
		if p != q {
			return false
		}
	} else if p.Unresolved != q.Unresolved || !columns(p.Key, q.Key) || (p.Parent == nil) != (q.Parent == nil) ||
		p.Parent != nil && p.Parent != a && !sameShape(p.Parent, q.Parent) {
		return false
	}
	return columns(a.Columns, b.Columns) &&
		slices.EqualFunc(a.Keys, b.Keys, func(x, y *schema.Key) bool { return x.Directory == y.Directory && columns(x.Columns, y.Columns) }) &&
		slices.EqualFunc(a.KeptKeys, b.KeptKeys, func(x, y *schema.ForeignKey) bool { return x.Name == y.Name })
}

// jobOutput keeps the result of a job's statement.
type jobOutput struct {
	shard.Sink
	result shard.Result
}

func (o *jobOutput) Done(r shard.Result) error { o.result = r; return nil }
func (o *jobOutput) Empty() error              { return nil }
func (o *jobOutput) Warn(string, string)       {}

type discard struct{}

func (discard) Header(shard.Header) error { return nil }
func (discard) Row([]byte) error          { return nil }
func (discard) Notice([]byte)             {}
