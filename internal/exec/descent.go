package exec

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// maxSteps is how many levels of a recursive query are fetched one by one, before its table is moved whole.
const maxSteps = 200

// descent says that a row of a recursive query's table matters only if its column by equals the column
// start of a row of seed, or the column next of a row that matters itself.
type descent struct {
	seed            *mention
	start, by, next *schema.Column
}

// findDescents finds the equalities that join a table to the recursive query around it.
func (s *surveyor) findDescents(c restriction) {
	for _, e := range c.root.Conjuncts() {
		if e.Kind == query.Equal {
			s.addDescent(&c, s.origins[e.Args[0]], e.Args[1])
			s.addDescent(&c, s.origins[e.Args[1]], e.Args[0])
		}
	}
}

func (s *surveyor) addDescent(c *restriction, by origin, other *query.Expr) {
	leaf := s.origins[other].leaf
	if !c.restricts(by) || !by.direct() || leaf == nil || leaf.Kind != query.CTESource {
		return
	}
	q, names := inner(leaf)
	if q == nil || len(q.Operands) != 2 || q.Operands[1] != c.level.query || s.results(q.Operands[0]) == nil {
		return
	}
	first, later := s.results(q.Operands[0]), s.results(q.Operands[1])
	names = slices.Clone(names)
	for _, r := range first[min(len(names), len(first)):] {
		names = append(names, r.name)
	}
	at := slices.IndexFunc(names, func(name string) bool { return s.foldName(name) == other.Name })
	if at < 0 || len(first) != len(later) || len(first) != len(names) {
		return
	}
	start, next := first[at].origin, later[at].origin
	if start.mention != nil && next.mention == by.mention && next.direct() && start.column.Type.SQL == next.column.Type.SQL &&
		hasOneForm(start.column) && hasOneForm(next.column) && hasOneForm(by.column) &&
		value.Alike(next.column.Type, by.column.Type) && value.Alike(start.column.Type, by.column.Type) {
		by.mention.descent = &descent{start.mention, start.column, by.column, next.column}
	}
}

// descend moves a table whose seed has been moved, a level at a time. It gives errTooMany if there is none, or it is too deep or large.
func (g *gathering) descend(loads []*load) error {
	at := slices.IndexFunc(loads, func(l *load) bool {
		d := l.anchor.descent
		return d != nil && l.query == nil && l.refusal == nil && g.loadOf[d.seed] != nil && g.loadOf[d.seed].position(d.seed, d.start) >= 0
	})
	if at < 0 || g.outline.locks || slices.ContainsFunc(loads[at].shards, g.Tx.Drifts) {
		return errTooMany
	}
	l, spent := loads[at], g.tally.spent
	err := g.fetchLevels(l, l.anchor.descent)
	if errors.Is(err, errTooMany) || sqlerr.Is(err, sqlerr.Unsupported) { // the table may be able to stay
		g.tally.spent = spent
		return errTooMany
	}
	return err
}

func (g *gathering) fetchLevels(l *load, d *descent) error {
	seed, next := g.loadOf[d.seed], l.position(l.anchor, d.next)
	seen, count := map[string]bool{}, 0
	keys := g.dialect.NewData(subset(l.relation, l.layout, []int{next}, nil))
	reach := func(key [][]byte) bool {
		if key[0] != nil && !seen[string(key[0])] {
			seen[string(key[0])], count = true, count+1
			_, _ = keys.Add(key) // a load's own data takes these values
		}
		return true
	}
	seed.keys.each([]int{seed.position(d.seed, d.start)}, reach)
	all := g.dialect.NewData(l.relation, l.layout)
	l.keys = g.newKeyRows(l)
	for steps := 0; count > 0; steps++ {
		if steps == maxSteps {
			return errTooMany
		}
		level, sought := &load{piece: l.piece}, keys
		list := func(b *rewrite.Builder) {
			g.writeData(b, sought, func(b *rewrite.Builder) { sought.WriteList(b, g.stmt.Prepared) })
		}
		if err := g.prepareTable(level, membership(columnNames([]*schema.Column{d.by}), list)); err != nil {
			return err
		}
		keys, count = g.dialect.NewData(subset(l.relation, l.layout, []int{next}, nil)), 0
		if _, err := g.collect(level.fetch, unlimited, func(shardIndex int, row [][]byte) {
			_, _ = all.Add(row) // so has the level's
			l.keys.add(shardIndex, row)
			reach(row[next : next+1])
		}); err != nil {
			return err
		}
	}
	g.noteMoved(l, all)
	return nil
}
