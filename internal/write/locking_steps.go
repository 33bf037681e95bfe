package write

import (
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// LockingSteps is a PostgreSQL cursor's locking query, which locks its rows as they are fetched. It
// reads their keys at the start. Each step runs the query for the next few, whose shards check them again.
type LockingSteps struct {
	locking       *locking
	current, rest []name
	versions      *versions
	writes        uint64 // the transaction's at the start
}

// LocksInSteps reports whether a plan suits LockingSteps: it lists rows of one table that has a key.
func LocksInSteps(p *router.Plan) bool {
	q := p.Tree.Query
	if !isPlainLocking(p) || p.First || p.Varies || q.With != nil || !q.Limit.Span.Empty() || len(p.Tree.Tables) != 1 || len(q.Block.From) != 1 {
		return false
	}
	t := p.Tables[q.Block.From[0]]
	return t != nil && t.Sharded() && !t.View && t.NamingKey() != nil && len(q.Block.From[0].Columns) == 0 && !q.Block.From[0].Sampled
}

// isPlainLocking reports whether a plan is that of one block with a locking clause, and no other effect.
func isPlainLocking(p *router.Plan) bool {
	q := p.Tree.Query
	return q != nil && !q.Locking.Empty() && q.Block != nil && q.Into.Empty() && p.Refusal == nil && !p.Writes && !p.Pins && len(p.Stateful) == 0
}

// LockInSteps starts a query, and gives sink its header.
func (w *Writer) LockInSteps(plan *router.Plan, sink shard.Sink) (*LockingSteps, error) {
	c, err := w.newComposite(plan)
	if err != nil {
		return nil, err
	}
	q := plan.Tree.Query
	l := &locking{composite: c, Query: q, clauses: q.Locking, tables: []*lockedTable{{naming: c.newNaming(q.Block.From[0])}}}
	candidates, err := l.look(everyRow, func(steps func() error) error { return steps() })
	if err != nil {
		return nil, err
	}
	s, t := &LockingSteps{locking: l, writes: w.Tx.Writes()}, l.tables[0]
	for _, row := range candidates { // without the partition, so that a row that moves is followed
		s.rest = append(s.rest, name{key: row[0].key[len(t.key)-len(t.table.NamingKey()):]})
	}
	t.key = t.table.NamingKey()
	if s.versions, err = t.readVersions(s.rest); err != nil {
		return nil, err
	}
	l.restrict(q.Block.WhereSpan, func(b *rewrite.Builder) { t.appendAmong(b, s.current) })
	return s, s.Step(0, sink)
}

// Done reports whether all rows have had their turn.
func (s *LockingSteps) Done() bool { return len(s.rest) == 0 }

// Step gives sink at most so many more rows.
func (s *LockingSteps) Step(rows int64, sink shard.Sink) (err error) {
	n, l := min(rows, int64(len(s.rest)), maxLocked), s.locking
	s.current, s.rest = s.rest[:n], s.rest[n:]
	if l.Tx.Writes() != s.writes {
		if s.current, err = s.versions.untouched(s.current); err != nil {
			return err
		}
	}
	_, err = l.Host.Run(l.logical().Copy(l.tree.Span).Request(), sink)
	return err
}
