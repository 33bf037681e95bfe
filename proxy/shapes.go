package proxy

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/traffic"
)

const (
	// maxTallies is how many shapes a proxy reports, and maxShape the longest.
	maxTallies = 5000
	maxShape   = 16 << 10
	// New shapes are stored this often, and the counts of the others every recountAfter times.
	reportEvery  = 250 * time.Millisecond
	recountAfter = 40
)

// shape is what a passage must know of statements that differ only in their literals.
type shape struct {
	tree *query.Statement
	// leaves says that it may leave state on its connection, and hides that only that could tell what.
	leaves, hides bool
	// renames says that it may name the database, which the source calls otherwise. With catalog,
	// it may do so in a string.
	renames, catalog bool
	tally            *tally                         // nil if it is not reported
	vetted           atomic.Pointer[shard.Settings] // those under which it was last seen not to trespass
	metered          atomic.Pointer[traffic.Shape]
}

// tally counts the statements of one shape, whatever the length of their lists.
type tally struct {
	sql    string
	calls  atomic.Int64
	under  atomic.Pointer[shard.Settings] // of its first call
	stored bool                           // only the reporter uses it
}

// shapes is those that a proxy has sent to the source.
type shapes struct {
	known   bounded[*shape]
	mu      sync.Mutex
	tallies map[string]*tally
}

func (s *shape) count(under *shard.Settings) {
	if t := s.tally; t != nil {
		if t.under.Load() == nil {
			t.under.Store(under)
		}
		t.calls.Add(1)
	}
}

func (f *front) shapeOf(text *query.Text) *shape {
	if s := f.shapes.known.get(0, text.Shape); s != nil {
		return s
	}
	tree := parse.Parse(text)
	s := &shape{tree: tree, hides: tree.Kind == query.Call || slices.ContainsFunc(tree.Calls, keepsState)}
	s.leaves = s.hides || len(tree.Variables) > 0 || tree.Kind == query.Other || tree.Kind > query.Merge && tree.Kind != query.Commit
	if text.Syntax.MySQL && f.source.Database() != f.file.Load().Database {
		s.catalog = slices.ContainsFunc(tree.Tables, func(t *query.Source) bool { return strings.EqualFold(t.Table.Schema, "information_schema") })
		s.renames = len(tree.Databases) > 0 || tree.Kind == query.Use || slices.ContainsFunc(tree.Calls, asksDatabase)
	}
	if !isControl(tree.Kind) {
		s.tally = f.shapes.tallyOf(blank(text, tree))
	}
	f.shapes.known.put(0, text.Shape, s)
	return s
}

func keepsState(call *query.Expr) bool {
	return call.Name == "set_config" || strings.HasSuffix(call.Name, "_lock") && !strings.Contains(call.Name, "xact") ||
		strings.HasSuffix(call.Name, "advisory_lock_shared") || call.Name == "release_all_locks"
}

func (s *shapes) tallyOf(sql string) *tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies[sql] == nil && len(sql) <= maxShape && len(s.tallies) < maxTallies {
		if s.tallies == nil {
			s.tallies = map[string]*tally{}
		}
		s.tallies[sql] = &tally{sql: sql}
	}
	return s.tallies[sql]
}

// blankString and blankNumber stand for literals. They keep a statement fit to be parsed.
const blankString, blankNumber = "'?'", "1"

// blankToken returns a token without its value.
func blankToken(text *query.Text, tree *query.Statement, i int32) string {
	switch kind := text.Kind(i); {
	case kind == query.ParamToken && !text.Syntax.MySQL:
		return "$1"
	case kind < query.IntegerToken, kind == query.IntegerToken && slices.Contains(tree.Pinned, i):
		return string(text.Bytes(query.At(i)))
	case kind >= query.StringToken:
		return blankString
	}
	return blankNumber
}

// blank returns a statement without its comments and values, and with at most two of a list's
// items that are then alike. Unlike Text.Outline, it can still be parsed and planned.
func blank(text *query.Text, tree *query.Statement) string {
	type level struct {
		item    int    // where the current item begins in sql
		last    string // the item before
		repeats int
		list    bool // of IN or ARRAY, or of rows
	}
	var sql []byte
	levels := []level{{}}
	endItem := func() {
		l := &levels[len(levels)-1]
		item := strings.TrimSpace(string(sql[l.item:]))
		if isRow := strings.HasPrefix(item, "("); item == l.last && (l.list || isRow) {
			if l.repeats++; l.repeats > 1 {
				sql = sql[:l.item-1]
			}
		} else {
			l.last, l.repeats = item, 0
		}
	}
	for i := range text.All().To {
		closes := len(levels) > 1 && text.IsAny(i, ")", "]")
		if closes || text.IsAny(i, ",", "ON", "RETURNING") {
			endItem()
		}
		if i > 0 && text.Tokens[i].Start > text.Tokens[i-1].End {
			sql = append(sql, ' ')
		}
		sql = append(sql, blankToken(text, tree, i)...)
		switch {
		case text.IsAny(i, "(", "["):
			levels = append(levels, level{item: len(sql), list: text.Is(i-1, "IN") || text.Is(i-1, "ARRAY")})
		case closes:
			levels = levels[:len(levels)-1]
		case text.IsAny(i, ",", "VALUES"):
			levels[len(levels)-1].item = len(sql)
		}
	}
	endItem()
	return string(sql)
}

// reportShapes stores the tallies on the first shard, until ctx ends.
func (f *front) reportShapes(ctx context.Context) {
	if f.source == nil {
		return
	}
	tick := time.NewTicker(reportEvery)
	defer tick.Stop()
	for round := 1; ctx.Err() == nil; round++ {
		select {
		case <-ctx.Done():
			round = 0
		case <-tick.C:
		}
		storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		f.storeShapes(storing, round%recountAfter == 0)
		cancel()
	}
}

// storeShapes leaves for the next time what it cannot store.
func (f *front) storeShapes(ctx context.Context, all bool) {
	const portion = 50
	var due []*tally
	f.shapes.mu.Lock()
	for _, t := range f.shapes.tallies {
		if (all || !t.stored) && t.calls.Load() > 0 {
			due = append(due, t)
		}
	}
	f.shapes.mu.Unlock()
	for some := range slices.Chunk(due, portion) {
		seen := make([]cluster.Shape, len(some))
		for i, t := range some {
			under := t.under.Load()
			seen[i] = cluster.Shape{SQL: t.sql, Syntax: under.Syntax, SearchPath: under.SearchPath, Calls: t.calls.Load()}
		}
		if f.current().cluster.AddShapes(ctx, seen) != nil {
			return
		}
		for i, t := range some {
			t.calls.Add(-seen[i].Calls)
			t.stored = true
		}
	}
}
