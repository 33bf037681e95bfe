package write

import (
	"bytes"
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// keyOverhead is about what it takes to remember a key, besides its text.
const keyOverhead = 64

var (
	errTooManyKeys = errors.New("the keys exceed gather_limit")
	errRowsGone    = errors.New("some of the rows have gone")
)

// spanning is an UPDATE or DELETE of several shards under READ COMMITTED, where each shard by
// itself would see its own moment. It reads its rows' keys at one moment, and writes those of them
// that still meet its condition. If some have gone, which may be to another shard, it starts over.
type spanning struct {
	*Writer
	*query.Change
	shards []int
	key    []*schema.Column
	// unique says that the key names one row; otherwise it names the rows that move together.
	unique bool
	size   int64
}

// keyList is the keys of one shard's rows, as SQL.
type keyList struct {
	plain    []byte // a list of constants, or of rows of them
	nullable []byte // conditions, each after OR
	rows     uint64
}

// changeSeveral runs a statement that needs no row of one shard on another.
func (w *Writer) changeSeveral(shards []int, sink shard.Sink) (shard.Result, error) {
	// The parents that a cascade comes from are locked, so their children cannot move.
	if !w.isReadCommitted() || w.current != nil {
		return w.changeOn(shards, nil, sink)
	}
	s := spanning{Writer: w, Change: w.plan.Tree.Change, shards: shards}
	if s.chooseKey(); len(s.key) > 0 {
		if result, err := s.run(sink); !errors.Is(err, errTooManyKeys) {
			return result, err
		}
	}
	return w.changeBehindGates(shards, sink)
}

// changeBehindGates holds other commits back, and fails if the write takes so long that one passes.
func (w *Writer) changeBehindGates(shards []int, sink shard.Sink) (result shard.Result, err error) {
	for _, at := range shards {
		if err := w.Tx.With(at, txn.Lock, func(shard.Conn) error { return nil }); err != nil {
			return result, err
		}
	}
	err = w.Tx.BehindGates(shards, func() (err error) {
		result, err = w.changeOn(shards, nil, sink)
		return err
	})
	return result, err
}

// chooseKey finds columns that the statement leaves alone. There are none if its condition cannot
// be evaluated twice.
func (s *spanning) chooseKey() {
	t := s.plan.Target
	assigned := func(c *schema.Column) bool {
		return slices.ContainsFunc(s.Set, func(a query.Assignment) bool { return a.Column == c.Folded })
	}
	if s.key = t.NamingKey(); s.key == nil || slices.ContainsFunc(s.key, assigned) {
		s.key = t.Placement.Key
	} else {
		s.unique = true
	}
	if s.choosesAtRandom() || slices.ContainsFunc(s.key, assigned) || t.RowSecurity && s.Where == nil {
		s.key = nil
	} else if c := t.Placement.Column; c != nil {
		s.key = append([]*schema.Column{c}, s.key...)
	}
}

func (s *spanning) run(sink shard.Sink) (result shard.Result, err error) {
	lists, err := s.readKeys()
	if err != nil {
		return result, err
	}
	// Where a first try leaves no trace, it saves locking the rows beforehand.
	if s.ReturningSpan.Empty() && !s.plan.Target.Triggers && len(s.plan.Stateful) == 0 {
		err = s.Tx.Try(func() (err error) {
			if result, err = s.write(lists, sink); err == nil && matched(result) < countRows(lists) {
				return errRowsGone
			}
			return err
		})
		if !errors.Is(err, errRowsGone) {
			return result, err
		}
	}
	for range maxChases {
		locked, err := s.lockKeys(lists)
		if err == nil && countRows(locked) >= countRows(lists) {
			return s.write(lists, sink)
		}
		if err == nil {
			lists, err = s.readKeys()
		}
		if err != nil {
			return result, err
		}
	}
	return result, keptChanging(s.plan.Target)
}

func countRows(lists []keyList) (rows uint64) {
	for _, list := range lists {
		rows += list.rows
	}
	return rows
}

func (s *spanning) holders(lists []keyList) []int {
	return slices.DeleteFunc(slices.Clone(s.shards), func(at int) bool { return lists[at].rows == 0 })
}

func (s *spanning) write(lists []keyList, sink shard.Sink) (shard.Result, error) {
	shards := s.holders(lists)
	if len(shards) == 0 { // the shard still checks the statement, and describes its result
		shards = []int{s.Host.AnyShard()}
	}
	return s.changeOn(shards, func(b *rewrite.Builder, at int) {
		s.appendWhere(b.Between(0, s.WhereSpan.From), &lists[at])
		b.Between(s.WhereSpan.To, s.stmt().Text.All().To)
	}, sink)
}

func (s *spanning) appendColumn(b *rewrite.Builder, c *schema.Column) {
	b.SQL(s.stmt().Text.Syntax.QuoteName(s.plan.Written.Label()), ".", c.SQL)
}

// readKeys returns the keys of the statement's rows, by shard.
func (s *spanning) readKeys() ([]keyList, error) {
	return s.selectKeys(s.shards, txn.Read, func(b *rewrite.Builder, _ int) {
		for i, source := range s.From {
			b.Comma(i).Copy(source.Span)
		}
		b.Between(s.WhereSpan.From, s.WhereSpan.To).SQL(s.unlimited())
	})
}

// lockKeys locks the rows of lists, and returns the keys of those that are still there.
func (s *spanning) lockKeys(lists []keyList) ([]keyList, error) {
	return s.selectKeys(s.holders(lists), txn.Lock, func(b *rewrite.Builder, at int) {
		if b.Copy(s.plan.Written.Span); isSingleTable(s.Change) {
			s.appendWhere(b, &lists[at])
		} else {
			s.appendKeys(b.SQL(" WHERE "), &lists[at])
		}
		b.SQL(s.unlimited(), " ", s.Dialect.UpdateLock)
	})
}

// selectKeys reads keys by a query, of which from writes what follows FROM.
func (s *spanning) selectKeys(shards []int, access txn.Access, from func(b *rewrite.Builder, at int)) ([]keyList, error) {
	parts := make([]txn.Part, len(shards))
	for i, at := range shards {
		b := s.part(at)
		if s.With != nil {
			b.Between(s.With.Span.From, s.With.Span.To)
		}
		b.SQL("SELECT ")
		for j, c := range s.key {
			b.Comma(j).Fill(s.constantOf(c), func() { s.appendColumn(b, c) })
		}
		from(b.SQL(" FROM "), at)
		parts[i] = txn.Part{Shard: at, Request: b.Internal()}
	}
	lists := make([]keyList, len(s.Databases))
	s.size = 0
	return lists, s.Tx.RunAll(access, parts, func(conns []shard.Conn) error {
		for i, c := range conns {
			if _, err := shard.Relay(c, s.collect(&lists[shards[i]])); err != nil {
				return err
			}
		}
		return nil
	})
}

// collect returns a sink that adds the keys of one shard's rows to its list.
func (s *spanning) collect(list *keyList) shard.Sink {
	seen, single := map[string]bool{}, isSingleTable(s.Change)
	return s.eachRow(func(row [][]byte) error {
		key := bytes.Join(row, []byte{','})
		if !s.unique || !single {
			if seen[string(key)] {
				if single { // otherwise a join may have repeated the row
					list.rows++
				}
				return nil
			}
			seen[string(key)], s.size = true, s.size+keyOverhead
		}
		if s.size += int64(len(key)) + 2; s.size > s.Shared.Limit() {
			return errTooManyKeys
		}
		list.rows++
		s.addKey(list, row)
		return nil
	})
}

func (s *spanning) addKey(list *keyList, row [][]byte) {
	isNull := func(v []byte) bool { return string(v) == "NULL" }
	b := s.logical()
	if slices.ContainsFunc(row, isNull) {
		for i, v := range row {
			s.appendColumn(b.SQL(pickWord(i, " OR ", " AND ")), s.key[i])
			if isNull(v) {
				b.SQL(" IS NULL")
			} else {
				b.SQL(" = ", string(v))
			}
		}
		list.nullable = append(list.nullable, b.Internal().SQL...)
		return
	}
	b.Comma(len(list.plain))
	for i, v := range row {
		switch {
		case len(row) == 1:
			b.SQL(string(v))
		case len(list.plain) == 0: // the first row gives the list its types
			b.SQL(pickWord(i, "(", ", ")).Fill(s.Dialect.Typed(s.key[i].Type), func() { b.SQL(string(v)) })
		default:
			b.SQL(pickWord(i, "(", ", "), string(v))
		}
	}
	if len(row) > 1 {
		b.SQL(")")
	}
	list.plain = append(list.plain, b.Internal().SQL...)
}

// appendWhere appends the statement's WHERE clause, restricted to the rows of a list.
func (s *spanning) appendWhere(b *rewrite.Builder, list *keyList) {
	if where := s.WhereSpan; where.Empty() {
		b.SQL(" WHERE ")
	} else {
		edits := s.stmt().Edits
		s.stmt().Edits = slices.Clone(edits)
		s.stmt().OpenWhere(where.From)
		b.Between(where.From, where.To).SQL(") AND ")
		s.stmt().Edits = edits
	}
	s.appendKeys(b, list)
}

func (s *spanning) appendKeys(b *rewrite.Builder, list *keyList) {
	b.SQL("(")
	if len(list.plain) == 0 {
		b.SQL("1 = 0")
	} else {
		for i, c := range s.key {
			s.appendColumn(b.SQL(pickWord(i, "(", ", ")), c)
		}
		if b.SQL(") IN ("); len(s.key) > 1 {
			b.SQL(s.Dialect.RowList)
		}
		b.SQL(string(list.plain), ")")
	}
	b.SQL(string(list.nullable), ")")
}
