package exec

import (
	"errors"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// gathering moves a statement's tables into it as data, the smallest first, until the rest can stay
// where they are.
type gathering struct {
	*run
	*survey
	// homes is the shards of each mention, as the caller gave them, and states its state.
	homes  [][]int
	states []byte
	// loads is what was moved, in order, and loadOf the last of them to have each mention.
	loads  []*load
	loadOf map[*mention]*load
}

func (r *run) gather(shardsOf func(*query.Source) []int) error {
	if r.outline.locks && !r.Overlocks {
		if _, err := r.judge(); err != nil {
			return err
		}
		return sqlerr.Refuse("Select the keys first, then lock those rows by key.",
			"a locking read cannot bring together rows from several shards")
	}
	s, err := r.recallSurvey()
	if err != nil {
		return err
	}
	if r.text.Syntax.MariaDB && !r.stmt.Once && len(s.queries) > 1 { // it loses a subquery's names for data after one execution
		stmt := *r.stmt
		stmt.Once = true
		r.stmt, r.placed = &stmt, &stmt
	}
	g := &gathering{run: r, survey: s, states: make([]byte, len(s.mentions)), loadOf: map[*mention]*load{}}
	shards := []int{0}
	for _, m := range s.mentions {
		home := []int{0}
		if m.table.Sharded() {
			home = shardsOf(m.source)
		}
		g.homes, shards = append(g.homes, home), append(shards, home...)
	}
	if r.outline.locks {
		return g.answer()
	}
	slices.Sort(shards)
	return r.Tx.Consistently(slices.Compact(shards), g.answerAtOneMoment)
}

func (g *gathering) answer() error {
	if err := g.fixParamTypes(); err != nil {
		return err
	}
	var err error
	if g.header, err = recall(g.Memo, g.planKey("header"), g.judge); err != nil {
		return err
	}
	if err := g.judgeLimit(); err != nil {
		return err
	}
	return g.proceed()
}

// proceed moves pieces until the statement can be answered, and answers it.
func (g *gathering) proceed() error {
	for {
		a, err := recall(g.found, memoKey("arrangement").bytes(g.states), g.arrange)
		if err != nil {
			return err
		}
		if at, ok := g.oneShard(a); (ok || a.whole != nil) && g.mayStay(a) {
			if err := g.confirm(); err != nil {
				return err
			}
			if ok {
				return g.finishOn(at)
			}
			if err := g.runOf(a, a.whole).merge(); !errors.Is(err, ErrGather) {
				return err
			}
		}
		if answered, err := g.moveSmallest(a); answered || err != nil {
			return err
		}
	}
}

// oneShard returns a shard that has all the rows that the statement still needs.
func (g *gathering) oneShard(a *arrangement) (int, bool) {
	var shards []int
	if a.first {
		shards = append(shards, 0)
	}
	for _, m := range a.waiting {
		if shards = append(shards, g.shardsOf(m)...); len(shards) > 0 && slices.Min(shards) != slices.Max(shards) {
			return 0, false
		}
	}
	return append(shards, 0)[0], true
}

// finishOn runs the client's statement on one shard, with data for the rows that are elsewhere.
func (g *gathering) finishOn(at int) error {
	g.shards = []int{at}
	placed := g.withData(slices.DeleteFunc(g.loads, func(l *load) bool {
		return l.query == nil && !l.page && slices.Equal(g.homes[l.anchor.index], g.shards) && l.keys.sums == nil
	}))
	return g.finish(g.header, func(b *rewrite.Builder) {
		b.Under(placed, func(b *rewrite.Builder) { b.Copy(g.text.All()) })
	})
}

// runOf returns a run of a piece that is a query, on its shards and with the data so far.
func (g *gathering) runOf(a *arrangement, p *piece) *run {
	r := g.over(p.query, a.tables)
	r.outline, r.variant, r.placed = p.outline, g.states, g.withData(g.loads)
	r.shards = g.askedFor(p.anchor)
	return r
}

// askedFor returns the shards to ask for the rows of m. One is asked even for none, since it may
// deny access.
func (g *gathering) askedFor(m *mention) []int {
	if shards := g.shardsOf(m); len(shards) > 0 {
		return shards
	}
	return []int{0}
}

// withData returns the client's statement with each load in the place of its piece.
func (g *gathering) withData(loads []*load) *rewrite.Statement {
	placed := *g.placed
	placed.Edits = slices.Clone(placed.Edits)
	for _, edit := range g.repeats {
		placed.Replace(edit.Span, edit.SQL)
	}
	g.avoidFaults(&placed)
	moved := map[*query.Query][]string{}
	for _, l := range loads {
		if l.query != nil {
			continue
		}
		m := l.anchor
		if q := m.query; !q.Locking.Empty() { // MySQL lets OF name no subquery
			moved[q] = append(moved[q], m.source.Label())
			placed.Replace(q.Locking, g.text.LockingWithout(q.Locking, moved[q]))
		}
		for _, edit := range m.edits {
			placed.Replace(edit.Span, edit.SQL)
		}
		placed.Substitute(m.source.Span, l.write)
		if m.dependents != "" {
			span := g.groupWords(m.query.Block)
			words, edited := placed.Edited(span)
			if !edited {
				words = "GROUP BY " + strings.Repeat("DISTINCT ", int(span.To-span.From-2))
			}
			placed.Replace(span, words+m.dependents)
		}
	}
	for _, l := range loads {
		if l.query != nil {
			placed.Substitute(l.query.Span, l.write)
		}
	}
	return &placed
}
