package loadfmt

import (
	"bytes"

	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// reader reads a file as the server does, and respells its lines as rows of the default format.
type reader struct {
	*splitter
	in  *write.Input
	to  write.RowTaker
	pos int // in the data
	// special has the bytes that cannot just be copied.
	special [256]bool

	number    int64 // of the row
	started   bool  // the line's prefix is not looked for, as after an ignored row
	lineEnded bool
	fileEnded bool
	row, data []byte
}

func (s *splitter) Split(in *write.Input, to write.RowTaker) error {
	r := reader{splitter: s, in: in, to: to, row: []byte{}, data: []byte{}}
	byRows := s.lineEnd == "" // only then do ignored lines have fields
	if s.lineEnd == s.fieldEnd {
		s.lineEnd = ""
	}
	for _, c := range []int{'\\', '\t', '\n', '\r', s.enclosure, s.escape, first(s.fieldEnd), first(s.lineEnd)} {
		if c != none {
			r.special[c] = true
		}
	}
	for ; s.ignored > 0 && !byRows && s.lineEnd != "" && !r.fileEnded; s.ignored-- {
		r.skipLine()
	}
	if !byRows {
		s.ignored = 0
	}
	plain := s.fieldEnd == "\t" && s.lineEnd == "\n" && s.lineStart == "" && s.enclosure == none && s.escape == '\\'
	for r.number = 1; !r.fileEnded; {
		r.consume()
		var row []byte
		if plain {
			row = r.plainRow()
		}
		if row == nil {
			row = r.readRow()
		}
		if err := in.Failure(r.number); err != nil || row == nil {
			return err
		}
		if s.ignored > 0 {
			s.ignored, r.started = s.ignored-1, true
		} else if err := to.AddRow(r.number, row); err != nil {
			return err
		} else {
			r.number++
		}
	}
	return in.Failure(r.number)
}

func (r *reader) consume() { r.in.Data, r.pos = r.in.Data[r.pos:], 0 }

// plainRow returns the next line of the default format, if that has arrived and is a row as it stands.
func (r *reader) plainRow() []byte {
	end := bytes.IndexByte(r.in.Data, '\n')
	if end < 0 || bytes.Count(r.in.Data[:end], []byte{'\t'}) >= len(r.Columns) {
		return nil
	}
	line := r.in.Data[:end]
	for rest := line; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 {
			r.pos = end + 1
			return line
		}
		if at+1 == len(rest) || rest[at+1] == '\t' {
			return nil
		}
		rest = rest[at+2:]
	}
}

// get consumes a byte, or returns none at the end of the file.
func (r *reader) get() int {
	if !r.in.Has(r.pos + 1) {
		r.lineEnded, r.fileEnded = true, true
		return none
	}
	r.pos++
	return int(r.in.Data[r.pos-1])
}

func (r *reader) sees(c int) bool { return r.in.Has(r.pos+1) && int(r.in.Data[r.pos]) == c }

// accept consumes a separator, if it comes next.
func (r *reader) accept(separator string) bool {
	end := r.pos + len(separator)
	if separator == "" || !r.sees(int(separator[0])) || !r.in.Has(end) || string(r.in.Data[r.pos:end]) != separator {
		return false
	}
	r.pos = end
	return true
}

// skipLine consumes the rest of a line, and reports whether that had anything and an end.
func (r *reader) skipLine() (cut bool) {
	for r.lineEnd != "" {
		r.consume()
		if r.escape != none && r.sees(r.escape) {
			r.pos++
		} else if r.accept(r.lineEnd) {
			return cut
		}
		if cut = true; r.get() == none {
			return false
		}
	}
	return false
}

// readRow returns the next row, or nil at the end of the file.
func (r *reader) readRow() []byte {
	r.lineEnded = false
	for r.lineStart != "" && !r.started && !r.accept(r.lineStart) {
		if r.get() == none {
			return nil
		}
		r.consume()
	}
	if r.started = false; !r.in.Has(r.pos + 1) {
		return nil
	}
	if r.row = r.row[:0]; r.widths != nil {
		r.readFixed()
	} else {
		r.readField()
		for i := 1; i < len(r.Columns) && !r.lineEnded && r.in.Has(r.pos+1); i++ {
			r.row = append(r.row, '\t')
			r.readField()
		}
	}
	if !r.lineEnded && r.skipLine() {
		r.row = append(r.row, "\t-"...) // the shard then warns of the excess
	}
	return r.row
}

// readField appends a field to the row.
func (r *reader) readField() {
	start, enclosed, sawNull := len(r.row), r.enclosure != none && r.sees(r.enclosure), false
	if enclosed {
		r.pos++
	}
	for ended := false; !ended; {
		data := r.in.Data[r.pos:]
		n := 0
		for n < len(data) && !r.special[data[n]] {
			n++
		}
		r.row, r.pos = append(r.row, data[:n]...), r.pos+n
		switch {
		case !r.in.Has(r.pos + 1):
			if r.get(); enclosed { // the enclosure is data after all
				r.row = append(appendByte(r.row[:start:start], byte(r.enclosure)), r.row[start:]...)
			}
			ended, enclosed = true, false
		case r.escape != none && r.sees(r.escape) && !r.in.Has(r.pos+2):
			r.row = appendByte(r.row, byte(r.get()))
		case r.escape != none && r.sees(r.escape) && (r.escape != r.enclosure || int(r.in.Data[r.pos+1]) == r.escape):
			c := r.in.Data[r.pos+1]
			r.row, r.pos, sawNull = appendByte(r.row, escaped(c)), r.pos+2, sawNull || c == 'N'
		case enclosed && r.sees(r.enclosure):
			ended = r.readEnclosure()
		case !enclosed && r.endsField():
			ended = true
		default:
			r.row = appendByte(r.row, byte(r.get()))
		}
	}
	if field := string(r.row[start:]); sawNull && field == "N" || !enclosed && r.enclosure != none && field == "NULL" {
		r.row = append(r.row[:start], write.NullField...)
	}
}

func (r *reader) endsField() bool {
	r.lineEnded = r.accept(r.lineEnd)
	return r.lineEnded || r.accept(r.fieldEnd)
}

// readEnclosure reads the enclosing character inside a field, and reports whether it ends that.
func (r *reader) readEnclosure() bool {
	switch r.pos++; {
	case r.sees(r.enclosure):
		r.pos++
	case !r.in.Has(r.pos + 1):
		r.lineEnded = true
		return true
	case r.endsField():
		return true
	}
	r.row = appendByte(r.row, byte(r.enclosure))
	return false
}

func appendByte(row []byte, c byte) []byte { return write.TextRows{}.AppendField(row, []byte{c}) }

// readFixed appends the fields of a line in which each has its own width.
func (r *reader) readFixed() {
	size, data := 0, r.data[:0]
	for _, width := range r.widths {
		size += width
	}
	for len(data) < size && !r.lineEnded {
		if r.escape != none && r.sees(r.escape) && r.in.Has(r.pos+2) {
			data, r.pos = append(data, escaped(r.in.Data[r.pos+1])), r.pos+2
		} else if r.lineEnded = r.accept(r.lineEnd); !r.lineEnded {
			if c := r.get(); c != none {
				data = append(data, byte(c))
			}
		}
	}
	r.data = data
	for i, width := range r.widths {
		if i > 0 {
			r.row = append(r.row, '\t')
		}
		// A field that is missing gets its type's zero. A shard warns of the empty text, unless it is one.
		if family := r.Columns[i].Type.Family; len(data) == 0 && r.ignored == 0 && (family == value.Text || family == value.Binary) {
			r.to.AddWarning(r.number, tooFewFields(r.number))
		}
		n := min(width, len(data))
		r.row, data = write.TextRows{}.AppendField(r.row, data[:n]), data[n:]
	}
}
