package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

func errRepeat() error {
	return sqlerr.New(sqlerr.Condition{Code: "21000"}, "ON CONFLICT DO UPDATE command cannot affect row a second time").
		WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
}

// arbiterKey returns the key in which a row may collide, or "" if it cannot.
func (in *insertion) arbiterKey(cells []cell) string {
	at := slices.IndexFunc(in.table.Keys, func(k *schema.Key) bool { return in.isArbiter(k) && isExact(k) })
	if at < 0 {
		return ""
	}
	k := in.table.Keys[at]
	if key := joinKeys(cells, k.Parts()); k.Covers(key) {
		return string(key)
	}
	return ""
}

func (in *insertion) noteAffected(key string) {
	if in.affected != nil && key != "" {
		in.affected[key] = true
	}
}

// nextKey returns the key that the conflict clause will leave a row with, where that matters. It
// is "" if it cannot be foreseen.
func (in *insertion) nextKey(k *schema.Key, where func(*rewrite.Builder)) (string, error) {
	if in.affected == nil || !in.assignsKey(k) {
		return in.arbiterKey(in.cells), nil
	}
	if k.Computed != nil {
		return "", nil
	}
	b := in.logical().SQL("SELECT ")
	for i, column := range k.Columns {
		c := cell{column: column, form: spelled, sql: column.SQL}
		if at := slices.IndexFunc(in.Conflict.Set, func(a query.Assignment) bool { return a.Column == column.Folded }); at >= 0 {
			c.form, c.expr = written, in.Conflict.Set[at].Value
			if c.expr.Kind == query.Default || in.Conflict.Set[at].Partial || in.varies(c.expr) || c.expr.Any(in.isStateful) {
				return "", nil
			}
		}
		c.fill(b.Comma(i), in.Keys.StoredSQL(column.Type))
	}
	where(b.SQL(" FROM ").Copy(in.Target.Span).SQL(" WHERE "))
	if condition := in.Conflict.Where; condition != nil {
		b.SQL(" AND (").Copy(condition.Span).SQL(")")
	}
	rows, err := in.readPlanned(b.SQL(" FOR UPDATE").Internal())
	if err != nil || len(rows) == 0 {
		return "", err
	}
	var key value.Key
	for i, column := range k.Columns {
		key, _ = in.Keys.Parse(key, column.Type, rows[0][i])
	}
	return string(key), nil
}

func (w *Writer) isStateful(e *query.Expr) bool { return slices.Contains(w.plan.Stateful, e) }

// colliderID returns the id that MySQL reports for a row that an upsert changes.
func (in *insertion) colliderID(where func(*rewrite.Builder)) (uint64, error) {
	if !in.Dialect.AutoIncrement || in.table.Identity == nil {
		return 0, nil
	}
	b := in.logical().SQL("SELECT CONCAT(", in.table.Identity.SQL, ") FROM ", in.table.SQL, " WHERE ")
	where(b)
	rows, err := in.readPlanned(b.SQL(in.unlimited(), " FOR UPDATE").Internal())
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	id, _ := strconv.ParseUint(string(rows[0][0]), 10, 64) // a negative id is not reported
	return id, nil
}

// inlineExcluded puts constants where the conflict clause names the new row.
func (in *insertion) inlineExcluded(cells []cell) (err error) {
	var mentions []*query.Expr
	var values []*cell
	visit := func(e *query.Expr) bool {
		name, ok := excludedColumn(e, in.Target.Label())
		switch column := in.table.Column(name); {
		case !ok && e.Kind != query.Star && (e.Kind != query.Column || in.table.Column(e.Name) != nil):
			return true
		case column == nil || column.Generated:
			err = sqlerr.Refuse("Name its plain columns one by one.", "this upsert may change keys of table %q, and reads the new row as a whole", in.table.Label)
		case in.table.Sharded() && column == in.table.Placement.Column:
			in.stmt().Replace(e.Span, column.SQL)
		default:
			c := cell{column: column}
			if given := cellOf(cells, column); given != nil {
				c = *given
			}
			mentions, values = append(mentions, e), append(values, &c)
		}
		return false
	}
	in.Conflict.Where.Walk(visit)
	for _, a := range in.Conflict.Set {
		a.Value.Walk(visit)
	}
	if err != nil {
		return err
	}
	return in.replaceWithValues(mentions, values)
}

// replaceWithValues replaces each expression by its cell's value. A column is evaluated once.
func (w *Writer) replaceWithValues(mentions []*query.Expr, values []*cell) error {
	first := map[*schema.Column]*cell{}
	var frozen []*cell
	for _, c := range values {
		if first[c.column] != nil {
			continue
		}
		if first[c.column] = c; c.form != spelled {
			frozen = append(frozen, c)
		}
	}
	if err := w.freeze(frozen); err != nil {
		return err
	}
	for i, e := range mentions {
		c := first[values[i].column]
		b := w.logical()
		c.fill(b, w.Dialect.Typed(c.column.Type))
		w.stmt().Replace(e.Span, string(b.Internal().SQL))
	}
	return nil
}

// excludedColumn returns the column of the new row that e stands for, in a conflict clause.
func excludedColumn(e *query.Expr, label string) (string, bool) {
	if e.Kind == query.Function && (e.Name == "values" || e.Name == "value") && len(e.Args) == 1 {
		return e.Args[0].Name, true
	}
	return e.Name, e.Kind == query.Column && e.Table != "" && e.Table != label
}

// isExcluded reports whether an assignment of a conflict clause gives a column the new row's value.
func isExcluded(a query.Assignment, label string) bool {
	name, ok := excludedColumn(a.Value, label)
	return ok && !a.Partial && name == a.Column
}

// updateCollider runs the conflict clause as an UPDATE of the row that a new row collides with.
func (in *insertion) updateCollider(cells []cell, sink shard.Sink) (o outcome, err error) {
	edits := slices.Clone(in.stmt().Edits)
	defer func() { in.stmt().Edits = edits }()
	if err := in.inlineExcluded(cells); err != nil {
		return o, err
	}
	action := in.idle().action
	if in.stmt().Text.Is(action.From, "SET") {
		action.From++
	}
	condition := in.Conflict.Where
	for i := action.From; condition != nil && i < condition.Span.From; i++ {
		if in.stmt().Text.Is(i, "WHERE") {
			action.To = i
		}
	}
	err = in.collisions(cells, func(k *schema.Key, where func(*rewrite.Builder)) (bool, error) {
		id, err := in.colliderID(where)
		if err != nil {
			return false, err
		}
		next, err := in.nextKey(k, where)
		if err != nil {
			return false, err
		}
		b := in.logical().SQL("UPDATE ").Copy(in.Target.Span).SQL(" SET ").Copy(action).SQL(" WHERE ")
		if where(b); condition != nil {
			b.SQL(" AND (").Between(action.To+1, in.Conflict.Span.To).SQL(")")
		}
		if !in.readsBack() {
			b.Between(in.ReturningSpan.From, in.ReturningSpan.To)
		}
		if o.Result, err = in.Host.Run(b.Request(), sink); err == nil && in.readsBack() && matched(o.Result) > 0 {
			err = in.readBack(id, where, sink)
		}
		if o.Info.B > 0 && o.InsertID == 0 {
			o.InsertID = id
		}
		if o.Rows > 0 {
			in.noteAffected(next)
		}
		return matched(o.Result) > 0, err
	})
	if o.duplicates = o.Rows; o.Counted {
		o.Command = "INSERT 0"
	}
	o.Rows += o.Info.B // MySQL counts a changed row twice
	return o, err
}
