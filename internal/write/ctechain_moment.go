package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// Under READ COMMITTED each link of a chain would have a snapshot of its own. To pin a link is to
// read what it needs at the chain's one moment: other tables become data, and it is restricted to
// the rows that it would have changed then. The shard checks those again, as one server does.

func errOwnMoment(part, table string) error {
	return sqlerr.Refuse("Use REPEATABLE READ, or run the parts as statements of their own.",
		"under READ COMMITTED, "+part+" cannot read at the same moment as the other parts of its statement", table)
}

// pin is the rows to which an UPDATE, DELETE or MERGE is restricted.
type pin struct {
	*naming
	names []name
	found map[string]int
}

// readsTwice reports whether the chain reads tables in more than one step.
func (ch *cteChain) readsTwice() bool {
	var written []*schema.Table
	readers := 0
	for _, l := range ch.links {
		reads := ch.reads(l)
		stale := slices.ContainsFunc(reads, func(s *query.Source) bool { return isAmong(ch.plan.Tables[s], written) })
		if len(reads) > 0 || l.searches() {
			readers++
		}
		if readers > 1 || stale && (len(reads) > 1 || l.searches()) {
			return true
		}
		if l.write != nil {
			written = affected(l.table, written)
		}
	}
	return false
}

// searches reports whether a link looks for rows in its target.
func (l *link) searches() bool {
	return l.write != nil && l.write.Kind != query.Insert && l.table != nil
}

// condition returns what a link that searches looks for, or nil.
func (l *link) condition() *query.Expr {
	if l.write.Merge != nil {
		return l.write.Merge.On
	}
	return l.write.Change.Where
}

// reads returns the mentions of tables that a link still reads, but for its target.
func (ch *cteChain) reads(l *link) (mentions []*query.Source) {
	spans := []query.Span{l.span}
	for i := 0; i < len(spans); i++ {
		mentions = append(mentions, ch.tablesIn(spans[i], func(*schema.Table) bool { return true })...)
		for _, s := range ch.Sources {
			if s.CTE != nil && spans[i].Contains(s.Span) && !ch.isReplaced(s.Span) && !within(s.CTE.Span, spans...) &&
				!slices.ContainsFunc(ch.links, func(other *link) bool { return other.cte == s.CTE }) {
				spans = append(spans, s.CTE.Span)
			}
		}
	}
	return slices.DeleteFunc(mentions, func(s *query.Source) bool { return l.write != nil && s == l.write.From()[0] })
}

// runPinned runs the links so that all read at one moment.
func (ch *cteChain) runPinned() error {
	aside, err := ch.mayReadAside()
	if err != nil {
		return err
	}
	for _, l := range ch.links {
		if err := ch.preparePin(l); err != nil {
			return err
		}
	}
	if !aside {
		return ch.pinAllFirst()
	}
	return ch.Tx.AtOneMoment(func(m *txn.Moment) error {
		ch.moment = m
		if err := m.Read(ch.lockReads); err != nil {
			return err
		}
		if err := m.Read(ch.hoistStale); err != nil {
			return err
		}
		return ch.Tx.Try(func() error { return ch.runLinks(0) })
	})
}

// pinAllFirst reads all that the links need before any writes. What depends on the rows that one of
// them returns is narrowed only by its own conditions.
func (ch *cteChain) pinAllFirst() error {
	first := slices.IndexFunc(ch.links, func(l *link) bool { return l.write != nil })
	err := ch.Tx.Consistently(ch.allShards(), func() (err error) {
		if err := ch.lockReads(); err != nil {
			return err
		}
		for i, l := range ch.links {
			if i < first {
				err = ch.runLink(i)
			} else {
				err = ch.pin(l)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ch.Tx.Try(func() error { return ch.runLinks(first) })
}

// runInMoment runs a link of a chain that has a moment.
func (ch *cteChain) runInMoment(i int) error {
	l := ch.links[i]
	if l.write == nil {
		return ch.moment.Read(func() error { return ch.runLink(i) })
	}
	if err := ch.moment.Read(func() error { return ch.pin(l) }); err != nil {
		return err
	}
	return ch.runLink(i)
}

// mayReadAside reports whether another connection would read the same as the transaction's own.
func (ch *cteChain) mayReadAside() (bool, error) {
	var read []*schema.Table
	for _, l := range ch.links {
		for _, s := range ch.reads(l) {
			read = append(read, ch.plan.Tables[s])
		}
		if l.searches() {
			read = append(read, l.table)
		}
	}
	if slices.Contains(read, nil) {
		return len(ch.Tx.Holding()) == 0, nil
	}
	for _, t := range read {
		read = append(read, t.Reaches...)
	}
	runsCode := slices.ContainsFunc(read, func(t *schema.Table) bool { return t.View || t.RowSecurity }) ||
		slices.ContainsFunc(ch.tree.Calls, func(call *query.Expr) bool {
			return ch.plan.Catalog.Functions[call.Name].Reads || ch.plan.NeedsFirst(call)
		})
	if runsCode && ch.Tx.Pinned() {
		return false, nil
	}
	for _, at := range ch.Tx.Holding() {
		written := shard.Rows{Codec: ch.Codec}
		if _, err := ch.Tx.Run(at, txn.Read, shard.Text(ch.Dialect.Unseen.Written), &written); err != nil {
			return false, err
		}
		for _, row := range written.Values {
			if runsCode || row[0] == nil || slices.ContainsFunc(read, func(t *schema.Table) bool { return t.Name.Name == string(row[0]) }) {
				return false, nil
			}
		}
	}
	return true, nil
}

// preparePin refuses a link that cannot be pinned.
func (ch *cteChain) preparePin(l *link) error {
	switch {
	case !l.searches():
	case l.table.View:
		return errOwnMoment("a write through view %q", l.table.Label)
	case l.table.RowSecurity && l.table.NamingKey() == nil: // a row that cannot be locked may then be as it was
		return errOwnMoment("a write to table %q, which has row security and no key,", l.table.Label)
	case l.write.Merge == nil:
		ch.keysForPositions(l.write.Change)
	case slices.ContainsFunc(l.write.Merge.Whens, func(w query.When) bool { return w.Match == query.TargetOnly }):
		return errOwnMoment("NOT MATCHED BY SOURCE on table %q", l.table.Label)
	}
	return nil
}

// lockReads locks the rows that the locking reads find at the moment, and hoists those reads.
func (ch *cteChain) lockReads() error {
	for _, l := range ch.links {
		for _, mention := range ch.reads(l) {
			for _, q := range slices.Backward(ch.Queries) { // from the inside out
				if q.Locking.Empty() || !q.Span.Contains(mention.Span) || ch.isReplaced(mention.Span) {
					continue
				}
				if !ch.standsAlone(q) {
					return errOwnMoment("this locking read of table %q", mention.Table.Name)
				}
				if err := ch.lockRead(q); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (ch *cteChain) lockRead(q *query.Query) error {
	if _, err := (&locking{composite: ch.composite, Query: q, clauses: q.Locking}).run(); err != nil || ch.isReplaced(q.Span) {
		return err
	}
	return ch.hoistQuery(q)
}

func (ch *cteChain) pin(l *link) error {
	if l.searches() && (l.write.Merge != nil || !l.write.Change.CurrentOf) {
		if err := ch.pinChange(l); err != nil {
			return err
		}
	}
	return ch.hoist(ch.reads(l), ch.tree.Span)
}

// pinChange finds the rows that a link searches for, and narrows what it needs of other tables.
func (ch *cteChain) pinChange(l *link) error {
	from := l.write.From()
	l.pin = &pin{naming: ch.newNaming(from[0], l.span), found: map[string]int{}}
	l.pin.key = l.table.NamingKey() // a row that moves meanwhile is followed
	if slices.ContainsFunc(ch.needs(l.span), func(cte *query.CTE) bool { return cte.Write != nil && !ch.isReplaced(cte.Write.Span) }) {
		filters, _ := ch.filtersOn(from[0])
		return l.pin.find(from[:1], filters, l.span)
	}
	if err := ch.hoistVolatile(l.span); err != nil {
		return err
	}
	all := l.condition().Conjuncts()
	filters := slices.DeleteFunc(slices.Clone(all), func(e *query.Expr) bool { return ch.isVolatile(e.Span) })
	if err := l.pin.find(from, filters, l.span); err != nil {
		return err
	}
	switch {
	case l.write.Merge != nil: // which needs its source's other rows too
		return nil
	case len(from) == 1 && len(filters) == len(all):
		return ch.dropCondition(l)
	}
	for i, s := range from {
		if i == 0 || !slices.Contains(ch.reads(l), s) {
			continue
		}
		joins := func(b *rewrite.Builder) {
			ch.appendSources(b.SQL("EXISTS (SELECT 1"), slices.Delete(slices.Clone(from), i, i+1))
			appendFilters(b, filters).SQL(")")
		}
		if err := ch.hoistRows(s, joins, l.span); err != nil {
			return err
		}
	}
	return nil
}

// find reads the names of the target's rows.
func (p *pin) find(from []*query.Source, filters []*query.Expr, span query.Span) error {
	spans := []query.Span{from[0].Span}
	if len(from) > 1 || slices.ContainsFunc(filters, func(e *query.Expr) bool { return e.Any(isSubquery) }) {
		spans[0] = span
	}
	s := &selection{outputs: p.outputs(), spans: spans, from: func(b *rewrite.Builder) {
		p.appendSources(b, from)
		appendFilters(b, filters)
	}}
	return p.each(p.appendSelection(p.logical(), s), func(row [][]byte) error {
		found, _ := p.readName(row)
		if p.found[found.id()]++; p.found[found.id()] > 1 {
			return nil
		}
		p.names = append(p.names, found)
		return p.count(row)
	})
}

// dropCondition spares hoisting the tables of a WHERE, which holds for rows that are locked as they were.
func (ch *cteChain) dropCondition(l *link) error {
	where := l.condition()
	if ch.moment == nil || where == nil || !where.Any(isSubquery) || len(ch.reads(l)) == 0 {
		return nil
	}
	unchanged, err := l.lockPinned()
	if unchanged {
		ch.replace(where.Span, func(b *rewrite.Builder) { b.SQL("true") })
	}
	return err
}

// lockPinned locks a link's rows, and reports whether they are as they were found.
func (l *link) lockPinned() (unchanged bool, err error) {
	p, clause := l.pin, l.pin.Dialect.UpdateLock
	if l.write.Kind == query.Delete {
		clause = "FOR UPDATE"
	}
	if clear(p.held); len(p.names) > 0 {
		err = p.lockToWrite(p.names, clause, l.write.Kind == query.Delete)
	}
	alone := len(l.write.From()) == 1 // else a row is found once for each that it joins
	return err == nil && !slices.ContainsFunc(p.names, func(row name) bool {
		return len(p.held[row.stamp]) == 0 || alone && len(p.held[row.stamp]) != p.found[row.id()]
	}), err
}

// checkKeyless fails if a pinned row has changed that nothing but its values could find again.
func (l *link) checkKeyless() error {
	if l.pin == nil || l.pin.key != nil {
		return nil
	}
	unchanged, err := l.lockPinned()
	if err == nil && !unchanged {
		return sqlerr.New(sqlerr.Retry, "could not serialize access: rows of table %q, which has no key, changed during this statement", l.table.Label).
			WithHint("Run the transaction again, or give the table a key.")
	}
	return err
}
