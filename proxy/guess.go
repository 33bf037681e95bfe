package proxy

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/router"
)

// guessAfter is how many rows in a row must have been in their key's home partition, as those with
// ids that jumped are, before a statement tries there without a lookup.
const guessAfter = 4

// tryHome runs a point statement in the home partition of its key, if such have found their rows there
// lately. Unless it reports true, the statement had no effect.
func (f *frame) tryHome(out shard.Sink, run runner) (result shard.Result, done bool, err error) {
	l, h := &f.lookups, &f.plan.hot
	if h.atHome.Load() < guessAfter || !f.mayShare(f.plan.Writes) {
		return result, false, nil
	}
	l.guessing = true
	route, err := f.bind()
	if l.guessing = false; err != nil || !route.Looked || route.Blind || route.Reach != router.Single {
		return result, err != nil, err
	}
	l.edits = append(l.edits[:0], f.stmt.Edits...)
	if result, err = f.attempt(route, run, out); err != nil || result.Rows > 0 || result.Info.A > 0 {
		return result, true, l.held.Release(err)
	}
	f.stmt.Edits = append(f.stmt.Edits[:0], l.edits...)
	h.atHome.Store(0)
	return result, false, nil
}

// noteHome counts a point statement's lookup for tryHome.
func (f *frame) noteHome(l schema.Locator, key value.Key, found partition.ID, exists bool) {
	switch streak := &f.plan.hot.atHome; {
	case !f.plan.Short || f.plan.Tree.Kind == query.Insert:
	case exists && found == l.Table.Placement.Range.Home(key):
		streak.Store(min(streak.Load()+1, guessAfter))
	case streak.Load() > 0:
		streak.Store(0)
	}
}
