package proxy

import (
	"math/rand/v2"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// maxQuestions is the most constants that a shard is asked about to narrow one route.
const maxQuestions = 200

// sampledKeys is how many keys of a long list are looked up first, for each shard.
const sampledKeys = 8

// Lookup implements router.Oracle.
func (f *frame) Lookup(dst []partition.ID, l schema.Locator, keys []value.Key) ([]partition.ID, error) {
	if f.lookups.guessing && len(keys) == 1 {
		return append(dst, l.Table.Placement.Range.Home(keys[0])), nil
	}
	if f.showsRoute {
		if err := f.checkSees(l); err != nil {
			return nil, err
		}
	}
	if everywhere, err := f.liesEverywhere(l, keys); err != nil {
		return nil, err
	} else if everywhere {
		for i := range l.Table.Placement.Range.Count {
			dst = append(dst, partition.ID(l.Table.Placement.Range.Start+i))
		}
		return dst, nil
	}
	err := f.writer.Lookup(f.plan.Catalog, l, keys, func(found write.Found) {
		dst, f.lookups.found = append(dst, found.Partition), append(f.lookups.found, found)
		f.noteHome(l, keys[0], found.Partition, found.Exists)
	})
	return dst, err
}

// liesEverywhere reports whether a sample of many keys leads to every shard, so that the others could not
// narrow the route. A partition column needs them all.
func (f *frame) liesEverywhere(l schema.Locator, keys []value.Key) (bool, error) {
	catalog := f.plan.Catalog
	size := sampledKeys * len(catalog.Shards)
	if len(keys) < 4*size {
		return false, nil
	}
	for _, t := range f.plan.Tables {
		if t != nil && t.Placement != nil && t.Placement.Column != nil {
			return false, nil
		}
	}
	sample, reached := make([]value.Key, size), map[int]bool{}
	dice := rand.New(rand.NewPCG(1, 1)) // runChecked binds twice, and must get the same answer unless a row moved
	for i := range sample {
		sample[i] = keys[dice.IntN(len(keys))]
	}
	err := f.writer.Lookup(catalog, l, sample, func(found write.Found) { reached[catalog.Shard(found.Partition)] = true })
	return len(reached) == len(catalog.Shards), err
}

// Elements implements router.Oracle.
func (f *frame) Elements(dst []value.Datum, array value.Datum) ([]value.Datum, bool) {
	if elements := f.server.dialect.Elements; elements != nil {
		return elements(dst, array)
	}
	return dst, false
}

// Compare implements router.Oracle. It asks outside the transaction, where an error does no harm:
// the statement itself raises it again.
func (f *frame) Compare(questions []router.Question) error {
	var asked []*router.Question
	for i := range questions {
		if q := &questions[i]; q.Verdict == value.Ask {
			q.Verdict, asked = value.Many, append(asked, q)
		}
	}
	if len(asked) > maxQuestions || slices.ContainsFunc(asked, func(q *router.Question) bool { return q.Expr == nil }) {
		return nil
	}
	at, d := f.anyShard(), &f.server.dialect
	b := new(rewrite.Builder).Start(&f.stmt, f.writes.Databases[at]).SQL("SELECT ")
	for i, q := range asked {
		b.Comma(i).Fill(d.Keys.ComparedSQL(q.Type), func() { b.Copy(q.Expr.Span) }).SQL(" AS v")
	}
	rows := shard.Rows{Codec: d.Codec}
	if err := f.tx.Aside(at, b.Internal(), &rows); err != nil || len(rows.Values) != 1 {
		return nil
	}
	for i, q := range asked {
		q.Key, q.Verdict = d.Keys.Parse(nil, q.Type, rows.Values[0][i])
	}
	return nil
}
