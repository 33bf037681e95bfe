package shard

import "bytes"

// Rows is a Sink that keeps a result as values, for shardway's own queries.
type Rows struct {
	Codec   Codec
	Columns []Column
	Values  [][][]byte
}

// Header implements Sink.
func (r *Rows) Header(h Header) error {
	r.Columns = r.Codec.Columns(h)
	return nil
}

// Row implements Sink.
func (r *Rows) Row(row []byte) error {
	values, err := r.Codec.Split(make([][]byte, 0, len(r.Columns)), r.Columns, bytes.Clone(row))
	r.Values = append(r.Values, values)
	return err
}

// Notice implements Sink.
func (r *Rows) Notice([]byte) {}

// Query runs one text statement on c and returns its rows.
func Query(c Conn, codec Codec, sql string) ([][][]byte, error) {
	if err := c.Send(Text(sql)); err != nil {
		return nil, err
	}
	rows := Rows{Codec: codec}
	_, err := Relay(c, &rows)
	return rows.Values, err
}

// QueryRow runs one text statement on c and returns its first row, or nil.
func QueryRow(c Conn, codec Codec, sql string) (Record, error) {
	rows, err := Query(c, codec, sql)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}
