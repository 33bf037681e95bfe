package shard

import (
	"bytes"
	"strconv"

	"github.com/shardway/shardway/internal/sqlerr"
)

// Exec runs statements on c as one group, drops their rows, and returns the first error.
func Exec(c Conn, statements ...string) error {
	if err := sendTexts(c, statements); err != nil {
		return err
	}
	return Drain(c)
}

func sendTexts(c Conn, statements []string) error {
	group := make([]*Request, len(statements))
	for i, sql := range statements {
		group[i] = Text(sql)
	}
	return c.Send(group...)
}

// Drain reads the outstanding replies on c, and returns the first error.
func Drain(c Conn) (first error) {
	for c.Pending() > 0 {
		if _, err := Relay(c, nil); first == nil {
			first = err
		}
	}
	return first
}

// Install is Exec for statements that may run twice. MySQL can find a deadlock between two
// connections that create the same table.
func Install(c Conn, statements ...string) error {
	for tries := 5; ; tries-- {
		if err := Exec(c, statements...); tries == 1 || !sqlerr.Is(err, sqlerr.Deadlock) {
			return err
		}
	}
}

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

// Record is one text row of a query of shardway's own; a NULL is nil.
type Record [][]byte

// Text returns value i; NULL is empty.
func (r Record) Text(i int) string { return string(r[i]) }

// Int returns value i as a number: the nearest that fits, or 0 if it is none.
func (r Record) Int(i int) int64 {
	n, _ := strconv.ParseInt(string(r[i]), 10, 64)
	return n
}

// Bool reports whether value i is PostgreSQL's or MySQL's true.
func (r Record) Bool(i int) bool { return string(r[i]) == "t" || string(r[i]) == "1" }

// QueryGroup runs text statements on c as one group. It returns the rows of each, or the first error.
func QueryGroup(c Conn, codec Codec, statements ...string) ([][]Record, error) {
	if err := sendTexts(c, statements); err != nil {
		return nil, err
	}
	results := make([][]Record, len(statements))
	for i := range results {
		rows := Rows{Codec: codec}
		if _, err := Relay(c, &rows); err != nil {
			_ = Drain(c)
			return nil, err
		}
		for _, row := range rows.Values {
			results[i] = append(results[i], row)
		}
	}
	return results, nil
}
