package proxy

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/traffic"
	"github.com/shardway/shardway/partition"
)

var kinds = map[query.Kind]traffic.Kind{
	query.Select: traffic.Select, query.Insert: traffic.Insert, query.Update: traffic.Update, query.Delete: traffic.Delete, query.Merge: traffic.Update,
}

func (s *Server) useMeter(m *traffic.Meter) {
	if s.meter = m; m == nil {
		return
	}
	s.writes.Placed = s.countPartition
	for _, pool := range s.cluster.Pools {
		s.uses = append(s.uses, m.Shard(pool.Name))
	}
}

func (s *Server) countPartition(id partition.ID) { s.meter.Partition(id).Add(1) }

// measure counts a client's statement that began at a time of the front's clock, and logs it if it was slow.
func (f *frame) measure(began int64, err error) {
	if p := f.plan; p != nil {
		f.measureAs(p.Tree.Kind, &p.shape, began, err)
	} else {
		f.measureAs(query.Other, new(atomic.Pointer[traffic.Shape]), began, err)
	}
}

// measureAs is measure for a statement whose shape is remembered in known.
func (f *frame) measureAs(kind query.Kind, known *atomic.Pointer[traffic.Shape], began int64, err error) {
	server, used, took := f.server, f.tx.TakeUsed(), time.Duration(f.server.clock()-began)
	if f.hello.Login == (shard.Login{}) { // a Job's
		return
	}
	if slow := server.file.Load().SlowStatement; slow > 0 && took >= slow {
		f.logSlow(kind, took, used, err)
	}
	if server.meter == nil {
		return
	}
	for _, at := range used {
		server.uses[at].Add(1)
	}
	shape, outcome := known.Load(), traffic.Done
	if !shape.Counted() {
		shape = server.meter.Shape(f.outline(kind), kinds[kind])
		known.Store(shape)
	}
	switch {
	case err != nil && sqlerr.Is(err, sqlerr.Unsupported):
		outcome = traffic.Refused
		shape.Refuse(sqlerr.Discreet(err))
	case err != nil:
		outcome = traffic.Failed
	case len(used) > 1 && !shape.Explained():
		shape.Explain(f.whySeveral())
	}
	server.meter.Count(shape, outcome, len(used) > 1 && err == nil, took)
}

func (f *frame) logSlow(kind query.Kind, took time.Duration, used []int, err error) {
	names := make([]string, len(used))
	for i, at := range slices.Sorted(slices.Values(used)) {
		names[i] = f.server.cluster.Pools[at].Name
	}
	f.server.log.Warn("slow statement", "took", took.Round(time.Millisecond), "user", f.hello.Login.User, "shards", names,
		"failed", err != nil, "statement", f.outline(kind))
}

// outline shows only the start of a statement in which a bare word may be a value.
func (f *frame) outline(kind query.Kind) string {
	const wholeTokens, startTokens = 2000, 3
	if isReusable(kind) {
		return f.stmt.Text.Outline(wholeTokens)
	}
	return f.stmt.Text.Outline(startTokens)
}

// whySeveral says why the statement that has just run used several shards.
func (f *frame) whySeveral() string {
	switch p := f.plan; {
	case p == nil || !isReusable(p.Tree.Kind):
		return "every shard takes part"
	case p.Target != nil && p.Target.Replicated():
		return "every shard has a copy of a reference table"
	case p.Rekeys:
		return "rows whose key changes may move"
	case p.Guarded:
		return "foreign keys that cross shards are checked"
	case p.Tree.Kind == query.Insert:
		return "its rows, or their directory entries, lie on several shards"
	case f.binder.Bound(p.Plan):
		return cmp.Or(p.Obstacle(), f.binder.Reason())
	}
	return "it runs in steps"
}
