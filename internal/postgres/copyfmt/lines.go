package copyfmt

import (
	"bytes"

	"github.com/shardway/shardway/internal/write"
)

// lineEnd is how the lines of some data end. The first line decides.
type lineEnd uint8

const (
	undecided lineEnd = iota
	lineFeed
	carriageReturn
	both
)

// lineReader finds the lines of text or CSV as the server does.
type lineReader struct {
	layout
	in *write.Input
	// strictMarker is the rule from version 18 on: \. ends only text, and only alone on a line.
	strictMarker bool

	number int64 // of the last line, counting the breaks inside quotes
	style  lineEnd
	ended  bool
}

func (s *splitter) splitLines(in *write.Input, to write.RowTaker) error {
	lines := lineReader{layout: s.options.layout(), in: in, strictMarker: s.Settings.Syntax.Version >= 180000}
	fields := newFieldReader(lines.layout)
	if s.options["header"].isOn() {
		line, _, err := lines.next()
		if err == nil && s.matchesHeader() {
			err = s.matchHeader(fields, line, lines.number)
		}
		if err != nil {
			return err
		}
	}
	for _, c := range s.Columns {
		fields.forced = append(fields.forced, forced{s.options["force_null"].has(c.Name), s.options["force_not_null"].has(c.Name)})
	}
	for !lines.ended {
		line, found, err := lines.next()
		if found && err == nil {
			if line, err = fields.respell(line, lines.number); err == nil {
				err = to.AddRow(lines.number, line)
			}
		}
		if err != nil {
			return err
		}
	}
	return in.Skip()
}

func (s *splitter) matchHeader(fields *fieldReader, line []byte, number int64) error {
	row, err := fields.respell(line, number)
	if err != nil {
		return err
	}
	names := bytes.Split(row, []byte("\t"))
	if len(names) != len(s.Columns) {
		return badRow(number, "wrong number of fields in header line: got %d, expected %d", len(names), len(s.Columns))
	}
	for i, c := range s.Columns {
		if string(names[i]) == write.NullField {
			return badRow(number, `column name mismatch in header line field %d: got null value ("%s"), expected "%s"`, i+1, fields.null, c.Name)
		}
		if name := unescape(nil, names[i]); string(name) != c.Name {
			return badRow(number, `column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, bytes.ToValidUTF8(name, []byte("?")), c.Name)
		}
	}
	return nil
}

// next returns the next line, without its end, until the following call.
func (r *lineReader) next() (line []byte, found bool, err error) {
	r.number++
	if line, found = r.nextPlain(); found {
		return line, true, nil
	}
	length, size, err := r.measure()
	if err != nil {
		return nil, false, err
	}
	line, r.in.Data = r.in.Data[:length], r.in.Data[size:]
	return line, length > 0 || !r.ended, nil
}

// nextPlain returns the next line, if that has arrived and has nothing that needs a closer look.
func (r *lineReader) nextPlain() ([]byte, bool) {
	if r.style != lineFeed && r.style != both {
		return nil, false
	}
	data := r.in.Data
	end := bytes.IndexByte(data, '\n')
	length := end
	if r.style == both {
		length--
	}
	if length < 0 || r.style == both && data[length] != '\r' {
		return nil, false
	}
	line := data[:length]
	if bytes.IndexByte(line, '\r') >= 0 || r.csv && r.mayEndInQuotes(line) || !r.csv && mayEscapeEnd(line) {
		return nil, false
	}
	r.in.Data = data[end+1:]
	return line, true
}

func (r *lineReader) mayEndInQuotes(line []byte) bool {
	quotes := bytes.Count(line, []byte{r.quote})
	return quotes%2 != 0 || quotes > 0 && r.escape != r.quote || len(line) > 0 && line[0] == '\\'
}

// mayEscapeEnd reports whether a backslash may hide the end of a line of text, or mark that of the data.
func mayEscapeEnd(line []byte) bool {
	for {
		at := bytes.IndexByte(line, '\\')
		if at < 0 || at+1 == len(line) || line[at+1] == '.' {
			return at >= 0
		}
		line = line[at+2:]
	}
}

// at returns a byte of the data, or 0 past its end.
func (r *lineReader) at(i int) byte {
	if !r.in.Has(i + 1) {
		return 0
	}
	return r.in.Data[i]
}

// measure returns the length of the next line, and its size with its end.
func (r *lineReader) measure() (length, size int, err error) {
	quoted, escaped := false, false
	for i := 0; r.in.Has(i + 1); i++ {
		c := r.in.Data[i]
		if r.csv {
			isEscape := c == r.escape && r.escape != r.quote
			escaped = escaped != (quoted && isEscape)
			quoted = quoted != (c == r.quote && !escaped)
			escaped = escaped && isEscape
			if quoted && (r.style == lineFeed && c == '\n' || r.style != lineFeed && c == '\r') {
				r.number++
			}
		}
		switch {
		case (c == '\r' || c == '\n') && !quoted:
			size, err = r.endLine(i)
			return i, size, err
		case c != '\\' || r.csv && (i > 0 || r.strictMarker):
		case r.at(i+1) == '.':
			if size, err = r.marker(i); size > 0 || err != nil {
				r.ended = true
				return i, size, err
			}
		case !r.csv:
			i++
		}
	}
	r.ended = true
	return len(r.in.Data), len(r.in.Data), r.in.Failure(r.number)
}

// endLine returns the size of a line whose end starts at i.
func (r *lineReader) endLine(i int) (int, error) {
	style := lineFeed
	if r.in.Data[i] == '\r' {
		if style = carriageReturn; r.style != carriageReturn && r.style != lineFeed && r.at(i+1) == '\n' {
			style, i = both, i+1
		}
	}
	if r.style == undecided || r.style == style {
		r.style = style
		return i + 1, nil
	}
	what, how, remedy := "carriage return", "literal", `Use "\r" to represent carriage return.`
	if style == lineFeed {
		what, remedy = "newline", `Use "\n" to represent newline.`
	}
	if r.csv {
		how, remedy = "unquoted", "Use quoted CSV field to represent "+what+"."
	}
	return 0, &write.RowError{Line: r.number, Err: badFormat("%s %s found in data", how, what).WithHint(remedy)}
}

// marker returns the size of a line that ends with the marker \. at i, or 0 if that is only data.
func (r *lineReader) marker(i int) (int, error) {
	const corrupt, otherStyle = "end-of-copy marker corrupt", "end-of-copy marker does not match previous newline style"
	unlessCSV := func(problem string) (int, error) {
		if r.csv {
			return 0, nil
		}
		return 0, badRow(r.number, "%s", problem)
	}
	end := i + 2
	if r.style == both {
		if c := r.at(end); c == '\n' {
			return unlessCSV(otherStyle)
		} else if c != '\r' {
			return unlessCSV(corrupt)
		}
		end++
	}
	switch c := r.at(end); {
	case c != '\r' && c != '\n':
		return unlessCSV(corrupt)
	case r.style != undecided && (r.style == carriageReturn) != (c == '\r'):
		return 0, badRow(r.number, otherStyle)
	case r.strictMarker && i > 0:
		return 0, badRow(r.number, "end-of-copy marker is not alone on its line")
	}
	return end + 1, nil
}
