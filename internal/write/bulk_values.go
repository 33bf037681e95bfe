package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// source is where a bulk write gets the values of a column that shardway fills or must know.
type source struct {
	column *schema.Column
	field  int // in the input's rows, or -1
	keyed  bool
	// written says that shardway gives the shards its values, before the input's fields and in
	// place of field.
	written bool

	assigned *query.Expr // by LOAD DATA's SET
	varies   bool        // its default is evaluated for each row
	constant []byte      // the field that all rows have
}

// start decides on the source of each column, and on the statement for the shards.
func (b *Bulk) start() error {
	needed, keyed := b.shape.columns, b.shape.keyed
	b.shape.columns, b.shape.keyed = nil, nil
	for at, c := range needed {
		s := source{column: c, field: slices.Index(b.Columns, c), keyed: slices.Contains(keyed, at)}
		if err := b.chooseSource(&s); err != nil {
			return err
		}
		b.addSource(s)
	}
	if err := b.addAssigned(); err != nil {
		return err
	}
	b.Host = mayDraw{b.Host}
	b.loading.targets = b.targets()
	// MySQL's LOAD DATA lets a column without a default be left out, where INSERT does not.
	b.loading.disabled = b.Client == nil && slices.ContainsFunc(b.Table.Columns, func(c *schema.Column) bool {
		return !c.Nullable && c.Default == "" && c.Sequence == nil && !c.Generated && !slices.Contains(b.loading.targets, c.SQL)
	})
	if len(b.load.Set) > 0 || b.load.Where != nil {
		b.loading.tail = b.tail
	}
	// New ids then come from the stored counter, which is past those that other proxies were given.
	if t := b.Table; b.loading.lenient && t.Placement != nil && t.Identity != nil {
		return b.View.Discard(t.Identity.Sequence)
	}
	return nil
}

// mayDraw is a Host whose client is known to have the use of the table's sequences.
type mayDraw struct{ Host }

func (mayDraw) MayDraw(*schema.Column) error { return nil }

func (b *Bulk) addSource(s source) {
	if s.keyed {
		b.shape.keyed = append(b.shape.keyed, len(b.sources))
	}
	if s.keyed || s.written || s.column.Term != nil {
		b.shape.columns, b.sources, b.reach = append(b.shape.columns, s.column), append(b.sources, s), max(b.reach, s.field+1)
	}
}

func (b *Bulk) chooseSource(s *source) (err error) {
	c, t := s.column, b.Table
	given := s.field >= 0
	switch s.assigned = b.assignment(c); {
	case s.assigned != nil:
		s.written = s.keyed
	case t.Sharded() && c == t.Placement.Column:
		s.written = true
	case c.Sequence != nil && b.Dialect.AutoIncrement:
		s.written = t.Placement != nil
	case given, c.Generated:
	case c.Sequence != nil:
		if s.written = true; c.Default != "" {
			return b.Host.MayDraw(c)
		}
	case b.readsClock(c) && (s.keyed || b.Dialect.SetClock == ""), !c.Varies && c.Default != "":
		s.written = true
		return b.evaluateDefault(c, 1, func(_ int, v []byte) { s.constant = b.loading.format.AppendField([]byte{}, v) })
	case c.Varies && !b.readsClock(c):
		s.varies = s.keyed || t.Replicated() || c.First && t.Placement != nil
		s.written = s.varies
	}
	return nil
}

// targets returns the columns and variables that the fields of the shards' rows go to.
func (b *Bulk) targets() (targets []string) {
	for _, s := range b.sources {
		if s.written {
			targets = append(targets, s.column.SQL)
		}
	}
	for field, c := range b.Columns {
		switch {
		case c == nil:
			targets = append(targets, string(b.stmt().Text.Bytes(b.load.Fields[field].Span)))
		case !b.replaces(field):
			targets = append(targets, c.SQL)
		}
	}
	return targets
}

func (b *Bulk) replaces(field int) bool {
	return slices.ContainsFunc(b.sources, func(s source) bool { return s.written && s.field == field })
}

// evaluateDefault passes on n values of a column's default.
func (b *Bulk) evaluateDefault(c *schema.Column, n int, take func(i int, value []byte)) error {
	template, formats := b.loading.format.Result(c.Type)
	sql := b.logical().SQL("SELECT ")
	sql.Fill(template, func() { sql.SQL(c.Default) }).SQL(" AS v ", b.Dialect.Bulk.Series(n))
	r := sql.Internal()
	r.Formats = formats
	_, err := b.Host.Run(r, b.eachField(take))
	return err
}

// prepare works out the keys and ids of a batch. Unless it needs a shard for that, it does so while
// the batch before is on its way. After an error the batch has the rows that should still be sent.
func (b *Bulk) prepare(t *bulkBatch) error {
	bad := b.layOut(t)
	if err := b.makeFields(t); err != nil {
		t.cut(0)
		return err
	}
	bad = cmp.Or(b.readKeys(t), bad)
	bad = cmp.Or(b.checkIDs(t), bad)
	bad = cmp.Or(b.checkZeroIDs(t), bad)
	if err := b.drawIDs(t); err != nil {
		t.cut(0)
		return err
	}
	return cmp.Or(b.computeBatch(t), bad)
}

// cut drops the rows from the nth on.
func (t *bulkBatch) cut(n int) {
	t.rows, t.cells = t.rows[:n], t.cells[:n*len(t.columns)]
}

// layOut gives each row its cells, and finds their fields.
func (b *Bulk) layOut(t *bulkBatch) error {
	n, width, format := t.len(), len(b.sources), b.loading.format
	old := t.insertion
	t.insertion = b.shape
	t.rows, t.cells, t.arena, t.ids, t.open = resize(old.rows, n), resize(old.cells, n*width), old.arena[:0], old.ids, old.open
	t.fields, t.text = resize(t.fields, n*width), t.text[:0]
	found := make([][]byte, b.reach)
	for i := range n {
		rest := t.row(i)
		for field := range found {
			if found[field] = nil; rest != nil {
				found[field], rest = format.Cut(rest)
			}
		}
		cells := t.cells[i*width : (i+1)*width : (i+1)*width]
		t.rows[i] = row{cells: cells, span: query.Span{From: int32(i)}}
		for at := range b.sources {
			s := &b.sources[at]
			field := s.constant
			if s.field >= 0 {
				if field = found[s.field]; field == nil && s.written && !b.loading.lenient { // its shard would not miss it
					t.cut(i)
					return &RowError{Line: t.lines[i], Column: s.column.Name, Err: b.Dialect.Bulk.Missing(s.column.Name, t.lines[i])}
				}
			}
			cells[at], t.fields[i*width+at] = cell{column: s.column}, field
		}
	}
	return nil
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// number returns a row's place in its batch, which stands in for its place in a statement.
func number(r *row) int { return int(r.span.From) }

// makeFields has a shard evaluate the defaults and assignments that shardway must know.
func (b *Bulk) makeFields(t *bulkBatch) error {
	for at, s := range b.sources {
		if !s.varies && (s.assigned == nil || !s.written) || len(t.rows) == 0 {
			continue
		}
		take := func(i int, v []byte) {
			start := len(t.text)
			t.text = b.loading.format.AppendField(slices.Grow(t.text, 1), v)
			t.fields[i*len(b.sources)+at] = t.text[start:]
		}
		err := b.wait()
		if err == nil && s.varies {
			err = b.evaluateDefault(s.column, len(t.rows), take)
		} else if err == nil {
			err = b.evaluateAssigned(t, s, take)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkIDs finds the text that is no number in an AUTO_INCREMENT column. Only a shard can have made
// a key of it. It will get an id in its place, so no shard will complain.
func (b *Bulk) checkIDs(t *bulkBatch) error {
	at := slices.IndexFunc(b.sources, func(s source) bool { return s.column == b.Table.Identity && s.written && s.field >= 0 })
	for i := 0; at >= 0 && i < len(t.rows); i++ {
		if c := &t.rows[i].cells[at]; c.form == spelled && t.asksForID(t.rows[i]) {
			err := b.Dialect.Bulk.NotAnID(c.column.Name, t.fields[i*len(b.sources)+at], t.lines[i])
			if !b.loading.lenient {
				t.cut(i)
				return &RowError{Line: t.lines[i], Column: c.column.Name, Err: err}
			}
			t.warn(t.lines[i], err)
		}
	}
	return nil
}

// checkZeroIDs refuses an id of 0 that is to be kept, where the shard would put one of its own:
// MariaDB does so under any sql_mode when it loads a table with a trigger.
func (b *Bulk) checkZeroIDs(t *bulkBatch) error {
	if s := b.Tx.Settings(); !b.Table.Triggers || !s.ZeroIsID || !s.Syntax.MariaDB {
		return nil
	}
	at := slices.Index(t.columns, b.Table.Identity)
	for i := 0; at >= 0 && i < len(t.rows); i++ {
		if id, fits := t.rows[i].cells[at].key.Int(); fits && id == 0 {
			t.cut(i)
			return &RowError{Line: t.lines[i], Column: b.Table.Identity.Name, Err: sqlerr.Refuse("Add that row with INSERT.",
				"an id of 0 cannot be loaded into table %q, which has a trigger", b.Table.Label)}
		}
	}
	return nil
}

// drawIDs gives ids to the rows that need one, in their order.
func (b *Bulk) drawIDs(t *bulkBatch) error {
	return drawInTurns(b.Table, len(t.rows), func(from, to int) error { return b.drawIDsIn(t, from, to) })
}

func (b *Bulk) drawIDsIn(t *bulkBatch, from, to int) error {
	for at, s := range b.sources {
		if s.column.Sequence == nil {
			continue
		}
		if b.View.DrawsInside(s.column.Sequence) {
			if err := b.wait(); err != nil {
				return err
			}
		}
		var err error
		switch {
		case b.Dialect.AutoIncrement && b.Table.Placement == nil:
			err = t.leaveIDs()
		case b.Dialect.AutoIncrement:
			err = t.autoIncrement(at)
		case s.field < 0:
			t.open = resize(t.open, to-from)
			for i := range t.open {
				t.open[i] = from + i
			}
			err = t.generate(at, t.open)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
