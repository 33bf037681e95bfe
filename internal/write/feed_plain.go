package write

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// ErrSkipped says that a server has left rows out of a load.
var ErrSkipped = errors.New("some of its rows break a unique key or a check of the database that they go to")

// Loader loads rows as they are into one database, on a connection of its caller's own.
type Loader struct {
	Dialect *Dialect
	Conn    shard.Conn

	set      rowSet
	buffer   []byte
	disabled bool // the server does not load streams
}

// Add adds a row of text values, nil for NULL, which it copies.
func (l *Loader) Add(values [][]byte) {
	l.set.data = appendValues(l.set.data, values)
	l.set.end(0)
}

// Flush loads the rows that have gathered.
func (l *Loader) Flush(t *schema.Table, stored []*schema.Column) error {
	defer l.set.reset()
	d, rows, table, columns := &l.Dialect.Bulk, l.set.portion(0), t.SQL, make([]string, len(stored))
	for i, c := range stored {
		columns[i] = c.SQL
	}
	if rows.count > 0 && !l.disabled && !l.hasZeroID(stored) && !l.hasBareBytes() {
		err := l.stream(table, columns, rows)
		if l.disabled = d.Disabled != nil && d.Disabled(err); !l.disabled {
			return err
		}
	}
	inserts := loading{format: d.Text, table: table, targets: columns, verb: "INSERT"}
	for from := 0; from < rows.count; {
		var sql []byte
		sql, from, _ = inserts.insertOf(rows, from, rows.count)
		if err := shard.Exec(l.Conn, string(sql)); err != nil {
			return err
		}
	}
	return nil
}

// hasBareBytes finds bytes that are not UTF-8, which MySQL does not load even into a binary column.
func (l *Loader) hasBareBytes() bool {
	syntax := l.Conn.Settings().Syntax
	return syntax.MySQL && !syntax.MariaDB && !utf8.Valid(l.set.data)
}

// hasZeroID finds an id that MariaDB would replace under any sql_mode, if it loads a table with a trigger.
func (l *Loader) hasZeroID(columns []*schema.Column) bool {
	at := slices.IndexFunc(columns, func(c *schema.Column) bool { return c.Sequence != nil && c.Sequence.SQL == "" })
	for i := 0; at >= 0 && i < l.set.len(); i++ {
		field, rest := []byte(nil), l.set.row(i)
		for range at + 1 {
			field, rest = l.Dialect.Bulk.Text.Cut(rest)
		}
		if len(bytes.Trim(field, "0")) == 0 {
			return true
		}
	}
	return false
}

func (l *Loader) stream(table string, columns []string, rows portion) error {
	format := l.Dialect.Bulk.Text
	reader := &portionReader{portion: rows, format: format, width: len(columns), buffer: l.buffer}
	if err := l.Conn.Send(&shard.Request{SQL: []byte(format.Statement(table, columns)), Input: reader}); err != nil {
		return err
	}
	result, err := shard.Relay(l.Conn, nil)
	if l.buffer = reader.buffer; err == nil && result.Rows != uint64(rows.count) {
		return ErrSkipped
	}
	return err
}
