package exec

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// fewRows is how many rows cost too little to look for a smaller piece. Otherwise rows are counted
// up to countStep times as many on each shard, and then to countStep times as many again.
const (
	fewRows   = 1000
	countStep = 10
)

// load is the rows of a piece.
type load struct {
	*piece
	fetch
	// refusal, if set, is why data cannot stand in for it.
	refusal error
	// settled says that it is a query that moving other pieces first would not narrow.
	settled bool
	// page says that it has only the first rows of the lead.
	page bool
	// position returns the column that has the values of a table's, or -1.
	position func(*mention, *schema.Column) int
	// substitute returns what takes the piece's place, given the data.
	substitute func(Data) Writer

	// The rest is set once the rows have been fetched.
	data  Data
	write Writer
	keys  *keyRows
}

// moveSmallest fetches the piece that has the fewest rows, unless the lead's first rows give the answer.
func (g *gathering) moveSmallest(a *arrangement) (answered bool, err error) {
	if hint := a.hint.Load(); hint != nil {
		loads, err := g.prepare(a, []*piece{hint})
		if err != nil {
			return false, err
		}
		if l := loads[0]; l.refusal == nil {
			if err := g.move(l, fewRows); !errors.Is(err, errTooMany) {
				return false, err
			}
		}
		a.hint.Store(nil)
	}
	loads, err := g.prepare(a, a.pieces)
	if err != nil {
		return false, err
	}
	if err := g.descend(loads); !errors.Is(err, errTooMany) {
		return false, err
	}
	if answered, err = g.answerFromPages(a, loads); errors.Is(err, errShort) {
		if loads, err = movable(loads); err == nil {
			err = g.race(loads)
		}
	}
	if answered || err != nil {
		return answered, err
	}
	if last := g.loads[len(g.loads)-1]; last.keys.rows <= fewRows {
		a.hint.Store(last.piece)
	}
	return false, nil
}

// movable returns the loads that data can stand in for. If there is none, it says why.
func movable(loads []*load) (fit []*load, refusal error) {
	for _, l := range loads {
		if l.refusal == nil {
			fit = append(fit, l)
		} else if refusal == nil || l.anchor.table.Sharded() {
			refusal = l.refusal
		}
	}
	if len(fit) > 0 {
		return fit, nil
	}
	return nil, refusal
}

func (g *gathering) prepare(a *arrangement, pieces []*piece) (loads []*load, err error) {
	for _, p := range pieces {
		l := &load{piece: p}
		if p.query == nil {
			err = g.prepareTable(l)
		} else {
			err = g.prepareQuery(l, a)
		}
		found := []*load{l}
		if errors.Is(err, ErrGather) {
			found, err = g.prepare(a, p.smaller)
		}
		if err != nil {
			return nil, err
		}
		loads = append(loads, found...)
	}
	return loads, nil
}

// prepareTable has the shards send the rows of a table that can matter, and that meet more conditions.
func (g *gathering) prepareTable(l *load, more ...Writer) (err error) {
	m := l.anchor
	if m.refused != "" {
		l.refusal = sqlerr.Refuse(oneShard, "%s cannot be used when the rows of table %q come from several shards", m.refused, m.table.Label)
		return nil
	}
	l.fetch = fetch{shards: g.askedFor(m), relation: m.relation(), what: l.rowsText()}
	if l.layout, err = recall(g.found, g.key("layout").number(m.index), func() (*Layout, error) { return g.inspectTable(m) }); err != nil {
		return err
	}
	if at := l.layout.obstacle(); at >= 0 {
		l.refusal = sqlerr.Refuse(oneShard, "column %s of table %q cannot be brought from other shards: %s", m.names[at], m.table.Label, l.layout.Types[at].Obstacle)
	}
	conditions := append(g.conditions(m, map[*mention]bool{m: true}), more...)
	locking, _ := g.text.LockingFor(m.query.Locking, m.source.Label())
	if g.Changes != nil && !m.query.Locking.Empty() && !slices.Contains(g.Changes, m.source.Label()) {
		locking = " LOCK IN SHARE MODE"
	}
	l.rows = func(b *rewrite.Builder) {
		m.writeSelect(b)
		writeWhere(b, conditions)
		b.SQL(locking)
	}
	l.position = func(_ *mention, c *schema.Column) int { return slices.Index(m.columns, c) }
	l.substitute = func(d Data) Writer { return g.tableData(m, d, m.lookups) }
	return nil
}

func (g *gathering) inspectTable(m *mention) (*Layout, error) {
	layout, err := g.dialect.Inspect(g.ask, m.relation())
	if err != nil {
		return nil, err
	}
	for i, c := range m.columns {
		layout.Types[i].Joined = slices.Contains(m.joined, c)
	}
	return layout, nil
}

// tableData returns a source that has a table's label, and data for rows.
func (g *gathering) tableData(m *mention, d Data, lookups []lookup) Writer {
	var matches []Match
	for _, l := range lookups {
		matches = append(matches, Match{slices.Index(m.columns, l.column), l.column.Type, copied(l.value).write})
	}
	return func(b *rewrite.Builder) {
		if indexed, ok := d.(Indexed); !ok || len(matches) == 0 || !indexed.WriteMatching(b, m.names, matches) {
			g.writeData(b, d, func(b *rewrite.Builder) { d.Write(b, m.names, g.stmt.Prepared) })
		}
		b.SQL(" AS ", g.text.Syntax.QuoteName(m.source.Label()))
	}
}

// prepareQuery has the shards work out their parts of a query. Its place is taken by the query that
// finishes them.
func (g *gathering) prepareQuery(l *load, a *arrangement) error {
	r := g.runOf(a, l.piece)
	found, err := r.recallPlan()
	if err != nil {
		return err
	}
	w, err := r.window()
	if err != nil {
		return err
	}
	p := found.(partial)
	terms := p.projected().terms
	l.position = func(m *mention, c *schema.Column) int {
		return slices.IndexFunc(terms, func(t term) bool {
			o := g.originIn(l.query, t.expr)
			return o.mention == m && o.column == c
		})
	}
	l.fetch = p.fetch(r, w, g.outerConditions(l, terms))
	l.what = l.rowsText()
	l.settled = !slices.ContainsFunc(l.mentions, func(m *mention) bool {
		return slices.ContainsFunc(m.links, func(link *link) bool {
			return !l.query.Span.Contains(link.leader.source.Span) && slices.Contains(a.waiting, link.leader)
		})
	})
	l.substitute = func(d Data) Writer {
		return func(b *rewrite.Builder) { b.Under(r.stmt, p.final(r, d, w)) }
	}
	return nil
}

// originIn returns the origin of a term of q, which may be nil, or one that a star stands for.
func (g *gathering) originIn(q *query.Query, e *query.Expr) origin {
	if e == nil || !isColumn(e) || !e.Span.Empty() {
		return g.origins[e]
	}
	for _, l := range g.parts[q].level.scope.leaves {
		if m := g.bySource[l.source]; m != nil && l.table != nil && l.source.Label() == e.Table {
			return origin{mention: m, column: l.table.Column(e.Name)}
		}
	}
	return origin{}
}

// move fetches a load, unless a shard has more than most of its rows.
func (g *gathering) move(l *load, most int64) error {
	l.keys = g.newKeyRows(l)
	data, err := g.collect(l.fetch, most, l.keys.add)
	if err == nil {
		g.noteMoved(l, data)
	}
	return err
}

func (g *gathering) noteMoved(l *load, data Data) {
	l.data, l.write, g.loads = data, l.substitute(data), append(g.loads, l)
	for _, m := range l.mentions {
		g.states[m.index], g.loadOf[m] = moved, l
	}
}
