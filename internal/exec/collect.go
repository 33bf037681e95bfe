package exec

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// minRowBytes is the least that a row counts against the limit.
const minRowBytes = 4

// errTooMany says that a fetch had more rows than it was to take. It has done no harm.
var errTooMany = errors.New("more rows than expected")

// fetch is rows to be brought together.
type fetch struct {
	shards   []int
	relation Relation
	layout   *Layout
	// rows is a query that has the columns of the relation, and what names its rows.
	rows Writer
	what string
}

// obstacle returns the first column whose values cannot travel, or -1.
func (l *Layout) obstacle() int {
	return slices.IndexFunc(l.Types, func(t Type) bool { return t.Obstacle != "" })
}

// subset returns some columns of a relation and, if number is set, one more of that type.
func subset(r Relation, l *Layout, positions []int, number *Type) (Relation, *Layout) {
	part := *l
	part.Types = nil
	for _, at := range positions {
		part.Types = append(part.Types, l.Types[at])
	}
	if number != nil {
		part.Types = append(part.Types, *number)
	}
	return Relation{Width: len(part.Types), Empty: func(b *rewrite.Builder) {
		b.SQL("SELECT ")
		for i, at := range positions {
			b.Comma(i).SQL("shardway_whole.", ColumnName(at), " AS ", ColumnName(i))
		}
		if number != nil {
			b.SQL(", 1000000000000 AS ", ColumnName(len(positions)))
		}
		r.Empty(b.SQL(" FROM ("))
		b.SQL(") AS shardway_whole LIMIT 0")
	}}, &part
}

// writeSent appends the start of a query for the rows of a fetch, as they are to travel.
func (f *fetch) writeSent(b *rewrite.Builder, more []Writer) {
	b.SQL("SELECT ")
	for i, t := range f.layout.Types {
		writePartColumn(b.Comma(i), t.Send, i)
	}
	for _, write := range more {
		write(b.SQL(", "))
	}
	f.rows(b.SQL(" FROM ("))
	b.SQL(") AS shardway_part")
}

// writePartColumn appends a template, applied to a column of the rows of a fetch.
func writePartColumn(b *rewrite.Builder, t value.Template, term int) {
	b.Fill(t, func() { b.SQL("shardway_part.", ColumnName(term)) })
}

// collector brings together the rows of one fetch.
type collector struct {
	*run
	fetch
	data   Data
	values [][]byte
	// most is how many rows it takes of a shard; tooMany says that there were more.
	most    int64
	tooMany bool
	each    func(shardIndex int, row [][]byte)
}

// collect runs a fetch, and shows each row to each, which may be nil. It gives errTooMany if most is
// limited and a shard has more rows, or they pass the limit.
func (r *run) collect(f fetch, most int64, each func(int, [][]byte)) (Data, error) {
	c := &collector{run: r, fetch: f, data: r.dialect.NewData(f.relation, f.layout), most: most, each: each}
	before := r.tally.spent
	together := max(len(f.shards), 1)
	if r.outline.locks { // two statements that lock in one order do not deadlock
		together = 1
	}
	for shards := range slices.Chunk(f.shards, together) {
		if err := c.readAll(shards); err != nil {
			return nil, err
		}
	}
	if c.tooMany {
		r.tally.spent = before
		return nil, errTooMany
	}
	return c.data, nil
}

func (c *collector) readAll(shards []int) error {
	return c.runAll(shards, false, func(index int) *shard.Request {
		return c.build(c.stmt, index, func(b *rewrite.Builder) {
			c.fetch.writeSent(b, nil)
			c.writeWindow(b, window{count: min(c.most, unlimited-1) + 1})
		}).Internal()
	}, func(conns []shard.Conn) error {
		for i, conn := range conns {
			if err := c.read(shards[i], conn); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *collector) read(shardIndex int, conn shard.Conn) error {
	from := &cursor{conn: conn}
	open := func(h shard.Header) (feed, error) { return feed{columns: c.codec.Columns(h)}, nil }
	for rows := int64(0); ; rows++ {
		if err := c.advance(from, open); err != nil || from.row == nil {
			return err
		}
		if c.tooMany = c.tooMany || rows >= c.most; c.tooMany {
			continue
		}
		if err := c.add(shardIndex, from); err != nil {
			return err
		}
	}
}

func (c *collector) add(shardIndex int, from *cursor) (err error) {
	if c.values, err = c.codec.Split(c.values[:0], from.feed.columns, from.row); err != nil {
		return err
	}
	size, err := c.data.Add(c.values)
	if err != nil {
		return err
	}
	if c.each != nil {
		c.each(shardIndex, c.values)
	}
	c.tally.bytes += int64(size)
	_, parks := c.data.(Parker)
	switch {
	case c.tally.bytes > c.limit() && c.most != unlimited:
		c.tooMany = true
	case c.tally.bytes > c.limit():
		return c.pastLimit(c.what)
	case int64(size) > c.layout.MaxBytes || (!parks && c.tally.bytes+int64(len(c.text.SQL)) > c.layout.MaxBytes):
		return pastMessage(c.what, c.layout)
	}
	return nil
}

func (r *run) pastLimit(what string) error {
	return sqlerr.Refuse("Narrow the query, or raise gather_limit.",
		"with %s, this query brings together more than gather_limit (%d bytes)", what, r.limit())
}

func pastMessage(what string, l *Layout) error {
	return sqlerr.Refuse("Narrow the query.", "with %s, this query brings together more than %s lets a shard take (%d bytes)", what, l.MaxName, l.MaxBytes)
}

// tablesText names the sharded tables of the query that r runs, for an error.
func (r *run) tablesText() string {
	var tables []*schema.Table
	for _, source := range r.Tree.Tables {
		if t := r.tables[source]; t != nil && t.Sharded() && r.span().Contains(source.Span) {
			tables = append(tables, t)
		}
	}
	return nameTables(tables)
}

// rowsText names the rows of a piece, for an error.
func (p *piece) rowsText() string {
	var tables []*schema.Table
	for _, m := range p.mentions {
		tables = append(tables, m.table)
	}
	return "the rows of " + nameTables(tables)
}

func nameTables(tables []*schema.Table) string {
	var names []string
	for _, t := range tables {
		if name := strconv.Quote(t.Label); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		return "table " + names[0]
	}
	return "tables " + strings.Join(names, ", ")
}
