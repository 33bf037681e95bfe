package write

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// lockSources makes the subqueries before a token read the latest rows and keep them, as those of
// InnoDB's writes do.
func (w *Writer) lockSources(before int32) {
	if !w.locksSources() {
		return
	}
	stmt, queries := w.stmt(), query.PartsOf(w.plan.Tree).Queries
	for _, q := range slices.Backward(queries) {
		if q.Block == nil || len(q.Block.From) == 0 || !q.Locking.Empty() || q.Span.To > before {
			continue
		}
		lock := w.Dialect.ShareLock
		if w.readsInserted(q.Span) { // two that shared their locks would deadlock, which across shards is slow to find
			lock = w.Dialect.UpdateLock
		}
		lock = w.lockOf(q.Block.From, lock)
		if slices.ContainsFunc(queries, func(outer *query.Query) bool { return slices.Contains(outer.Operands, q) }) {
			first := query.Span{From: q.Span.From, To: q.Span.From + 1}
			stmt.Replace(first, "("+string(stmt.Text.Bytes(first)))
			lock += ")"
		}
		stmt.Replace(q.Locking, lock)
	}
}

// lockOf returns a locking clause for sources. MySQL rejects one that covers a JSON_TABLE.
func (w *Writer) lockOf(from []*query.Source, lock string) string {
	syntax, hasFunction := w.stmt().Text.Syntax, false
	var tables []string
	for len(from) > 0 {
		s := from[0]
		switch from = from[1:]; s.Kind {
		case query.JoinSource:
			from = append(slices.Clip(from), s.Left, s.Right)
		case query.TableSource:
			tables = append(tables, syntax.QuoteName(s.Label()))
		case query.FunctionSource:
			hasFunction = true
		case query.CTESource, query.QuerySource:
		}
	}
	switch {
	case !hasFunction || syntax.MariaDB:
		return lock
	case tables == nil:
		return ""
	case lock == w.Dialect.ShareLock:
		lock = "FOR SHARE"
	}
	return lock + " OF " + strings.Join(tables, ", ")
}

func (w *Writer) locksSources() bool { return w.Dialect.AwaitsInserts && !w.isReadCommitted() }

// insertLocks reports whether an INSERT must lock what it reads. Outside a transaction its snapshot
// is new, and only other writers of its own table could tell.
func (w *Writer) insertLocks(inBlock bool) bool {
	return len(w.plan.Tree.Tables) > 1 && w.locksSources() && (inBlock || w.readsInserted(w.plan.Tree.Span))
}

// readsInserted reports whether a span of an INSERT reads the table that it writes.
func (w *Writer) readsInserted(span query.Span) bool {
	insert, tables := w.plan.Tree.Insert, w.plan.Tables
	return insert != nil && slices.ContainsFunc(w.plan.Tree.Tables, func(s *query.Source) bool {
		t, target := tables[s], tables[insert.Target]
		return s != insert.Target && span.Contains(s.Span) && t != nil && (t == target || slices.Contains(t.Reaches, target))
	})
}
