package copyfmt

import (
	"bytes"

	"github.com/shardway/shardway/internal/write"
)

// forced is the options FORCE_NULL and FORCE_NOT_NULL of a column.
type forced struct{ null, notNull bool }

// fieldReader respells lines of text or CSV as rows of the plain text format.
type fieldReader struct {
	layout
	forced []forced // by column
	// special has the bytes that cannot just be copied.
	special    [256]bool
	row, value []byte
}

func newFieldReader(l layout) *fieldReader {
	r := &fieldReader{layout: l, row: []byte{}, value: []byte{}}
	for _, c := range []byte{l.delimiter, l.quote, '\\', '\t', '\n', '\r'} {
		r.special[c] = true
	}
	return r
}

// respell returns the row of a line, until the next call.
func (r *fieldReader) respell(line []byte, number int64) ([]byte, error) {
	if !r.csv && r.delimiter == '\t' && r.null == write.NullField && isPlain(line) {
		return line, nil
	}
	row := r.row[:0]
	for column := 0; ; column++ {
		end := 0
		for end < len(line) && !r.special[line[end]] {
			end++
		}
		switch {
		case end == len(line) || line[end] == r.delimiter:
			row = r.appendUnquoted(row, line[:end], column)
		case !r.csv:
			row, end = r.appendText(row, line)
		default:
			if row, end = r.appendCSV(row, line, column); end < 0 {
				return nil, badRow(number, "unterminated CSV quoted field")
			}
		}
		if end == len(line) {
			r.row = row
			return row, nil
		}
		row, line = append(row, '\t'), line[end+1:]
	}
}

// isPlain reports whether a line of the plain text format is a row as it stands.
func isPlain(line []byte) bool {
	for {
		at := bytes.IndexByte(line, '\\')
		if at < 0 || at+1 == len(line) || line[at+1] < ' ' {
			return at < 0
		}
		line = line[at+2:]
	}
}

func (r *fieldReader) force(column int) forced {
	if column < len(r.forced) {
		return r.forced[column]
	}
	return forced{}
}

// appendUnquoted appends a field without special bytes.
func (r *fieldReader) appendUnquoted(row, field []byte, column int) []byte {
	if string(field) == r.null && !r.force(column).notNull {
		return append(row, write.NullField...)
	}
	return append(row, field...)
}

// appendText appends the first field of a line of text, and returns where it ends.
func (r *fieldReader) appendText(row, line []byte) (_ []byte, end int) {
	start, dangling := len(row), 0
	for end < len(line) && line[end] != r.delimiter {
		c, size := line[end], 1
		if c == '\\' {
			c, size = escaped(line[end:])
		}
		switch {
		case size == 0:
			size, dangling = 1, 1
		case size > 1 && (c == 0 || c >= 0x80 && size > 2):
			row = appendOctal(row, c) // it is in the server's encoding, not the data's
		default:
			row = write.TextRows{}.AppendField(row, []byte{c})
		}
		end += size
	}
	if string(line[:end-dangling]) == r.null {
		row = append(row[:start], write.NullField...)
	}
	return row, end
}

func appendOctal(dst []byte, c byte) []byte {
	return append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
}

// appendCSV appends the first field of a line of CSV, and returns where it ends, or -1 if its
// quotes do not.
func (r *fieldReader) appendCSV(row, line []byte, column int) (_ []byte, end int) {
	value, quoted, sawQuote := r.value[:0], false, false
	for ; end < len(line) && (quoted || line[end] != r.delimiter); end++ {
		switch c := line[end]; {
		case quoted && c == r.escape && end+1 < len(line) && (line[end+1] == r.escape || line[end+1] == r.quote):
			end++
			value = append(value, line[end])
		case c == r.quote:
			quoted, sawQuote = !quoted, true
		default:
			value = append(value, c)
		}
	}
	if r.value = value; quoted {
		return row, -1
	}
	if force := r.force(column); string(value) == r.null && (sawQuote && force.null || !sawQuote && !force.notNull) {
		value = nil
	}
	return write.TextRows{}.AppendField(row, value), end
}
