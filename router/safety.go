package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

const unsafeRemedy = `Do its work in the application, or list a trigger that keeps to its row's partition under "within_partition".`

func lower(name string) string { return strings.ToLower(name) }

func (b *builder) checkReadable(t *schema.Table) {
	switch {
	case t.Unsafe != "" && t.View:
		b.refuse("Query its tables directly.", "%s", t.Unsafe)
	case t.Unsafe != "" && t.UnsafeReads:
		b.refuse(unsafeRemedy, "%s", t.Unsafe)
	}
}

// checkWritable reports whether t is a table that exists and may be written.
func (b *builder) checkWritable(t *schema.Table) bool {
	if t == nil || t.Absent {
		return false
	}
	if t.Unsafe != "" && t.View {
		b.refuse("Write to the table itself, or make the view the statement's only table.", "%s", t.Unsafe)
	} else if t.Unsafe != "" {
		b.refuse(unsafeRemedy, "%s", t.Unsafe)
	}
	b.runsCode(t.WritePins)
	for _, under := range t.Reaches {
		if under.Placement != nil {
			b.refuse("Write to the table itself.", "a write through view %q would change one copy of table %q", t.Label, under.Label)
		}
		if len(under.Guarded) > 0 {
			b.refuse("Write to the table itself.", "a write through view %q would pass by the foreign keys of table %q, which cross shards", t.Label, under.Label)
		}
	}
	return !t.View
}

// checkCascades refuses a write whose foreign keys' actions would fire a trigger that stamps each
// copy of a reference table by itself.
func (b *builder) checkCascades(t *schema.Table, deletes bool, set []query.Assignment) {
	assigned := func(c *schema.Column) bool {
		return slices.ContainsFunc(set, func(a query.Assignment) bool { return a.Column == c.Folded })
	}
	if child := t.StampedBy(deletes, assigned); child != nil {
		b.refuse("Change that table's rows with a statement of their own, and make the key NO ACTION.",
			"this write cascades to reference table %q, whose trigger would give each copy values of its own", child.Label)
	}
}

// checkAssigned refuses a write that assigns the primary key by MySQL's other name for it, or a
// default that only the first shard can work out.
func (b *builder) checkAssigned() {
	var set []query.Assignment
	switch tree := b.Tree; {
	case b.Target == nil || b.Target.Placement == nil:
	case tree.Change != nil:
		set = tree.Change.Set
	case tree.Copy != nil:
		set = tree.Copy.Set
	case tree.Insert.Conflict != nil:
		set = tree.Insert.Conflict.Set
	}
	for _, a := range set {
		if c := b.Target.Column(a.Column); c != nil && (c.First || c.Sequence != nil && !b.mysql && !b.Rekeys) && a.Value.Any(isDefault) {
			b.refuse("Read the value first, then assign it as a constant.", "only an INSERT can use the default of column %q of table %q", c.Name, b.Target.Label)
		}
		if b.mysql && a.Column == "_rowid" && b.Target.Column(a.Column) == nil {
			b.refuse("Use the column's own name.", "_rowid of table %q cannot be assigned", b.Target.Label)
		}
	}
}

func isDefault(e *query.Expr) bool {
	return e.Kind == query.Default || e.Kind == query.Function && e.Name == "default"
}

// checkNumbered refuses a change of a listed table that uses MariaDB's ROWNUM, which each shard
// counts anew.
func (b *builder) checkNumbered() {
	numbers := func(call *query.Expr) bool { return call.Name == "rownum" }
	if b.mysql && b.Tree.Change != nil && b.Target != nil && b.Target.Placement != nil && slices.ContainsFunc(b.Tree.Calls, numbers) {
		b.refuse("Select the rows' keys first, then write them by key.", "ROWNUM() is not supported in a write to table %q", b.Target.Label)
	}
}

// checkHints refuses a setting that would hold in only some of the statement's steps.
func (b *builder) checkHints() {
	if name := b.text.Hinted; name != "" && len(b.Listed) > 0 {
		b.refuse("Use SET before the statement.", "a SET_VAR hint cannot set %s for a statement on listed table %q", name, b.Listed[0].Label)
	}
}

// checkValuesStatement refuses what MySQL would answer wrongly: a VALUES statement's subqueries
// see no rows in a derived table, which is what gathered rows become.
func (b *builder) checkValuesStatement() {
	if q := b.Tree.Query; b.mysql && !b.text.Syntax.MariaDB && q != nil && q.Block != nil && len(q.Block.Values) > 0 && b.Sharded() {
		b.refuse("Use SELECT * FROM (VALUES ...) v.", "a VALUES statement cannot read a sharded table")
	}
}

// checkPosition refuses a search for rows by PostgreSQL's ctid alone, which each shard counts anew.
func (b *builder) checkPosition(s *source, where *query.Expr) {
	isPosition := func(e *query.Expr) bool {
		return e.Kind == query.Column && e.Name == "ctid" && (e.Table == "" || e.Table == s.mention.Label())
	}
	if !b.mysql && !s.unique && where.Any(func(e *query.Expr) bool {
		compares := e.Kind == query.Equal || e.Kind == query.In || e.Kind == query.EqualAny
		return compares && slices.ContainsFunc(e.Args, isPosition) && slices.ContainsFunc(e.Args, b.isConstant)
	}) {
		b.refuse("Name the row by its key.", "a ctid names a row on each shard of table %q", s.table.Label)
	}
}

// isGuarded reports whether a write to a table, or through a view, can matter to a kept key.
func isGuarded(t *schema.Table) bool {
	return len(t.Guarded) > 0 || slices.ContainsFunc(t.Reaches, isGuarded)
}
