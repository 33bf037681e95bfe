package load

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/value"
)

// DateOrder says how to read a date that does not start with its year.
type DateOrder string

// The orders. Without one, such a date is refused.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

var (
	yearFirst = regexp.MustCompile(`^([0-9]{4})(?:[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|([0-9]{2})([0-9]{2}))\b`)
	yearLast  = regexp.MustCompile(`^([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})\b`)
	byName    = regexp.MustCompile(`^(?:([0-9]{1,2})\.?[ -]([A-Za-z]{3,9})|([A-Za-z]{3,9})\.? ([0-9]{1,2})),?[ -]([0-9]{4})\b`)
	timeOfDay = regexp.MustCompile(`^(-?[0-9]{1,3}):([0-9]{2})(?::([0-9]{2})(?:[.,]([0-9]+))?)? ?([AaPp][Mm])? ?(.*)$`)
	offset    = regexp.MustCompile(`^(?:Z|UTC|GMT|([+-])([0-9]{2})(?::?([0-9]{2})(?::([0-9]{2}))?)?)$`)
	// special matches what only one of the databases takes, in the form in which it prints it.
	special = regexp.MustCompile(`^(-?infinity|0000-00-00( 00:00:00(\.0+)?)?|[0-9]{4}-[0-9-]{5}( [0-9:.+-]+)? BC)$`)

	errNoDate = errors.New("is not a date: write it like 2026-03-31 or 2026-03-31 14:30:00")
	errNoTime = errors.New("has no valid time of day: write it like 14:30:00")
)

// civil is a date and a time as they were written.
type civil struct {
	year, month, day     int
	hour, minute, second int
	negative             bool
	fraction             string // without zeros at its end
	zone                 *time.Location
}

func atoi[T string | []byte](digits T) (n int) {
	for i := range len(digits) {
		n = 10*n + int(digits[i]-'0')
	}
	return n
}

func scaleOf(t *value.Type) int {
	if t.Scale < 0 {
		return 6
	}
	return t.Scale
}

// isCanonical reports whether a field is a valid date in ISO form, with a time if the type has one.
func isCanonical(field []byte, t *value.Type) bool {
	const pattern = "0000-00-00 00:00:00.000000"
	n := len(field)
	if n != 10 && (t.Family == value.Date || n < 19 || n == 20 || n > 20+scaleOf(t)) {
		return false
	}
	for i, c := range field {
		if want := pattern[i]; want == '0' && (c < '0' || c > '9') || want != '0' && c != want {
			return false
		}
	}
	c := civil{year: atoi(field[:4]), month: atoi(field[5:7]), day: atoi(field[8:10])}
	return c.isDate() && (n == 10 || atoi(field[11:13]) < 24 && field[14] < '6' && field[17] < '6')
}

func (c civil) isDate() bool {
	return c.year > 0 && c.month >= 1 && c.month <= 12 && c.day >= 1 &&
		(c.day <= 28 || c.day <= time.Date(c.year, time.Month(c.month)+1, 0, 0, 0, 0, 0, time.UTC).Day())
}

// moment converts dates and timestamps.
func (n notation) moment(t *value.Type) converter {
	return func(field []byte) ([]byte, error) {
		if isCanonical(field, t) {
			return field, nil
		}
		c, err := n.readMoment(string(field))
		switch {
		case err != nil && special.Match(field):
			return field, nil
		case err != nil:
			return nil, err
		case t.Family == value.Date && (c.hour+c.minute+c.second > 0 || c.fraction != ""):
			return nil, errors.New("has a time of day, which a date column would drop")
		case c.zone != nil && t.Family != value.Instant:
			return nil, fmt.Errorf("has a time zone, which %s would drop: write the time that is to be stored, without it", t.SQL)
		case len(c.fraction) > scaleOf(t):
			return nil, errFraction(t)
		}
		return n.spell(c, t)
	}
}

func errFraction(t *value.Type) error {
	return fmt.Errorf("would be rounded, since its seconds have more decimals than %s holds", t.SQL)
}

func (n notation) spell(c civil, t *value.Type) ([]byte, error) {
	zone, layout := time.UTC, ""
	if c.zone != nil {
		zone = c.zone
	}
	at := time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, 0, zone)
	switch {
	case t.Family == value.Date:
		return at.AppendFormat(nil, time.DateOnly), nil
	case c.zone == nil:
	case t.Name == "timestamptz":
		layout = "-07:00:00"
		if _, seconds := at.Zone(); seconds%60 == 0 {
			layout = "-07:00"
		}
	case n.zone == nil:
		return nil, errors.New("has a time zone, which the server cannot read: write the time in the server's own zone, without it")
	default:
		at = at.In(n.zone)
	}
	return at.AppendFormat(c.appendFraction(at.AppendFormat(make([]byte, 0, 32), time.DateTime)), layout), nil
}

func (c civil) appendFraction(dst []byte) []byte {
	if c.fraction == "" {
		return dst
	}
	return append(append(dst, '.'), c.fraction...)
}

func (n notation) readMoment(text string) (c civil, err error) {
	if len(text) > 10 && text[10] == 'T' {
		text = text[:10] + " " + text[11:]
	}
	rest, err := n.readDate(&c, text)
	switch {
	case err != nil:
		return c, err
	case !c.isDate():
		return c, errors.New("is not a day of the calendar")
	case rest == "":
		return c, nil
	}
	if err := c.readTime(strings.TrimLeft(rest, " ,")); err != nil || c.hour > 23 || c.negative {
		return c, errNoTime
	}
	return c, nil
}

// readDate reads the date that a text starts with, and returns the rest.
func (n notation) readDate(c *civil, text string) (rest string, err error) {
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		c.year, c.month, c.day = atoi(m[1]), atoi(m[2]+m[4]), atoi(m[3]+m[5])
		return text[len(m[0]):], nil
	}
	if m := byName.FindStringSubmatch(text); m != nil {
		c.year, c.day = atoi(m[5]), atoi(m[1]+m[4])
		for month := time.January; month <= time.December; month++ {
			if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(m[2]+m[3])) {
				c.month = int(month)
			}
		}
		return text[len(m[0]):], nil
	}
	m := yearLast.FindStringSubmatch(text)
	switch {
	case m == nil:
		return "", errNoDate
	case n.dateOrder == DayFirst:
		c.day, c.month = atoi(m[1]), atoi(m[2])
	case n.dateOrder == MonthFirst:
		c.month, c.day = atoi(m[1]), atoi(m[2])
	default:
		return "", errors.New("is written in an ambiguous way: say whether the day or the month comes first, with --date-order dmy or --date-order mdy")
	}
	c.year = atoi(m[3])
	return text[len(m[0]):], nil
}

func (c *civil) readTime(text string) error {
	m := timeOfDay.FindStringSubmatch(text)
	if m == nil {
		return errNoTime
	}
	hour, negative := strings.CutPrefix(m[1], "-")
	c.negative, c.hour, c.minute, c.second, c.fraction = negative, atoi(hour), atoi(m[2]), atoi(m[3]), strings.TrimRight(m[4], "0")
	half := strings.ToLower(m[5])
	if c.minute > 59 || c.second > 59 || half != "" && (c.hour < 1 || c.hour > 12) {
		return errNoTime
	}
	if half != "" {
		c.hour %= 12
	}
	if half == "pm" {
		c.hour += 12
	}
	if m[6] == "" {
		return nil
	}
	z := offset.FindStringSubmatch(m[6])
	if z == nil || atoi(z[2]) > 15 || atoi(z[3]) > 59 {
		return errNoTime
	}
	seconds := 3600*atoi(z[2]) + 60*atoi(z[3]) + atoi(z[4])
	if z[1] == "-" {
		seconds = -seconds
	}
	c.zone = time.FixedZone("", seconds)
	return nil
}

// clock converts times of day, which on MySQL may also be durations.
func clock(t *value.Type) converter {
	return func(field []byte) ([]byte, error) {
		if len(field) == 8 && field[2] == ':' && field[5] == ':' && field[3] < '6' && field[6] < '6' && len(bytes.Trim(field, "0123456789:")) == 0 {
			return field, nil
		}
		var c civil
		switch err := c.readTime(string(field)); {
		case err != nil:
			return nil, err
		case c.zone != nil:
			return nil, fmt.Errorf("has a time zone, which %s would drop", t.SQL)
		case len(c.fraction) > scaleOf(t):
			return nil, errFraction(t)
		}
		var spelled []byte
		if c.negative {
			spelled = []byte("-")
		}
		return c.appendFraction(fmt.Appendf(spelled, "%02d:%02d:%02d", c.hour, c.minute, c.second)), nil
	}
}

// seconds checks the decimals of the seconds in a value that the database reads.
func seconds(t *value.Type) converter {
	tooFine := regexp.MustCompile(fmt.Sprintf(`:[0-9]+\.[0-9]{%d}0*[1-9]|\.[0-9]{%[1]d}0*[1-9][0-9]* ?(?i:s)`, scaleOf(t)))
	return func(field []byte) ([]byte, error) {
		if tooFine.Match(field) {
			return nil, errFraction(t)
		}
		return field, nil
	}
}

// fixedZone returns the zone of some offsets in seconds, if they are all the same.
func fixedZone(offsets [][]byte) *time.Location {
	for _, other := range offsets {
		if !bytes.Equal(other, offsets[0]) {
			return nil
		}
	}
	seconds, _ := strconv.Atoi(string(offsets[0]))
	return time.FixedZone("", seconds)
}
