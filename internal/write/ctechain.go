package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// cteChain is a statement with writes in its WITH. Each write runs as a statement of its own, and what
// it returns takes its place as data. As on one server, no part sees what another has written: what
// it reads of those tables is hoisted, and it leaves alone the rows that another has changed.
type cteChain struct {
	*composite
	links []*link // in the order in which they run
	sink  shard.Sink
	// written is the rows that the links so far have inserted or updated.
	written map[*schema.Table][]name
	result  shard.Result
	// moment, if set, is what each link is pinned to when its turn comes.
	moment *txn.Moment
}

// link is the main statement of a chain, or a CTE that must run exactly once.
type link struct {
	cte   *query.CTE       // nil for the main statement
	write *query.Statement // nil for a query
	span  query.Span       // without its WITH
	table *schema.Table    // that it writes; nil if that is temporary
	needs []*link
	// postponed says that it is a DELETE that returns its rows at once, but deletes them after
	// the links that delete their children.
	postponed bool
	doomed    []name
	visited   bool
	pin       *pin
}

func (c *composite) newChain(sink shard.Sink) *cteChain {
	ch := &cteChain{composite: c, sink: sink, written: map[*schema.Table][]name{}}
	ch.order(ch.findLinks())
	return ch
}

func (c *composite) runChain(sink shard.Sink) (shard.Result, error) {
	ch := c.newChain(sink)
	err := c.withOneClock(nil, false, func() (err error) {
		if c.isReadCommitted() && ch.readsTwice() {
			ch.result, err = c.runPinnedChain(sink)
			return err
		}
		if err := ch.hoistStale(); err != nil {
			return err
		}
		return ch.runLinks(0)
	})
	return ch.result, err
}

// runLinks runs the links from one on.
func (ch *cteChain) runLinks(first int) error {
	run := ch.runLink
	if ch.moment != nil {
		run = ch.runInMoment
	}
	for i := first; i < len(ch.links); i++ {
		if err := run(i); err != nil {
			return cmp.Or(ch.refuseEarlyCheck(i, err), err)
		}
	}
	return ch.deletePostponed()
}

// findLinks returns the CTEs that are links, and then the main statement.
func (ch *cteChain) findLinks() (links []*link) {
	for _, cte := range ch.tree.With().CTEs {
		uses := 0
		for _, s := range ch.Sources {
			if s.CTE == cte && !cte.Span.Contains(s.Span) {
				uses++
			}
		}
		if cte.Write != nil {
			links = append(links, ch.newLink(cte, cte.Write))
		} else if uses > 1 {
			links = append(links, &link{cte: cte, span: cte.Query.Span})
		}
	}
	links = append(links, ch.newLink(nil, ch.tree))
	for _, l := range links {
		needed := ch.needs(l.span)
		l.needs = slices.DeleteFunc(slices.Clone(links), func(other *link) bool { return other == l || !slices.Contains(needed, other.cte) })
	}
	return links
}

func (ch *cteChain) newLink(cte *query.CTE, s *query.Statement) *link {
	l := &link{cte: cte, span: s.Span}
	if with := s.With(); with != nil {
		l.span.From = with.Span.To
	}
	if from := s.From(); from != nil {
		l.write, l.table = s, ch.plan.Tables[from[0]]
	}
	return l
}

// order puts the links in the server's order: the main statement with what it reads, then the
// other writes from last to first. Foreign keys, which the server checks at the end, come before that.
func (ch *cteChain) order(links []*link) {
	var visit func(l *link)
	visit = func(l *link) {
		if l.visited {
			return
		}
		l.visited = true
		for _, other := range slices.Concat(l.needs, links) {
			switch precedes := other != l && other.mustPrecede(l); {
			case slices.Contains(l.needs, other), precedes && !slices.Contains(other.needs, l):
				visit(other)
			case precedes && l.write.Kind == query.Delete:
				l.postponed = l.table.NamingKey() != nil
			}
		}
		ch.links = append(ch.links, l)
	}
	for _, l := range slices.Backward(links) {
		if l.write != nil || l.cte == nil {
			visit(l)
		}
	}
}

// mustPrecede reports whether a foreign key may fail unless l runs before another link.
func (l *link) mustPrecede(other *link) bool {
	switch {
	case l.table == nil || other.table == nil:
		return false
	case l.write.Kind == query.Insert:
		return other.write.Kind != query.Delete && refersTo(other.table, l.table) && (l.table != other.table || l.span.From < other.span.From)
	}
	return other.write.Kind == query.Delete && refersTo(l.table, other.table) && (l.table != other.table || l.span.From < other.span.From)
}

// refuseEarlyCheck returns a refusal in place of a foreign key's error that a later link might have mended.
func (ch *cteChain) refuseEarlyCheck(i int, err error) error {
	t := ch.links[i].table
	if t == nil || !sqlerr.Is(err, sqlerr.NoParent) {
		return nil
	}
	for _, fk := range slices.Concat(t.ForeignKeys, t.KeptKeys, t.Referrers, t.KeptReferrers) {
		mends := func(l *link) bool {
			return fk.Child == t && l.table == fk.Parent && l.write.Kind != query.Delete || fk.Parent == t && l.table == fk.Child && l.write.Kind != query.Insert
		}
		if fk.Name == sqlerr.From(err).Constraint && slices.ContainsFunc(ch.links[i+1:], mends) {
			return sqlerr.Refuse("Write parents before their children, or make the key DEFERRABLE INITIALLY DEFERRED.",
				"foreign key %q must hold after each write of a statement that spans shards", fk.Name)
		}
	}
	return nil
}

// hoistStale hoists what each link reads of the tables that those before it write.
func (ch *cteChain) hoistStale() error {
	var written []*schema.Table
	for _, l := range ch.links {
		if err := ch.hoistWritten(l.span, written); err != nil {
			return err
		}
		if l.write != nil && !l.postponed {
			written = affected(l.table, written)
		}
	}
	return nil
}

func (ch *cteChain) runLink(i int) (err error) {
	l := ch.links[i]
	switch {
	case l.write == nil && l.cte != nil && ch.isReplaced(l.span):
		return nil
	case l.write == nil && l.cte != nil:
		return ch.keepCTE(l.cte)
	case l.write == nil:
		b := ch.logical()
		ch.appendWith(b, l.span)
		ch.result, err = ch.Host.Resume(b.Copy(l.span).Request(), ch.sink)
		return err
	}
	if err := l.checkKeyless(); err != nil {
		return err
	}
	if ch.restrictLink(l); l.cte == nil {
		ch.result, err = ch.runWrite(i, ch.sink)
		return err
	}
	items, returning := l.write.Returning()
	if len(items) == 0 {
		_, err = ch.runWrite(i, noticesOnly{ch.sink})
		return err
	}
	if err := ch.checkVersions(returning, l.write); err != nil {
		return err
	}
	rows, err := ch.newRelation(func(b *rewrite.Builder) {
		ch.appendSources(b.SQL("SELECT ").Copy(query.Span{From: returning.From + 1, To: returning.To}), l.write.From())
	}, l.span)
	if err != nil {
		return err
	}
	if l.postponed {
		if err = ch.readDoomed(l, rows); err == nil {
			err = ch.checkPinned(l, shard.Result{})
		}
	} else {
		_, err = ch.runWrite(i, withNotices{ch.eachRow(rows.Add), ch.sink})
	}
	ch.replace(l.write.Span, ch.selectFrom(rows))
	return err
}

// keepCTE hoists a query that several links read.
func (ch *cteChain) keepCTE(cte *query.CTE) error {
	at := slices.IndexFunc(ch.Sources, func(s *query.Source) bool {
		return s.CTE == cte && !cte.Span.Contains(s.Span) && !ch.isReplaced(s.Span)
	})
	if at < 0 || slices.Contains(ch.needs(cte.Query.Span), cte) { // it is no longer read, or recursive
		return nil
	}
	return ch.hoistQuery(cte.Query)
}

// restrictLink keeps a link to its pinned rows, and from those that the links before it have written.
func (ch *cteChain) restrictLink(l *link) {
	if l.pin != nil && l.write.Merge != nil {
		ch.replace(l.condition().Span, func(b *rewrite.Builder) {
			l.pin.appendAmong(b.SQL("(").Copy(l.condition().Span).SQL(") AND "), l.pin.names)
		})
	}
	written := ch.written[l.table]
	if len(written) == 0 && l.pin == nil || l.write.Change == nil {
		return
	}
	n := ch.newNaming(l.write.From()[0])
	ch.restrict(l.write.Change.WhereSpan, func(b *rewrite.Builder) {
		if l.pin != nil {
			l.pin.appendAmong(b, l.pin.names)
		}
		if l.pin != nil && len(written) > 0 {
			b.SQL(" AND ")
		}
		if len(written) > 0 {
			n.appendAmong(b.SQL("NOT ("), written)
			b.SQL(")")
		}
	})
}

// runWrite runs a link's write, and notes its rows if a later link must spare them.
func (ch *cteChain) runWrite(i int, sink shard.Sink) (shard.Result, error) {
	l, b := ch.links[i], ch.logical()
	ch.appendWith(b, l.span)
	b.Copy(l.span)
	items, _ := l.write.Returning()
	formats := ch.stmt().Formats
	if l.cte != nil {
		formats = nil
	}
	n, err := ch.toSpare(i)
	if err != nil {
		return shard.Result{}, err
	}
	if n != nil {
		for k, o := range n.keyOutputs() {
			o.appendTo(b.SQL(pickWord(k+len(items), " RETURNING ", ", ")))
			if len(formats) > 1 {
				formats = append(slices.Clip(formats), 0)
			}
		}
		sink = &keyTrimmer{Sink: sink, naming: n, take: func(row name) { ch.written[l.table] = append(ch.written[l.table], row) }}
	}
	request := b.Request()
	request.Formats = formats
	result, err := ch.Host.Resume(request, sink)
	if err != nil {
		return result, err
	}
	return result, ch.checkPinned(l, result)
}

// toSpare returns how to name the rows of a link, or nil if no later one could meet them.
func (ch *cteChain) toSpare(i int) (*naming, error) {
	l := ch.links[i]
	target := l.write.From()[0]
	for _, later := range ch.links[i+1:] {
		if later.write == nil || later.write.Kind == query.Insert || l.write.Kind == query.Delete && later.write.Merge == nil ||
			later.table != l.table || l.table == nil && later.write.From()[0].Table.Name != target.Table.Name {
			continue
		}
		if l.table == nil || l.table.NamingKey() == nil || l.write.Merge != nil || later.write.Merge != nil {
			return nil, sqlerr.Refuse("Run the writes as statements of their own.",
				"one statement can write twice to table %q only if that has a key, and not by MERGE", target.Table.Name)
		}
		return ch.newNaming(target), nil
	}
	return nil, nil
}

// readDoomed locks the rows of a postponed DELETE, and adds what it returns to rows.
func (ch *cteChain) readDoomed(l *link, rows *relation) error {
	change, b := l.write.Change, ch.logical()
	n, seen := ch.newNaming(change.From[0]), map[string]bool{}
	ch.appendWith(b, l.span)
	for i, o := range n.keyOutputs() {
		o.appendTo(b.SQL(pickWord(i, "SELECT ", ", ")))
	}
	ch.appendSources(b.SQL(", ").Copy(query.Span{From: change.ReturningSpan.From + 1, To: change.ReturningSpan.To}), change.From)
	b.SQL(" ").Copy(change.WhereSpan).SQL(" FOR UPDATE OF ", ch.quote(change.From[0].Label()))
	_, err := ch.Host.Resume(b.Internal(), ch.eachRow(func(row [][]byte) error {
		doomed, _ := n.readKey(row)
		if seen[doomed.id()] {
			return nil
		}
		seen[doomed.id()], l.doomed = true, append(l.doomed, doomed)
		return rows.Add(row[len(n.key):])
	}))
	return err
}

// deletePostponed runs the postponed DELETEs, children first.
func (ch *cteChain) deletePostponed() error {
	for _, l := range slices.Backward(ch.links) {
		if len(l.doomed) == 0 {
			continue
		}
		target := l.write.From()[0]
		b := ch.logical().SQL("DELETE FROM ").Copy(target.Span).SQL(" WHERE ")
		ch.newNaming(target).appendAmong(b, l.doomed)
		if _, err := ch.Host.Run(b.Internal(), noticesOnly{ch.sink}); err != nil {
			return err
		}
	}
	return nil
}
