package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// findValues freezes the cells that need it, generates ids, and works out the keys.
func (in *insertion) findValues() error {
	if in.valued {
		return nil
	}
	if !in.Dialect.AutoIncrement {
		if err := in.generateOmitted(); err != nil {
			return err
		}
	}
	if err := in.freezeCells(); err != nil {
		return err
	}
	if err := in.findKeys(); err != nil {
		return err
	}
	if in.Dialect.AutoIncrement && in.table.Identity != nil && in.table.Placement == nil {
		return in.leaveIDs()
	}
	if in.Dialect.AutoIncrement && in.table.Identity != nil {
		if err := in.autoIncrement(slices.Index(in.columns, in.table.Identity)); err != nil {
			return err
		}
	}
	return in.computeTerms(in.rows, in.Ignore)
}

// freezeCells freezes the values that the row's shard could not work out, those that would differ
// between the copies of a reference row, and keys that would differ from what placed the row.
func (in *insertion) freezeCells() error {
	var frozen []*cell
	elsewhere := in.plan.First || len(in.plan.Tree.Tables) > 1
	for i := range in.cells {
		c := &in.cells[i]
		once := in.table.Replicated() || slices.Contains(in.keyed, i%len(in.columns))
		switch {
		case c.form == omitted && once && c.column.Varies && c.column.Sequence == nil && !c.column.Generated:
		case c.form == omitted && c.column.First:
		case c.form != written || c.expr.Kind == query.Literal || c.expr.Kind == query.Param:
			continue
		case once && (in.varies(c.expr) || c.expr.Any(isSubquery)), elsewhere && in.readsElsewhere(c.expr):
		default:
			continue
		}
		if err := in.inlineColumns(c, i); err != nil {
			return err
		}
		frozen = append(frozen, c)
	}
	if len(frozen) > 0 && in.insertLocks(!in.alone) {
		in.lockSources(in.Tail.From)
	}
	return in.freeze(frozen)
}

// readsElsewhere reports whether e needs something that the row's shard may lack.
func (in *insertion) readsElsewhere(e *query.Expr) bool {
	if in.table.Placement == nil {
		return in.plan.Sharded() && e.Any(isSubquery)
	}
	return e.Any(func(e *query.Expr) bool { return isSubquery(e) || in.plan.NeedsFirst(e) })
}

// inlineColumns lets the cell at index i be evaluated apart from its row. MySQL allows it to name
// a column, for the value that the row has there so far.
func (in *insertion) inlineColumns(c *cell, i int) (err error) {
	if c.form != written {
		return nil
	}
	before := in.cells[i-i%len(in.columns) : i]
	c.expr.Walk(func(e *query.Expr) bool {
		isDefault := e.Kind == query.Function && e.Name == "default" && len(e.Args) == 1
		if e.Kind != query.Column && !isDefault { // MariaDB names a sequence as it would a column
			return !in.Dialect.AutoIncrement || e.Kind != query.Function || e.Name != "nextval" && e.Name != "lastval"
		}
		var sql string
		if isDefault {
			sql = plainDefault(in.table.Column(e.Args[0].Name))
		} else if named := cellOf(before, in.table.Column(e.Name)); named != nil {
			sql = in.plainInteger(named)
		}
		if sql == "" || !in.Dialect.InOrder {
			err = sqlerr.Refuse("Repeat the value instead.", "the value of column %q depends on another column of the new row", c.column.Name)
		}
		in.stmt().Replace(e.Span, "("+sql+")")
		return false
	})
	if err != nil {
		return in.Host.Judge(err)
	}
	return nil
}

func plainDefault(c *schema.Column) string {
	if c == nil || c.Varies {
		return ""
	}
	return c.Default
}

// plainInteger returns the digits of an integer that its column stores unchanged, or "".
func (in *insertion) plainInteger(c *cell) string {
	if c.form != written || c.column.Type.Bits == 0 || c.column.Sequence != nil {
		return ""
	}
	d := in.Binder.Datum(c.expr, c.column.Type)
	key, _ := in.Keys.Stored(nil, c.column.Type, d, in.Binder.Mode)
	given, ok := value.ParseInt(d.Data)
	if stored, isInt := key.Int(); d.Kind != value.Integer || !ok || !isInt || stored != given {
		return ""
	}
	return string(d.Data)
}

// findKeys works out the keys of the keyed columns, asking a shard for those it cannot.
func (in *insertion) findKeys() error {
	var asked []*cell
	for r := range in.rows {
		for _, at := range in.keyed {
			if c := &in.rows[r].cells[at]; !in.quickKey(c) {
				if err := in.inlineColumns(c, r*len(in.columns)+at); err != nil {
					return err
				}
				asked = append(asked, c)
			}
		}
	}
	if err := in.askKeys(asked); err != nil {
		return err
	}
	return in.zeroNulls()
}

func (in *insertion) quickKey(c *cell) bool {
	start, verdict := len(in.arena), value.Known
	switch {
	case c.form == numbered:
		in.arena = value.AppendInt(in.arena, c.number)
	case c.form == omitted && (c.column.Default == "" || in.isFilled(c.column)):
		in.arena = value.AppendNull(in.arena)
	case c.form == written:
		d := in.Binder.Datum(c.expr, c.column.Type)
		if d.Kind == value.Unknown {
			return false
		}
		in.arena, verdict = in.Keys.Stored(in.arena, c.column.Type, d, in.Binder.Mode)
	default:
		return false
	}
	c.key = in.arena[start:len(in.arena):len(in.arena)]
	return verdict == value.Known || verdict == value.IsNull
}

// isFilled reports whether shardway gives the column a value when the client does not.
func (in *insertion) isFilled(c *schema.Column) bool {
	return c.Sequence != nil || in.table.Sharded() && c == in.table.Placement.Column
}

// zeroNulls gives NULL in a NOT NULL column the key of what is stored if the server lets it pass.
func (in *insertion) zeroNulls() error {
	for _, at := range in.keyed {
		column := in.columns[at]
		if column.Nullable || in.isFilled(column) || isOpaque(column) {
			continue
		}
		for r := range in.rows {
			if c := &in.rows[r].cells[at]; c.key.HasNull() {
				if err := in.zero(c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
