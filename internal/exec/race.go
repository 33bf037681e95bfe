package exec

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// race moves the load that has about the fewest rows, and reads no more of the others than it must.
func (g *gathering) race(loads []*load) error {
	if g.outline.locks { // counting would lock rows too
		return g.move(slices.MaxFunc(loads, func(a, b *load) int { return g.narrowing(a.anchor) - g.narrowing(b.anchor) }), unlimited)
	}
	if at := slices.IndexFunc(loads, func(l *load) bool { return l.settled }); at >= 0 && len(loads) > 1 {
		if err := g.move(loads[at], fewRows*countStep); !errors.Is(err, errTooMany) {
			return err
		}
	}
	for most := int64(fewRows); len(loads) > 1 && most <= g.limit()/minRowBytes+fewRows; {
		most *= countStep
		if err := g.moveWithin(loads, most); !errors.Is(err, errTooMany) {
			return err
		}
		// A table that is not listed can always stay on the first shard.
		if slices.ContainsFunc(loads, isSharded) {
			loads = slices.DeleteFunc(loads, func(l *load) bool { return !isSharded(l) })
		}
	}
	return g.move(loads[0], unlimited)
}

func isSharded(l *load) bool { return l.anchor.table.Sharded() }

// moveWithin moves a load of which no shard has more than most rows, or gives errTooMany. Tables are
// counted. Queries are tried, since counting their rows is as much work as making them.
func (g *gathering) moveWithin(loads []*load, most int64) error {
	tables := slices.DeleteFunc(slices.Clone(loads), func(l *load) bool { return l.query != nil })
	counts, err := g.count(tables, most)
	if err != nil {
		return err
	}
	least := slices.Min(append(counts, unlimited))
	for _, l := range loads {
		if l.query == nil || least <= fewRows {
			continue
		}
		if err := g.move(l, min(most, least)); !errors.Is(err, errTooMany) {
			return err
		}
	}
	if least == unlimited {
		return errTooMany
	}
	return g.move(tables[slices.Index(counts, least)], unlimited)
}

// count returns how many rows each load has, or unlimited if a shard has more than most.
func (g *gathering) count(loads []*load, most int64) ([]int64, error) {
	if len(loads) == 0 {
		return nil, nil
	}
	var shards []int
	for _, l := range loads {
		shards = append(shards, l.shards...)
	}
	slices.Sort(shards)
	counts := make([]int64, len(loads))
	return counts, g.askEach(slices.Compact(shards), func(b *rewrite.Builder, at int) {
		for i, l := range loads {
			b.Comma(i).Fill(g.rules.Integer.Send, func() { writeCount(b, l, at, most) })
		}
	}, func(_ int, row shard.Record) {
		for i := range counts {
			if n := row.Int(i); n > most || counts[i] == unlimited {
				counts[i] = unlimited
			} else {
				counts[i] += n
			}
		}
	})
}

func writeCount(b *rewrite.Builder, l *load, at int, most int64) {
	if !slices.Contains(l.shards, at) {
		b.SQL("0")
		return
	}
	l.rows(b.SQL("SELECT count(*) FROM (SELECT 1 FROM ("))
	b.SQL(") AS shardway_part LIMIT ").Int(most + 1).SQL(") AS shardway_some")
}
