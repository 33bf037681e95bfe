// Package delimited reads delimited text as people save it, a block of rows at a time.
//
// encoding/csv will not do: it cannot tell an empty field from "", and changes line breaks inside quotes.
package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	blockSize = 2 << 20
	// MaxRow is the most bytes of one row.
	MaxRow = 32 << 20
)

// Field is one field of a row, without its quotes.
type Field struct {
	Text   []byte
	Quoted bool
}

// Row is one row. Fields is valid until the next row is read. The bytes are the caller's, until Release.
type Row struct {
	Line   int64 // on which it starts
	Raw    []byte
	Fields []Field
	// Stray is the first field that has text after its closing quote, or -1.
	Stray int
}

// Empty reports whether the row has nothing but separators and spaces.
func (r *Row) Empty() bool {
	return !slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Quoted || len(bytes.TrimSpace(f.Text)) > 0 })
}

// Reader reads rows. A line ends in LF, CRLF or CR.
type Reader struct {
	input  io.Reader
	unread []byte
	ended  bool
	line   int64
	row    Row
	// block holds unread, and used is the blocks before it, whose rows the caller may still have.
	block []byte
	used  []usedBlock
	spare [][]byte

	separator byte
	// spaced says that a space follows each separator, and is not part of the field.
	spaced bool
	stops  [256]bool // the bytes that end a field without quotes
}

type usedBlock struct {
	bytes []byte
	until int64 // the line after its last row
}

// NewReader returns a reader of UTF-8 text. Call FindHeader first.
func NewReader(input io.Reader) *Reader { return &Reader{input: input, line: 1} }

func (r *Reader) setSeparator(separator byte) {
	r.separator, r.stops = separator, [256]bool{'\n': true, '\r': true}
	r.stops[separator] = true
}

// refill starts a new block with what is unread, since the rows that were read keep the old one.
func (r *Reader) refill() error {
	kept := len(r.unread)
	if kept > MaxRow {
		return fmt.Errorf("line %d: the row is longer than %d MB. Look for a quote that is not closed", r.line, MaxRow>>20)
	}
	block := r.nextBlock(min(max(blockSize, 2*kept), MaxRow+blockSize))
	n := copy(block, r.unread)
	for n < len(block) && !r.ended {
		read, err := r.input.Read(block[n:])
		if n, r.ended = n+read, errors.Is(err, io.EOF); err != nil && !r.ended {
			return fmt.Errorf("reading the input after line %d: %w", r.line-1, err)
		}
	}
	r.unread = block[:n]
	return nil
}

func (r *Reader) nextBlock(size int) []byte {
	if len(r.block) == blockSize {
		r.used = append(r.used, usedBlock{r.block, r.line})
	}
	if last := len(r.spare) - 1; last >= 0 && size == blockSize {
		r.block, r.spare = r.spare[last], r.spare[:last]
	} else {
		r.block = make([]byte, size)
	}
	return r.block
}

// Line returns the line on which the next row starts.
func (r *Reader) Line() int64 { return r.line }

// Release takes back the bytes of the rows that start before a line.
func (r *Reader) Release(line int64) {
	for len(r.used) > 0 && r.used[0].until <= line {
		r.spare, r.used = append(r.spare, r.used[0].bytes), slices.Delete(r.used, 0, 1)
	}
}

// Next returns the next row, or io.EOF.
func (r *Reader) Next() (*Row, error) {
	for {
		if r.ended && len(r.unread) == 0 {
			return nil, io.EOF
		}
		size, lines := r.scan(r.unread, r.ended)
		switch {
		case size > 0:
			r.row.Line, r.line, r.unread = r.line, r.line+lines, r.unread[size:]
			return &r.row, nil
		case r.ended:
			return nil, fmt.Errorf("line %d: a quote is not closed before the input ends. Close it, and double each quote inside it", r.line)
		}
		if err := r.refill(); err != nil {
			return nil, err
		}
	}
}

// scan reads the row at the start of data, and returns its size in bytes and lines. The size is 0
// if the row may go on after data, or with final if it ends inside quotes.
func (r *Reader) scan(data []byte, final bool) (size int, lines int64) {
	row := &r.row
	row.Fields, row.Stray = row.Fields[:0], -1
	for at := 0; ; at++ {
		start, field := at, Field{}
		for at < len(data) && data[at] == ' ' {
			at++
		}
		if at < len(data) && data[at] == '"' {
			text, end := unquote(data, at)
			if end < 0 {
				return 0, 0
			}
			lines += countLines(data[at:end])
			field, start, at = Field{text, true}, end, end
		}
		for at < len(data) && !r.stops[data[at]] {
			at++
		}
		switch rest := data[start:at:at]; {
		case !field.Quoted && r.spaced && len(row.Fields) > 0:
			field.Text = bytes.TrimPrefix(rest, []byte(" "))
		case !field.Quoted:
			field.Text = rest
		case row.Stray < 0 && len(rest) > 0 && len(bytes.TrimSpace(rest)) > 0:
			row.Stray = len(row.Fields)
		}
		if row.Fields = append(row.Fields, field); at < len(data) && data[at] == r.separator {
			continue
		}
		row.Raw = data[:at]
		return endOfLine(data, at, final), lines + 1
	}
}

// endOfLine returns the end of the line break at a place, or 0 if that cannot be told yet.
func endOfLine(data []byte, at int, final bool) int {
	switch rest := data[at:]; {
	case len(rest) > 0 && rest[0] == '\n':
		return at + 1
	case len(rest) > 1 && rest[1] == '\n':
		return at + 2
	case len(rest) > 1 || final:
		return min(at+1, len(data))
	}
	return 0
}

// unquote returns the text in the quotes that open at a place, and where they end, or -1.
func unquote(data []byte, open int) (text []byte, end int) {
	doubled := false
	for end = open + 1; ; end++ {
		n := bytes.IndexByte(data[end:], '"')
		if n < 0 {
			return nil, -1
		}
		if end += n + 1; end == len(data) || data[end] != '"' {
			break
		}
		doubled = true
	}
	if text = data[open+1 : end-1 : end-1]; doubled {
		text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
	}
	return text, end
}

func countLines(text []byte) int64 {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}
