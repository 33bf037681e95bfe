package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// lockRows returns the rows that it has locked for the query.
func (l *locking) lockRows() ([]candidate, error) {
	limit := l.want
	if !l.Limit.WithTies && slices.ContainsFunc(l.tables, func(t *lockedTable) bool { return t.skips || t.table.RowSecurity }) {
		limit = min(2*limit+spareRows, everyRow)
	}
	for range maxLooks {
		candidates, err := l.look(limit)
		if err != nil {
			return nil, err
		}
		if l.Limit.WithTies {
			l.want = len(candidates)
		}
		rows, changed, err := l.lockAmong(candidates)
		if err != nil || !changed && (len(rows) == l.want || len(candidates) < limit || l.Limit.WithTies) {
			return rows, err
		}
		if !changed {
			limit = min(4*limit, everyRow)
		}
	}
	return nil, keptChanging(l.tables[0].table)
}

func keptChanging(t *schema.Table) error {
	return sqlerr.New(sqlerr.Retry, "rows of table %q kept changing while this statement looked for them", t.Label).WithHint("Run the transaction again.")
}

// look returns the query's first rows, without locking them.
func (l *locking) look(limit int) (candidates []candidate, err error) {
	b, block, width := l.logical(), l.Block, 0
	l.appendWith(b, block.Span, l.OrderBySpan)
	if b.SQL("SELECT "); l.sortsByItems() {
		b.Copy(block.ItemsSpan).SQL(", ")
	}
	for _, t := range l.tables {
		for _, o := range t.outputs() {
			b.Comma(width).Fill(o.template, func() { o.value(b) }).SQL(" AS ", columnName(width))
			width++
		}
	}
	b.SQL(" FROM ").Copy(block.FromSpan).Between(block.WhereSpan.From, block.WhereSpan.To).Between(l.OrderBySpan.From, l.OrderBySpan.To)
	if l.Limit.WithTies {
		b.SQL(" FETCH FIRST ").Int(int64(limit)).SQL(" ROWS WITH TIES")
	} else if limit < everyRow || l.unlimited() != "" {
		b.SQL(" LIMIT ").Int(int64(limit))
	}
	l.size = 0
	err = l.Tx.Latest(func() error {
		return l.each(b, func(row [][]byte) error {
			row = row[len(row)-width:]
			parts, rest := make(candidate, len(l.tables)), row
			for i, t := range l.tables {
				if part, ok := t.readName(rest); ok {
					parts[i] = part
				}
				rest = rest[len(t.key)+1:]
			}
			candidates = append(candidates, parts)
			return l.count(row)
		})
	})
	return candidates, err
}

// lockAmong locks candidates in order until it has enough. It stops early if one has changed that
// it may not skip.
func (l *locking) lockAmong(candidates []candidate) (rows []candidate, changed bool, err error) {
	for len(candidates) > 0 && len(rows) < l.want {
		n := min(l.want-len(rows), len(candidates))
		if n <= maxSingly && l.Dialect.AwaitsInserts {
			n = 1
		}
		next := slices.Clone(candidates[:n])
		for i, t := range l.tables {
			missed, err := t.lockParts(next, i)
			if err != nil || missed && !t.skips {
				return nil, true, err
			}
			next = slices.DeleteFunc(next, func(row candidate) bool { return !t.has(row[i]) })
		}
		rows, candidates = append(rows, next...), candidates[n:]
	}
	return rows, false, nil
}

func (t *lockedTable) has(part name) bool { return part.stamp == "" || len(t.held[part.stamp]) > 0 }

// lockParts locks the table's parts of rows, and reports whether one was not as it had been read.
// One that it has missed before is locked by another client, or hidden by a policy.
func (t *lockedTable) lockParts(rows []candidate, i int) (missed bool, err error) {
	var parts []name
	for _, row := range rows {
		if part := row[i]; !t.has(part) && (!t.missed[part.stamp] || !t.skips && !t.table.RowSecurity) {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return false, nil
	}
	err = t.lock(parts, t.clause, t.skips)
	for _, part := range parts {
		if !t.has(part) {
			t.missed[part.stamp], missed = true, true
		}
	}
	return missed, err
}
