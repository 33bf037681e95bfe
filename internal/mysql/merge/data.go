package merge

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/mysql/keys"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

const (
	// chunkBytes is about the size of one JSON document.
	chunkBytes = 4 << 20
	// choiceBytes is about what writeChoice adds to each constant.
	choiceBytes = 64
)

// data holds rows as JSON arrays of arrays of strings. Only numbers, times and base64 go in, so
// it needs no escapes, in JSON or in SQL.
type data struct {
	relation exec.Relation
	types    []exec.Type
	encoded  []bool
	// longest is the size of each column's longest value.
	longest  []int
	maxBytes int64
	rows     int
	// full is the documents before json. All lack their last bracket.
	full [][]byte
	json []byte
	// parked, if set, is how the names of the variables that hold the documents start.
	parked string
	// constants holds, by column, the JSON values that no text describes. A row has # and the index.
	constants [][]string
}

// NewData implements exec.Dialect.
func (Dialect) NewData(r exec.Relation, l *exec.Layout) exec.Data {
	d := &data{relation: r, types: l.Types, longest: make([]int, len(l.Types)), maxBytes: l.MaxBytes, json: []byte{'['}}
	d.constants = make([][]string, len(l.Types))
	for _, t := range l.Types {
		d.encoded = append(d.encoded, strings.Contains(string(t.Receive), fromBase64))
	}
	return d
}

func (d *data) Add(values [][]byte) (int, error) {
	size := 0
	for i, v := range values {
		d.longest[i] = max(d.longest[i], len(v), 1)
		size += base64.StdEncoding.EncodedLen(len(v)) + len(",null")
	}
	if len(d.json) > 1 && int64(len(d.json)+size) > min(chunkBytes, d.maxBytes/2) {
		d.full, d.json = append(d.full, d.json), []byte{'['}
	}
	d.json = exec.Grow(d.json, size+len(",[]]"))
	before, apart := len(d.json), 0
	if before > 1 {
		d.json = append(d.json, ',')
	}
	separator := byte('[')
	for i, v := range values {
		d.json, separator = append(d.json, separator), ','
		switch {
		case v == nil:
			d.json = append(d.json, "null"...)
		case d.types[i].Receive == fromJSONText && bytes.HasPrefix(v, []byte(keys.TypedJSON)):
			d.json = fmt.Appendf(d.json, `"#%d"`, len(d.constants[i]))
			d.constants[i], apart = append(d.constants[i], string(v)), apart+len(v)+choiceBytes
		case d.encoded[i]:
			d.json = append(base64.StdEncoding.AppendEncode(append(d.json, '"'), v), '"')
		case string(v) == ambiguous:
			return 0, sqlerr.Refuse("Set time_zone to a fixed offset, such as '+00:00'.",
				"a TIMESTAMP in the hour that the session's time zone repeats cannot be brought from another shard")
		case string(v) == invalid:
			return 0, sqlerr.Refuse("Correct the date, or allow it in sql_mode.", "a date that sql_mode rejects cannot be brought from another shard")
		case slices.ContainsFunc(v, unexpected):
			return 0, sqlerr.New(sqlerr.Internal, "a shard returned text for a number or a time").WithHint("Run shardway check.")
		default:
			d.json = append(append(append(d.json, '"'), v...), '"')
		}
	}
	d.json = append(d.json, ']')
	d.rows++
	return len(d.json) - before + apart, nil
}

// unexpected reports whether no number or time has c in it.
func unexpected(c byte) bool { return (c < '0' || c > '9') && strings.IndexByte("+-.e: ", c) < 0 }

func (d *data) documents() [][]byte { return append(slices.Clip(d.full), d.json) }

// Share implements exec.Parker.
func (d *data) Share() float64 {
	size := 0
	for _, document := range d.documents() {
		size += len(document)
	}
	return float64(size) / float64(d.maxBytes)
}

// Park implements exec.Parker.
func (d *data) Park(name string) *exec.Parking {
	d.parked = "@" + name + "_"
	var cleared []string
	for i := range d.documents() {
		cleared = append(cleared, d.parked+strconv.Itoa(i)+" = NULL")
	}
	return &exec.Parking{Clear: "SET " + strings.Join(cleared, ", "), Set: func(yield func([]byte) bool) {
		for i, document := range d.documents() {
			if !yield(fmt.Appendf(nil, "SET %s%d = '%s]'", d.parked, i, document)) {
				return
			}
		}
	}}
}

var listSpelling = strings.NewReplacer(`"`, "", "[", "(", "]", ")")

// WriteList spells numbers as constants, whose rows the planner finds by any index.
func (d *data) WriteList(b *rewrite.Builder, prepared bool) {
	if d.rows == 0 || d.parked != "" || slices.ContainsFunc(d.types, func(t exec.Type) bool { return !t.Constant }) {
		d.writeStored(b.SQL("(SELECT * FROM "), exec.ColumnNames(len(d.types)), prepared)
		b.SQL(" AS shardway_keys)")
		return
	}
	b.SQL("(")
	for i, document := range d.documents() {
		b.Comma(i).SQL(listSpelling.Replace(string(document[1:])))
	}
	b.SQL(")")
}

// Write gives the rows a partner where they could be the only table of a subquery of IN: MySQL
// ignores the WHERE clause of that, if it finds stored rows by an index.
func (d *data) Write(b *rewrite.Builder, names []string, prepared bool) bool {
	if text := b.Original(); text.Syntax.MariaDB || !hasSubqueryOfIn(text) {
		d.writeStored(b, names, prepared)
		return prepared
	}
	d.writeStored(b.SQL("(SELECT shardway_stored.* FROM "), names, prepared)
	b.SQL(" AS shardway_stored, (SELECT 1) AS shardway_partner)")
	return prepared
}

// hasSubqueryOfIn reports whether a query follows IN, ANY, SOME or ALL.
func hasSubqueryOfIn(text *query.Text) bool {
	isAny := func(i int32, words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return text.Is(i, word) })
	}
	for i := range int32(len(text.Tokens)) {
		if !text.Is(i+1, "(") || !isAny(i, "in", "any", "some", "all") {
			continue
		}
		first := i + 1
		for text.Is(first, "(") {
			first++
		}
		if isAny(first, "select", "with", "table") {
			return true
		}
	}
	return false
}

// writeStored ends the subquery with a limit, which makes the server store its rows and index them for joins.
func (d *data) writeStored(b *rewrite.Builder, names []string, prepared bool) {
	writeAnchor(b.SQL("(WITH RECURSIVE shardway_data AS (SELECT 0 AS step, d.*"), d.relation).SQL(" UNION ALL SELECT 1")
	for i := range d.types {
		d.writeReceived(b.SQL(", "), i)
	}
	d.writeTable(b.SQL(" FROM shardway_data STRAIGHT_JOIN "), prepared)
	b.SQL(" WHERE step = 0) SELECT ")
	for i, name := range names {
		d.writeColumn(b.Comma(i), i)
		b.SQL(" AS ", name)
	}
	d.writeEstimate(b.SQL(" FROM "))
	b.SQL("shardway_data")
	for i, t := range d.types {
		if t.Declared != "" {
			b.SQL(" STRAIGHT_JOIN JSON_TABLE(JSON_ARRAY(", exec.ColumnName(i), declaredValue(t), "), '$' COLUMNS (v ", t.Declared, " PATH '$[0]')) AS declared").Int(int64(i))
		}
	}
	b.SQL(" WHERE step = 1 LIMIT 18446744073709551615)")
}

// writeReceived appends the value that a column of j stands for.
func (d *data) writeReceived(b *rewrite.Builder, i int) {
	sent := "j." + exec.ColumnName(i)
	if len(d.constants[i]) > 0 {
		writeChoice(b.SQL("IF(LEFT(", sent, ", 1) = '#', "), "SUBSTRING("+sent+", 2)", 0, d.constants[i])
		b.SQL(", ")
		defer b.SQL(")")
	}
	b.Fill(d.types[i].Receive, func() { b.SQL(sent) })
}

// writeChoice appends a binary search among constants, which are numbered from first. ELT would give a string.
func writeChoice(b *rewrite.Builder, number string, first int, constants []string) {
	half := len(constants) / 2
	if half == 0 {
		b.SQL(constants[0])
		return
	}
	writeChoice(b.SQL("IF(", number, " < ").Int(int64(first+half)).SQL(", "), number, first, constants[:half])
	writeChoice(b.SQL(", "), number, first+half, constants[half:])
	b.SQL(")")
}

func (d *data) writeColumn(b *rewrite.Builder, i int) {
	switch t := d.types[i]; {
	case t.Declared != "":
		b.SQL("declared").Int(int64(i)).SQL(".v")
	case t.Wide && t.Joined && d.rows > 0 && d.longest[i] <= keyBytes/4:
		b.SQL("LEFT(", exec.ColumnName(i), ", ").Int(int64(d.longest[i])).SQL(")")
	default:
		b.SQL(exec.ColumnName(i))
	}
}

// writeTable appends sources that have the values as text, as j.
func (d *data) writeTable(b *rewrite.Builder, prepared bool) {
	if len(d.full) == 0 {
		d.writeDocument(b.SQL("JSON_TABLE("), 0, d.json, prepared)
	} else {
		b.SQL("JSON_TABLE('[", strings.Repeat("0,", len(d.full)), "0]', '$[*]' COLUMNS (n FOR ORDINALITY)) AS chunk STRAIGHT_JOIN JSON_TABLE(ELT(chunk.n")
		for i, document := range d.documents() {
			d.writeDocument(b.SQL(", "), i, document, prepared)
		}
		b.SQL(")")
	}
	b.SQL(", '$[*]' COLUMNS (")
	for i, encoded := range d.encoded {
		kind := " VARCHAR(80)"
		if encoded {
			kind = " LONGTEXT"
		}
		b.Comma(i).SQL(exec.ColumnName(i), kind, " CHARACTER SET latin1 PATH '$[").Int(int64(i)).SQL("]'")
	}
	b.SQL(")) AS j")
}

func (d *data) writeDocument(b *rewrite.Builder, i int, document []byte, prepared bool) {
	switch {
	case d.parked != "":
		b.SQL(d.parked).Int(int64(i))
	case prepared:
		b.Param(shard.Param{Type: uint32(mysql.MYSQL_TYPE_VAR_STRING), Data: append(document, ']')})
	default:
		b.SQL("'").Text(document).SQL("]'")
	}
}

// writeEstimate tells the planner roughly how many rows there are. It takes a recursive CTE for two
// rows, which it would join without an index, and any JSON_TABLE for forty: so tables of one row
// are joined in front.
func (d *data) writeEstimate(b *rewrite.Builder) {
	for estimate := 2; estimate < d.rows; estimate *= 40 {
		b.SQL("JSON_TABLE('[0]', '$[*]' COLUMNS (n FOR ORDINALITY)) AS times").Int(int64(estimate)).SQL(" STRAIGHT_JOIN ")
	}
}
