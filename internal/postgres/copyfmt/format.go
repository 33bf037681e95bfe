// Package copyfmt is PostgreSQL's COPY: its options, its formats and its errors.
//
// Text and CSV from a client both become rows of the plain text format, so that a shard sees exactly
// the fields that shardway saw. Binary rows stay as they are.
package copyfmt

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// Bulk returns the writer's dialect for rows in bulk.
func Bulk() write.BulkDialect {
	return write.BulkDialect{
		Text: textFormat{}, Binary: binaryFormat{},
		Series: func(n int) string { return "FROM pg_catalog.generate_series(1, " + strconv.Itoa(n) + ") shardway_rows" },
		Locate: locate, Renumber: renumber,
		Missing: func(column string, _ int64) error { return badFormat("missing data for column %q", column) },
	}
}

var syntax query.Syntax

func statement(table string, targets []string, options string, freeze bool) string {
	if freeze {
		options += ", FREEZE"
	}
	return "COPY " + table + " (" + strings.Join(targets, ", ") + ") FROM STDIN (" + options + ")"
}

func cast(x string, t *value.Type) string { return "CAST(" + x + " AS " + t.SQL + ")" }

// textFormat is the text format with its default options.
type textFormat struct {
	write.TextRows
	encoding string // if it is not the client's
	freeze   bool
}

func (f textFormat) Statement(table string, targets []string) string {
	options := "FORMAT text"
	if f.encoding != "" {
		options += ", ENCODING " + syntax.QuoteString(f.encoding)
	}
	return statement(table, targets, options, f.freeze)
}

var numberedByte = regexp.MustCompile(`\\[2367x]`)

func (f textFormat) Datum(t *value.Type, field, scratch []byte) (value.Datum, []byte) {
	d, scratch := f.Decode(t, field, scratch, unescape)
	if len(scratch) > 0 && !(value.Mode{}).Readable(d.Data) && numberedByte.Match(field) {
		d.Kind = value.Unknown // it is in the server's encoding
	}
	return d, scratch
}

func (f textFormat) Mode(session value.Mode) value.Mode {
	if f.encoding != "" {
		session.UTF8 = f.encoding == "UTF8"
	}
	return session
}

func (f textFormat) Constant(t *value.Type, field []byte) (string, []byte) {
	if string(field) == write.NullField {
		return "NULL", nil
	}
	if f.encoding != "" && !(value.Mode{}).Readable(field) {
		x := "pg_catalog.convert_from(" + string(syntax.AppendBytes(nil, unescape(nil, field))) + ", " + syntax.QuoteString(f.encoding) + ")"
		if t.Family != value.Text {
			x = cast(x, t)
		}
		return x, nil
	}
	// A byte that the field gives by its number is in the server's encoding, as in this constant.
	sql := []byte("E'")
	for len(field) > 0 {
		c, size := field[0], 1
		if c == '\\' {
			c, size = escaped(field)
		}
		switch {
		case size == 0:
			size = 1
		case c == '\\' || c == '\'':
			sql = append(sql, c, c)
		case c == 0 || size > 2:
			sql = appendOctal(sql, c)
		default:
			sql = append(sql, c)
		}
		field = field[size:]
	}
	return string(append(sql, '\'')), nil
}

func (f textFormat) Result(t *value.Type) (value.Template, []int16) {
	if t.Family == value.Instant { // under some DateStyle, its zone would not be read back
		return value.Template("pg_catalog.to_json(" + cast(value.Hole, t) + ") #>> '{}'"), nil
	}
	if f.encoding == "" {
		return value.Template(cast(value.Hole, t)), nil
	}
	return value.Template("pg_catalog.convert_to(CAST(" + cast(value.Hole, t) + " AS pg_catalog.text), " + syntax.QuoteString(f.encoding) + ")"), []int16{1}
}

// unescape appends the value of a field of the text format.
func unescape(dst, field []byte) []byte {
	for {
		at := bytes.IndexByte(field, '\\')
		if at < 0 {
			return append(dst, field...)
		}
		c, size := escaped(field[at:])
		if dst = append(dst, field[:at]...); size == 0 {
			return dst
		}
		dst, field = append(dst, c), field[at+size:]
	}
}

// escaped returns the byte that a backslash and what follows it stand for, and their length. That
// is 0 if nothing follows.
func escaped(text []byte) (c byte, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	digits := func(from, most int, base byte) (n byte, end int) {
		for end = from; end < min(len(text), from+most) && digit(text[end]) < base; end++ {
			n = n*base + digit(text[end])
		}
		return n, end
	}
	switch c = text[1]; {
	case digit(c) < 8:
		return digits(1, 3, 8)
	case c == 'x' && len(text) > 2 && digit(text[2]) < 16:
		return digits(2, 2, 16)
	}
	if at := strings.IndexByte("bfnrtv", c); at >= 0 {
		c = "\b\f\n\r\t\v"[at]
	}
	return c, 2
}

// digit returns the value of a hex digit, or 16.
func digit(c byte) byte {
	switch lower := c | 0x20; {
	case '0' <= c && c <= '9':
		return c - '0'
	case 'a' <= lower && lower <= 'f':
		return lower - 'a' + 10
	}
	return 16
}
