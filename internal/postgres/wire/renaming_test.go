package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/shardway/shardway/internal/shard"
)

// A session that has lived through a switch gets the OIDs that it knows, however deep they lie in a value.
func TestRenamedRangeOfComposites(t *testing.T) {
	const mood, spot, route = 0, 1, 2
	types := func(base int) (rows [][][]byte) {
		for _, row := range []string{
			fmt.Sprintf("%d mood 0 0 f f 0", base+mood),
			fmt.Sprintf("%d spot 9 0 f f 0", base+spot),
			fmt.Sprintf("%d route 0 0 f f %d", base+route, base+spot),
		} {
			rows = append(rows, bytes.Fields([]byte(row)))
		}
		return rows
	}
	// result is one binary column with the range [(calm),).
	result := func(base uint32) (shard.Header, []byte) {
		header := Codec{}.TextHeader([]string{"r"}, &shard.Request{Formats: []int16{1}})
		binary.BigEndian.PutUint32(header[len(header)-12:], base+route)
		var bound, span writer
		bound.uint32(1)
		bound.uint32(base + mood)
		bound.value([]byte("calm"))
		span.bytes([]byte{0x12})
		span.value(bound.data)
		return header, Codec{}.Join(nil, nil, [][]byte{span.data})
	}
	names := Rename(types(20000), types(30000))
	header, row := result(30000)
	wantHeader, wantRow := result(20000)
	nested := names.ShowHeader(header)
	if !bytes.Equal(header, wantHeader) {
		t.Errorf("the header is %x, not %x", header, wantHeader)
	}
	if row = names.ShowRow(nil, row, nested); !bytes.Equal(row, wantRow) {
		t.Errorf("the row is %x, not %x", row, wantRow)
	}
}
