// Package keys is PostgreSQL's rules for storing and comparing values, as value.Keys.
//
// It reads the common spellings itself, and leaves every other to a shard, through templates that
// give the same keys. It does no I/O and has no state.
package keys

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/value"
)

// Keys implements value.Keys.
type Keys struct{}

var _ value.Keys = Keys{}

// firstUserOID is above those of the built-in types.
const firstUserOID = 16384

// constant is a Datum as PostgreSQL types it, and what it is wanted for.
type constant struct {
	oid     uint32 // pgtype.UnknownOID takes the column's type
	binary  bool
	data    []byte
	mode    value.Mode
	storing bool
}

// Stored implements value.Keys.
func (Keys) Stored(dst value.Key, t *value.Type, d value.Datum, m value.Mode) (value.Key, value.Verdict) {
	return appendKey(dst, t, d, m, true)
}

// Compared implements value.Keys.
func (Keys) Compared(dst value.Key, t *value.Type, d value.Datum, m value.Mode) (value.Key, value.Verdict) {
	if t.Family == value.Other {
		return dst, value.Many
	}
	return appendKey(dst, t, d, m, false)
}

// Zero implements value.Keys. PostgreSQL always fails, so any key will do.
func (Keys) Zero(dst value.Key, _ *value.Type) (value.Key, value.Verdict) {
	return value.AppendInt(dst, 0), value.Known
}

// Erratic implements value.Keys.
func (Keys) Erratic(*value.Type, value.Datum, value.Mode) bool { return false }

func appendKey(dst value.Key, t *value.Type, d value.Datum, m value.Mode, storing bool) (value.Key, value.Verdict) {
	c := constant{data: d.Data, mode: m, storing: storing}
	switch d.Kind {
	case value.Null:
		return value.AppendNull(dst), value.IsNull
	case value.Integer:
		if n, ok := value.ParseInt(d.Data); ok && t.Bits > 0 {
			return value.AppendInt(dst, n), value.Known
		}
		c.oid = pgtype.Int8OID
	case value.Decimal:
		c.oid = pgtype.NumericOID
	case value.String:
		c.oid = pgtype.UnknownOID
	case value.Bool:
		c.oid = pgtype.BoolOID
	case value.Wire:
		c.oid, c.binary = d.Type, d.Binary
	default:
		return dst, value.Ask
	}
	return c.appendKey(dst, t)
}

func (c *constant) appendKey(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	switch t.Family {
	case value.Number:
		return c.appendNumber(dst, t)
	case value.Float:
		return c.appendFloat(dst, t)
	case value.Text:
		return c.appendText(dst, t)
	case value.Enum:
		return c.appendLabel(dst)
	case value.Binary:
		return c.appendBytea(dst)
	case value.UUID:
		return c.appendUUID(dst)
	case value.Boolean:
		return c.appendBool(dst)
	case value.Date, value.Time, value.Timestamp, value.Instant:
		return c.appendMoment(dst, t)
	}
	return dst, value.Ask
}

// is reports whether c has, or will take, a column's type.
func (c *constant) is(oid uint32) bool {
	return c.oid == oid || c.oid == pgtype.UnknownOID && !c.binary
}

// word reads a signed integer of the given size in the binary format.
func word(data []byte, size int) (int64, bool) {
	switch {
	case len(data) != size:
		return 0, false
	case size == 4:
		return int64(int32(binary.BigEndian.Uint32(data))), true
	}
	return int64(binary.BigEndian.Uint64(data)), true
}

func trimSpaces(text []byte) []byte { return bytes.Trim(text, " ") }
