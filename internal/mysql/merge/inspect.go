package merge

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/mysql/keys"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

const (
	hole = value.Hole
	// asBytes gives a value's own bytes, as a string in either protocol.
	asBytes      = "CAST(" + hole + " AS BINARY)"
	asNumber     = "CAST(" + hole + " + 0 AS BINARY)"
	fromBase64   = "FROM_BASE64(" + hole + ")"
	fromJSONText = "CAST(CONVERT(" + fromBase64 + " USING utf8mb4) AS JSON)"
	// ambiguous is sent for a TIMESTAMP whose local time stands for another moment too.
	ambiguous = "!"
	// invalid is sent for a date that is stored, but that the session's sql_mode rejects.
	invalid = "?"
	asDate  = "IF(" + hole + " IS NOT NULL AND CAST(CONCAT(" + hole + ") AS DATETIME(6)) IS NULL, '" + invalid + "', " + asBytes + ")"

	binaryCharset = 63
	// keyBytes is about the longest key of an index on a subquery's rows.
	keyBytes = 980
	// statementRoom is what is kept of a packet for the SQL around the data.
	statementRoom = 32 << 10
)

// weightFacts gives the weight of a space, whether the collation pads with it, and whether the
// weights of a string are those of its characters in turn. The hole is a column that is NULL.
const weightFacts = "WEIGHT_STRING(COALESCE(" + hole + ", ' ')), " +
	"CAST(COALESCE(" + hole + ", 'a') = COALESCE(" + hole + ", 'a ') AS BINARY), " +
	"CAST(WEIGHT_STRING(COALESCE(" + hole + ", 'ab')) = " +
	"CONCAT(WEIGHT_STRING(COALESCE(" + hole + ", 'a')), WEIGHT_STRING(COALESCE(" + hole + ", 'b'))) AS BINARY)"

// Inspect implements exec.Dialect.
func (Dialect) Inspect(ask exec.Ask, r exec.Relation) (*exec.Layout, error) {
	header, err := ask(func(b *rewrite.Builder) { writeAnchor(b.SQL("SELECT d.*"), r).SQL(" LIMIT 0") })
	if err != nil {
		return nil, err
	}
	facts, err := ask(func(b *rewrite.Builder) {
		b.SQL("SELECT CAST(@@max_allowed_packet AS BINARY), CAST(@@max_sort_length AS BINARY), CAST(@@character_set_results AS BINARY), CAST(@@version AS BINARY)")
		for i, c := range header.Columns {
			if isText(c) {
				b.SQL(", ").Fill(weightFacts, func() { b.SQL(exec.ColumnName(i)) })
			}
		}
		writeAnchor(b, r).SQL(" LIMIT 1")
	})
	if err != nil {
		return nil, err
	}
	row := facts.Values[0]
	packet, _ := strconv.ParseInt(string(row[0]), 10, 64) // the server's own numbers
	sortLength, _ := strconv.ParseInt(string(row[1]), 10, 64)
	results, weights := string(row[2]), row[4:]
	layout := &exec.Layout{MaxBytes: packet - statementRoom, MaxName: "max_allowed_packet"}
	for _, c := range header.Columns {
		t := describe(c)
		if isText(c) {
			// The server sorts longer strings by their beginnings.
			sortByWeight(&t, c, weights[0], string(weights[1]) == "1", string(weights[2]) == "1")
			if t.Inexact = longestBytes(c, results) > sortLength; t.Inexact && t.Compare != nil {
				t.Cluster, t.Compare = "UNHEX(SHA2("+t.SortKey+", 256))", nil
			}
			// The longest type may be MariaDB's JSON, which a shorter one is not.
			t.Wide, weights = longestBytes(c, results) > keyBytes/2 && longestBytes(c, results) < 1<<30, weights[3:]
		}
		layout.Types = append(layout.Types, t)
	}
	if slices.ContainsFunc(header.Columns, isLabelled) && !bytes.Contains(row[3], []byte("MariaDB")) {
		err = declareLabels(ask, r, layout.Types)
	}
	return layout, err
}

// writeAnchor appends a FROM clause that gives one row of NULLs, of a relation's types, as d.
func writeAnchor(b *rewrite.Builder, r exec.Relation) *rewrite.Builder {
	if b.SQL(" FROM (SELECT 1) AS one LEFT JOIN ("); !b.Original().Syntax.MariaDB {
		r.Empty(b)
	} else { // right under an outer join, the enums and sets of a view or a subquery would become strings
		r.Empty(b.SQL("SELECT * FROM ("))
		b.SQL(") AS shardway_empty LIMIT 0")
	}
	return b.SQL(") AS d ON FALSE")
}

// isText reports whether c is a string that sorts by its collation. MariaDB's UUID and INET6 claim
// to be unsigned strings.
func isText(c shard.Column) bool {
	t := byte(c.Type)
	return isString(t) && t != mysql.MYSQL_TYPE_JSON && c.Flags&(mysql.ENUM_FLAG|mysql.SET_FLAG|mysql.UNSIGNED_FLAG) == 0
}

// longestBytes bounds the size of c's values, given the character set that its length is in.
func longestBytes(c shard.Column, results string) int64 {
	switch length := int64(c.Length); {
	case c.Charset == binaryCharset || results == "utf8mb4":
		return length
	case strings.HasPrefix(results, "utf8"):
		return length / 3 * 4
	default:
		return length * 4
	}
}

func describe(c shard.Column) exec.Type {
	t := exec.Type{Send: asBytes, Receive: hole, SortKey: asBytes, Sum: "SUM(" + hole + ")"}
	switch kind := byte(c.Type); {
	case integerSize(kind) > 0:
		t.Compare, t.Constant = exec.CompareDecimal, kind != mysql.MYSQL_TYPE_YEAR
	case kind == mysql.MYSQL_TYPE_NEWDECIMAL:
		t.Compare, t.Rounded, t.Constant = exec.CompareDecimal, true, true
	case kind == mysql.MYSQL_TYPE_FLOAT || kind == mysql.MYSQL_TYPE_DOUBLE:
		t.Send = "CAST(CAST(" + hole + " AS DOUBLE) AS BINARY)"
		t.Compare, t.SortKey = exec.CompareFloat, t.Send
	case kind == mysql.MYSQL_TYPE_BIT:
		t.Send, t.Receive, t.Fragile = asNumber, "CAST("+hole+" AS UNSIGNED)", true
		t.Compare, t.SortKey, t.ColumnOnly = exec.CompareDecimal, asNumber, true
	case kind == mysql.MYSQL_TYPE_TIME:
		t.Compare, t.SortKey = exec.CompareDecimal, asNumber
	case kind == mysql.MYSQL_TYPE_TIMESTAMP:
		t.Send = "IF(UNIX_TIMESTAMP(" + hole + ") <> UNIX_TIMESTAMP(CAST(" + hole + " AS DATETIME(6))), '" + ambiguous + "', " + asDate + ")"
		t.SortKey = "CAST(IF(" + hole + " IS NULL, NULL, COALESCE(UNIX_TIMESTAMP(" + hole + "), 0)) AS BINARY)"
		t.Compare, t.ColumnOnly = exec.CompareDecimal, true
	case isDate(kind):
		t.Compare, t.Send = bytes.Compare, asDate
	case kind == mysql.MYSQL_TYPE_NULL:
		t.Compare = bytes.Compare
	case kind == mysql.MYSQL_TYPE_JSON:
		t.Send, t.Subquery, t.Receive, t.Inexact = keys.JSONOrConstant(), true, fromJSONText, true
	case isLabelled(c):
		t.Receive, t.Fragile = fromBase64, true
		t.Compare, t.SortKey, t.ColumnOnly = exec.CompareDecimal, "CAST(CAST("+hole+" AS UNSIGNED) AS BINARY)", true
	default:
		t.Receive, t.Inexact = fromBase64, kind == mysql.MYSQL_TYPE_GEOMETRY
	}
	if c.Flags&mysql.ZEROFILL_FLAG != 0 {
		t.Declared = zeroFilled(c)
	}
	return t
}

var numberNames = map[byte]string{
	mysql.MYSQL_TYPE_TINY: "TINYINT", mysql.MYSQL_TYPE_SHORT: "SMALLINT", mysql.MYSQL_TYPE_INT24: "MEDIUMINT",
	mysql.MYSQL_TYPE_LONG: "INT", mysql.MYSQL_TYPE_LONGLONG: "BIGINT", mysql.MYSQL_TYPE_NEWDECIMAL: "DECIMAL",
	mysql.MYSQL_TYPE_FLOAT: "FLOAT", mysql.MYSQL_TYPE_DOUBLE: "DOUBLE",
}

// anyDecimals is the decimals of a floating-point column that was declared without.
const anyDecimals = 31

// zeroFilled returns the definition of a number that is padded with zeros, which a union forgets.
func zeroFilled(c shard.Column) string {
	kind, length := byte(c.Type), c.Length
	if kind == mysql.MYSQL_TYPE_NEWDECIMAL && c.Modifier > 0 {
		length-- // the point
	}
	switch name := numberNames[kind]; {
	case name == "":
		return ""
	case integerSize(kind) > 0:
		return fmt.Sprintf("%s(%d) ZEROFILL", name, length)
	case kind != mysql.MYSQL_TYPE_NEWDECIMAL && c.Modifier >= anyDecimals:
		return name + " ZEROFILL"
	default:
		return fmt.Sprintf("%s(%d, %d) ZEROFILL", name, length, c.Modifier)
	}
}

func sortByWeight(t *exec.Type, c shard.Column, space []byte, pads, oneLevel bool) {
	switch fixed := byte(c.Type) == mysql.MYSQL_TYPE_STRING; {
	case c.Charset == binaryCharset && !pads:
		t.Compare = bytes.Compare
	case !oneLevel || len(space) == 0:
	case pads:
		t.SortKey = value.Template("TRIM(TRAILING UNHEX('" + hex.EncodeToString(space) + "') FROM WEIGHT_STRING(" + hole + "))")
		t.Compare = func(a, b []byte) int { return comparePadded(a, b, space) }
	case !fixed:
		t.Compare, t.SortKey = bytes.Compare, "WEIGHT_STRING("+hole+")"
	}
}

// comparePadded compares weights as if the shorter went on with spaces.
func comparePadded(a, b, space []byte) int {
	if len(a) < len(b) {
		return -comparePadded(b, a, space)
	}
	order := bytes.Compare(a[:len(b)], b)
	for rest := a[len(b):]; order == 0 && len(rest) > 0; rest = rest[min(len(space), len(rest)):] {
		order = bytes.Compare(rest[:min(len(space), len(rest))], space)
	}
	return order
}
