package wire_test

import (
	"fmt"
	"testing"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

func TestHeaders(t *testing.T) {
	var codec wire.Codec
	h := codec.TextHeader([]string{"a", "b", "c"}, &shard.Request{Formats: []int16{0, 1, 0}})
	columns := codec.Columns(codec.Trim(h, 2))
	equal(t, len(columns), 2)
	equal(t, columns[0], shard.Column{Name: "a", Type: 25, Modifier: -1})
	equal(t, columns[1], shard.Column{Name: "b", Type: 25, Modifier: -1, Binary: true})
	equal(t, string(codec.Trim(h, 3)), string(h))
}

func TestRows(t *testing.T) {
	var codec wire.Codec
	values := [][]byte{[]byte("a"), nil, {}}
	row := codec.Join(nil, nil, values)
	got, err := codec.Split(nil, nil, row)
	must(t, err)
	equal(t, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", values))
	for n := range row {
		if _, err := codec.Split(nil, nil, row[:n]); err == nil {
			t.Errorf("the first %d bytes passed for a row", n)
		}
	}
}

func TestDatum(t *testing.T) {
	for _, test := range []struct {
		param shard.Param
		kind  value.Kind
		data  string
	}{
		{shard.Param{Type: 23}, value.Null, ""},
		{shard.Param{Type: 21, Binary: true, Data: []byte{0xff, 0xfe}}, value.Integer, "-2"},
		{shard.Param{Type: 20, Binary: true, Data: []byte{0, 0, 0, 1, 0, 0, 0, 0}}, value.Integer, "4294967296"},
		{shard.Param{Type: 23, Binary: true, Data: []byte("1")}, value.Wire, "1"},
		{shard.Param{Type: 23, Data: []byte("-12")}, value.Integer, "-12"},
		{shard.Param{Type: 23, Data: []byte(" 12")}, value.Wire, " 12"},
		{shard.Param{Type: 25, Data: []byte("12")}, value.Wire, "12"},
		{shard.Param{Data: []byte{}}, value.String, ""},
	} {
		d, _ := wire.Codec{}.Datum(test.param, []byte("kept"))
		if d.Kind != test.kind || string(d.Data) != test.data || d.Type != test.param.Type {
			t.Errorf("%v became %v", test.param, d)
		}
	}
}
