package exec

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// batchBytes is about the most partial groups that a server finishes at a time.
const batchBytes = 2 << 20

// batching has the shards send their groups in the order of the keys, so that some can be finished
// before the rest have come.
type batching struct {
	sorting
	order  []ordering
	hidden []Writer
	// ordered says that the client's rows can be in that order. Otherwise batches are only sifted:
	// the groups that HAVING and LIMIT discard are dropped, and the others finished at the end.
	ordered bool
	// folded, if set, is as foldedTerms gives it. The parts of a group are then in order too.
	folded []string
	// numbered is the relation of the groups, and the number of each.
	numbered       Relation
	numberedLayout *Layout
}

// helps reports whether batches can get rid of anything. Without HAVING or LIMIT, sifting does not.
func (p *batching) helps(r *run, w window) bool {
	return (p.ordered && !w.ties) || w.count != unlimited || r.top.Block.Having != nil || p.folded != nil
}

// planBatches sets g.batching, unless all the groups must be finished at once.
func (g *grouper) planBatches() error {
	if (g.written == 0 && g.counted == nil) || !g.top.Block.Distinct.Empty() || g.outline.locks || g.outline.counts() || g.isNested() ||
		slices.ContainsFunc(resultExprs(g.top), func(e *query.Expr) bool { return e != nil && g.unstable(e) }) {
		return nil
	}
	p := &batching{}
	p.order, p.ordered = g.keyOrder()
	for _, key := range g.keys[:g.written] {
		if !slices.ContainsFunc(p.order, func(o ordering) bool { return o.term == key.term }) {
			p.order = append(p.order, ordering{term: key.term, cluster: true})
		}
	}
	if p.sorted = len(p.order); g.counted != nil {
		for _, term := range g.counted.terms {
			p.order = append(p.order, ordering{term: term, cluster: true})
		}
		p.folded = g.foldedTerms()
	}
	ranked := false
	for _, o := range p.order {
		_, compare := o.comparison(g.layout)
		if ranked = ranked || compare == nil; !o.isExact(g.layout) {
			return nil
		}
	}
	p.unique = len(p.order)
	p.setKeys(g.run, p.order, g.relation(g.top), g.layout, ranked, func(term int, t value.Template) int {
		if t == g.layout.Types[term].Send {
			return term
		}
		p.hidden = append(p.hidden, func(b *rewrite.Builder) { writePartColumn(b, t, term) })
		return len(g.terms) + len(p.hidden) - 1
	})
	all := make([]int, len(g.terms))
	for i := range all {
		all[i] = i
	}
	p.numbered, p.numberedLayout = subset(g.relation(g.top), g.layout, all, &g.rules.Integer)
	g.batching = p
	return nil
}

// keyOrder returns the client's order, if that is one of the keys.
func (g *grouper) keyOrder() (order []ordering, ok bool) {
	if len(g.top.OrderBy) == 0 && g.rules.SortsGroups {
		order = slices.Clone(g.keys[:g.written])
	}
	for _, o := range g.orderBy() {
		e := o.Expr
		if i, _ := g.position(g.list, o); i >= 0 {
			e = g.list.terms[i].expr
		} else if g.rules.LooseNames && e.Any(g.mayBeAlias) {
			return nil, false
		}
		key := g.key(e)
		if key < 0 {
			return nil, false
		}
		order = append(order, ordering{Order: o, term: key})
	}
	if slices.ContainsFunc(order, func(o ordering) bool { return !o.isExact(g.layout) }) {
		return nil, false
	}
	return order, true
}

// batcher takes the shards' groups in order.
type batcher struct {
	*run
	plan   *groupPlan
	fetch  fetch
	window window
	sifts  bool

	held []heldGroup
	// size is the bytes held, due the size at which they are next dealt with, and group the last number.
	size, due, group int
	// folded is the size that folding last left.
	folded int
	values [][]byte
	// sent says that some batch went to the client.
	sent bool
}

// heldGroup is one shard's part of a group.
type heldGroup struct {
	feed   *feed
	row    []byte
	number int
}

func (r *run) batches(p *groupPlan, w window) error {
	t := &batcher{run: r, plan: p, fetch: p.fetch(r, w, nil), window: w, sifts: !p.batching.ordered || w.ties}
	t.due = t.step()
	part := everything
	if !t.sifts && r.top.Block.Having == nil && len(p.groups) == p.written {
		part = w.perShard()
	}
	m := &merger{run: r, sorting: &p.batching.sorting, to: t, ties: p.batching.folded != nil && p.written > 0}
	err := m.merge(func(index int) *shard.Request {
		return r.build(r.stmt, index, func(b *rewrite.Builder) {
			t.fetch.writeSent(b, p.batching.hidden)
			b.SQL(" ORDER BY ")
			for i, o := range p.batching.order {
				writePartColumn(b.Comma(i), o.sortedBy(p.layout), o.term)
				writeDirection(b, o.Order)
			}
			r.writeWindow(b, part)
		}).Internal()
	}, false)
	if err != nil {
		return err
	}
	if t.sent {
		return t.send()
	}
	parts, err := t.data(t.fetch.relation, p.layout)
	if err != nil {
		return err
	}
	return r.finish(p.header, p.final(r, parts, w))
}

// step returns how many bytes make a batch.
func (t *batcher) step() int {
	return int(min(batchBytes, (t.limit()-t.tally.bytes)/2, t.plan.layout.MaxBytes/8))
}

func (t *batcher) open(h shard.Header) (feed, error) { return feed{columns: t.codec.Columns(h)}, nil }

func (t *batcher) indifferent(bytes int) bool { return bytes < t.due-t.size }

func (t *batcher) take(f *feed, row []byte, like likeness) error {
	var err error
	switch folds := t.plan.batching.folded != nil; {
	case like.repeat:
	case folds && (like.tie || t.plan.written == 0):
		if t.size >= max(t.due, t.folded+t.step()/2, 1) {
			err = t.fold()
		}
	default:
		if t.group++; t.size >= max(t.due, 1) {
			err = t.relieve()
		}
	}
	if err != nil {
		return err
	}
	t.held, t.size = append(t.held, heldGroup{f, bytes.Clone(row), t.group}), t.size+len(row)
	if t.tally.bytes+int64(t.size) > t.limit() {
		return t.pastLimit(t.fetch.what)
	}
	return nil
}

func (t *batcher) relieve() error {
	if t.folded = 0; !t.sifts {
		return t.send()
	}
	err := t.sift()
	room := int(t.limit()-t.tally.bytes) - t.size
	t.due = t.size + min(max(t.size, t.step()), room/2)
	return err
}

// data returns the held rows. If the relation has a column more, it gets their numbers.
func (t *batcher) data(relation Relation, l *Layout) (d Data, err error) {
	d = t.dialect.NewData(relation, l)
	var number []byte
	for _, h := range t.held {
		if t.values, err = t.codec.Split(t.values[:0], h.feed.columns, h.row); err != nil {
			return nil, err
		}
		number = strconv.AppendInt(number[:0], int64(h.number), 10)
		if _, err := d.Add(append(t.values[:len(t.plan.terms)], number)[:relation.Width]); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// aside runs a query over a batch, on another connection.
func (t *batcher) aside(write Writer, request func(*rewrite.Builder) *shard.Request, sink shard.Sink) (shard.Result, error) {
	b := t.build(t.stmt, t.shards[0], write)
	if len(t.tally.needed) > 0 {
		return shard.Result{}, pastMessage(t.fetch.what, t.plan.layout)
	}
	return t.Tx.RunAside(t.shards[0], request(b), sink)
}

// send finishes the held groups, and sends them to the client.
func (t *batcher) send() error {
	parts, err := t.data(t.fetch.relation, t.plan.layout)
	if t.held, t.size = t.held[:0], 0; err != nil || (t.sent && t.window.count == 0) {
		return err
	}
	t.sent = true
	result, err := t.aside(func(b *rewrite.Builder) {
		t.plan.writeFinal(b, t.run, parts, false)
		t.writeWindow(b, t.window.perShard())
	}, forClient, &finalSink{out: t.out, header: t.plan.header, window: &t.window})
	t.tally.warnings.Add(result)
	return err
}

// sift drops the held groups that cannot be in the result.
func (t *batcher) sift() error {
	p := t.plan
	parts, err := t.data(p.batching.numbered, p.batching.numberedLayout)
	if err != nil {
		return err
	}
	kept := map[int]bool{}
	if _, err := t.aside(func(b *rewrite.Builder) {
		p.writeFinal(b, t.run, parts, true)
		t.writeWindow(b, t.window.perShard())
	}, (*rewrite.Builder).Internal, &numberedSink{codec: t.codec, take: func(_ *feed, _ []byte, number int) { kept[number] = true }}); err != nil {
		return err
	}
	t.held = slices.DeleteFunc(t.held, func(h heldGroup) bool {
		if !kept[h.number] {
			t.size -= len(h.row)
		}
		return !kept[h.number]
	})
	return nil
}
