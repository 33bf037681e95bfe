package merge

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// data holds rows as a JSON array of arrays of strings. Only numbers, times and base64 go in, so
// it needs no escapes, in JSON or in SQL.
type data struct {
	relation exec.Relation
	types    []exec.Type
	encoded  []bool
	rows     int
	json     []byte // without its last bracket
}

// NewData implements exec.Dialect.
func (Dialect) NewData(r exec.Relation, l *exec.Layout) exec.Data {
	d := &data{relation: r, types: l.Types, json: []byte{'['}}
	for _, t := range l.Types {
		d.encoded = append(d.encoded, strings.Contains(string(t.Receive), fromBase64))
	}
	return d
}

func (d *data) Add(values [][]byte) (int, error) {
	before := len(d.json)
	if before > 1 {
		d.json = append(d.json, ',')
	}
	separator := byte('[')
	for i, v := range values {
		d.json, separator = append(d.json, separator), ','
		switch {
		case v == nil:
			d.json = append(d.json, "null"...)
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
	return len(d.json) - before, nil
}

// unexpected reports whether no number or time has c in it.
func unexpected(c byte) bool { return (c < '0' || c > '9') && strings.IndexByte("+-.e: ", c) < 0 }

// Write ends the subquery with a limit, which makes the server store its rows and index them for joins.
func (d *data) Write(b *rewrite.Builder, names []string, prepared bool) bool {
	writeAnchor(b.SQL("(WITH RECURSIVE shardway_rows AS (SELECT 0 AS step, d.*"), d.relation).SQL(" UNION ALL SELECT 1")
	for i, t := range d.types {
		b.SQL(", ").Fill(t.Receive, func() { b.SQL("j.", exec.ColumnName(i)) })
	}
	b.SQL(" FROM shardway_rows STRAIGHT_JOIN JSON_TABLE(")
	if document := append(d.json, ']'); prepared {
		b.Param(shard.Param{Type: uint32(mysql.MYSQL_TYPE_VAR_STRING), Data: document})
	} else {
		b.SQL("'", string(document), "'")
	}
	b.SQL(", '$[*]' COLUMNS (")
	for i, encoded := range d.encoded {
		kind := " VARCHAR(80)"
		if encoded {
			kind = " LONGTEXT"
		}
		b.Comma(i).SQL(exec.ColumnName(i), kind, " CHARACTER SET latin1 PATH '$[").Int(int64(i)).SQL("]'")
	}
	b.SQL(")) AS j WHERE step = 0) SELECT ")
	for i, name := range names {
		b.Comma(i).SQL(exec.ColumnName(i), " AS ", name)
	}
	d.writeEstimate(b.SQL(" FROM "))
	b.SQL("shardway_rows WHERE step = 1 LIMIT 18446744073709551615)")
	return prepared
}

// writeEstimate tells the planner roughly how many rows there are. It takes a recursive CTE for two
// rows, which it would join without an index, and any JSON_TABLE for forty: so tables of one row
// are joined in front.
func (d *data) writeEstimate(b *rewrite.Builder) {
	for estimate := 2; estimate < d.rows; estimate *= 40 {
		b.SQL("JSON_TABLE('[0]', '$[*]' COLUMNS (n FOR ORDINALITY)) AS times").Int(int64(estimate)).SQL(" STRAIGHT_JOIN ")
	}
}
