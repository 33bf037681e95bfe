package write

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// maxLocked is how many rows one request locks by key.
const maxLocked = 5000

// naming tells apart the rows of one mention of a table, and the versions of each.
type naming struct {
	*composite
	mention *query.Source
	table   *schema.Table
	key     []*schema.Column // nil if only the stamp tells rows apart
	stamped []*schema.Column
	held    locks
	// missed is the stamps that could not be locked.
	missed map[string]bool
}

// name is one version of a row.
type name struct {
	key []string // as constants
	// stamp is a digest of the key and of the columns that the statement reads. While it stays
	// the same, so does what the statement makes of the row.
	stamp string
}

// id is the same for all versions of a row that has a key.
func (n name) id() string {
	if n.key == nil {
		return n.stamp
	}
	return strings.Join(n.key, ",")
}

// newNaming returns a naming whose stamps cover the columns that spans read.
func (c *composite) newNaming(mention *query.Source, spans ...query.Span) *naming {
	t := c.plan.Tables[mention]
	n := &naming{composite: c, mention: mention, table: t, key: t.NamingKey(), held: locks{}, missed: map[string]bool{}}
	if n.key != nil && t.Sharded() && t.Placement.Column != nil {
		n.key = append([]*schema.Column{t.Placement.Column}, n.key...)
	}
	mentioned := c.mentioned(mention.Label(), spans...)
	for _, column := range t.Columns {
		if n.key == nil || slices.Contains(n.key, column) || mentioned(column.Folded) && !column.Invisible {
			n.stamped = append(n.stamped, column)
		}
	}
	return n
}

func (n *naming) own(column *schema.Column) fragment { return n.column(n.mention.Label(), column.SQL) }

// keyOutputs returns what readKey reads.
func (n *naming) keyOutputs() (outputs []output) {
	for _, column := range n.key {
		outputs = append(outputs, output{n.constantOf(column), n.own(column)})
	}
	return outputs
}

// outputs returns what readName reads.
func (n *naming) outputs() []output { return append(n.keyOutputs(), output{value.Hole, n.appendStamp}) }

// readKey reads the start of a row. It reports false for a row that an outer join made up.
func (n *naming) readKey(row [][]byte) (found name, ok bool) {
	for _, constant := range row[:len(n.key)] {
		found.key = append(found.key, string(constant))
	}
	return found, !slices.Contains(found.key, "NULL")
}

func (n *naming) readName(row [][]byte) (found name, ok bool) {
	found, ok = n.readKey(row)
	found.stamp = string(row[len(n.key)])
	return found, ok
}

func (n *naming) appendStamp(b *rewrite.Builder) {
	b.SQL("MD5(CONCAT(")
	for i, column := range n.stamped {
		if b.SQL(pickWord(i, "", ", ',', ")); i%32 == 31 {
			b.SQL("CONCAT(") // PostgreSQL's calls take 100 arguments
		}
		b.Fill(n.Dialect.Printed(column.Type), func() { n.own(column)(b) })
	}
	b.SQL(strings.Repeat(")", len(n.stamped)/32), "))")
}

// appendAmong appends a condition that finds the rows with the given names, in any version.
func (n *naming) appendAmong(b *rewrite.Builder, names []name) {
	if len(names) == 0 || n.key == nil {
		n.appendStamps(b, names)
		return
	}
	for i, column := range n.key {
		n.own(column)(b.SQL(pickWord(i, "(", ", ")))
	}
	b.SQL(") IN (")
	typed := len(n.key) > 1 && len(names) > maxNamed
	if typed {
		b.SQL(n.Dialect.RowList)
	}
	for i, row := range names {
		if b.Comma(i); len(n.key) == 1 {
			b.SQL(row.key[0])
			continue
		}
		for j, constant := range row.key {
			if b.SQL(pickWord(j, "(", ", ")); typed && i == 0 { // the first row gives the list its types
				b.Fill(n.Dialect.Typed(n.key[j].Type), func() { b.SQL(constant) })
			} else {
				b.SQL(constant)
			}
		}
		b.SQL(")")
	}
	b.SQL(")")
}

// selectAmong returns a query for the rows with the given names, which copies none of the client's text.
func (n *naming) selectAmong(outputs []output, names []name) *selection {
	return &selection{outputs: outputs, from: func(b *rewrite.Builder) {
		n.appendAmong(b.SQL(" FROM ", n.table.SQL, " AS ", n.quote(n.mention.Label()), " WHERE "), names)
	}}
}

// appendStamps appends a condition that finds the rows with the given names, if they have not changed.
func (n *naming) appendStamps(b *rewrite.Builder, names []name) {
	if len(names) == 0 {
		b.SQL("1 = 0")
		return
	}
	n.appendStamp(b)
	for i, row := range names {
		b.SQL(pickWord(i, " IN ('", ", '"), row.stamp, "'")
	}
	b.SQL(")")
}

// locks lists the rows that are locked, by the stamps that they then had. On PostgreSQL each row
// without a key is given as a condition on its position, which holds until it is written.
type locks map[string][]string

// lock locks rows by a locking clause, shard after shard so that two such statements do not
// deadlock. With unchanged, it leaves alone those that have another stamp by now.
func (n *naming) lock(names []name, clause string, unchanged bool) error {
	gone := map[string]bool{}
	take := func(row [][]byte) error {
		found, _ := n.readName(row)
		gone[found.id()] = n.key != nil
		position := ""
		if n.findsPositions() {
			position = fmt.Sprintf("tableoid = %s AND ctid = '%s'", row[1], row[2])
		}
		n.held[found.stamp] = append(n.held[found.stamp], position)
		return nil
	}
	if len(names) == 1 {
		return n.each(n.appendLock(n.logical(), names, clause, unchanged), take)
	}
	size := maxLocked
	if n.key == nil { // each request reads the whole table
		size = maxRequest
	}
	names = slices.SortedFunc(slices.Values(names), func(a, b name) int { return slices.Compare(a.key, b.key) })
	for _, at := range n.holders() {
		if err := chunks(names, size, func(names []name) error {
			_, err := n.Tx.Run(at, txn.Lock, n.appendLock(n.on(at), names, clause, unchanged).Internal(), n.eachRow(take))
			return err
		}); err != nil {
			return err
		}
		names = slices.DeleteFunc(names, func(row name) bool { return gone[row.id()] })
	}
	return nil
}

func (n *naming) findsPositions() bool {
	return n.key == nil && !n.Dialect.AwaitsInserts && !n.table.Replicated() && !n.table.View
}

// holders returns the shards on which the table's rows are locked.
func (n *naming) holders() []int {
	if n.table.Sharded() {
		return n.allShards()
	}
	return []int{0}
}

func (n *naming) appendLock(b *rewrite.Builder, names []name, clause string, unchanged bool) *rewrite.Builder {
	outputs := n.outputs()
	if n.findsPositions() {
		outputs = append(outputs, output{value.Hole, n.column(n.mention.Label(), "tableoid")}, output{value.Hole, n.column(n.mention.Label(), "ctid")})
	}
	return n.appendSelection(b, &selection{outputs: outputs, from: func(b *rewrite.Builder) {
		n.appendTable(b.SQL(" FROM "))
		if n.appendAmong(b.SQL(" WHERE "), names); unchanged && n.key != nil {
			n.appendStamps(b.SQL(" AND "), names)
		}
		b.SQL(n.unlimited(), " ", clause)
	}})
}

// appendTable appends the table. InnoDB must use its key, since it locks all rows that it reads.
func (n *naming) appendTable(b *rewrite.Builder) {
	if !n.Dialect.AwaitsInserts {
		b.Copy(n.mention.Span)
		return
	}
	b.SQL(n.table.SQL, " AS ", n.quote(n.mention.Label()))
	if at := slices.IndexFunc(n.table.Keys, func(k *schema.Key) bool { return slices.Equal(k.Columns, n.table.NamingKey()) }); at >= 0 && n.key != nil {
		b.SQL(" FORCE INDEX (", n.quote(n.table.Keys[at].Name), ")")
	}
}

// keysForPositions rewrites PostgreSQL's "ctid IN (SELECT ctid FROM t ...)" in a write to t, so that
// it names the rows by their keys. It reports whether the statement has that form.
func (c *composite) keysForPositions(change *query.Change) (found bool) {
	if change == nil || c.Dialect.InOrder {
		return false
	}
	target := change.From[0]
	isPosition := func(e *query.Expr, s *query.Source) bool {
		return e.Kind == query.Column && e.Name == "ctid" && (e.Table == "" || e.Table == s.Label()) && c.plan.Tables[s] == c.plan.Tables[target]
	}
	for _, e := range change.Where.Conjuncts() {
		key := c.plan.Tables[target].NamingKey()
		if key == nil || e.Kind != query.In && e.Kind != query.Equal && (e.Kind != query.EqualAny || len(key) > 1) || e.Args[1].Query == nil {
			continue
		}
		b := e.Args[1].Query.Block
		if b == nil || len(b.Items) != 1 || len(b.From) != 1 || !isPosition(e.Args[0], target) || !isPosition(b.Items[0].Expr, b.From[0]) {
			continue
		}
		list := func(s *query.Source) (sql string) {
			for i, column := range key {
				sql += pickWord(i, "", ", ") + c.quote(s.Label()) + "." + column.SQL
			}
			return sql
		}
		c.stmt().Replace(e.Args[0].Span, "("+list(target)+")")
		c.stmt().Replace(b.Items[0].Span, list(b.From[0]))
		found = true
	}
	return found
}

// keyTrimmer is a sink that takes a key off the end of each row.
type keyTrimmer struct {
	shard.Sink
	naming  *naming
	take    func(name)
	columns []shard.Column
	width   int
}

func (k *keyTrimmer) Header(h shard.Header) error {
	k.columns = k.naming.Codec.Columns(h)
	if k.width = len(k.columns) - len(k.naming.key); k.width == 0 {
		return nil
	}
	return k.Sink.Header(k.naming.Codec.Trim(h, k.width))
}

func (k *keyTrimmer) Row(row []byte) error {
	values, err := k.naming.Codec.Split(nil, k.columns, row)
	if err != nil {
		return err
	}
	written, _ := k.naming.readKey(values[k.width:])
	if k.take(written); k.width == 0 {
		return nil
	}
	return k.Sink.Row(k.naming.Codec.Join(nil, k.columns[:k.width], values[:k.width]))
}
