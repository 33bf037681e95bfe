package exec

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// A group has a part for each value that it counts with DISTINCT. Once the parts come in the order of
// those values, the ones so far can be folded into one, which carries their number.

// addCarry gives a term for that number to a count of distinct values, if it is the only aggregate
// that splits the groups.
func (g *grouper) addCarry() error {
	whole := slices.DeleteFunc(slices.Clone(g.aggregates), func(a *aggregate) bool { return !a.whole })
	if len(whole) != 1 || whole[0].call.Name != "count" || slices.ContainsFunc(whole[0].terms, func(term int) bool {
		return slices.Contains(g.ungrouped, term) || slices.ContainsFunc(g.keys, func(key ordering) bool { return key.term == term })
	}) {
		return nil
	}
	g.counted, whole[0].carry = whole[0], len(g.terms)
	g.terms = append(g.terms, term{write: func(b *rewrite.Builder) { b.SQL("count(*) * 0") }})
	return nil
}

// foldedTerms returns the SQL that makes each term of one part out of several.
func (g *grouper) foldedTerms() []string {
	terms := ColumnNames(len(g.terms))
	for _, at := range g.ungrouped {
		if g.rules.LooseGroups {
			terms[at] = g.rules.AnyValue.Fill(terms[at])
		}
	}
	for _, a := range g.aggregates {
		switch {
		case a.whole:
			for _, at := range a.terms {
				terms[at] = "NULL"
			}
			terms[a.carry] = g.combine(a)
		case a.call.Name == "avg":
			sum, count := a.terms[0], a.terms[1]
			terms[sum], terms[count] = g.layout.Types[sum].Sum.Fill(terms[sum]), g.rules.Count.Fill(terms[count])
		default:
			terms[a.terms[0]] = g.combine(a)
		}
	}
	return terms
}

// fold leaves one part of each held group.
func (t *batcher) fold() error {
	p := t.plan
	parts, err := t.data(p.batching.numbered, p.batching.numberedLayout)
	if err != nil {
		return err
	}
	width := len(p.terms)
	folded := fetch{layout: p.batching.numberedLayout, rows: func(b *rewrite.Builder) {
		b.SQL("SELECT ")
		for i, sql := range p.batching.folded {
			b.SQL(sql, " AS ", ColumnName(i), ", ")
		}
		t.writeFrom(b.SQL("min(", ColumnName(width), ") AS ", ColumnName(width)), parts, width+1)
		p.writeKeys(b)
	}}
	t.held, t.size = t.held[:0], 0
	_, err = t.aside(func(b *rewrite.Builder) {
		folded.writeSent(b, nil)
		t.writeWindow(b, everything)
	}, (*rewrite.Builder).Internal, &numberedSink{codec: t.codec, take: func(f *feed, row []byte, number int) {
		t.held, t.size = append(t.held, heldGroup{f, bytes.Clone(row), number}), t.size+len(row)
	}})
	t.folded = t.size
	return err
}

// numberedSink passes on each row with its last value, the number of a group.
type numberedSink struct {
	codec shard.Codec
	feed  feed
	take  func(f *feed, row []byte, number int)
}

func (s *numberedSink) Header(h shard.Header) error {
	s.feed.columns = s.codec.Columns(h)
	return nil
}

func (s *numberedSink) Row(row []byte) error {
	values, err := s.codec.Split(nil, s.feed.columns, row)
	if err == nil {
		s.take(&s.feed, row, int(shard.Record(values).Int(len(values)-1)))
	}
	return err
}

func (s *numberedSink) Notice([]byte) {}
