// Package keys is MySQL's and MariaDB's rules for storing and comparing values, as value.Keys.
//
// It reads the common spellings itself, and leaves every other to a shard, through templates that
// give the same keys. What it says of storing holds in every sql_mode, and under INSERT IGNORE.
// Text is keyed by its weights under the column's collation, which only Collations does I/O to learn.
package keys

import (
	"bytes"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/value"
)

// Keys implements value.Keys.
type Keys struct{}

var _ value.Keys = Keys{}

// constant is a Datum, and what it is wanted for.
type constant struct {
	value.Datum
	mode    value.Mode
	storing bool
}

// Stored implements value.Keys.
func (Keys) Stored(dst value.Key, t *value.Type, d value.Datum, m value.Mode) (value.Key, value.Verdict) {
	c := constant{d, m, true}
	return c.appendKey(dst, t)
}

// Compared implements value.Keys. It never says Never: through an index, MariaDB finds 2 by
// 2.5e0, so the key of a number or a time is the one that it would be stored as.
func (Keys) Compared(dst value.Key, t *value.Type, d value.Datum, m value.Mode) (value.Key, value.Verdict) {
	c := constant{d, m, false}
	if t.Family == value.Other || c.isErratic(t) {
		return dst, value.Many
	}
	return c.appendKey(dst, t)
}

// Zero implements value.Keys.
func (Keys) Zero(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	switch t.Family {
	case value.Number:
		return value.AppendInt(dst, 0), value.Known
	case value.Float:
		return value.AppendFloat(dst, 0), value.Known
	case value.Text:
		return parseWeights(dst, t.Collation, bytes.Repeat([]byte(","), laterLevels(t.Collation)))
	case value.Binary:
		return appendStoredBytes(dst, t, nil), value.Known
	case value.Date, value.Time, value.Timestamp:
		return value.AppendMoment(dst, 0), value.Known
	case value.Enum:
		if t.Collation.MySQL { // the value of a wrong label
			return appendLabel(dst, t, 0), value.Known
		}
		return appendLabel(dst, t, 1), value.Known
	case value.UUID, value.Printed:
		if t.Name == "inet4" {
			return value.AppendBytes(dst, make([]byte, 4)), value.Known
		}
		return value.AppendBytes(dst, make([]byte, 16)), value.Known
	}
	return dst, value.Many // a TIMESTAMP takes the current time for NULL
}

// laterLevels returns how many levels of weights follow the first.
func laterLevels(c *value.Collation) int {
	switch _, strength, _ := strings.Cut(c.Name, "_0900_"); strength {
	case "as_ci":
		return 1
	case "as_cs", "as_cs_ks":
		return 2
	}
	return max(len(c.Spaces)-1, 0)
}

func (c *constant) appendKey(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	switch {
	case c.Kind == value.Null:
		return value.AppendNull(dst), value.IsNull
	case c.Kind == value.Unknown, !c.mode.Plain && !c.isNumber():
		return dst, value.Ask
	}
	switch t.Family {
	case value.Number:
		return c.appendNumber(dst, t)
	case value.Float:
		return c.appendFloat(dst, t)
	case value.Text:
		return c.appendText(dst, t)
	case value.Binary:
		return c.appendBinary(dst, t)
	case value.Enum:
		return c.appendEnum(dst, t)
	case value.UUID:
		return c.appendUUID(dst)
	case value.Date, value.Timestamp:
		return c.appendDate(dst, t)
	case value.Time:
		return c.appendTime(dst, t)
	}
	return dst, value.Ask
}

func (c *constant) isInteger() bool { return c.Kind == value.Integer || c.Kind == value.Bool }

func (c *constant) isExact() bool { return c.isInteger() || c.Kind == value.Decimal }

func (c *constant) isNumber() bool { return c.isExact() || c.Kind == value.Approximate }

// isBytes reports whether c is a binary string.
func (c *constant) isBytes() bool {
	return c.Kind == value.Bytes || c.Kind == value.Wire && mysql.MYSQL_TYPE_TINY_BLOB <= byte(c.Type) && byte(c.Type) <= mysql.MYSQL_TYPE_BLOB
}
