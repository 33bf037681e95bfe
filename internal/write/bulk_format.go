package write

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/shardway/shardway/internal/value"
)

// Format is a way of spelling rows in which a shard loads them. A row is its fields, without what
// frames it in a stream. A Format is safe for concurrent use.
type Format interface {
	// Statement returns the statement that loads a stream of rows, whose fields go to targets.
	Statement(table string, targets []string) string
	// Frame returns what comes before and after the rows of a stream.
	Frame() (head, tail string)
	// AppendRow appends a row of a stream, which has width fields unless it is malformed. Each
	// part is one field or more.
	AppendRow(dst []byte, width int, parts [][]byte) []byte
	// Cut returns the first field of a row, and the others or nil.
	Cut(row []byte) (field, rest []byte)
	// AppendField appends the field for a value, and AppendNumber that for a number in a column.
	AppendField(dst, value []byte) []byte
	AppendNumber(dst []byte, t *value.Type, n int64) []byte

	// Datum decodes a field, into scratch if it must, which it returns grown.
	Datum(t *value.Type, field, scratch []byte) (value.Datum, []byte)
	// Mode returns how such a Datum is read in a session of the given mode.
	Mode(session value.Mode) value.Mode
	// Constant returns SQL for the value of a field. If it is empty, the value, which it also
	// returns, must travel as a binary parameter.
	Constant(t *value.Type, field []byte) (sql string, binary []byte)
	// Result makes a query return an expression as a value for AppendField, under the given formats.
	Result(t *value.Type) (value.Template, []int16)
}

// BulkDialect is what one database does its own way with rows in bulk.
type BulkDialect struct {
	// Text is the format of values as the server prints them in UTF-8, and Binary one in which a
	// digest, or any string of bytes, is its own value.
	Text, Binary Format
	// Series returns a FROM clause of n rows.
	Series func(n int) string
	// Locate returns the row, from 1, and the column that an error of a loading statement names.
	Locate func(err error) (row int, column string)
	// Renumber returns such an error with another number for its row.
	Renumber func(err error, line int64) error
	// Missing returns the error of a row that ends before a column.
	Missing func(column string, line int64) error
	// NotAnID returns the error for text that MySQL takes for 0, and so for a request for an id.
	NotAnID func(column string, text []byte, line int64) error

	// Lenient says that loading turns errors into warnings, and skips duplicates.
	Lenient bool
	// Disabled, if set, reports whether an error says that the server does not load streams.
	Disabled func(err error) bool
}

// TextRows is the part of a Format that both databases share: tabs between fields, a line for each
// row, \N for NULL, and a backslash that escapes. A field has no bare tab or line break.
type TextRows struct{}

// Frame implements Format.
func (TextRows) Frame() (head, tail string) { return "", "" }

// AppendRow implements Format.
func (TextRows) AppendRow(dst []byte, _ int, parts [][]byte) []byte {
	for _, part := range parts {
		dst = append(append(dst, part...), '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// Cut implements Format.
func (TextRows) Cut(row []byte) (field, rest []byte) {
	if at := bytes.IndexByte(row, '\t'); at >= 0 {
		return row[:at], row[at+1:]
	}
	return row, nil
}

// NullField is the field of NULL in TextRows.
const NullField = `\N`

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// AppendField implements Format.
func (TextRows) AppendField(dst, value []byte) []byte {
	if value == nil {
		return append(dst, NullField...)
	}
	from, i := 0, 0
	for i+8 <= len(value) && !mayEscape(binary.LittleEndian.Uint64(value[i:])) {
		i += 8
	}
	for ; i < len(value); i++ {
		if escape := escapes[value[i]]; escape != 0 {
			dst, from = append(append(dst, value[from:i]...), '\\', escape), i+1
		}
	}
	return append(dst, value[from:]...)
}

// mayEscape reports whether one of eight bytes is a backslash, or not above a carriage return.
func mayEscape(word uint64) bool {
	const each = 0x0101010101010101
	other := word ^ '\\'*each
	return ((word-('\r'+1)*each)&^word|(other-each)&^other)&(0x80*each) != 0
}

// AppendNumber implements Format.
func (TextRows) AppendNumber(dst []byte, _ *value.Type, n int64) []byte {
	return strconv.AppendInt(dst, n, 10)
}

// Decode returns the Datum of a field, with the help of a dialect's function that appends a field
// without its escapes.
func (TextRows) Decode(t *value.Type, field, scratch []byte, unescape func(dst, field []byte) []byte) (value.Datum, []byte) {
	switch {
	case t.Bits > 0 && value.IsPlainInteger(field) && t.Name != "bit" && t.Name != "year":
		return value.Datum{Kind: value.Integer, Data: field}, scratch
	case bytes.IndexByte(field, '\\') < 0:
		return value.Datum{Kind: value.String, Data: field}, scratch
	case string(field) == NullField:
		return value.Datum{Kind: value.Null}, scratch
	}
	start := len(scratch)
	scratch = unescape(scratch, field)
	return value.Datum{Kind: value.String, Data: scratch[start:]}, scratch
}

// appendValues appends the row of some values in a text format.
func appendValues(dst []byte, values [][]byte) []byte {
	for i, v := range values {
		if i > 0 {
			dst = append(dst, '\t')
		}
		dst = TextRows{}.AppendField(dst, v)
	}
	return dst
}
