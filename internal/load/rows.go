package load

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/load/delimited"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// BadRow is a row that cannot be loaded.
type BadRow struct {
	Line   int64
	Column string // empty if the cause is not in one
	Cause  error
	raw    []byte
}

func (b *BadRow) Error() string {
	if b.Column == "" {
		return fmt.Sprintf("line %d: %v", b.Line, b.Cause)
	}
	return fmt.Sprintf("line %d, column %s: %v", b.Line, b.Column, b.Cause)
}

func (b *BadRow) Unwrap() error { return b.Cause }

// chunkBytes bounds the text of a chunk, and also the slices of its values.
const chunkBytes = 16 << 20

// chunkRows is the most rows of a chunk. Tests lower it.
var chunkRows = 1 << 16

// chunk is some rows of the input, for one burst.
type chunk struct {
	changes []write.RowChange
	raws    [][]byte // by change
	values  [][]byte // backs the changes
	bad     []*BadRow
	notes   Notes
	until   int64 // the line after its last row
	// end is io.EOF after the last row, or why no more can be read.
	end error
}

// Notes counts what was read in one way, where the input's writer may have meant another.
type Notes struct {
	Empty  int64 // rows without a value, which are skipped
	Padded int64 // texts without quotes that have spaces around them, which are kept
	Blank  int64 // fields "" of an input that quotes all, which are empty texts and not NULL
}

func (n *Notes) addNotes(o Notes) {
	*n = Notes{n.Empty + o.Empty, n.Padded + o.Padded, n.Blank + o.Blank}
}

// field is how one field of each row is read.
type field struct {
	column  *schema.Column // nil if it is not loaded
	name    string
	convert converter
	spaces  bool // they are part of its value
	numeric bool
	needed  bool // it cannot be NULL
}

func (n notation) fieldFor(t *schema.Table, c *schema.Column, name string) field {
	if c == nil {
		return field{name: name}
	}
	// MySQL puts an id or the time in place of NULL. In other columns a trigger may.
	filled := t.IsPartitionColumn(c) || t.Triggers && c.Sequence == nil && c.Type.Family != value.Instant
	return field{
		column: c, name: name, convert: n.converterFor(c.Type), spaces: keepsSpaces(c.Type), needed: !c.Nullable && !filled,
		numeric: c.Type.Family == value.Number || isApproximate(c.Type),
	}
}

// rows turns the input's rows into changes.
type rows struct {
	reader *delimited.Reader
	header delimited.Header
	fields []field
	width  int // of a change
	op     write.Op
	null   []byte
	// converted says that a replacement character stands for bytes that the encoding lacks.
	converted bool
	// patient goes on after a bad row.
	patient bool
	marks   *marks // set if it is patient, and the decimal mark was not given
	begun   bool   // a chunk was read
}

// fill replaces the rows of a chunk with the next. All rows before its old ones must be done with.
func (r *rows) fill(c *chunk) {
	const sliceSize = 24
	most := min(chunkRows, chunkBytes/sliceSize/r.width)
	if c.values == nil {
		c.changes, c.raws, c.values = make([]write.RowChange, most), make([][]byte, most), make([][]byte, most*r.width)
	}
	r.reader.Release(c.until)
	*c = chunk{changes: c.changes[:0], raws: c.raws[:0], values: c.values[:0]}
	r.readUpTo(most, c)
	r.setTotalsAside(c)
	if r.marks != nil {
		c.end = cmp.Or(r.marks.conflict(), c.end)
	}
	c.until, r.begun = r.reader.Line(), true
}

func (r *rows) readUpTo(most int, c *chunk) {
	for size := 0; len(c.changes)+len(c.bad) < most && size < chunkBytes; {
		row, err := r.reader.Next()
		if err != nil {
			c.end = err
			return
		}
		if size += len(row.Raw) + 1; row.Empty() {
			c.notes.Empty++
			continue
		}
		start := len(c.values)
		values := c.values[start : start+r.width : start+r.width]
		if bad := r.read(row, values, &c.notes); bad != nil {
			bad.Line, bad.raw = row.Line, row.Raw
			if c.bad = append(c.bad, bad); !r.patient {
				c.end = io.EOF
				return
			}
			continue
		}
		c.values, c.raws = c.values[:start+r.width], append(c.raws, row.Raw)
		c.changes = append(c.changes, write.RowChange{Op: r.op, Line: row.Line, New: values})
	}
}

// read fills in the values of a row, or says what is wrong with it.
func (r *rows) read(row *delimited.Row, values [][]byte, notes *Notes) *BadRow {
	if bad := r.checkShape(row); bad != nil {
		return bad
	}
	clean := utf8.Valid(row.Raw) && (!r.converted || !bytes.ContainsRune(row.Raw, utf8.RuneError))
	at := 0
	for i := range row.Fields {
		f, given := &r.fields[i], row.Fields[i]
		if f.column == nil {
			if f.name == "" && len(bytes.TrimSpace(given.Text)) > 0 {
				return &BadRow{Cause: fmt.Errorf("field %d has the value %s, but no name in the header", i+1, quote(given.Text))}
			}
			continue
		}
		var err error
		if !clean {
			err = r.checkText(f, given.Text)
		}
		if err == nil {
			values[at], err = r.value(f, given)
		}
		if err != nil {
			return &BadRow{Column: f.column.Name, Cause: err}
		}
		if f.spaces && values[at] != nil {
			r.note(notes, f, given, values[at])
		}
		at++
	}
	return nil
}

func (r *rows) note(notes *Notes, f *field, given delimited.Field, text []byte) {
	switch {
	case len(text) == 0 && given.Quoted && r.header.Quoted && !f.needed:
		notes.Blank++
	case len(text) > 0 && !given.Quoted && (text[0] == ' ' || text[len(text)-1] == ' '):
		notes.Padded++
	}
}

func (r *rows) checkShape(row *delimited.Row) *BadRow {
	got, want := len(row.Fields), len(r.fields)
	switch {
	case row.Stray >= 0 && row.Stray < want:
		return &BadRow{Column: r.fields[row.Stray].name, Cause: errors.New(`text follows the closing quote. Write a quote inside quotes as ""`)}
	case got > want:
		return &BadRow{Cause: fmt.Errorf("the row has %d fields, but the header has %d. Put a value that holds the separator in quotes", got, want)}
	case want > 1 && bytes.Equal(bytes.TrimPrefix(row.Raw, []byte(byteOrderMark)), r.header.Raw):
		return &BadRow{Cause: errors.New("the row repeats the header. Remove it")}
	}
	for _, f := range r.fields[got:] {
		if f.name != "" {
			return &BadRow{Column: f.name, Cause: fmt.Errorf("the row ends before this column: it has %d fields, but the header has %d", got, want)}
		}
	}
	return nil
}

func (r *rows) checkText(f *field, text []byte) error {
	switch {
	case r.converted && bytes.ContainsRune(text, utf8.RuneError):
		return fmt.Errorf("%s has bytes that are not of the input's encoding. Correct --encoding", quote(text))
	case !utf8.Valid(text) && f.column.Type.Family != value.Binary:
		return fmt.Errorf("%s is not UTF-8. Name the input's encoding, as in --encoding windows-1252", quote(text))
	}
	return nil
}

func mayBeSpace(c byte) bool { return c <= ' ' || c >= utf8.RuneSelf }

func (r *rows) value(f *field, given delimited.Field) ([]byte, error) {
	text := given.Text
	if !f.spaces && len(text) > 0 && (mayBeSpace(text[0]) || mayBeSpace(text[len(text)-1])) {
		text = bytes.TrimSpace(text)
	}
	if !given.Quoted && bytes.Equal(text, r.null) || len(text) == 0 && (!f.spaces || string(r.null) == `""`) {
		switch {
		case !f.needed:
			return nil, nil
		case f.spaces && len(r.null) == 0:
			return nil, errors.New(`the field is empty, which stands for NULL, but the column is NOT NULL. Write "" for an empty text`)
		}
		return nil, errors.New("the field has no value, but the column is NOT NULL")
	}
	if f.convert == nil {
		return text, nil
	}
	v, err := f.convert(text)
	if r.marks != nil && f.numeric {
		r.marks.note(text, err)
	}
	switch {
	case err == nil:
		return v, nil
	case !f.spaces && (string(text) == `\N` || bytes.EqualFold(text, []byte("NULL"))):
		return nil, fmt.Errorf("%s %w. If it stands for NULL, say so with --null '%s'", quote(text), err, text)
	}
	return nil, fmt.Errorf("%s %w", quote(text), err)
}
