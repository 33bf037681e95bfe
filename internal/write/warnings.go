package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// MySQL's warnings name rows by their place in a shard's request. Where a statement has several, the
// writer reads the warnings itself, and gives them the client's numbers.

// Note is a warning of MySQL's lowest level.
type Note struct{ error }

func (n Note) Unwrap() error { return n.error }

// muteWarnings keeps the shards' warnings from the client, until its result is called.
func (w *Writer) muteWarnings() (restore func()) {
	warned := w.Tx.Warned
	w.Tx.Warned = nil
	return func() { w.Tx.Warned = warned }
}

// warningOf returns a row of SHOW WARNINGS as an error.
func warningOf(r shard.Record) error {
	return &sqlerr.Error{Condition: sqlerr.Condition{Number: uint16(r.Int(1))}, Message: r.Text(2)}
}

// atLevel gives a warning the level that a row of SHOW WARNINGS has.
func atLevel(r shard.Record, warning error) error {
	if r.Text(0) == "Note" {
		return Note{warning}
	}
	return warning
}

// report gives the client warnings, in the order of their lines.
func (w *Writer) report(warnings []*RowError) {
	slices.SortStableFunc(warnings, func(a, b *RowError) int { return cmp.Compare(a.Line, b.Line) })
	for _, warning := range warnings {
		w.Host.Warn(warning.Err)
	}
}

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
	for _, r := range records {
		number, warning := n.locate(at, warningOf(r))
		n.warnings = append(n.warnings, &RowError{Line: number, Err: atLevel(r, warning)})
	}
	return result, err
}
