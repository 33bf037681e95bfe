package write

import (
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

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

// Flush loads the rows that have gathered into the quoted columns of a quoted table.
func (l *Loader) Flush(table string, columns []string) error {
	defer l.set.reset()
	d, rows := &l.Dialect.Bulk, l.set.portion(0)
	if rows.count > 0 && !l.disabled {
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

func (l *Loader) stream(table string, columns []string, rows portion) error {
	format := l.Dialect.Bulk.Text
	reader := &portionReader{portion: rows, format: format, width: len(columns), buffer: l.buffer}
	if err := l.Conn.Send(&shard.Request{SQL: []byte(format.Statement(table, columns)), Input: reader}); err != nil {
		return err
	}
	result, err := shard.Relay(l.Conn, nil)
	if l.buffer = reader.buffer; err == nil && result.Rows != uint64(rows.count) {
		return sqlerr.New(sqlerr.Duplicate, "table %s took %d of %d rows: the others break a unique key or a check", table, result.Rows, rows.count)
	}
	return err
}
