package keys

import (
	"bytes"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/value"
)

// The keys of dates and times are the numbers of the binary format: days or microseconds since 2000.
const epochDays = 10957

var momentOIDs = [...]uint32{
	value.Date: pgtype.DateOID, value.Time: pgtype.TimeOID, value.Timestamp: pgtype.TimestampOID, value.Instant: pgtype.TimestamptzOID,
}

func (c *constant) appendMoment(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	var n int64
	var ok bool
	switch {
	case !c.binary && readsClock(c.data):
		return dst, value.Many
	case !c.is(momentOIDs[t.Family]):
	case c.binary:
		n, ok = decodeMoment(c.data, t.Family)
	default:
		n, ok = parseMoment(c.data, t.Family)
	}
	if !ok {
		return dst, value.Ask
	}
	if c.storing && n != math.MinInt64 && n != math.MaxInt64 { // the infinities
		n = roundTo(n, t.Tick())
	}
	return value.AppendMoment(dst, n), value.Known
}

// readsClock reports whether text names a time that changes, so that no shard can answer for another.
func readsClock(text []byte) bool {
	if !bytes.ContainsAny(text, "oOyY") {
		return false
	}
	text = bytes.ToLower(text)
	for _, word := range []string{"now", "today", "tomorrow", "yesterday"} {
		if bytes.Contains(text, []byte(word)) {
			return true
		}
	}
	return false
}

func decodeMoment(data []byte, family value.Family) (int64, bool) {
	if family == value.Date {
		return word(data, 4)
	}
	return word(data, 8)
}

// parseMoment reads the ISO forms, which mean the same under every DateStyle.
func parseMoment(text []byte, family value.Family) (int64, bool) {
	if family == value.Time {
		clock, rest, ok := value.ParseClock(text)
		return clock, ok && len(rest) == 0
	}
	civil, rest, ok := value.ParseCivil(text)
	days, valid := civil.Days()
	offset, zoned := parseOffset(rest)
	zoned = zoned && len(text)-len(rest) > len("YYYY-MM-DD")
	if !ok || !valid || !zoned && len(rest) > 0 {
		return 0, false
	}
	days -= epochDays
	switch family {
	case value.Date:
		return days, true
	case value.Timestamp:
		return days*value.Day + civil.Clock, true
	}
	return days*value.Day + civil.Clock - offset, zoned
}

// parseOffset reads Z, or a sign and HH, HHMM, HH:MM or HH:MM:SS, as microseconds.
func parseOffset(text []byte) (offset int64, ok bool) {
	if len(text) < 3 || text[0] != '+' && text[0] != '-' || text[1] < '0' {
		return 0, string(text) == "Z"
	}
	switch n, digits := value.ParseInt(text[1:]); {
	case digits && len(text) == len("+HH"):
		offset, ok = n*value.Hour, true
	case digits && len(text) == len("+HHMM"):
		offset, ok = n/100*value.Hour+n%100*value.Minute, true
	default:
		var rest []byte
		offset, rest, ok = value.ParseClock(text[1:])
		ok = ok && len(rest) == 0
	}
	if text[0] == '-' {
		offset = -offset
	}
	return offset, ok
}

// roundTo rounds to a multiple of tick, halves away from zero.
func roundTo(n, tick int64) int64 {
	if n < 0 {
		return (n - tick/2) / tick * tick
	}
	return (n + tick/2) / tick * tick
}
