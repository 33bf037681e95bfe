package wire

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Codec implements shard.Codec.
type Codec struct{}

var errBadRow = errors.New("malformed row")

// columnLength is the least that a column takes in a header.
const columnLength = 19

// column reads one column of a header, and returns its name apart.
func (f *fields) column() (name []byte, c shard.Column) {
	name = f.text()
	f.bytes(6) // the table and the column's number in it
	c.Type = f.uint32()
	c.Length = uint32(max(int16(f.uint16()), 0))
	c.Modifier = int32(f.uint32())
	c.Binary = f.uint16() == 1
	return name, c
}

// Columns implements shard.Codec. Length is 0 for a type of varying size.
func (Codec) Columns(h shard.Header) []shard.Column {
	f := fields{rest: h}
	columns := make([]shard.Column, f.count(columnLength))
	for i := range columns {
		name, column := f.column()
		column.Name = string(name)
		columns[i] = column
	}
	return columns
}

// Split implements shard.Codec.
func (Codec) Split(dst [][]byte, _ []shard.Column, row []byte) ([][]byte, error) {
	f := fields{rest: row}
	for range f.count(4) {
		dst = append(dst, f.value())
	}
	if !f.complete() {
		return dst, errBadRow
	}
	return dst, nil
}

// Join implements shard.Codec.
func (Codec) Join(dst []byte, _ []shard.Column, values [][]byte) []byte {
	w := writer{data: dst}
	w.uint16(uint16(len(values)))
	for _, v := range values {
		w.value(v)
	}
	return w.data
}

// Trim implements shard.Codec.
func (Codec) Trim(h shard.Header, n int) shard.Header {
	f := fields{rest: h}
	if n >= f.count(columnLength) {
		return append(shard.Header(nil), h...)
	}
	for range n {
		f.column()
	}
	var w writer
	w.uint16(uint16(n))
	w.bytes(h[2 : len(h)-len(f.rest)])
	return w.data
}

// TextHeader implements shard.Codec.
func (Codec) TextHeader(names []string, format *shard.Request) shard.Header {
	var w writer
	w.uint16(uint16(len(names)))
	for _, name := range names {
		w.string(name)
		w.uint32(0) // no table
		w.uint16(0)
		w.uint32(pgtype.TextOID)
		w.uint16(1<<16 - 1) // of varying size
		w.uint32(1<<32 - 1) // no modifier
		w.uint16(0)
	}
	if format != nil {
		setFormats(w.data, format.Formats)
	}
	return w.data
}

// setFormats writes the format codes of a Bind into h.
func setFormats(h shard.Header, formats []int16) {
	f := fields{rest: h}
	for i := range f.count(columnLength) {
		f.column()
		binary.BigEndian.PutUint16(h[len(h)-len(f.rest)-2:], uint16(formatAt(formats, i)))
	}
}

// formatAt returns the format of item i, where a single code stands for all items.
func formatAt(formats []int16, i int) int16 {
	switch {
	case len(formats) == 1:
		return formats[0]
	case i < len(formats):
		return formats[i]
	}
	return 0
}

// Datum implements shard.Codec.
func (Codec) Datum(p shard.Param, scratch []byte) (value.Datum, []byte) {
	d := value.Datum{Kind: value.Wire, Type: p.Type, Binary: p.Binary, Data: p.Data}
	switch size := integerSize(p.Type); {
	case p.Data == nil:
		d.Kind = value.Null
	case !p.Binary && (p.Type == 0 || p.Type == pgtype.UnknownOID):
		d.Kind = value.String
	case size == 0:
	case !p.Binary && isInteger(p.Data):
		d.Kind = value.Integer
	case p.Binary && len(p.Data) == size:
		start := len(scratch)
		scratch = strconv.AppendInt(scratch, decodeInteger(p.Data), 10)
		d = value.Datum{Kind: value.Integer, Type: p.Type, Data: scratch[start:]}
	}
	return d, scratch
}

// integerSize returns the bytes of an integer type, or 0 for any other.
func integerSize(oid uint32) int {
	switch oid {
	case pgtype.Int2OID:
		return 2
	case pgtype.Int4OID:
		return 4
	case pgtype.Int8OID:
		return 8
	}
	return 0
}

func decodeInteger(data []byte) int64 {
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

// isInteger reports whether text is digits, with an optional minus sign.
func isInteger(text []byte) bool {
	if len(text) > 0 && text[0] == '-' {
		text = text[1:]
	}
	for _, b := range text {
		if b < '0' || b > '9' {
			return false
		}
	}
	return len(text) > 0
}
