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
	if r.outline.locks {
		return sqlerr.Refuse("Select the keys first, then lock those rows by key.",
			"a locking read cannot bring together rows from several shards")
	}
	fetches, err := r.planFetches(shardsOf)
	if err != nil {
		return err
	}
	shards := []int{0}
	var edits []rewrite.Edit
	for _, f := range fetches {
		shards, edits = append(shards, f.shards...), append(edits, f.edits...)
	}
	slices.Sort(shards)
	return r.Tx.Consistently(slices.Compact(shards), func() (err error) {
		for _, f := range fetches {
			what := "the rows of table " + strconv.Quote(f.table.Label)
			if f.data, err = r.collect(f.shards, f.relation(), f.layout, what, f.writeRows); err != nil {
				return err
			}
		}
		return r.finish(header, joinEdits(edits), func(f *final) { r.writeGathered(f, fetches) })
	})
}

func (r *run) planFetches(shardsOf func(*query.Source) []int) ([]*fetch, error) {
	mentions, err := recall(r, memoKey("mentions"), r.findMentions)
	if err != nil {
		return nil, err
	}
	var fetches []*fetch
	for i, m := range mentions {
		f := &fetch{mention: m, shards: shardsOf(m.source)}
		if len(f.shards) == 1 && f.shards[0] == 0 {
			continue // its rows are in place
		}
		if m.refused != "" {
			return nil, sqlerr.Refuse(oneShard, "%s cannot be used when the rows of table %q come from several shards", m.refused, m.table.Label)
		}
		f.layout, err = recall(r, r.key("layout").number(i), func() (*Layout, error) { return r.dialect.Inspect(r.ask, m.relation()) })
		if err != nil {
			return nil, err
		}
		if at := f.layout.obstacle(); at >= 0 {
			return nil, sqlerr.Refuse(oneShard, "column %s of table %q cannot be brought from other shards: %s",
				m.names[at], m.table.Label, f.layout.Types[at].Obstacle)
		}
		fetches = append(fetches, f)
	}
	return fetches, nil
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
