package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// output is a column of a query of the writer's own: a template, and the value for its holes.
type output struct {
	template value.Template
	value    fragment
}

func (o output) appendTo(b *rewrite.Builder) *rewrite.Builder {
	return b.Fill(o.template, func() { o.value(b) })
}

// selection is a query of the writer's own.
type selection struct {
	outputs []output
	// from appends what follows the select list.
	from fragment
	// spans is the parts of the client's text that it copies.
	spans []query.Span
	// once says that a value must not be repeated for each hole of its template.
	once bool
}

func (c *composite) appendSelection(b *rewrite.Builder, s *selection) *rewrite.Builder {
	block := func(b *rewrite.Builder) {
		for i, o := range s.outputs {
			if s.once {
				o.template = value.Hole
			}
			o.appendTo(b.SQL(pickWord(i, "SELECT ", ", "))).SQL(" AS ", columnName(i))
		}
		s.from(b)
	}
	if !s.once {
		c.appendWith(b, s.spans...)
		block(b)
		return b
	}
	return c.appendOutputs(c.appendRows(b, len(s.outputs), block, s.spans...), len(s.outputs), func(i int) value.Template { return s.outputs[i].template })
}

// appendOutputs appends a query that applies a template to each column of shardway_rows.
func (c *composite) appendOutputs(b *rewrite.Builder, width int, template func(int) value.Template) *rewrite.Builder {
	for i := range width {
		b.SQL(pickWord(i, "SELECT ", ", ")).Fill(template(i), func() { b.SQL(columnName(i)) }).SQL(" AS ", columnName(i))
	}
	return b.SQL(" FROM shardway_rows", c.unlimited())
}

// each runs a query of the writer's own, and lends each row to take.
func (c *composite) each(b *rewrite.Builder, take func(row [][]byte) error) error {
	result, err := c.Host.Run(b.Internal(), c.eachRow(take))
	c.warnings.Add(shard.Result{Warnings: result.Warnings})
	return err
}

// eachValue is each for a query whose templates spell values that are to be written. A template can
// raise warnings of its own and repeat the client's, so if there are any, the bare query tells which count.
func (c *composite) eachValue(spelled, bare fragment, take func(row [][]byte) error) error {
	before, b := len(c.Host.Warnings()), c.logical()
	spelled(b)
	result, err := c.Host.Run(b.Internal(), c.eachRow(take))
	if err != nil || result.Warnings == 0 {
		return err
	}
	c.Host.ForgetWarnings(before)
	b = c.logical()
	bare(b)
	if err := c.each(b, func([][]byte) error { return nil }); err != nil {
		return err
	}
	return c.failStrictly(before)
}

// strictStates is the SQLSTATE of the warnings that a strict sql_mode makes errors, by their number.
var strictStates = map[int64]string{
	1260: "HY000", 1264: "22003", 1265: "01000", 1292: "22007", 1300: "HY000", 1301: "HY000", 1365: "22012", 1366: "22007",
	1411: "HY000", 1441: "22008", 1916: "22003", 1918: "22007", 1977: "HY000",
}

// failStrictly returns the error that a write would have raised in place of a query's warning.
func (c *composite) failStrictly(before int) error {
	insert, change := c.tree.Insert, c.tree.Change
	if !c.Tx.Settings().Strict || (insert == nil || insert.Ignore) && (c.tree.Kind != query.Update || change.Ignore) {
		return nil
	}
	for _, warning := range c.Host.Warnings()[before:] {
		if state := strictStates[warning.Int(1)]; state != "" && warning.Text(0) == "Warning" {
			return sqlerr.New(sqlerr.Condition{Number: uint16(warning.Int(1)), State: state}, "%s", warning.Text(2))
		}
	}
	return nil
}

// read runs a selection.
func (c *composite) read(s *selection, take func(row [][]byte) error) error {
	bare := *s
	bare.outputs, bare.once = slices.Clone(s.outputs), false
	for i := range bare.outputs {
		bare.outputs[i].template = value.Hole
	}
	return c.eachValue(func(b *rewrite.Builder) { c.appendSelection(b, s) }, func(b *rewrite.Builder) { c.appendSelection(b, &bare) }, take)
}

// count notes that a row is held in memory.
func (c *composite) count(row [][]byte) error {
	for _, v := range row {
		c.size += int64(len(v)) + 1
	}
	if limit := c.Limit(); c.size > limit {
		subject := "rows"
		if mentions := slices.Concat(c.plan.Targets, c.tree.Tables); len(mentions) > 0 {
			subject = "rows of table " + strconv.Quote(mentions[0].Table.Name)
		}
		return sqlerr.Refuse("Take the rows in smaller batches, or raise gather_limit.", "this %s holds more %s than gather_limit (%d bytes) allows", c.tree.Verb, subject, limit)
	}
	return nil
}
