package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// The shards evaluate the SET of a LOAD DATA, except where shardway must know a value, or the
// copies of a reference table could get different ones. Such a value is worked out beforehand, with
// constants for the row's fields, and travels as a field of its own.

// assignment returns what SET gives a column, or nil.
func (b *Bulk) assignment(c *schema.Column) *query.Expr {
	for _, a := range slices.Backward(b.load.Set) {
		if a.Column == c.Folded && a.Value.Kind != query.Default {
			return a.Value
		}
	}
	return nil
}

// addAssigned adds the assigned columns that the row's own shard may not evaluate.
func (b *Bulk) addAssigned() error {
	if b.Table.Replicated() {
		if err := b.checkRepeatable(b.load.Where, false); err != nil {
			return err
		}
	}
	for i, a := range b.load.Set {
		c := b.Table.Column(a.Column)
		if a.Value.Kind == query.Default && slices.ContainsFunc(b.sources, func(s source) bool { return s.column == c && (s.field >= 0 || s.assigned != nil) }) {
			return b.refuseAssignment(c)
		}
		if c == nil || b.assignment(c) != a.Value {
			continue
		}
		if !b.computes(c) && (b.Table.Replicated() && b.isVolatile(a.Value) || b.readsBeyondShard(a.Value)) {
			b.addSource(source{column: c, field: slices.Index(b.Columns, c), written: true, assigned: a.Value})
		}
		names := func(e *query.Expr) bool { return e.Kind == query.Column && e.Name == a.Column }
		readEarlier := slices.ContainsFunc(b.load.Set[:i], func(a query.Assignment) bool { return a.Column == c.Folded || a.Value.Any(names) })
		if b.computes(c) && (readEarlier || c.Type.Name == "bit") {
			return b.refuseAssignment(c)
		}
	}
	return nil
}

func (b *Bulk) isVolatile(e *query.Expr) bool {
	return e.Any(func(e *query.Expr) bool { return e.Kind == query.Function && b.plan.Catalog.Functions[e.Name].Volatile })
}

func (b *Bulk) readsBeyondShard(e *query.Expr) bool {
	return (len(b.plan.Tree.Tables) > 1 || b.plan.First) && b.shape.readsElsewhere(e)
}

func (b *Bulk) computes(c *schema.Column) bool {
	return slices.ContainsFunc(b.sources, func(s source) bool { return s.column == c && s.written })
}

func (b *Bulk) refuseAssignment(c *schema.Column) error {
	return sqlerr.Refuse("Compute it from @variables alone, or put its values in the file.",
		"shardway must know column %q of table %q, and cannot work out what SET gives it", c.Name, b.Table.Label)
}

// tail returns the clauses that follow the fields, for a shard.
func (b *Bulk) tail(at int) string {
	sql, keyword := b.on(at), " SET "
	for _, a := range b.load.Set {
		if c := b.Table.Column(a.Column); c == nil || !b.computes(c) {
			sql.SQL(keyword, b.stmt().Text.Syntax.QuoteName(a.Column), " = ").Copy(a.Value.Span)
			keyword = ", "
		}
	}
	if b.load.Where != nil {
		sql.SQL(" WHERE ").Copy(b.load.Where.Span)
	}
	return string(sql.Internal().SQL)
}

// evaluateAssigned passes on what SET gives a column in each row.
func (b *Bulk) evaluateAssigned(t *bulkBatch, s source, take func(i int, value []byte)) error {
	template, _ := b.loading.format.Result(s.column.Type)
	sink, n := b.eachField(take), len(t.rows)
	if !b.isVolatile(s.assigned) && !s.assigned.Any(func(e *query.Expr) bool { return e.Kind == query.Column || e.Kind == query.Variable || isSubquery(e) }) {
		n, sink = 1, b.eachField(func(_ int, v []byte) {
			for i := range t.rows {
				take(i, v)
			}
		})
	}
	for i := 0; i < n; {
		var err error
		sql := b.logical().SQL("SELECT ")
		for first := i; i < min(first+maxItems, n) && sql.Len() < insertBytes && err == nil; i++ {
			sql.Comma(i-first).Fill(template, func() { err = b.appendEvaluable(sql, s.column, s.assigned, t, i) }).SQL(" AS v")
		}
		if err != nil {
			return err
		}
		result, err := b.Host.Run(sql.SQL(b.unlimited()).Internal(), sink)
		if err != nil {
			return err
		}
		b.result.Add(shard.Result{Warnings: result.Warnings})
	}
	return nil
}

// appendEvaluable appends what is assigned to a column, with constants for the fields of row i.
func (b *Bulk) appendEvaluable(sql *rewrite.Builder, target *schema.Column, e *query.Expr, t *bulkBatch, i int) (err error) {
	tokens, next := b.stmt().Text.Tokens, e.Span.From
	named := map[int32]*query.Expr{}
	e.Walk(func(e *query.Expr) bool {
		if e.Kind == query.Column {
			named[e.Span.From] = e
		}
		return e.Kind != query.Subquery
	})
	for at := e.Span.From; at < e.Span.To && err == nil; at++ {
		if column := named[at]; column != nil {
			err = b.appendColumn(sql.Between(next, at), target, b.Table.Column(column.Name), t, i)
			next = column.Span.To
		} else if field := b.load.Variable(b.stmt().Text, at); tokens[at].Kind == query.VariableToken && field >= 0 {
			sql.Between(next, at).SQL("(", b.constantAt(t.row(i), field), ")")
			next = at + 1
		}
	}
	sql.Between(next, e.Span.To)
	return err
}

// appendColumn appends the value that a column has in row i, by the time that target is assigned.
func (b *Bulk) appendColumn(sql *rewrite.Builder, target, c *schema.Column, t *bulkBatch, i int) error {
	field := slices.Index(b.Columns, c)
	if c == nil || field < 0 || c != target && b.assignment(c) != nil || c.Sequence != nil && c != target {
		return b.refuseAssignment(target)
	}
	constant := b.constantAt(t.row(i), field)
	switch kind := c.Type; {
	case constant == "NULL" && !c.Nullable:
		return b.refuseAssignment(target)
	case kind.Family == value.Text && !kind.Fixed && kind.Length >= 0:
		sql.SQL("LEFT(", b.stored(kind, constant), ", ").Int(int64(kind.Length)).SQL(")")
	case kind.Family == value.Text && kind.Fixed:
		sql.SQL("RTRIM(LEFT(", b.stored(kind, constant), ", ").Int(int64(kind.Length)).SQL("))")
	case kind.Family == value.Text, kind.Family == value.Number && kind.Name != "bit" && kind.Name != "year":
		sql.SQL(b.stored(kind, constant))
	case kind.Family == value.Date, kind.Family == value.Timestamp, kind.Family == value.Time:
		sql.SQL("CAST(", constant, " AS ", kind.SQL, ")")
	default:
		return b.refuseAssignment(target)
	}
	return nil
}

func (b *Bulk) constantAt(row []byte, n int) string { return ConstantAt(b.loading.format, row, n) }

// ConstantAt returns SQL for the nth field of a row in a text format, or NULL if it has none.
func ConstantAt(format Format, row []byte, n int) string {
	var field []byte
	for ; n >= 0; n-- {
		if row == nil {
			return "NULL"
		}
		field, row = format.Cut(row)
	}
	sql, _ := format.Constant(&anyType, field)
	return sql
}
