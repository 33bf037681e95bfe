package exec

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// mention is one place where a statement reads a sharded table.
type mention struct {
	source *query.Source
	table  *schema.Table
	// names is the quoted names that the needed columns have there.
	names []string
	// filters is conditions that a row must meet to matter.
	filters []*query.Expr
	// edits is what else changes when data takes the table's place.
	edits []rewrite.Edit
	// refused, if set, is what data cannot stand in for.
	refused string
}

// fetch is a mention whose rows are brought to the first shard.
type fetch struct {
	*mention
	shards []int
	layout *Layout
	data   Data
}

func (r *run) gather(shardsOf func(*query.Source) []int) error {
	if r.outline.locks {
		if _, err := r.judge(); err != nil {
			return err
		}
		return sqlerr.Refuse("Select the keys first, then lock those rows by key.",
			"a locking read cannot bring together rows from several shards")
	}
	mentions, err := recall(r, memoKey("mentions"), r.findMentions)
	if err != nil {
		return err
	}
	var fetches []*fetch
	shards := []int{0}
	for _, m := range mentions {
		// Rows that are all on the first shard are in place.
		if from := shardsOf(m.source); len(from) != 1 || from[0] != 0 {
			fetches, shards = append(fetches, &fetch{mention: m, shards: from}), append(shards, from...)
		}
	}
	slices.Sort(shards)
	return r.Tx.Consistently(slices.Compact(shards), func() error { return r.runGathered(fetches) })
}

func (r *run) runGathered(fetches []*fetch) error {
	if err := r.fixParamTypes(); err != nil {
		return err
	}
	header, err := r.judge()
	if err != nil {
		return err
	}
	if err := r.judgeLimit(); err != nil {
		return err
	}
	var edits []rewrite.Edit
	for _, f := range fetches {
		if err := r.describe(f); err != nil {
			return err
		}
		edits = append(edits, f.edits...)
	}
	for _, f := range fetches {
		what := "the rows of table " + strconv.Quote(f.table.Label)
		if f.data, err = r.collect(f.shards, f.relation(), f.layout, what, f.writeRows); err != nil {
			return err
		}
	}
	return r.finish(header, joinEdits(edits), func(f *final) { r.writeGathered(f, fetches) })
}

// describe sets f.layout, or refuses what data cannot stand in for.
func (r *run) describe(f *fetch) (err error) {
	if f.refused != "" {
		return sqlerr.Refuse(oneShard, "%s cannot be used when the rows of table %q come from several shards", f.refused, f.table.Label)
	}
	key := r.key("layout").number(int(f.source.Span.From))
	if f.layout, err = recall(r, key, func() (*Layout, error) { return r.dialect.Inspect(r.ask, f.relation()) }); err != nil {
		return err
	}
	if at := f.layout.obstacle(); at >= 0 {
		return sqlerr.Refuse(oneShard, "column %s of table %q cannot be brought from other shards: %s",
			f.names[at], f.table.Label, f.layout.Types[at].Obstacle)
	}
	return nil
}

func (m *mention) writeSelect(b *rewrite.Builder) {
	b.SQL("SELECT ")
	for i, name := range m.names {
		if name == ColumnName(0) {
			name = "1"
		}
		b.Comma(i).SQL(name, " AS ", ColumnName(i))
	}
	b.SQL(" FROM ").Copy(m.source.Span)
}

func (m *mention) writeRows(b *rewrite.Builder) {
	m.writeSelect(b)
	word := " WHERE ("
	for _, filter := range m.filters {
		b.SQL(word).Copy(filter.Span).SQL(")")
		word = " AND ("
	}
}

func (m *mention) relation() Relation {
	return Relation{Width: len(m.names), Empty: func(b *rewrite.Builder) {
		m.writeSelect(b)
		b.SQL(" LIMIT 0")
	}}
}

// writeGathered appends the client's statement, with data in the place of each fetched table.
func (r *run) writeGathered(f *final, fetches []*fetch) {
	at := int32(0)
	for _, fetched := range fetches {
		f.copy(query.Span{From: at, To: fetched.source.Span.From})
		f.data(fetched.data, fetched.names)
		f.SQL(" AS ", r.text.Syntax.QuoteName(fetched.source.Label()))
		at = fetched.source.Span.To
	}
	f.copy(query.Span{From: at, To: r.text.All().To})
}

// joinEdits sorts edits, and makes one of those that have the same span.
func joinEdits(edits []rewrite.Edit) (joined []rewrite.Edit) {
	slices.SortStableFunc(edits, func(a, b rewrite.Edit) int {
		return cmp.Or(cmp.Compare(a.Span.From, b.Span.From), cmp.Compare(a.Span.To, b.Span.To))
	})
	for _, edit := range edits {
		if last := len(joined) - 1; last < 0 || joined[last].Span != edit.Span {
			joined = append(joined, edit)
		} else if edit.Span.Empty() {
			joined[last].SQL += edit.SQL
		}
	}
	return joined
}
