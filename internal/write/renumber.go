package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// numbering gives MySQL's messages about a shard's part of an INSERT the client's row numbers.
type numbering struct {
	*insertion
	rows     []row
	warnings []*RowError
	numbers  map[int][]int64 // by shard, once a message has needed them
}

// locate returns a shard's message with the client's number for the row that it names, and that
// number, or 0.
func (n *numbering) locate(at int, message error) (int64, error) {
	if !n.Dialect.AutoIncrement {
		return 0, message
	}
	if n.numbers == nil {
		n.numbers = map[int][]int64{}
		for i, r := range n.rows {
			n.numbers[n.shardOfRow(r)] = append(n.numbers[n.shardOfRow(r)], int64(i+1))
		}
	}
	row, _ := n.Dialect.Bulk.Locate(message)
	if row < 1 || row > len(n.numbers[at]) {
		return 0, message
	}
	number := n.numbers[at][row-1]
	return number, n.Dialect.Bulk.Renumber(message, number)
}

// relay reads a shard's reply and its warnings.
func (n *numbering) relay(at int, c shard.Conn, sink shard.Sink) (shard.Result, error) {
	result, err := shard.Relay(c, sink)
	if err != nil {
		_, err = n.locate(at, err)
	}
	if err != nil || result.Warnings == 0 {
		return result, err
	}
	records, err := shard.Query(c, n.Codec, "SHOW WARNINGS")
	for _, values := range records {
		r := shard.Record(values)
		number, warning := n.locate(at, &sqlerr.Error{Condition: sqlerr.Condition{Number: uint16(r.Int(1))}, Message: r.Text(2)})
		if r.Text(0) == "Note" {
			warning = Note{warning}
		}
		n.warnings = append(n.warnings, &RowError{Line: number, Err: warning})
	}
	return result, err
}

// report gives the client the warnings, in the order of their rows.
func (n *numbering) report() {
	slices.SortStableFunc(n.warnings, func(a, b *RowError) int { return cmp.Compare(a.Line, b.Line) })
	for _, warning := range n.warnings {
		n.Host.Warn(warning.Err)
	}
}
