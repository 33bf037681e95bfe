package proxy

import (
	"maps"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// lastDrawn stands for lastval among the IDs of sequences.
const lastDrawn = 0

// lendSequences runs a PostgreSQL statement in which the first shard may use sequences by itself.
// The proxy gives back the ids that it has in hand, so that ids still rise, and afterwards takes
// over currval and lastval from the connection, which the client does not keep.
func (f *frame) lendSequences(out shard.Sink) (result shard.Result, err error) {
	used, draws := f.sequencesUsed()
	for _, s := range used {
		if err := f.view.Discard(s); err != nil {
			return result, err
		}
	}
	tree, known := f.plan.Tree, &f.state.sequences
	if tree.Verb == "DISCARD" && f.stmt.Text.Is(1, "SEQUENCES") {
		*known = sequences{}
	}
	if !draws || tree.Kind == query.Other {
		return f.dispatch(out)
	}
	steps := func() error {
		if known.onShard == nil {
			if _, err := f.tx.Run(0, txn.Lock, shard.Text("DISCARD SEQUENCES"), nil); err != nil {
				return err
			}
			known.onShard = map[int64]int64{}
		}
		if result, err = f.dispatch(out); err != nil {
			return err
		}
		return f.readDrawn(used)
	}
	if tree.Kind == query.Call { // which may commit
		f.tx.Pin()
	}
	if f.tx.Pinned() || f.tx.Status() != shard.Idle {
		err = steps()
	} else {
		err = f.tx.Atomically(steps)
		known.onShard = nil
	}
	return result, err
}

// sequencesUsed returns the sequences of the catalog that the first shard may draw from or set.
// draws is set if there is one, or may be a temporary one.
func (f *frame) sequencesUsed() (used []*schema.Sequence, draws bool) {
	p, tree := f.plan, f.plan.Tree
	all := tree.Kind == query.Call || tree.Kind == query.Other || tree.Kind == query.Merge || tree.Kind == query.Select && p.Writes && len(tree.Tables) > 0
	for _, call := range tree.Calls {
		function := p.Catalog.Functions[call.Name]
		if (call.Name == "nextval" || call.Name == "setval") && len(call.Args) > 0 && p.NeedsFirst(call) {
			s := f.namedSequence(call.Args[0])
			used, all = append(used, s), all || s == nil
		} else {
			all = all || function.Volatile && (function.Local || function.Session && p.Catalog.HasRoutine(call.Name))
		}
	}
	target := insertTarget(tree.Insert)
	if tree.Copy != nil {
		target = tree.Copy.Table
	}
	if target != nil && p.Target == nil {
		t := p.Tables[target]
		if draws = t == nil; t != nil && t.Identity != nil {
			used = append(used, t.Identity.Sequence)
		}
		all = all || t != nil && t.View
	}
	all = all || f.runsSessionCode()
	if all {
		used = slices.Collect(maps.Values(p.Catalog.Sequences))
	}
	return used, draws || len(used) > 0
}

// runsSessionCode reports whether a write of unlisted tables may run code that uses the connection's state.
func (f *frame) runsSessionCode() bool {
	for _, t := range f.plan.Tables {
		if f.plan.Writes && t.Placement == nil && t.UsesSession {
			return true
		}
	}
	return false
}

// readDrawn takes over the values that have changed on the session's connection to the first shard.
func (f *frame) readDrawn(used []*schema.Sequence) error {
	b := new(rewrite.Builder).Start(&f.stmt, "").SQL("SELECT id, shardway.drawn(id) FROM pg_catalog.unnest('{").Int(lastDrawn)
	for _, s := range used {
		b.SQL(",").Int(s.ID)
	}
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	if _, err := f.tx.Run(0, txn.Lock, b.SQL("}'::pg_catalog.oid[]) id").Internal(), &rows); err != nil {
		return err
	}
	known := &f.state.sequences
	for _, row := range rows.Values {
		id := shard.Record(row).Int(0)
		n, unset := strconv.ParseInt(string(row[1]), 10, 64)
		if before, had := known.onShard[id]; unset != nil || had && before == n {
			continue
		}
		known.onShard[id] = n
		known.set(id, n)
		if last, defined := known.onShard[lastDrawn]; defined && last == n {
			known.last, known.defined = id, true
		}
	}
	return nil
}
