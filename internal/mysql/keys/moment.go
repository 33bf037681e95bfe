package keys

import (
	"bytes"
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/value"
)

// maxTime is the longest TIME on every server.
const maxTime = 839*value.Hour - value.Second

// pack numbers dates and times, with room for zero months and days and for days that months lack.
func pack(c value.Civil) int64 { return int64((c.Year*13+c.Month)*32+c.Day)*value.Day + c.Clock }

// appendDate appends the key of a DATE or DATETIME. Whether a fraction is rounded or cut, and what
// an invalid date becomes, depend on the server and its sql_mode.
func (c *constant) appendDate(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	civil, ok := c.civil()
	tick := t.Tick()
	if t.Family == value.Date {
		tick = value.Second
	}
	if _, valid := civil.Days(); !ok || !valid || civil.Clock%tick != 0 {
		return dst, value.Ask
	}
	if t.Family == value.Date {
		civil.Clock = 0
	}
	return value.AppendMoment(dst, pack(civil)), value.Known
}

func (c *constant) civil() (civil value.Civil, ok bool) {
	if c.Kind == value.String {
		civil, rest, ok := value.ParseCivil(c.Data)
		return civil, ok && len(rest) == 0
	}
	data, kind := c.Data, byte(c.Type)
	if c.Kind != value.Wire || len(data) < 4 || kind != mysql.MYSQL_TYPE_DATETIME && kind != mysql.MYSQL_TYPE_TIMESTAMP && (kind != mysql.MYSQL_TYPE_DATE || len(data) > 4) {
		return civil, false
	}
	civil = value.Civil{Year: int(binary.LittleEndian.Uint16(data)), Month: int(data[2]), Day: int(data[3])}
	civil.Clock, ok = decodeClock(data[4:])
	return civil, ok && civil.Year <= 9999
}

// decodeClock reads the end of a temporal parameter: nothing, or hours, minutes and seconds, with
// or without microseconds.
func decodeClock(data []byte) (int64, bool) {
	if len(data) != 3 && len(data) != 7 {
		return 0, len(data) == 0
	}
	var micros int64
	if len(data) == 7 {
		micros = int64(binary.LittleEndian.Uint32(data[3:]))
	}
	clock := int64(data[0])*value.Hour + int64(data[1])*value.Minute + int64(data[2])*value.Second + micros
	return clock, data[0] < 24 && data[1] < 60 && data[2] < 60 && micros < value.Second
}

func (c *constant) appendTime(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	var n int64
	var ok bool
	switch {
	case c.Kind == value.String:
		n, ok = parseTime(c.Data)
	case c.Kind == value.Wire && byte(c.Type) == mysql.MYSQL_TYPE_TIME && bytes.HasPrefix(c.Data, []byte{0, 0, 0, 0, 0}):
		n, ok = decodeClock(c.Data[5:]) // it has no sign and no days
	}
	if !ok || max(n, -n) > maxTime || n%t.Tick() != 0 {
		return dst, value.Ask
	}
	return value.AppendMoment(dst, n), value.Known
}

func parseTime(text []byte) (int64, bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	n, rest, ok := value.ParseClock(text)
	if negative {
		n = -n
	}
	return n, ok && len(rest) == 0
}

// parseMoment reads a temporal value as a template prints it: a TIMESTAMP as seconds since 1970.
func parseMoment(text []byte, family value.Family) (int64, bool) {
	switch family {
	case value.Time:
		return parseTime(text)
	case value.Instant:
		var room value.Room
		seconds, read := value.ParseExact(&room, text)
		micros, whole := value.NewExact(false, seconds.Digits, seconds.Exponent+6).Abs()
		return int64(micros), read && whole
	}
	civil, _, ok := value.ParseCivil(text)
	if family == value.Date {
		civil.Clock = 0
	}
	return pack(civil), ok
}
