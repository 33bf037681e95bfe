package write

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
)

// search is a look for the rows of a table whose columns hold some tuples.
type search struct {
	*Writer
	table   *schema.Table
	columns []*schema.Column
	// entries reads directory entries. If it is nil, the search asks every shard instead.
	entries func([]*entry) error
	// settles says that it must see each commit that any shard has finished.
	settles bool
}

// each calls f for some of the tuples at a time, with a shard that may have their rows.
func (s search) each(tuples []tuple, f func(at int, tuples []tuple) error) error {
	if s.table.Name.Schema == "" && s.View.Temporary(s.table.Name.Name) {
		return sqlerr.Refuse("Give the temporary table another name.", "a temporary table hides table %q, which a foreign key needs", s.table.Label)
	}
	groups, err := s.distribute(tuples)
	for at := 0; at < len(groups) && err == nil; at++ {
		if len(groups[at]) > 0 && s.settles {
			err = s.settle(at)
		}
		if err == nil {
			err = chunks(groups[at], s.namedAtOnce(groups[at]), func(tuples []tuple) error { return f(at, tuples) })
		}
	}
	return err
}

// namedAtOnce returns how many of the tuples one statement may name. PostgreSQL looks a long list of
// constants up by hash, which matters while a restore has yet to add the indexes. MySQL could lock
// the whole table for one.
func (w *Writer) namedAtOnce(tuples []tuple) int {
	isConstant := func(t tuple) bool { return len(t) == 1 && t[0].form == spelled && t[0].column.Term == nil }
	if w.Dialect.AwaitsInserts || slices.ContainsFunc(tuples, func(t tuple) bool { return !isConstant(t) }) {
		return maxNamed
	}
	return 1 << 15
}

// distribute returns, for each shard, the tuples whose rows it may have.
func (s search) distribute(tuples []tuple) ([][]tuple, error) {
	groups := make([][]tuple, len(s.Databases))
	if !s.table.Sharded() {
		groups[0] = tuples
		return groups, nil
	}
	locators := s.table.Locators()
	usable := slices.IndexFunc(locators, func(l schema.Locator) bool { return covers(s.columns, l.Columns) && (l.Key == nil || s.entries != nil) })
	if usable < 0 {
		return slices.Repeat([][]tuple{tuples}, len(groups)), nil
	}
	l, entries := locators[usable], make([]*entry, len(tuples))
	for i, t := range tuples {
		var key value.Key
		for _, c := range l.Columns {
			key = append(key, t[slices.Index(s.columns, c)].key...)
		}
		if entries[i] = (&entry{part: l.Compute(key)}); l.Key != nil {
			entries[i] = newEntry(s.plan.Catalog, l.Table, l.Key, key)
		}
	}
	if l.Key != nil {
		if err := s.entries(entries); err != nil {
			return nil, err
		}
	}
	for i, t := range tuples {
		at := s.shardOf(entries[i].location())
		groups[at] = append(groups[at], t)
	}
	return groups, nil
}

func covers(all, some []*schema.Column) bool {
	return !slices.ContainsFunc(some, func(c *schema.Column) bool { return !slices.Contains(all, c) })
}

func overlap(a, b []*schema.Column) bool {
	return slices.ContainsFunc(a, func(c *schema.Column) bool { return slices.Contains(b, c) })
}

// lock locks the rows, and returns the keys of the tuples that have one. With first, it stops at
// the first row.
func (s search) lock(tuples []tuple, first bool) (map[string]bool, error) {
	found, limit := map[string]bool{}, s.unlimited()
	if first {
		limit = " LIMIT 1"
	}
	return found, s.each(tuples, func(at int, tuples []tuple) error {
		if first && len(found) > 0 {
			return nil
		}
		b := s.on(at).SQL("SELECT ")
		appendColumns(b, 0, s.columns, s.Keys.ColumnSQL)
		appendAmong(b.SQL(" FROM ", s.table.SQL, " WHERE "), s.columns, tuples)
		rows, err := s.read(at, txn.Lock, b.SQL(limit, " ", s.holderLock(s.columns)))
		for _, row := range rows {
			var key value.Key
			for i, c := range s.columns {
				key, _ = s.Keys.Parse(key, c.Type, row[i])
			}
			found[string(key)] = true
		}
		return denied(s.table, err)
	})
}

var noRight = sqlerr.Condition{Code: "42501"}

// denied explains the server's refusal of work that one database would do with its own rights.
func denied(t *schema.Table, err error) error {
	if err == nil {
		return nil
	}
	if e := sqlerr.From(err); e.Code != noRight.Code && e.Number != 1142 && e.Number != 1143 {
		return err
	}
	return sqlerr.Refuse("Grant SELECT and UPDATE on that table, and DELETE if the key cascades.",
		"a foreign key that crosses shards is enforced with the client's own privileges, which do not suffice for table %q (%v)", t.Label, err)
}

// unseen looks, with shardway's own login, for committed rows that the transaction has not deleted
// or changed, after it has found none itself. Those that row security hides are refused. With
// newer, it also looks for those that its snapshot lacks, and returns the tuple of one.
func (s search) unseen(tuples []tuple, newer bool) (hidden tuple, err error) {
	if err := s.makeComparable(tuples, true); err != nil {
		return nil, err
	}
	own := s.openOwn()
	defer own.Close()
	name, d := s.stmt().Text.Syntax.QuoteString(s.table.SQL), s.Dialect.Unseen
	s.settles = false
	err = s.each(tuples, func(at int, tuples []tuple) error {
		b := s.on(at).SQL("SELECT ")
		b.Fill(d.Secured, func() { b.SQL(name) }).SQL(", ", d.Untouched, ", ", d.Newer)
		mine, err := s.read(at, txn.Lock, b)
		if err != nil || !shard.Record(mine[0]).Bool(0) && !newer {
			return err
		}
		secured := shard.Record(mine[0]).Bool(0)
		b = s.on(at).SQL("SELECT ")
		b.Fill(d.Secured, func() { b.SQL(name) }).SQL(", (SELECT ", d.Intact, " FROM ", s.table.SQL, " WHERE ", string(mine[0][1]), " AND ")
		if appendAmong(b, s.columns, tuples); !secured {
			b.SQL(" AND ", string(mine[0][2]))
		}
		rows := shard.Rows{Codec: s.Codec}
		if _, err := own.Run(at, txn.Read, b.SQL(")").Internal(), &rows); err != nil {
			return err
		}
		switch theirs := shard.Record(rows.Values[0]); {
		case theirs.Bool(0) || secured && theirs[1] != nil:
			return hiddenByPolicy(s.table)
		case theirs.Bool(1):
			hidden = tuples[0]
		case theirs[1] != nil:
			return errNewer()
		}
		return nil
	})
	return hidden, err
}

// checkVisible refuses a table of which row security may hide rows.
func (w *Writer) checkVisible(t *schema.Table, at int) error {
	if !t.RowSecurity {
		return nil
	}
	b := w.on(at).SQL("SELECT ")
	rows, err := w.read(at, txn.Lock, b.Fill(w.Dialect.Unseen.Secured, func() { b.SQL(w.stmt().Text.Syntax.QuoteString(t.SQL)) }))
	if err == nil && shard.Record(rows[0]).Bool(0) {
		return hiddenByPolicy(t)
	}
	return err
}

func hiddenByPolicy(t *schema.Table) error {
	return sqlerr.Refuse("Run it as a user who sees those rows.", "row security hides rows of table %q that a foreign key across shards needs", t.Label)
}

func errNewer() error {
	return sqlerr.New(sqlerr.Retry, "could not serialize access due to concurrent update")
}

// hasOldSnapshot reports whether even a locking read misses the rows of later commits.
func (w *Writer) hasOldSnapshot() bool {
	return !w.Dialect.AwaitsInserts && w.Tx.Options().Isolation == query.RepeatableRead
}
