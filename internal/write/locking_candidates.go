package write

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// maxConfirms bounds the looks for rows that were added meanwhile, which a stream of inserts would keep going.
const maxConfirms = 100

// lockRows returns the rows that it has locked for the query.
func (l *locking) lockRows() ([]candidate, error) {
	limit := l.want
	for _, t := range l.tables {
		if l.starts != nil {
			t.naming = l.lockedNaming(t.mention)
		}
	}
	if !l.Limit.WithTies && slices.ContainsFunc(l.tables, func(t *lockedTable) bool { return t.skips || t.table.RowSecurity }) {
		limit = min(2*limit+spareRows, everyRow)
	}
	waits := !slices.ContainsFunc(l.tables, func(t *lockedTable) bool { return t.skips })
	for looks := range maxLooks {
		if waits && l.Tx.LooksAtUncommitted() {
			if err := l.awaitWriters(); err != nil {
				return nil, err
			}
		}
		candidates, err := l.look(limit, l.Tx.Latest)
		if err != nil {
			return nil, err
		}
		if l.Limit.WithTies {
			l.want = len(candidates)
		}
		// InnoDB's gap locks keep a row from being added before those that a read waits for. Without
		// them, the rows are sure to be the first only if they were locked before the look.
		overtaken := waits && l.Tx.LooksAside() && looks < maxConfirms && !l.drawsRows() && slices.ContainsFunc(candidates, l.lacks)
		rows, changed, err := l.lockAmong(candidates)
		switch {
		case err != nil:
			return nil, err
		case changed && l.starts != nil:
			return nil, &staleMoment{table: l.tables[0].table}
		case changed || overtaken:
		case len(rows) == l.want || len(candidates) < limit || l.Limit.WithTies:
			return rows, nil
		default:
			limit = min(4*limit, everyRow)
		}
	}
	return nil, keptChanging(l.tables[0].table)
}

// lacks reports whether a part of a row is not locked yet.
func (l *locking) lacks(row candidate) bool {
	for i, t := range l.tables {
		if !t.has(row[i]) {
			return true
		}
	}
	return false
}

// drawsRows reports whether two looks at equal data may give different rows.
func (l *locking) drawsRows() bool {
	return l.want < everyRow && len(l.OrderBy) == 0 || l.isVolatile(l.Span)
}

// awaitWriters locks the query's first committed rows. It so waits for a transaction that has taken
// one out of the query's condition, and may yet roll back.
func (l *locking) awaitWriters() error {
	for limit := l.want; !l.isVolatile(l.Span); {
		candidates, err := l.look(limit, l.Tx.LatestCommitted)
		if err != nil {
			return err
		}
		kept := 0
		for rest := candidates; len(rest) > 0 && kept < l.want; {
			next := rest[:l.stride(l.want-kept, len(rest))]
			for i, t := range l.tables {
				untried := slices.DeleteFunc(slices.Clone(next), func(row candidate) bool { return t.missed[row[i].stamp] })
				if _, err := t.lockParts(untried, i); err != nil {
					return err
				}
			}
			kept, rest = kept+len(slices.DeleteFunc(slices.Clone(next), l.lacks)), rest[len(next):]
		}
		if kept == l.want || len(candidates) < limit {
			break
		}
		limit = min(4*limit, everyRow)
	}
	return nil
}

// stride returns how many rows to lock at once.
func (l *locking) stride(wanted, left int) int {
	if n := min(wanted, left); n > maxSingly || !l.Dialect.AwaitsInserts {
		return n
	}
	return 1
}

func keptChanging(t *schema.Table) error {
	return sqlerr.New(sqlerr.Retry, "rows of table %q kept changing while this statement looked for them", t.Label).WithHint("Run the transaction again.")
}

// look returns the query's first rows, without locking them.
func (l *locking) look(limit int, through func(steps func() error) error) (candidates []candidate, err error) {
	b, block, width := l.logical(), l.Block, 0
	l.appendWith(b, block.Span, l.OrderBySpan)
	if b.SQL("SELECT "); l.sortsByItems() {
		b.Copy(block.ItemsSpan).SQL(", ")
	}
	for _, t := range l.tables {
		for _, o := range t.outputs() {
			o.appendTo(b.Comma(width)).SQL(" AS ", columnName(width))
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
	err = through(func() error {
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
		n := l.stride(l.want-len(rows), len(candidates))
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
