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

// maxItems is how many values one query evaluates; PostgreSQL allows 1,664 columns.
const maxItems = 500

// form is how a cell's value is given.
type form uint8

const (
	omitted  form = iota // the column's default
	written              // expr, as the client wrote it
	spelled              // sql, a constant
	numbered             // number
)

// cell is one column's value in one row.
type cell struct {
	column  *schema.Column
	form    form
	expr    *query.Expr
	sql     string
	number  int64
	rounded bool       // sql rounds as the column would
	key     value.Key  // as the column would store it, if that was asked for
	local   *localTime // of an instant that is moved
}

// appendTo appends the cell's value as an expression.
func (c *cell) appendTo(b *rewrite.Builder) {
	switch {
	case c.form == written:
		b.Copy(c.expr.Span)
	case c.form == spelled:
		b.SQL(c.sql)
	case c.form == numbered:
		b.Number(c.number)
	case c.column.Default != "":
		b.SQL(c.column.Default)
	default:
		b.SQL("NULL")
	}
}

// fill appends a template applied to the cell's value.
func (c *cell) fill(b *rewrite.Builder, t value.Template) {
	b.Fill(t, func() { c.appendTo(b) })
}

func isGenerated(c *schema.Column) bool { return c.Generated }

func literal(c *schema.Column, sql []byte) cell {
	return cell{column: c, form: spelled, sql: string(sql)}
}

// evaluate has a shard apply a template to each cell, and passes on the results. With whole set it
// goes through the planner, so that the cells may read tables and sequences.
func (w *Writer) evaluate(cells []*cell, template func(*value.Type) value.Template, whole bool, take func(*cell, []byte) error) error {
	for _, c := range cells {
		if err := w.refuseErratic(c); err != nil {
			return err
		}
	}
	return chunks(cells, maxItems, func(cells []*cell) (err error) {
		at := w.Host.AnyShard()
		b := w.on(at)
		if whole {
			b = w.logical()
		}
		w.appendEvaluation(b, cells, template)
		rows := shard.Rows{Codec: w.Codec}
		if whole {
			_, err = w.Host.Resume(b.SQL(w.unlimited()).Internal(), &rows)
		} else {
			err = w.Tx.Peek(at, b.SQL(w.unlimited()).Internal(), &rows)
		}
		if err == nil && len(rows.Values) != 1 {
			err = sqlerr.Refuse("Give each column one value.", "a value of column %q is a set of %d rows", cells[0].column.Name, len(rows.Values))
		}
		for i := 0; err == nil && i < len(cells); i++ {
			err = take(cells[i], rows.Values[0][i])
		}
		return err
	})
}

// refuseErratic refuses a cell for which no template holds.
func (w *Writer) refuseErratic(c *cell) error {
	if c.form != written || !w.Keys.Erratic(c.column.Type, w.Binder.Datum(c.expr, c.column.Type), w.Binder.Mode) {
		return nil
	}
	return sqlerr.Refuse("Give it a value of the column's own type.",
		"cannot tell what column %q would hold, since the server converts a value of this type in several ways", c.column.Name)
}

// appendEvaluation appends the query of evaluate. A template can have many holes, so a value that
// has a subquery is worked out beforehand.
func (w *Writer) appendEvaluation(b *rewrite.Builder, cells []*cell, template func(*value.Type) value.Template) {
	var asked []*cell
	for i, c := range cells {
		if b.SQL(pickWord(i, "SELECT ", ", ")); c.form == written && c.expr.Any(isSubquery) {
			b.Fill(template(c.column.Type), func() { b.SQL(columnName(len(asked))) })
			asked = append(asked, c)
		} else {
			c.fill(b, template(c.column.Type))
		}
		b.SQL(" AS v")
	}
	for i, c := range asked {
		c.appendTo(b.SQL(pickWord(i, " FROM (SELECT ", ", ")))
		b.SQL(" AS ", columnName(i))
	}
	if len(asked) > 0 {
		b.SQL(") AS shardway_rows")
	}
}

// freeze evaluates each cell once, and makes it a constant.
func (w *Writer) freeze(cells []*cell) error {
	return w.evaluate(cells, w.Keys.LiteralSQL, true, func(c *cell, sql []byte) error {
		if sql == nil {
			return tooLarge(c.column)
		}
		c.form, c.sql = spelled, string(sql)
		return nil
	})
}

func tooLarge(c *schema.Column) error {
	return sqlerr.New(sqlerr.LimitExceeded, "a value of column %q is too large to pass between shards", c.Name).
		WithHint("Raise max_allowed_packet on the shards.")
}

// askKeys works out the keys of cells that do not vary, on a shard unless they are plain constants.
func (w *Writer) askKeys(cells []*cell) error {
	cells = slices.DeleteFunc(slices.Clone(cells), w.readKey)
	var unsure []*cell
	take := func(c *cell, text []byte) error {
		key, verdict := w.Keys.Parse(nil, c.column.Type, text)
		if c.key = key; verdict == value.Many {
			unsure = append(unsure, c)
		}
		return nil
	}
	if err := w.evaluate(cells, w.Keys.StoredSQL, false, take); err != nil || len(unsure) == 0 {
		return err
	}
	// A constant such as 'now' has a key once it is made plainer.
	cells, unsure = unsure, nil
	if err := w.freeze(cells); err != nil {
		return err
	}
	if err := w.evaluate(cells, w.Keys.StoredSQL, false, take); err != nil || len(unsure) == 0 {
		return err
	}
	return unknownKey(unsure[0].column)
}

// readKey sets the key of a cell that needs no shard for that, and reports whether it did.
func (w *Writer) readKey(c *cell) bool {
	if isOpaque(c.column) {
		c.key = value.AppendBytes(nil, c.sql)
		return true
	}
	if t := c.column.Type; c.column.Term != nil || t.Bits == 0 && t.Family != value.Text && t.Family != value.UUID {
		return false
	}
	d, mode := w.literalOf(c)
	if d.Kind == value.Unknown || w.Keys.Erratic(c.column.Type, d, mode) {
		return false
	}
	var verdict value.Verdict
	c.key, verdict = w.Keys.Stored(nil, c.column.Type, d, mode)
	return verdict == value.Known || verdict == value.IsNull
}

// literalOf returns a cell's value if it is one literal, as a shard spells those, and how to read it.
func (w *Writer) literalOf(c *cell) (value.Datum, value.Mode) {
	sql, settings := "", w.Tx.Settings()
	if c.form == spelled {
		sql = c.sql
	} else if c.form == written && c.expr.Kind == query.Literal {
		sql = string(w.stmt().Text.Bytes(c.expr.Span))
	}
	mode := settings.Mode
	d, isUTF8 := settings.Syntax.ReadConstant(sql)
	if mode.UTF8 = mode.UTF8 || isUTF8; isUTF8 && c.column.Type.Family != value.Text {
		return value.Datum{}, mode
	}
	return d, mode
}

func unknownKey(c *schema.Column) error {
	return sqlerr.Refuse("Give it a constant of the column's own type.", "cannot tell what key column %q would hold", c.Name)
}

// zero gives a cell the key of what MySQL stores in place of NULL in a NOT NULL column.
func (w *Writer) zero(c *cell) error {
	key, verdict := w.Keys.Zero(nil, c.column.Type)
	if c.key = key; verdict == value.Many {
		return unknownKey(c.column)
	}
	return nil
}

// actsAsConstant reports whether a constant stands for a column's value in any expression.
func actsAsConstant(t *value.Type) bool {
	return t.Bits > 0 || t.Name == "decimal" || t.Family == value.Text
}

// stored returns an expression for what a column holds once it is assigned a constant.
func (w *Writer) stored(t *value.Type, constant string) string {
	held, _ := w.Dialect.Stored(t)
	return held.Fill(constant)
}

// joinKeys returns the key that the cells of some columns make together.
func joinKeys(cells []cell, columns []*schema.Column) (key value.Key) {
	if len(columns) == 1 {
		return cellOf(cells, columns[0]).key
	}
	for _, c := range columns {
		key = append(key, cellOf(cells, c).key...)
	}
	return key
}

func cellOf(cells []cell, c *schema.Column) *cell {
	for i := range cells {
		if cells[i].column == c {
			return &cells[i]
		}
	}
	return nil
}

// appendEqual appends a condition: each of columns equals its cell.
func appendEqual(b *rewrite.Builder, columns []*schema.Column, cells []cell) {
	for i, column := range columns {
		if i > 0 {
			b.SQL(" AND ")
		}
		if c := cellOf(cells, column); c.key.HasNull() {
			b.SQL(column.SQL, " IS NULL")
		} else {
			c.appendMatch(b, column)
		}
	}
}

// appendMatch appends a condition: a column or a term equals the cell.
func (c *cell) appendMatch(b *rewrite.Builder, column *schema.Column) {
	if column.Term != nil {
		c.fill(b, column.Term.Match)
	} else {
		c.fill(b.SQL(column.SQL, " = "), value.Hole)
	}
}

// appendColumns appends a template applied to each column, as items of a select list from first on.
func appendColumns(b *rewrite.Builder, first int, columns []*schema.Column, template func(*value.Type) value.Template) int {
	for i, c := range columns {
		b.Comma(first+i).Fill(template(c.Type), func() { b.SQL(c.SQL) }).SQL(" AS shardway_value")
	}
	return first + len(columns)
}

// appendRead appends what readCells reads: the constants of columns, and the keys of keyed.
func (w *Writer) appendRead(b *rewrite.Builder, columns, keyed []*schema.Column) {
	appendColumns(b, appendColumns(b, 0, columns, w.Keys.LiteralSQL), keyed, w.Keys.ColumnSQL)
}

// integerLiteral is a cheaper LiteralSQL for an integer column.
const integerLiteral = "COALESCE(NULLIF(CONCAT(" + value.Hole + "), ''), 'NULL')"

// constantOf returns a template for a column's own value, as a constant.
func (w *Writer) constantOf(c *schema.Column) value.Template {
	if c.Type.Bits > 0 {
		return integerLiteral
	}
	return w.Keys.LiteralSQL(c.Type)
}

// readCells turns the start of a row from appendRead into cells. keyed is a part of columns.
func (w *Writer) readCells(row [][]byte, columns, keyed []*schema.Column) ([]cell, error) {
	cells := make([]cell, len(columns))
	for i, c := range columns {
		if row[i] == nil {
			return nil, tooLarge(c)
		}
		cells[i] = literal(c, row[i])
	}
	for i, c := range keyed {
		key, verdict := w.Keys.Parse(nil, c.Type, row[len(columns)+i])
		if isOpaque(c) {
			key = value.AppendBytes(nil, cellOf(cells, c).sql)
		} else if verdict == value.Many {
			return nil, unknownKey(c)
		}
		cellOf(cells, c).key = key
	}
	return cells, nil
}
