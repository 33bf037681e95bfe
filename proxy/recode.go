package proxy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/shard"
)

// The most values, and bytes, that a shard recodes at once.
const (
	maxRecoded      = 2000
	maxRecodedBytes = 1 << 20
)

// plainOIDs is the types whose text is their binary form.
var plainOIDs = []uint32{19, 25, 114, 1042, 1043}

// recoder passes a cursor's rows on. A prepared FETCH chooses its formats long after the query was
// sent, so the first shard turns the values that differ from text to binary, or back.
type recoder struct {
	*frame
	cursor  *cursor
	out     shard.Sink
	columns []shard.Column
	differ  []int
	formats []int16 // of the columns that differ

	waiting [][][]byte
	size    int
	row     []byte
}

func (f *frame) recoder(c *cursor, out shard.Sink) (*recoder, error) {
	r := &recoder{frame: f, cursor: c, out: out, columns: f.server.dialect.Codec.Columns(c.header)}
	for i, column := range r.columns {
		format := int16(0)
		if formats := f.stmt.Formats; len(formats) > 0 {
			format = formats[min(i, len(formats)-1)]
		}
		if f.stmt.Prepared && column.Binary != (format == 1) && !slices.Contains(plainOIDs, column.Type) {
			r.differ, r.formats = append(r.differ, i), append(r.formats, format)
		}
	}
	if c.typeNames == nil && slices.ContainsFunc(r.differ, func(i int) bool { return r.columns[i].Type >= firstUserOID }) {
		if err := c.nameTypes(); err != nil {
			return nil, err
		}
	}
	return r, out.Header(c.header)
}

func (r *recoder) add(row []byte) error {
	if len(r.differ) == 0 {
		return r.out.Row(row)
	}
	values, err := r.server.dialect.Codec.Split(nil, r.columns, bytes.Clone(row))
	r.waiting, r.size = append(r.waiting, values), r.size+len(row)
	if err == nil && (len(r.waiting)*len(r.differ) >= maxRecoded || r.size >= maxRecodedBytes) {
		return r.flush()
	}
	return err
}

func (r *recoder) flush() error {
	if len(r.waiting) == 0 {
		return nil
	}
	codec := r.server.dialect.Codec
	recoded := shard.Rows{Codec: codec}
	err := r.tx.Aside(0, r.request(), &recoded)
	for i := 0; i < len(recoded.Values) && err == nil; i++ {
		for j, column := range r.differ {
			r.waiting[i][column] = recoded.Values[i][j]
		}
		r.row = codec.Join(r.row[:0], r.columns, r.waiting[i])
		err = r.out.Row(r.row)
	}
	r.waiting, r.size = r.waiting[:0], 0
	return err
}

func (r *recoder) request() *shard.Request {
	request := &shard.Request{SQL: []byte("VALUES "), Formats: r.formats}
	for _, values := range r.waiting {
		opening := "($"
		for _, i := range r.differ {
			column := r.columns[i]
			request.Params = append(request.Params, shard.Param{Type: column.Type, Binary: column.Binary, Data: values[i]})
			request.SQL = strconv.AppendInt(append(request.SQL, opening...), int64(len(request.Params)), 10)
			if opening = ",$"; column.Type >= firstUserOID {
				request.SQL = append(append(request.SQL, "::"...), r.cursor.typeNames[i]...)
			}
		}
		request.SQL = append(request.SQL, "),"...)
	}
	request.SQL = request.SQL[:len(request.SQL)-1]
	return request
}

// nameTypes finds the names of the cursor's types, whose numbers are those of some shard.
func (c *cursor) nameTypes() error {
	codec := c.session.server.dialect.Codec
	return c.session.withSpare(0, func(conn shard.Conn) error {
		d, err := conn.Describe(c.sql, c.types)
		if err != nil {
			return err
		}
		var oids []uint32
		for _, column := range codec.Columns(d.Header) {
			oids = append(oids, column.Type)
		}
		c.typeNames, err = typeNames(conn, codec, oids)
		return err
	})
}

// describeFetch returns the header of a FETCH, with every column as text.
func (c *cursor) describeFetch() (header shard.Header, err error) {
	if !c.binary {
		return c.header, nil
	}
	err = c.session.withSpare(0, func(conn shard.Conn) error {
		d, err := conn.Describe(c.sql, c.types)
		if err == nil {
			header = d.Header
		}
		return err
	})
	return header, err
}

// typeNames returns PostgreSQL's types as a cast spells them.
func typeNames(conn shard.Conn, codec shard.Codec, oids []uint32) (names []string, err error) {
	list := make([]string, len(oids))
	for i, oid := range oids {
		list[i] = strconv.FormatUint(uint64(oid), 10)
	}
	rows, err := shard.Query(conn, codec, "SELECT pg_catalog.format_type(t, -1) FROM pg_catalog.unnest('{"+strings.Join(list, ",")+"}'::pg_catalog.oid[]) t")
	for _, row := range rows {
		names = append(names, string(row[0]))
	}
	return names, err
}
