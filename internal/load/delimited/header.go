package delimited

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// headerLines is how many lines from the top the header may be.
const headerLines = 50

// Header is the row that names the columns.
type Header struct {
	Line  int64
	Raw   []byte
	Names []string // without the spaces around them
	// Quoted says that every name is in quotes, as if its writer quotes every field.
	Quoted bool
}

// FindHeader reads up to the header, and takes its separator for that of all rows. The header is the
// line near the top with the most names that known accepts; failing that, the first with text.
func (r *Reader) FindHeader(known func(name string) bool) (Header, error) {
	if err := r.refill(); err != nil {
		return Header{}, err
	}
	var best candidate
	rest := r.unread
	for line := int64(1); line <= headerLines && len(rest) > 0; line++ {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			end = len(rest)
		}
		for _, separator := range []byte(",;\t|") {
			if c := r.try(rest, separator, known); c.score > best.score {
				best, best.Line = c, line
			}
		}
		rest = rest[endOfLine(rest, end, true):]
	}
	if best.score == 0 {
		return Header{}, errors.New("the input is empty. It needs a header that names the columns")
	}
	r.setSeparator(best.separator)
	r.spaced, r.line, r.unread = best.spaced, best.Line+best.lines, best.rest
	return best.Header, nil
}

// candidate is a line that may be the header.
type candidate struct {
	Header
	separator byte
	spaced    bool
	score     int
	lines     int64
	rest      []byte
}

// try reads the row at the start of data as the header.
func (r *Reader) try(data []byte, separator byte, known func(string) bool) candidate {
	r.setSeparator(separator)
	size, lines := r.scan(data, true)
	if size == 0 || r.row.Empty() {
		return candidate{}
	}
	line := r.row.Raw
	c := candidate{Header: Header{Raw: bytes.Clone(line), Quoted: true}, separator: separator, score: 1, lines: lines, rest: data[size:]}
	for _, f := range r.row.Fields {
		name := strings.TrimSpace(string(f.Text))
		if known(name) && !slices.Contains(c.Names, name) {
			c.score++
		}
		c.Names, c.Quoted = append(c.Names, name), c.Quoted && f.Quoted
	}
	// Only a writer that spaces all its rows would space the header in just this way.
	after, before := bytes.Count(line, []byte{separator, ' '}), bytes.Count(line, []byte{' ', separator})
	c.spaced = after > 0 && after == len(c.Names)-1 && before == 0 && line[0] != ' '
	return c
}
