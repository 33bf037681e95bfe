package value

import "time"

// Microseconds in longer units.
const (
	Second = 1_000_000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// Civil is a date and a time of day, as they were written.
type Civil struct {
	Year, Month, Day int
	Clock            int64 // microseconds since midnight
}

// ParseCivil reads YYYY-MM-DD and, if a space or a T follows, a time of day. It returns what comes
// after that. It does not check the date.
func ParseCivil(text []byte) (c Civil, rest []byte, ok bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return c, nil, false
	}
	c.Year, c.Month, c.Day = field(text[:4]), field(text[5:7]), field(text[8:10])
	rest, ok = text[10:], min(c.Year, c.Month, c.Day) >= 0
	if ok && len(rest) > 3 && (rest[0] == ' ' || rest[0] == 'T') && rest[3] == ':' {
		c.Clock, rest, ok = ParseClock(rest[1:])
	}
	return c, rest, ok && c.Clock < Day
}

// ParseClock reads HH:MM, HH:MM:SS or HH:MM:SS.F as microseconds, and returns what follows. There
// may be three digits of hours. A fraction must be a whole number of microseconds.
func ParseClock(text []byte) (clock int64, rest []byte, ok bool) {
	digits, rest := cutDigits(text)
	minutes, rest := cutSixtieths(rest)
	if len(digits) < 2 || len(digits) > 3 || minutes < 0 {
		return 0, nil, false
	}
	clock = int64(field(digits))*Hour + int64(minutes)*Minute
	seconds, rest := cutSixtieths(rest)
	if seconds < 0 {
		return clock, rest, true
	}
	clock += int64(seconds) * Second
	if len(rest) < 2 || rest[0] != '.' {
		return clock, rest, true
	}
	digits, rest = cutDigits(rest[1:])
	unit := int64(Second)
	for _, c := range digits {
		if unit /= 10; unit == 0 && c != '0' {
			return 0, nil, false
		}
		clock += int64(c-'0') * unit
	}
	return clock, rest, len(digits) > 0 && len(digits) <= 9
}

// cutSixtieths reads a colon and two digits below 60, or returns -1 and all of text.
func cutSixtieths(text []byte) (int, []byte) {
	if len(text) >= 3 && text[0] == ':' {
		if n := field(text[1:3]); n >= 0 && n < 60 {
			return n, text[3:]
		}
	}
	return -1, text
}

// field reads a few digits, or returns -1.
func field(text []byte) int {
	n, ok := ParseInt(text)
	if !ok || text[0] < '0' {
		return -1
	}
	return int(n)
}

// Days returns the days since 1970, or false if the calendar has no such date.
func (c Civil) Days() (int64, bool) {
	t := time.Date(c.Year, time.Month(c.Month), c.Day, 0, 0, 0, 0, time.UTC)
	year, month, day := t.Date()
	return t.Unix() / (Day / Second), year > 0 && year == c.Year && int(month) == c.Month && day == c.Day
}

// Tick returns the microseconds between two neighbouring values of a type with fractions of a second.
func (t *Type) Tick() int64 {
	tick := int64(1)
	for scale := t.Scale; scale >= 0 && scale < 6; scale++ {
		tick *= 10
	}
	return tick
}
