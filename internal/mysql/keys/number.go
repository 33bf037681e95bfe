package keys

import (
	"bytes"
	"math"

	"github.com/shardway/shardway/internal/value"
)

// maxNumeral is the longest number that is read here. The server drops digits of far longer ones.
const maxNumeral = 66

// numeral returns c's text, if it is a number or a string that may spell one.
func (c *constant) numeral() []byte {
	if len(c.Data) > maxNumeral || !c.isNumber() && c.Kind != value.String {
		return nil
	}
	return bytes.Trim(c.Data, " ")
}

func (c *constant) appendNumber(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	if t.Name == "year" || t.Name == "bit" {
		return c.appendYearOrBit(dst, t)
	}
	text := c.numeral()
	if n, ok := value.ParseInt(text); ok && t.Bits > 0 && c.Kind != value.Approximate && holds(t, n) {
		return value.AppendInt(dst, n), value.Known
	}
	var room value.Room
	x, ok := value.ParseExact(&room, text)
	switch {
	case !ok:
		return dst, value.Ask
	case c.Kind == value.String && t.Bits == 64 && value.IsInteger(text) && !overflows(t, x):
		// The server converts it before it compares.
	case !c.storing && !c.isExact() && !x.SurvivesFloat(t.Scale):
		return dst, value.Many
	case c.Kind == value.Approximate:
		return appendDouble(dst, t, text)
	}
	return appendFitted(dst, t, x), value.Known
}

func appendDouble(dst value.Key, t *value.Type, text []byte) (value.Key, value.Verdict) {
	f, ok := value.ParseFloat(text, 64)
	if !ok {
		return dst, value.Ask
	}
	if t.Bits == 0 {
		var room value.Room
		x, _ := value.ExactFloat(&room, f)
		return appendFitted(dst, t, x), value.Known
	}
	if f = math.RoundToEven(f); math.Abs(f) < 1<<63 && holds(t, int64(f)) {
		return value.AppendInt(dst, int64(f)), value.Known
	}
	return dst, value.Ask
}

// limit returns the greatest absolute value that an integer or BIT type holds with one sign.
func limit(t *value.Type, negative bool) uint64 {
	switch {
	case t.Unsigned && negative:
		return 0
	case t.Name == "bit":
		return math.MaxUint64 >> (64 - t.Length)
	case t.Unsigned:
		return math.MaxUint64 >> (64 - t.Bits)
	case negative:
		return 1 << (t.Bits - 1)
	}
	return 1<<(t.Bits-1) - 1
}

func holds(t *value.Type, n int64) bool { return uint64(max(n, -n)) <= limit(t, n < 0) }

func overflows(t *value.Type, x value.Exact) bool {
	n, ok := x.Abs()
	return !ok || n > limit(t, x.Negative)
}

// appendFitted appends the key of x once it is rounded to t's scale and clamped to its range.
func appendFitted(dst value.Key, t *value.Type, x value.Exact) value.Key {
	x = x.Round(t.Scale)
	switch {
	case t.Name == "year":
	case t.Unsigned && x.Negative:
		x = value.Exact{}
	case t.Name == "decimal":
		if x.Magnitude() > t.Length-t.Scale {
			x = value.NewExact(x.Negative, bytes.Repeat([]byte("9"), t.Length), -t.Scale)
		}
	case overflows(t, x) && x.Negative:
		return value.AppendInt(dst, int64(-limit(t, true)))
	case overflows(t, x):
		return value.AppendUint(dst, limit(t, false))
	}
	return value.AppendExact(dst, x)
}

// The years that are written in full.
const firstYear, lastYear = 1901, 2155

func (c *constant) appendYearOrBit(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	n, ok := value.ParseInt(c.numeral())
	if t.Name == "year" {
		ok = ok && firstYear <= n && n <= lastYear
	} else {
		ok = ok && c.isInteger() && holds(t, n)
	}
	if !ok {
		return dst, value.Ask
	}
	return value.AppendInt(dst, n), value.Known
}

func (c *constant) appendFloat(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	f, ok := value.ParseFloat(c.numeral(), 64)
	if !ok {
		return dst, value.Ask
	}
	return appendFittedFloat(dst, t, f), value.Known
}

func appendFittedFloat(dst value.Key, t *value.Type, f float64) value.Key {
	if t.Unsigned {
		f = max(f, 0)
	}
	if t.Name == "float" {
		f = float64(float32(min(max(f, -math.MaxFloat32), math.MaxFloat32)))
	}
	return value.AppendFloat(dst, f)
}
