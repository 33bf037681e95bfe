package write

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

const (
	lockRemedy = "Select the keys first, then lock those rows by key."
	// spareRows is how many more rows than it needs a read with SKIP LOCKED looks at first.
	spareRows = 32
	// maxLooks bounds how often a locking read looks for rows.
	maxLooks = 1000
	// maxSingly is how many rows of a read are locked one by one, which takes no lock on a gap.
	maxSingly = 200
	// everyRow is the count of a read without a limit.
	everyRow = math.MaxInt32
)

// locking is a query with a locking clause whose rows no single shard can choose. It reads their
// keys without locks, and locks them in order, checking that each is as it was read, until it has
// enough. The query is then restricted to those rows.
type locking struct {
	*composite
	*query.Query
	// clauses is its locking clauses, or those of the query around it.
	clauses query.Span
	tables  []*lockedTable
	// want is how many rows it returns or skips by OFFSET; one server locks both.
	want int
}

// lockedTable is a table whose rows a query locks.
type lockedTable struct {
	*naming
	clause string
	skips  bool
}

// candidate is a row of the query: the name of each table's part, which is empty if an outer join made it up.
type candidate []name

// runLocked locks the rows of the statement's locking queries, inner ones first, and runs what is left.
func (c *composite) runLocked(sink shard.Sink) (result shard.Result, err error) {
	queries := slices.DeleteFunc(slices.Clone(c.Queries), func(q *query.Query) bool { return q.Locking.Empty() })
	slices.SortFunc(queries, func(a, b *query.Query) int { return cmp.Or(int(a.Span.To-b.Span.To), int(b.Span.From-a.Span.From)) })
	settled := false
	for _, q := range queries {
		if settled, err = (&locking{composite: c, Query: q, clauses: q.Locking}).run(); err != nil {
			return result, err
		}
	}
	run := func() (err error) {
		result, err = c.Host.Run(c.logical().Copy(c.tree.Span).Request(), sink)
		return err
	}
	if settled {
		err = c.Tx.Latest(run)
	} else {
		err = run()
	}
	return result, err
}

// run reports whether the statement now reads nothing but rows that it has locked.
func (l *locking) run() (settled bool, err error) {
	if inner := l.inheritor(); inner != nil {
		_, err := (&locking{composite: l.composite, Query: inner, clauses: l.clauses}).run()
		l.stmt().Replace(l.Locking, "")
		return false, err
	}
	if obstacle := l.findTables(); obstacle != "" {
		if l.Dialect.AwaitsInserts { // InnoDB too locks every row that it reads for such a query
			return false, nil
		}
		return false, sqlerr.Refuse(lockRemedy, "a locking read that spans shards cannot %s", obstacle)
	}
	var rows []candidate
	if len(l.tables) > 0 {
		if err = l.findWant(); err == nil {
			rows, err = l.lockRows()
		}
		if err != nil || l.listKeys(rows) {
			return false, err
		}
		if l.keepTo(rows); len(rows) == 0 { // it keeps its clause, so that a shard checks the right to lock
			return false, nil
		}
	}
	settled = l.tree.Query == l.Query && len(l.Queries) == 1 && len(l.tables) == len(l.tree.Tables)
	if settled || !l.Dialect.AwaitsInserts { // else only a locking read sees the rows as they are now
		l.stmt().Replace(l.Locking, "")
	}
	return settled, nil
}

// inheritor returns the query's only source if PostgreSQL would lock all the rows of that, or nil.
func (l *locking) inheritor() (inner *query.Query) {
	b := l.Block
	switch {
	case l.Dialect.AwaitsInserts || l.says("OF"):
	case b == nil && len(l.Operands) == 1 && l.Limit.Span.Empty():
		inner = l.Operands[0]
	case b != nil && len(b.From) == 1 && b.From[0].Query != nil && l.Limit.Span.Empty() && (b.Where == nil || !b.From[0].Query.Limit.Span.Empty()):
		inner = b.From[0].Query
	}
	return inner
}

// says reports whether the locking clauses have a keyword.
func (l *locking) says(word string) bool {
	for at := l.clauses.From; at < l.clauses.To; at++ {
		if l.text.Is(at, word) {
			return true
		}
	}
	return false
}

// findTables sets l.tables, or returns what keeps the rows from being named.
func (l *locking) findTables() (obstacle string) {
	b := l.Block
	switch {
	case b == nil:
		return "have its locking clause outside brackets"
	case l.Limit.WithTies && l.says("SKIP"):
		return "have both WITH TIES and SKIP LOCKED"
	case l.mayBeCorrelated(l.Query):
		return "be a correlated subquery"
	case l.Dialect.AwaitsInserts && (l.foldsRows() || len(l.tablesIn(l.Span, func(t *schema.Table) bool { return t == nil })) > 0):
		return "fold rows, or read a temporary table"
	}
	for _, s := range query.Leaves(b.From...) {
		clause, skips := l.text.LockingFor(l.clauses, s.Label())
		hasTables := len(l.tablesIn(s.Span, func(t *schema.Table) bool { return t != nil })) > 0
		switch t := l.plan.Tables[s]; {
		case clause == "" || !hasTables || s.Kind == query.FunctionSource || s.Kind == query.QuerySource && l.Dialect.AwaitsInserts:
		case t == nil || t.View && (l.Dialect.AwaitsInserts || !t.Sharded()) || len(s.Columns) > 0 || s.Sampled || t.NamingKey() == nil && !joinsInner(b.From, s):
			return "lock the rows of " + strconv.Quote(s.Label()) + ", which it cannot name by key"
		default:
			deciding := []query.Span{b.FromSpan, b.WhereSpan, l.OrderBySpan}
			if l.sortsByItems() {
				deciding = append(deciding, b.ItemsSpan)
			}
			l.tables = append(l.tables, &lockedTable{naming: l.newNaming(s, deciding...), clause: clause, skips: skips})
		}
	}
	return ""
}

// foldsRows reports whether a row of the result can stand for several of the tables'.
func (l *locking) foldsRows() bool {
	b := l.Block
	return !b.Distinct.Empty() || len(b.GroupBy) > 0 || b.Having != nil || slices.ContainsFunc(l.tree.Calls, func(call *query.Expr) bool {
		return l.plan.Catalog.Functions[call.Name].Aggregate && within(call.Span, b.ItemsSpan, l.OrderBySpan) &&
			!slices.ContainsFunc(l.Queries, func(q *query.Query) bool {
				return q != l.Query && l.Span.Contains(q.Span) && q.Span.Contains(call.Span)
			})
	})
}

// sortsByItems reports whether ORDER BY may name an item of the select list.
func (l *locking) sortsByItems() bool {
	return slices.ContainsFunc(l.OrderBy, func(o query.Order) bool {
		return o.Ordinal > 0 || o.Expr.Any(func(e *query.Expr) bool {
			if e.Kind != query.Column || e.Table != "" {
				return false
			}
			from := l.Block.From
			t := l.plan.Tables[from[0]]
			return len(from) > 1 || t == nil || t.Column(e.Name) == nil || slices.ContainsFunc(l.Block.Items, func(item query.Item) bool { return item.Alias != "" })
		})
	})
}

func (l *locking) findWant() error {
	count, err := l.number(l.Limit.Count, everyRow)
	if err != nil {
		return err
	}
	if l.Limit.One {
		count = 1
	}
	if l.Limit.Span.Empty() && l.tree.Query == l.Query && l.Tx.Settings().SelectLimit {
		if count, err = l.ask(l.logical().SQL("SELECT CONCAT(@@sql_select_limit) LIMIT 1"), everyRow); err != nil {
			return err
		}
	}
	offset, err := l.number(l.Limit.Offset, 0)
	if count > 0 {
		l.want = min(count+offset, everyRow)
	}
	return err
}

// number returns the value of a LIMIT or an OFFSET.
func (l *locking) number(e *query.Expr, absent int) (int, error) {
	if e == nil {
		return absent, nil
	}
	if d := l.Binder.Datum(e, &value.Type{}); d.Kind == value.Integer || l.Dialect.AwaitsInserts {
		return rowCount(d.Data, absent), nil
	}
	b := l.logical()
	l.appendWith(b, e.Span)
	return l.ask(b.SQL("SELECT CAST((").Copy(e.Span).SQL(") AS bigint)"), absent)
}

func (l *locking) ask(b *rewrite.Builder, absent int) (n int, err error) {
	err = l.each(b, func(row [][]byte) error {
		n = rowCount(row[0], absent)
		return nil
	})
	return n, err
}

// rowCount takes a negative count for none; the query then raises the error.
func rowCount(digits []byte, absent int) int {
	if digits == nil {
		return absent
	}
	n, _ := strconv.ParseInt(string(digits), 10, 32)
	return int(max(n, 0))
}

// namesOf returns a table's parts of rows, and whether an outer join made one up.
func namesOf(rows []candidate, i int) (parts []name, padded bool) {
	for _, row := range rows {
		if padded = padded || row[i].stamp == ""; row[i].stamp != "" {
			parts = append(parts, row[i])
		}
	}
	return parts, padded
}

// keepTo restricts the query to the locked rows. Those of a lone table are known to meet its
// condition, which need not hold a second time, unless a subquery was read past the snapshot.
func (l *locking) keepTo(rows []candidate) {
	block := l.Block
	if len(block.From) > 1 || block.From[0] != l.tables[0].mention || l.Dialect.AwaitsInserts && block.Where.Any(isSubquery) {
		l.restrict(block.WhereSpan, func(b *rewrite.Builder) { l.appendLocked(b, rows) })
		return
	}
	l.stmt().Substitute(block.WhereSpan, func(b *rewrite.Builder) { l.appendLocked(b.SQL("WHERE "), rows) })
}

// appendLocked appends a condition that only the locked rows meet.
func (l *locking) appendLocked(b *rewrite.Builder, rows []candidate) {
	for i, t := range l.tables {
		parts, padded := namesOf(rows, i)
		if t.appendAmong(b.SQL(pickWord(i, "(", " AND (")), parts); padded {
			t.own(t.key[0])(b.SQL(" OR "))
			b.SQL(" IS NULL")
		}
		b.SQL(")")
	}
}

// listKeys turns "x IN (SELECT key ... FOR UPDATE)" into a list of constants, by which the statement
// can be routed. It reports whether the query is of that kind.
func (l *locking) listKeys(rows []candidate) bool {
	t, items := l.tables[0], l.Block.Items
	if len(items) != 1 || len(l.tree.Tables) == 1 || l.Limit.Offset != nil || len(t.key) != 1 || len(l.Block.From) != 1 || l.Block.From[0] != t.mention {
		return false
	}
	compared := slices.ContainsFunc(l.Exprs, func(e *query.Expr) bool {
		return len(e.Args) == 2 && e.Args[1].Query == l.Query && (e.Kind == query.In && len(rows) > 0 && l.text.Is(e.Args[0].Span.To, "IN") || e.Kind == query.Equal && len(rows) == 1)
	})
	if e := items[0].Expr; !compared || e.Kind != query.Column || e.Name != t.key[0].Folded || t.key[0].Type.Bits == 0 && t.key[0].Type.Family != value.UUID {
		return false
	}
	l.replace(l.Span, func(b *rewrite.Builder) {
		for i, row := range rows {
			b.Comma(i).SQL(row[0].key[0])
		}
	})
	return true
}
