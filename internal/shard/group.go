package shard

import (
	"strconv"

	"github.com/shardway/shardway/internal/sqlerr"
)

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
	group := make([]*Request, len(statements))
	for i, sql := range statements {
		group[i] = Text(sql)
	}
	if err := c.Send(group...); err != nil {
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

// Install is Exec for statements that may run twice. MySQL can find a deadlock between two
// connections that create the same table.
func Install(c Conn, statements ...string) error {
	for tries := 5; ; tries-- {
		if err := Exec(c, statements...); tries == 1 || !sqlerr.Is(err, sqlerr.Deadlock) {
			return err
		}
	}
}
