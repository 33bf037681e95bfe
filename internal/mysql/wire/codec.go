package wire

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Unsigned marks the Type of a shard.Column or a shard.Param.
const Unsigned = 1 << 15

const (
	utf8mb4GeneralID = 45
	binaryID         = 63
)

// startHeader begins a shard.Header: a byte that is 1 for binary rows, and the number of columns.
// Each column's definition packet follows as a length-encoded string.
func startHeader(dst []byte, binaryRows bool, columns int) []byte {
	format := byte(0)
	if binaryRows {
		format = 1
	}
	return appendNumber(append(dst, format), uint64(columns))
}

// openHeader is the reverse of startHeader. A nil header has no columns.
func openHeader(h shard.Header) (binaryRows bool, columns int, definitions fields) {
	definitions.rest = h
	binaryRows = definitions.fixed(1) == 1
	columns = int(definitions.number())
	return binaryRows, columns, definitions
}

// definition is a column definition packet. A header keeps it as MySQL sends it, with MariaDB's
// extension at the end.
type definition struct {
	database, table, baseTable, name, baseName []byte
	details, extension                         []byte
}

func parseDefinition(kept []byte) (d definition, ok bool) {
	f := d.readNames(kept)
	d.details = f.take(detailsSize)
	d.extension = f.rest
	return d, !f.bad
}

// readNames returns what follows the names.
func (d *definition) readNames(packet []byte) fields {
	f := fields{rest: packet}
	f.counted() // the catalog is always "def"
	d.database, d.table, d.baseTable = f.counted(), f.counted(), f.counted()
	d.name, d.baseName = f.counted(), f.counted()
	return f
}

func (d *definition) appendTo(dst []byte) []byte {
	dst = appendCounted(dst, "def")
	for _, name := range [...][]byte{d.database, d.table, d.baseTable, d.name, d.baseName} {
		dst = appendCounted(dst, name)
	}
	return append(append(dst, d.details...), d.extension...)
}

// plainDefinition describes a column that belongs to no table.
func plainDefinition(name string, fieldType byte, charset uint16, length uint32, flags uint16) []byte {
	details := appendUint32(appendUint16([]byte{0x0c}, charset), length)
	details = append(appendUint16(append(details, fieldType), flags), 0, 0, 0)
	return (&definition{name: []byte(name), details: details}).appendTo(nil)
}

// Codec implements shard.Codec.
type Codec struct{}

var _ shard.Codec = Codec{}

// Columns implements shard.Codec.
func (Codec) Columns(h shard.Header) []shard.Column {
	binaryRows, count, definitions := openHeader(h)
	columns := make([]shard.Column, count)
	for i := range columns {
		d, _ := parseDefinition(definitions.counted()) // checked when the header was made
		f, c := fields{rest: d.details}, &columns[i]
		f.take(1)
		c.Name, c.Binary = string(d.name), binaryRows
		c.Charset, c.Length, c.Type = uint16(f.fixed(2)), uint32(f.fixed(4)), uint32(f.fixed(1))
		if c.Flags = uint16(f.fixed(2)); c.Flags&mysql.UNSIGNED_FLAG != 0 {
			c.Type |= Unsigned
		}
		if c.Modifier = int32(f.fixed(1)); c.Flags&(mysql.ENUM_FLAG|mysql.SET_FLAG) != 0 {
			c.Table, c.Origin = string(d.baseTable), string(d.baseName)
		}
	}
	return columns
}

// Split implements shard.Codec.
func (Codec) Split(dst [][]byte, columns []shard.Column, row []byte) ([][]byte, error) {
	f := fields{rest: row}
	if len(columns) > 0 && columns[0].Binary {
		dst = splitBinary(dst, columns, &f)
	} else {
		dst = splitText(dst, len(columns), &f)
	}
	if f.bad {
		return dst, errMalformed
	}
	return dst, nil
}

func splitText(dst [][]byte, columns int, f *fields) [][]byte {
	for range columns {
		if len(f.rest) > 0 && f.rest[0] == nullValue {
			f.take(1)
			dst = append(dst, nil)
		} else {
			dst = append(dst, f.counted())
		}
	}
	return dst
}

// A binary row starts with a zero byte and a bitmap of its NULLs, whose first two bits are unused.
const firstNullBit = 8 + 2

func splitBinary(dst [][]byte, columns []shard.Column, f *fields) [][]byte {
	nulls := f.take((firstNullBit + len(columns) + 7) / 8)
	for i := 0; i < len(columns) && !f.bad; i++ {
		if hasBit(nulls, firstNullBit+i) {
			dst = append(dst, nil)
		} else {
			dst = append(dst, f.binaryValue(byte(columns[i].Type)))
		}
	}
	return dst
}

func hasBit(bitmap []byte, i int) bool { return bitmap[i/8]&(1<<(i%8)) != 0 }

func setBit(bitmap []byte, i int) { bitmap[i/8] |= 1 << (i % 8) }

// Join implements shard.Codec.
func (Codec) Join(dst []byte, columns []shard.Column, values [][]byte) []byte {
	if len(columns) > 0 && columns[0].Binary {
		return joinBinary(dst, columns, values)
	}
	for _, v := range values {
		if v == nil {
			dst = append(dst, nullValue)
		} else {
			dst = appendCounted(dst, v)
		}
	}
	return dst
}

func joinBinary(dst []byte, columns []shard.Column, values [][]byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, (firstNullBit+len(values)+7)/8)...)
	for i, v := range values {
		if v == nil {
			setBit(dst[start:], firstNullBit+i)
		} else {
			dst = appendBinaryValue(dst, byte(columns[i].Type), v)
		}
	}
	return dst
}

// Trim implements shard.Codec.
func (Codec) Trim(h shard.Header, n int) shard.Header {
	binaryRows, count, definitions := openHeader(h)
	n = min(n, count)
	trimmed := startHeader(make([]byte, 0, len(h)), binaryRows, n)
	for range n {
		trimmed = appendCounted(trimmed, definitions.counted())
	}
	return trimmed
}

// TextHeader implements shard.Codec.
func (Codec) TextHeader(names []string, format *shard.Request) shard.Header {
	h := startHeader(nil, format != nil && format.Prepared, len(names))
	for _, name := range names {
		h = appendCounted(h, plainDefinition(name, mysql.MYSQL_TYPE_VAR_STRING, utf8mb4GeneralID, math.MaxUint16, 0))
	}
	return h
}

// Datum implements shard.Codec.
func (Codec) Datum(p shard.Param, scratch []byte) (value.Datum, []byte) {
	d := value.Datum{Type: p.Type, Data: p.Data}
	if p.Data == nil || byte(p.Type) == mysql.MYSQL_TYPE_NULL {
		return value.Datum{Kind: value.Null, Type: p.Type}, scratch
	}
	if size := fixedSize(byte(p.Type)); size > 0 {
		if size != len(p.Data) {
			return d, scratch
		}
		start := len(scratch)
		d.Kind, scratch = spellNumber(scratch, p)
		d.Data = scratch[start:len(scratch):len(scratch)]
		return d, scratch
	}
	switch byte(p.Type) {
	case mysql.MYSQL_TYPE_DECIMAL, mysql.MYSQL_TYPE_NEWDECIMAL:
		if isDecimal(p.Data) {
			d.Kind = value.Decimal
		}
	case mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_STRING:
		d.Kind = value.String
	case mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB,
		mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_TIME, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		d.Kind, d.Binary = value.Wire, true
	}
	return d, scratch
}

// spellNumber appends a parameter of fixed size as text.
func spellNumber(dst []byte, p shard.Param) (value.Kind, []byte) {
	var number float64
	switch byte(p.Type) {
	case mysql.MYSQL_TYPE_FLOAT: // the server widens it too
		number = float64(math.Float32frombits(binary.LittleEndian.Uint32(p.Data)))
	case mysql.MYSQL_TYPE_DOUBLE:
		number = math.Float64frombits(binary.LittleEndian.Uint64(p.Data))
	default:
		bits := (&fields{rest: p.Data}).fixed(len(p.Data))
		if p.Type&Unsigned != 0 {
			return value.Integer, strconv.AppendUint(dst, bits, 10)
		}
		unused := 64 - 8*len(p.Data)
		return value.Integer, strconv.AppendInt(dst, int64(bits<<unused)>>unused, 10)
	}
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return value.Unknown, dst
	}
	return value.Approximate, strconv.AppendFloat(dst, number, 'g', -1, 64)
}

// isDecimal reports whether text is digits, with at most a minus sign and a point.
func isDecimal(text []byte) bool {
	digits, points := 0, 0
	for i, b := range text {
		switch {
		case isDigit(b):
			digits++
		case b == '.':
			points++
		case b != '-' || i > 0:
			return false
		}
	}
	return digits > 0 && points <= 1
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
