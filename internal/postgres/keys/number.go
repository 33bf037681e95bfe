package keys

import (
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/value"
)

func (c *constant) appendNumber(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	if c.oid == pgtype.Float4OID || c.oid == pgtype.Float8OID {
		return c.appendFloatAsNumber(dst, t)
	}
	var room value.Room
	x, ok := c.exact(&room)
	switch {
	case !ok, c.oid == pgtype.UnknownOID && t.Bits > 0 && !value.IsInteger(trimSpaces(c.data)):
		return dst, value.Ask
	case t.Scale < 0 && t.Length >= 0 && c.storing:
		return dst, value.Ask
	case t.Scale >= 0 && c.storing:
		x = x.Round(t.Scale)
	case t.Scale >= 0 && !x.Fits(t.Scale):
		return dst, value.Never
	}
	return value.AppendExact(dst, x), value.Known
}

// exact reads an integer, a numeric, or untyped text that spells one.
func (c *constant) exact(room *value.Room) (value.Exact, bool) {
	switch {
	case c.binary && c.oid == pgtype.NumericOID:
		return decodeNumeric(room, c.data)
	case c.binary:
	case c.oid == pgtype.UnknownOID, c.oid == pgtype.NumericOID, c.oid == pgtype.Int2OID, c.oid == pgtype.Int4OID, c.oid == pgtype.Int8OID:
		return value.ParseExact(room, trimSpaces(c.data))
	}
	return value.Exact{}, false
}

// decodeNumeric reads a finite numeric in the binary format: a count, a weight, a sign, a scale,
// and digits in base 10000.
func decodeNumeric(room *value.Room, data []byte) (value.Exact, bool) {
	const negative = 0x4000
	if len(data) < 8 {
		return value.Exact{}, false
	}
	count, weight := int(binary.BigEndian.Uint16(data)), int(int16(binary.BigEndian.Uint16(data[2:])))
	sign, scale := binary.BigEndian.Uint16(data[4:]), int(binary.BigEndian.Uint16(data[6:]))
	if len(data) != 8+2*count || sign&^negative != 0 {
		return value.Exact{}, false
	}
	digits := room[:0]
	for data = data[8:]; len(data) > 0; data = data[2:] {
		n := binary.BigEndian.Uint16(data)
		if n > 9999 {
			return value.Exact{}, false
		}
		digits = append(digits, '0'+byte(n/1000), '0'+byte(n/100%10), '0'+byte(n/10%10), '0'+byte(n%10))
	}
	x := value.NewExact(sign == negative, digits, 4*(weight+1-count))
	return x, x.Fits(scale) // the server cuts off digits beyond the scale
}

func (c *constant) appendFloatAsNumber(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	f, ok := c.float(c.oid)
	var room value.Room
	switch x, finite := value.ExactFloat(&room, f); {
	case !ok || !finite:
	case !c.storing && x.SurvivesFloat(t.Scale):
		return value.AppendExact(dst, x), value.Known
	case !c.storing:
		return dst, value.Many
	case t.Bits > 0 && math.Abs(f) < 1<<63:
		return value.AppendInt(dst, int64(math.RoundToEven(f))), value.Known
	}
	return dst, value.Ask
}

// float reads c as a float4 or a float8.
func (c *constant) float(oid uint32) (float64, bool) {
	switch {
	case !c.binary && oid == pgtype.Float4OID:
		return value.ParseFloat(c.data, 32)
	case !c.binary:
		return value.ParseFloat(c.data, 64)
	case oid == pgtype.Float4OID:
		bits, ok := word(c.data, 4)
		return float64(math.Float32frombits(uint32(bits))), ok
	}
	bits, ok := word(c.data, 8)
	return math.Float64frombits(uint64(bits)), ok
}

func (c *constant) appendFloat(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	own := uint32(pgtype.Float8OID)
	if t.Name == "float4" {
		own = pgtype.Float4OID
	}
	exact := !c.binary && (c.oid == pgtype.Int8OID || c.oid == pgtype.NumericOID)
	if c.is(own) || exact && own == pgtype.Float8OID {
		if f, ok := c.float(own); ok {
			return value.AppendFloat(dst, f), value.Known
		}
	}
	return dst, value.Ask
}
