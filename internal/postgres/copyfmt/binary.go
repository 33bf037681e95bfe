package copyfmt

import (
	"cmp"
	"encoding/binary"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

const (
	signature  = "PGCOPY\n\xff\r\n\x00"
	binaryHead = signature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" // no flags, no extension
	binaryTail = "\xff\xff"
)

// binaryFormat is the binary format. A field has its length, and a row lacks its count.
type binaryFormat struct{ freeze bool }

func (f binaryFormat) Statement(table string, targets []string) string {
	return statement(table, targets, "FORMAT binary", f.freeze)
}

func (binaryFormat) Frame() (head, tail string) { return binaryHead, binaryTail }

func (binaryFormat) AppendRow(dst []byte, width int, parts [][]byte) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(width))
	for _, part := range parts {
		dst = append(dst, part...)
	}
	return dst
}

func (binaryFormat) Cut(row []byte) (field, rest []byte) {
	size := 4 + max(int(int32(binary.BigEndian.Uint32(row))), 0)
	if size == len(row) {
		return row, nil
	}
	return row[:size], row[size:]
}

func (binaryFormat) AppendField(dst, value []byte) []byte {
	if value == nil {
		return append(dst, "\xff\xff\xff\xff"...)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}

func (f binaryFormat) AppendNumber(dst []byte, t *value.Type, n int64) []byte {
	var room [8]byte
	switch size := t.Bits / 8; {
	case size > 0 && n>>(t.Bits-1) == n>>63:
		binary.BigEndian.PutUint64(room[:], uint64(n))
		return append(binary.BigEndian.AppendUint32(dst, uint32(size)), room[8-size:]...)
	case t.Family == value.Text:
		return f.AppendField(dst, strconv.AppendInt(nil, n, 10))
	}
	// A number that does not fit its type has no bytes, which the server rejects.
	data, _ := pgtype.NewMap().Encode(oids[t.Name], pgtype.BinaryFormatCode, n, []byte{})
	return f.AppendField(dst, append([]byte{}, data...))
}

// oids has the types whose binary values the keys can read.
var oids = map[string]uint32{
	"bool": pgtype.BoolOID, "bytea": pgtype.ByteaOID, "int2": pgtype.Int2OID, "int4": pgtype.Int4OID, "int8": pgtype.Int8OID,
	"float4": pgtype.Float4OID, "float8": pgtype.Float8OID, "numeric": pgtype.NumericOID, "uuid": pgtype.UUIDOID,
	"date": pgtype.DateOID, "time": pgtype.TimeOID, "timestamp": pgtype.TimestampOID, "timestamptz": pgtype.TimestamptzOID,
}

func binaryValue(field []byte) []byte {
	if field[0] == 0xff {
		return nil
	}
	return field[4:]
}

func (binaryFormat) Datum(t *value.Type, field, scratch []byte) (value.Datum, []byte) {
	data := binaryValue(field)
	if data != nil && (t.Family == value.Text || t.Family == value.Enum) {
		return value.Datum{Kind: value.String, Data: data}, scratch
	}
	return wire.Codec{}.Datum(shard.Param{Type: oids[t.Name], Binary: true, Data: data}, scratch)
}

func (binaryFormat) Mode(session value.Mode) value.Mode { return session }

func (binaryFormat) Constant(t *value.Type, field []byte) (string, []byte) {
	switch data := binaryValue(field); {
	case data == nil:
		return "NULL", nil
	case t.Family == value.Text || t.Family == value.Enum:
		return textFormat{}.Constant(t, textFormat{}.AppendField(nil, data))
	default:
		return "", data
	}
}

func (binaryFormat) Result(t *value.Type) (value.Template, []int16) {
	return value.Template(cast(value.Hole, t)), []int16{1}
}

func splitBinary(in *write.Input, width int, to write.RowTaker) error {
	if err := skipBinaryHead(in); err != nil {
		return err
	}
	for line := int64(1); in.Has(2); line++ {
		switch count := int(int16(binary.BigEndian.Uint16(in.Data))); {
		case count == -1 && in.Has(3):
			return badRow(line, "received copy data after EOF marker")
		case count == -1:
			return in.Failure(line)
		case count != width:
			return badRow(line, "row field count is %d, expected %d", count, width)
		}
		end, err := measureBinaryRow(in, width, line)
		if err == nil {
			err = to.AddRow(line, in.Data[2:end])
		}
		if err != nil {
			return err
		}
		in.Data = in.Data[end:]
	}
	return in.Failure(0)
}

func measureBinaryRow(in *write.Input, width int, line int64) (end int, err error) {
	end = 2
	for range width {
		if end += 4; !in.Has(end) {
			break
		}
		size := int(int32(binary.BigEndian.Uint32(in.Data[end-4:])))
		if size < -1 {
			return 0, badRow(line, "invalid field size")
		}
		end += max(size, 0)
	}
	if !in.Has(end) {
		return 0, cmp.Or(in.Failure(line), badRow(line, "unexpected EOF in COPY data"))
	}
	return end, nil
}

func skipBinaryHead(in *write.Input) error {
	const flagsAt, extensionAt = len(signature), len(signature) + 4
	bad := func(problem string) error { return cmp.Or(in.Failure(0), error(badFormat("%s", problem))) }
	switch {
	case !in.Has(flagsAt) || string(in.Data[:flagsAt]) != signature:
		return bad("COPY file signature not recognized")
	case !in.Has(extensionAt):
		return bad("invalid COPY file header (missing flags)")
	case binary.BigEndian.Uint16(in.Data[flagsAt:]) != 0:
		return bad("unrecognized critical flags in COPY file header")
	case !in.Has(len(binaryHead)) || in.Data[extensionAt] >= 0x80:
		return bad("invalid COPY file header (missing length)")
	}
	end := len(binaryHead) + int(binary.BigEndian.Uint32(in.Data[extensionAt:]))
	if !in.Has(end) {
		return bad("invalid COPY file header (wrong length)")
	}
	in.Data = in.Data[end:]
	return nil
}
