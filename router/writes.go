package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

const splitRemedy = "Read the rows first, then write them by key."

func (b *builder) planInsert() {
	insert := b.Tree.Insert
	b.Writes = true
	b.with(insert.With, nil)
	if insert.Query != nil {
		b.query(insert.Query, nil)
	}
	unknown := &scope{opaque: true}
	b.rows(insert.Rows, unknown)
	b.items(insert.Returning, unknown)
	if c := insert.Conflict; c != nil {
		b.assignments(c.Set, unknown)
		b.subqueries(c.Where, unknown)
	}

	t := b.Tables[insert.Target]
	if b.Targets = []*query.Source{insert.Target}; !b.checkWritable(t) {
		b.Composite = b.Composite || b.readsSharded()
		return
	}
	if insert.Conflict != nil {
		b.checkCascades(t, false, insert.Conflict.Set)
	}
	// PostgreSQL keeps currval on the connection, which the client does not keep, but the table's code may read.
	drawsIDs := !b.mysql && t.Identity != nil && !t.UsesSession && insert.Query == nil && insert.With == nil && !insert.Partial
	b.guard(t, len(t.KeptKeys) > 0 || insert.Replace && t.GuardsDelete ||
		insert.Conflict != nil && b.assignsGuarded(t, insert.Target, insert.Conflict.Set))
	if t.Placement == nil && !b.Sharded() && !drawsIDs && !b.Guarded {
		return
	}
	b.Target = t
	if b.assigns || insert.Partial {
		b.refuse("Give each column a plain value.", "this form of INSERT is not supported for table %q", t.Label)
	}
	b.checkCalls(t, insert.Tail)
	b.checkEarlierRows(t)
	b.Composite = b.Composite || insert.Query != nil || insert.With != nil || b.readsElsewhere(t, insert.Tail)
	b.Short = t.Sharded() && len(insert.Rows) == 1 && len(b.Tree.Tables) == 1 && !b.special && !b.Guarded && !b.Composite && isQuiet(t, nil)
}

// guard notes that a write to t matters to kept keys, if it does.
func (b *builder) guard(t *schema.Table, matters bool) bool {
	if matters {
		b.Guarded = true
		b.hold(t.Related()...)
	}
	return matters
}

// assignsGuarded reports whether assignments can break a kept key. A child that is set to NULL cannot.
func (b *builder) assignsGuarded(t *schema.Table, mention *query.Source, set []query.Assignment) bool {
	return slices.ContainsFunc(set, func(a query.Assignment) bool {
		c := t.Column(a.Column)
		cleared := a.Value.Kind == query.Literal && b.text.Is(a.Value.Span.From, "NULL") && c != nil && c.Nullable && !t.IsReferred(c) &&
			!slices.ContainsFunc(t.KeptKeys, func(fk *schema.ForeignKey) bool { return fk.MatchFull })
		return t.Guards(c) && !cleared && !KeepsValue(a, mention.Label())
	})
}

// readsElsewhere reports whether a part of a write that runs on t's shards needs rows of others.
func (b *builder) readsElsewhere(t *schema.Table, part query.Span) bool {
	return slices.ContainsFunc(b.Tree.Tables, func(mention *query.Source) bool {
		other := b.Tables[mention]
		return part.Contains(mention.Span) && (t.Placement != nil && (other == nil || !other.Replicated()) || other != nil && other.Sharded())
	})
}

// checkCalls refuses a part of a write that runs on t's shards but has a call for the first.
func (b *builder) checkCalls(t *schema.Table, part query.Span) {
	for _, call := range b.Tree.Calls {
		if t.Placement != nil && part.Contains(call.Span) && b.NeedsFirst(call) {
			b.refuse("Call it in a statement of its own.", "%s() cannot be called for each row of table %q", call.Name, t.Label)
		}
	}
}

// NeedsFirst reports whether e itself is a call that only the first shard can answer.
func (p *Plan) NeedsFirst(e *query.Expr) bool {
	if e.Kind != query.Function || p.isStateful(e) || p.setsID(e) || undoesItself(e) {
		return false
	}
	f := p.Catalog.Function(e)
	return f.Session || f.Local || f.Pins
}

func (b *builder) assignments(set []query.Assignment, sc *scope) {
	for i, assignment := range set {
		if i == 0 || assignment.Value != set[i-1].Value {
			b.subqueries(assignment.Value, sc)
		}
	}
}

func (b *builder) planChange() {
	change := b.Tree.Change
	b.Writes = true
	b.with(change.With, nil)
	sc := b.tables(change.From, change.Where, change.WhereSpan, nil)
	b.settle()
	sc.witness()
	b.assignments(change.Set, sc)
	b.orders(change.OrderBy, sc)
	b.items(change.Returning, sc)

	var target *source
	for _, s := range b.targets(change, sc) {
		if b.Targets = append(b.Targets, s.mention); !b.checkWritable(s.table) {
			continue
		}
		b.checkCascades(s.table, b.Tree.Kind == query.Delete, change.Set)
		guarded := b.guard(s.table, b.Tree.Kind == query.Delete && s.table.GuardsDelete || b.assignsGuarded(s.table, s.mention, change.Set))
		if guarded || s.table.Placement != nil {
			target = s
		}
	}
	switch {
	case target == nil && !b.readsSharded():
	case change.CurrentOf:
		b.refuse("Name the row by its key.", "WHERE CURRENT OF is not supported in a write to table %q", b.Targets[0].Table.Name)
	case target == nil:
		b.Composite = true
	default:
		b.planListedChange(target)
	}
	if b.assigns && (b.Composite || b.Rekeys || b.Guarded || b.Target != nil && !b.Target.Sharded()) {
		b.refuse(splitRemedy, "a write to table %q can assign variables only if it runs whole on one shard", b.Targets[0].Table.Name)
	}
}

func (b *builder) planListedChange(target *source) {
	change, t := b.Tree.Change, target.table
	b.Target, b.Written = t, target.mention
	detaches := t.Sharded() && b.First && b.detachesFirst(change)
	b.Rekeys = detaches || slices.ContainsFunc(change.Set, func(a query.Assignment) bool {
		return t.Tracks(t.Column(a.Column)) && !KeepsValue(a, target.mention.Label())
	})
	b.Composite = b.Composite || len(b.Targets) > 1 || t.Placement != nil && b.First && !detaches || !t.Sharded() && b.Sharded() ||
		(b.Rekeys || b.Guarded || !change.Limit.Span.Empty() || t.Replicated() && (b.Varies || b.Locks)) && !b.isPlain(change) || b.drawsOnce(b.Tree)
	if !t.Sharded() {
		return
	}
	follow(b.sources)
	b.anchor = b.findAnchor([]*source{target})
	b.Point = len(b.sources) == 1 && target.unique
	b.Short = b.isPoint() && !b.Rekeys && !b.Guarded && !b.Composite && change.With == nil && isQuiet(t, nil)
}

// isPlain reports whether an UPDATE or DELETE reads nothing but each row that it changes.
func (b *builder) isPlain(change *query.Change) bool {
	return len(b.Tree.Tables) == 1 && change.With == nil && len(change.From) == 1 && change.From[0].Kind == query.TableSource && len(change.Targets) == 0 &&
		!slices.ContainsFunc(change.Set, func(a query.Assignment) bool { return a.Partial && a.Value.Kind == query.Subquery })
}

// IsDetached reports whether an assignment takes from the first shard a value that does not depend
// on the row, such as nextval, so that the writer can draw one for each row.
func (p *Plan) IsDetached(a query.Assignment) bool {
	return !a.Partial && a.Value.Any(p.NeedsFirst) && !a.Value.DependsOnRow()
}

// detachesFirst reports whether a statement needs the first shard for such assignments alone.
func (b *builder) detachesFirst(change *query.Change) bool {
	return len(b.Tree.Tables) == 1 && slices.ContainsFunc(change.Set, b.IsDetached) && !slices.ContainsFunc(b.Tree.Calls, func(call *query.Expr) bool {
		return b.NeedsFirst(call) && !slices.ContainsFunc(change.Set, func(a query.Assignment) bool { return a.Value.Span.Contains(call.Span) && b.IsDetached(a) })
	})
}

// targets returns the sources that an UPDATE or DELETE may change.
func (b *builder) targets(change *query.Change, sc *scope) (targets []*source) {
	if !b.mysql || len(sc.sources) == 1 {
		return sc.sources[:1]
	}
	for _, s := range sc.sources {
		label := s.mention.Label()
		assigned := slices.ContainsFunc(change.Set, func(a query.Assignment) bool {
			owns := func(s *source) bool { return s.table != nil && s.table.Column(a.Column) != nil }
			temporary := s.table == nil && s.mention.Kind == query.TableSource
			return a.Table == label || a.Table == "" && (owns(s) || temporary && !slices.ContainsFunc(sc.sources, owns))
		})
		if assigned || slices.Contains(change.Targets, label) {
			targets = append(targets, s)
		}
	}
	if len(targets) == 0 {
		return sc.sources
	}
	return targets
}

// KeepsValue reports whether an assignment gives a column of the table called label its own value.
func KeepsValue(a query.Assignment, label string) bool {
	e := a.Value
	if e.Kind == query.Function && e.Name == "last_insert_id" && len(e.Args) == 1 {
		e = e.Args[0]
	}
	return !a.Partial && e.Kind == query.Column && e.Name == a.Column && (e.Table == "" || e.Table == label)
}

// isQuiet reports whether a write to t runs no trigger, which could tell that it shares its
// transaction. seen ends cycles of foreign keys.
func isQuiet(t *schema.Table, seen []*schema.Table) bool {
	if slices.Contains(seen, t) {
		return true
	}
	return !t.Triggers && !t.RowSecurity && !slices.ContainsFunc(t.Referrers, func(fk *schema.ForeignKey) bool {
		cascades := fk.OnDelete == "CASCADE" || fk.OnUpdate == "CASCADE" || strings.HasPrefix(fk.OnDelete, "SET") || strings.HasPrefix(fk.OnUpdate, "SET")
		return cascades && !isQuiet(fk.Child, append(seen, t))
	})
}
