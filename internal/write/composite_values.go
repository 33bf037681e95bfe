package write

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// maxValues is about the most bytes of rows in one INSERT that stands for a part of a larger one.
const maxValues = 256 << 10

// valueList is the rows of an INSERT, as constants.
type valueList struct {
	*composite
	table   *schema.Table
	insert  *query.InsertStmt
	columns []*schema.Column
	// parts is lists of rows, of about maxValues bytes each.
	parts [][]byte
	rows  uint64
	// givesIDs says that the first row has its own value for the identity column.
	givesIDs bool
	// keys holds a digest of each row's values in the columns of ON CONFLICT.
	keys map[uint64]bool
}

// findColumns works out which columns a query fills.
func (v *valueList) findColumns(rows fragment, spans []query.Span) error {
	for _, name := range v.insert.Columns {
		v.columns = append(v.columns, v.table.Column(name))
	}
	if v.columns != nil && !slices.Contains(v.columns, nil) {
		return nil
	}
	if v.columns = appendVisible(nil, v.table); v.Dialect.AutoIncrement {
		return nil // the server has accepted the statement, so it fills them all
	}
	names, err := v.describe(rows, spans...)
	if v.columns = v.columns[:min(len(v.columns), len(names))]; err == nil && len(names) == 0 {
		return sqlerr.Refuse("Give it a column.", "a query without columns cannot fill table %q", v.table.Label)
	}
	return err
}

// inlineSelected makes MySQL's conflict clause read the new row's columns in place of the query's.
func (v *valueList) inlineSelected(rows fragment, spans []query.Span) error {
	conflict, q := v.insert.Conflict, v.insert.Query
	if conflict == nil || !v.Dialect.InOrder {
		return nil
	}
	for _, e := range v.Exprs {
		if e.Kind != query.Column || !conflict.Span.Contains(e.Span) || v.isProvided(e) || v.isOwn(v.insert.Target, e) {
			continue
		}
		at := -1
		if b := q.Block; b != nil && len(b.Items) == len(v.columns) {
			at = slices.IndexFunc(b.Items, func(item query.Item) bool {
				return item.Expr.Kind == query.Column && item.Expr.Name == e.Name && (e.Table == "" || item.Expr.Table == "" || item.Expr.Table == e.Table)
			})
		} else if b != nil && len(b.Items) == 1 && len(query.Leaves(b.From...)) == 1 {
			names, err := v.describe(rows, spans...)
			if at = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, e.Name) }); err != nil {
				return err
			}
		}
		if at < 0 {
			return sqlerr.Refuse("Insert that value too, or use VALUES(column).",
				"ON DUPLICATE KEY UPDATE on table %q can read only those columns of the SELECT that are inserted", v.table.Label)
		}
		v.stmt().Replace(e.Span, "VALUES("+v.columns[at].SQL+")")
	}
	return nil
}

// add takes a row of constants.
func (v *valueList) add(row [][]byte) error {
	if at := slices.Index(v.columns, v.table.Identity); v.rows == 0 && at >= 0 {
		v.givesIDs = string(row[at]) != "NULL" && string(row[at]) != "0"
	}
	if last := len(v.parts) - 1; last < 0 || len(v.parts[last]) > maxValues {
		v.parts = append(v.parts, nil)
	}
	part, separator := v.parts[len(v.parts)-1], byte('(')
	if len(part) > 0 {
		part = append(part, ',')
	}
	for i, constant := range row {
		if constant == nil {
			return tooLarge(v.columns[i])
		}
		part, separator = append(append(part, separator), constant...), ','
	}
	v.parts[len(v.parts)-1] = append(part, ')')
	v.rows++
	v.noteKey(row)
	return v.count(row)
}

func (v *valueList) noteKey(row [][]byte) {
	if v.insert.Conflict == nil || len(v.insert.Conflict.Columns) == 0 {
		return
	}
	digest := xxhash.New()
	for i, c := range v.columns {
		if slices.Contains(v.insert.Conflict.Columns, c.Folded) {
			_, _ = digest.Write(row[i]) // it never fails
		}
	}
	if v.keys == nil {
		v.keys = map[uint64]bool{}
	}
	v.keys[digest.Sum64()] = true
}

// mayRepeat reports whether two rows of an upsert could meet the same row, which PostgreSQL rejects.
func (v *valueList) mayRepeat() bool {
	conflict := v.insert.Conflict
	return conflict != nil && len(conflict.Set) > 0 && (uint64(len(v.keys)) < v.rows || slices.ContainsFunc(conflict.Columns, func(name string) bool {
		c := v.table.Column(name)
		spelledOneWay := c.Type.Bits > 0 || c.Type.Family == value.UUID || c.Type.Family == value.Date || c.Type.Name == "text" || c.Type.Name == "varchar"
		return !spelledOneWay || slices.ContainsFunc(conflict.Set, func(a query.Assignment) bool { return a.Column == name })
	}))
}

// maySplit reports whether several statements do what one would.
func (v *valueList) maySplit() bool {
	readsTables := slices.ContainsFunc(v.tree.Tables, func(s *query.Source) bool { return v.insert.Tail.Contains(s.Span) })
	return !readsTables && (v.Dialect.InOrder || !refersTo(v.table, v.table) && !v.mayRepeat())
}

// send inserts the rows. head appends the statement up to its list of columns.
func (v *valueList) send(head fragment, sink shard.Sink) (total shard.Result, err error) {
	tail := v.insert.Tail
	if v.rows == 0 { // the shard still checks the statement, and describes its result
		at := v.holderOf(v.table)
		b := v.appendHead(v.on(at), head).SQL("SELECT ", strings.Repeat(", NULL", len(v.columns))[2:])
		return v.Tx.Run(at, txn.Write, b.SQL(" LIMIT 0").Between(tail.From, tail.To).Request(), sink)
	}
	if len(v.parts) > 1 && !v.maySplit() {
		v.parts = [][]byte{bytes.Join(v.parts, []byte{','})}
	}
	v.selected = true
	defer func() { v.selected = false }()
	var firstID uint64
	once := &headerOnce{Sink: sink}
	for i, part := range v.parts {
		b := v.appendHead(v.logical(), head).SQL("VALUES ", string(part))
		result, err := v.Host.Run(b.Between(tail.From, tail.To).Request(), once)
		if v.rows == 1 && v.table.Placement == nil && v.warnsInMany(err, v.insert.Ignore) { // the writer has not seen it
			b = v.appendHead(v.logical(), head).SQL("SELECT ", string(part[1:len(part)-1]), " ")
			result, err = v.Host.Run(b.Between(tail.From, tail.To).Request(), once)
		}
		if err != nil {
			return total, err
		}
		if v.Dialect.AutoIncrement && result.Info.Kind == shard.NoInfo {
			result.Info = infoOfOne(result, v.insert.Ignore)
		}
		total.Add(result)
		firstID, v.parts[i] = cmp.Or(firstID, result.InsertID), nil
	}
	if len(v.parts) > 1 && firstID != 0 && !v.givesIDs && v.insert.Conflict == nil {
		total.InsertID = firstID
		v.Host.Generated(v.table.Identity.Sequence, int64(firstID))
	}
	return total, nil
}

func (v *valueList) appendHead(b *rewrite.Builder, head fragment) *rewrite.Builder {
	head(b)
	for i, c := range v.columns {
		b.SQL(pickWord(i, " (", ", "), c.SQL)
	}
	if b.SQL(") "); v.insert.Overriding != "" {
		b.SQL("OVERRIDING ", v.insert.Overriding, " VALUE ")
	}
	return b
}
