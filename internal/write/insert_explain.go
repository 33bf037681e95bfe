package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/router"
)

// Step is what one shard would get of a statement.
type Step struct {
	Shard       int
	Reason, SQL string
}

// ExplainInsert says where an INSERT would go. It draws no id and writes nothing, so where a row's
// place depends on either, it names every shard that the row could go to.
func (w *Writer) ExplainInsert(plan *router.Plan) (steps []Step, err error) {
	w.plan = plan
	t := plan.Target
	everywhere := func(reason string) []Step {
		for at := range w.Databases {
			if t.Placement != nil || at == 0 {
				steps = append(steps, Step{at, reason, string(w.on(at).Copy(plan.Tree.Span).Request().SQL)})
			}
		}
		return steps
	}
	switch {
	case t.Placement == nil:
		return everywhere("the table is not listed"), nil
	case t.Replicated():
		return everywhere("every shard has a copy of a reference table"), nil
	}
	if err := refuseUnresolved(t); err != nil {
		return nil, err
	}
	l, hasKey := t.Locator()
	if !hasKey {
		return everywhere("one of these: the partition of the parent last inserted, else the next in turn"), nil
	}
	in := &w.insert
	if plan.Tree.Insert.Query == nil {
		if err := in.start(w); err != nil {
			return nil, err
		}
	}
	if plan.Tree.Insert.Query != nil || !in.hasPlainKeys() {
		return everywhere("one of these for each row: " + router.Describe(l) + ", known only when it runs"), nil
	}
	return in.explain(router.Describe(l))
}

// hasPlainKeys reports whether the placement keys are known without running anything.
func (in *insertion) hasPlainKeys() bool {
	return !slices.ContainsFunc(in.cells, func(c cell) bool {
		return slices.Contains(in.table.Placement.Key, c.column) && (c.form == omitted && (c.column.Varies || c.column.Sequence != nil) ||
			c.form == written && (in.varies(c.expr) || c.expr.Any(isSubquery) || c.column.Sequence != nil && c.expr.Kind == query.Literal && in.stmt().Text.Is(c.expr.Span.From, "NULL")))
	})
}

func (in *insertion) explain(reason string) (steps []Step, err error) {
	in.dry = true
	in.keyed = slices.DeleteFunc(in.keyed, func(at int) bool {
		p := in.table.Placement
		return in.columns[at] != p.Column && !slices.Contains(p.Key, in.columns[at])
	})
	if err := in.findKeys(); err != nil {
		return nil, err
	}
	if err := in.place(); err != nil {
		return nil, err
	}
	if in.table.Placement.Strategy == partition.ParentChild {
		reason = "the parent's partition: " + reason
	}
	for at, rows := range in.byShard(in.rows) {
		if len(rows) > 0 {
			steps = append(steps, Step{at, reason, string(in.build(in.on(at), rows).Request().SQL)})
		}
	}
	return steps, nil
}
