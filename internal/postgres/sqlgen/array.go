package sqlgen

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// elementTypes gives the element type of the arrays that can hold keys.
var elementTypes = map[uint32]uint32{
	pgtype.Int2ArrayOID: pgtype.Int2OID, pgtype.Int4ArrayOID: pgtype.Int4OID, pgtype.Int8ArrayOID: pgtype.Int8OID,
	pgtype.TextArrayOID: pgtype.TextOID, pgtype.VarcharArrayOID: pgtype.VarcharOID, pgtype.UUIDArrayOID: pgtype.UUIDOID,
	pgtype.NumericArrayOID: pgtype.NumericOID, pgtype.DateArrayOID: pgtype.DateOID, pgtype.ByteaArrayOID: pgtype.ByteaOID,
}

// Elements appends the elements of an array constant, or reports false if it cannot be sure of them.
func Elements(dst []value.Datum, array value.Datum) ([]value.Datum, bool) {
	element, typed := elementTypes[array.Type]
	switch {
	case array.Kind == value.Null:
		return dst, true
	case array.Kind != value.String && (array.Kind != value.Wire || !typed):
		return dst, false
	}
	split := splitText
	if array.Binary {
		split = splitBinary
	}
	elements, ok := split(array.Data)
	for _, data := range elements {
		d, _ := wire.Codec{}.Datum(shard.Param{Type: element, Binary: array.Binary, Data: data}, nil)
		dst = append(dst, d)
	}
	return dst, ok
}

// splitText reads a one-dimensional array without escapes or white space around its elements.
func splitText(text []byte) (elements [][]byte, ok bool) {
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' || bytes.ContainsAny(text[1:len(text)-1], "{}\\") {
		return nil, false
	}
	for element := range bytes.SplitSeq(text[1:len(text)-1], []byte(",")) {
		quotes := bytes.Count(element, []byte(`"`))
		switch {
		case len(text) == 2, bytes.EqualFold(element, []byte("NULL")):
		case quotes == 2 && element[0] == '"' && element[len(element)-1] == '"':
			elements = append(elements, element[1:len(element)-1])
		case quotes == 0 && len(element) > 0 && len(bytes.TrimSpace(element)) == len(element):
			elements = append(elements, element)
		default:
			return nil, false
		}
	}
	return elements, true
}

// splitBinary reads the elements after the header and the bounds of each dimension.
func splitBinary(data []byte) (elements [][]byte, ok bool) {
	const header, bounds = 12, 8
	if len(data) < header {
		return nil, false
	}
	start := header + bounds*int(binary.BigEndian.Uint32(data))
	if start > len(data) {
		return nil, false
	}
	for data = data[start:]; len(data) >= 4; {
		size := int(int32(binary.BigEndian.Uint32(data)))
		if data = data[4:]; size > len(data) {
			return nil, false
		} else if size >= 0 {
			elements, data = append(elements, data[:size]), data[size:]
		}
	}
	return elements, len(data) == 0
}
