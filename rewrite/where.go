package rewrite

import (
	"encoding/binary"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// RequirePartition puts a test of a table's partition column after the WHERE keyword at token
// where. The caller has shown that the condition after it implies the test.
func RequirePartition(s *Statement, where int32, label string, c *schema.Column, partitions []partition.ID) {
	keyword := query.Span{From: where, To: where + 1}
	edit := Edit{Span: keyword, SQL: "WHERE"}
	if at := s.firstEdit(where); at < len(s.Edits) && s.Edits[at].Span == keyword {
		edit = s.Edits[at]
	}
	edit.SQL += " " + s.Text.Syntax.QuoteName(label) + "." + c.SQL
	switch {
	case len(partitions) > 1:
		edit.SQL += " IN (" + list(partitions) + ") AND"
	case s.Prepared: // one statement on the shard then serves all partitions
		edit.SQL += " = " + value.Hole + " AND"
		edit.Numbers = append(edit.Numbers, int64(partitions[0]))
	default:
		edit.SQL += " = " + list(partitions) + " AND"
	}
	s.put(edit)
}

func list(partitions []partition.ID) string {
	var text []byte
	for i, id := range partitions {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = strconv.AppendInt(text, int64(id), 10)
	}
	return string(text)
}

// The protocols' numbers for a 64-bit integer.
const (
	postgresBigint = 20
	mysqlLongLong  = 8
)

// Number appends an integer that differs between executions: in a prepared statement, as a parameter.
func (b *Builder) Number(n int64) *Builder {
	if !b.stmt.Prepared {
		return b.Int(n)
	}
	start := len(b.values)
	p := shard.Param{Type: postgresBigint, Binary: true}
	if b.stmt.Text.Syntax.MySQL {
		p.Type, b.values = mysqlLongLong, binary.LittleEndian.AppendUint64(b.values, uint64(n))
	} else {
		b.values = binary.BigEndian.AppendUint64(b.values, uint64(n))
	}
	p.Data = b.values[start:]
	return b.Param(p)
}
