package wire

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// rawRows is a Sink that keeps a result as it was sent.
type rawRows struct {
	headerKeeper
	rows [][]byte
}

func (r *rawRows) Row(row []byte) error {
	r.rows = append(r.rows, bytes.Clone(row))
	return nil
}

func TestSplitJoinAndTrim(t *testing.T) {
	c, codec := newConn(t), Codec{}
	check(t, shard.Exec(c, createAll, insertAll, "INSERT t () VALUES ()"))
	for _, binaryRows := range []bool{false, true} {
		fetch := func(columns string) (result rawRows) {
			check(t, c.Send(&shard.Request{SQL: []byte("SELECT " + columns + " FROM t"), Prepared: binaryRows}))
			must(shard.Relay(c, &result))
			return result
		}
		all, few := fetch("*"), fetch("id, a, b")
		columns := codec.Columns(all.header)
		equal(t, "column", columns[4], shard.Column{Name: "d", Type: 8 | Unsigned, Length: 20, Charset: binaryID, Flags: mysql.UNSIGNED_FLAG, Binary: binaryRows})
		equal(t, "trimmed", codec.Trim(all.header, 3), few.header)
		for i, row := range all.rows {
			values := must(codec.Split(nil, columns, row))
			equal(t, "text", values[8], [][]byte{[]byte("héllo"), {}, nil}[i])
			equal(t, "joined", codec.Join(nil, columns, values), row)
			equal(t, "a trimmed row", codec.Join(nil, columns[:3], values[:3]), few.rows[i])
			for size := range row {
				_, err := codec.Split(nil, columns, row[:size])
				equal(t, "a short row", err, errMalformed)
			}
		}
		text := codec.Columns(codec.TextHeader([]string{"a", "b"}, &shard.Request{Prepared: binaryRows}))
		equal(t, "text header", fmt.Sprint(len(text), text[1].Name, text[1].Binary), fmt.Sprint(2, "b", binaryRows))
	}
}

func TestDatum(t *testing.T) {
	c := newConn(t)
	for _, test := range []struct {
		fieldType byte
		flag      uint32
		data      string
		kind      value.Kind
		want      string
	}{
		{mysql.MYSQL_TYPE_TINY, 0, "\xff", value.Integer, "-1"},
		{mysql.MYSQL_TYPE_TINY, Unsigned, "\xff", value.Integer, "255"},
		{mysql.MYSQL_TYPE_YEAR, 0, "\xe8\x07", value.Integer, "2024"},
		{mysql.MYSQL_TYPE_INT24, 0, "\xfe\xff\xff\xff", value.Integer, "-2"},
		{mysql.MYSQL_TYPE_LONGLONG, Unsigned, "\xff\xff\xff\xff\xff\xff\xff\xff", value.Integer, "18446744073709551615"},
		{mysql.MYSQL_TYPE_FLOAT, 0, "\xcd\xcc\xcc\x3d", value.Approximate, "0.10000000149011612"},
		{mysql.MYSQL_TYPE_DOUBLE, 0, "\x00\x00\x00\x00\x00\x00\x1c\x40", value.Approximate, "7"},
		{mysql.MYSQL_TYPE_DOUBLE, 0, "\x00\x00\x00\x00\x00\x00\xf0\x7f", value.Unknown, ""},
		{mysql.MYSQL_TYPE_NEWDECIMAL, 0, "-1.50", value.Decimal, "-1.50"},
		{mysql.MYSQL_TYPE_NEWDECIMAL, 0, "1x", value.Unknown, "1x"},
		{mysql.MYSQL_TYPE_STRING, 0, "12", value.String, "12"},
		{mysql.MYSQL_TYPE_BLOB, 0, "a", value.Wire, "a"},
		{mysql.MYSQL_TYPE_DATE, 0, "\xe8\x07\x01\x02", value.Wire, "\xe8\x07\x01\x02"},
		{mysql.MYSQL_TYPE_LONG, 0, "\x01", value.Unknown, "\x01"},
		{mysql.MYSQL_TYPE_NULL, 0, "", value.Null, ""},
	} {
		p := shard.Param{Type: uint32(test.fieldType) | test.flag, Data: []byte(test.data)}
		d, _ := Codec{}.Datum(p, []byte("earlier"))
		equal(t, test.data, fmt.Sprint(d.Kind, d.Binary, string(d.Data)), fmt.Sprint(test.kind, test.kind == value.Wire, test.want))
		if value.Integer <= d.Kind && d.Kind <= value.String {
			equal(t, "the server's reading of "+test.want, outcomes(t, c, prepared("SELECT 1 FROM DUAL WHERE ? = "+test.want, p)), []string{"1"})
		}
	}
}

func TestCollationsAreTheServers(t *testing.T) {
	c, known := newConn(t), map[string]string{}
	for _, row := range must(shard.Query(c, Codec{}, "SELECT id, collation_name FROM information_schema.collations")) {
		known[string(row[0])] = string(row[1])
	}
	for id := range 256 {
		equal(t, fmt.Sprint(id), c.(*conn).version.collationName(id), known[fmt.Sprint(id)])
	}
}
