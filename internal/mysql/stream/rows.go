package stream

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	binlog "github.com/go-mysql-org/go-mysql/replication"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

const (
	tableIDSize = 6
	// noForeignKeyChecks is a flag of a rows event.
	noForeignKeyChecks = 2
	// idLimit bounds the ids that are remembered. A server gives a table a new one whenever it opens it.
	idLimit = 10_000
)

// table is one form of a table of the database.
type table struct {
	*change.Relation
	columns []speller
}

// tables reads table maps and rows.
type tables struct {
	d        *decoder
	byID     map[[tableIDSize]byte]*table
	byMap    map[string]*table
	wanted   map[[tableIDSize]byte]bool
	charsets charsets
	change   change.Change
	text     []byte
}

func newTables(d *decoder) tables {
	return tables{d: d, byID: map[[tableIDSize]byte]*table{}, byMap: map[string]*table{}, wanted: map[[tableIDSize]byte]bool{}, charsets: charsets{d: d}}
}

// forget is called when a table may have changed in a way that its map does not show.
func (ts *tables) forget() { clear(ts.byMap) }

func isRows(k binlog.EventType) bool {
	return binlog.WRITE_ROWS_EVENTv1 <= k && k <= binlog.DELETE_ROWS_EVENTv1 || binlog.WRITE_ROWS_EVENTv2 <= k && k <= binlog.DELETE_ROWS_EVENTv2 ||
		binlog.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1 <= k && k <= binlog.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1 || k == binlog.PARTIAL_UPDATE_ROWS_EVENT
}

// concerns reports whether an event maps, or has rows of, a table of the database.
func (ts *tables) concerns(e *event) bool {
	const nameAt = tableIDSize + 2 + 1 // after the flags and its length
	body := e.body()
	if len(body) < nameAt {
		return false
	}
	id := [tableIDSize]byte(body)
	if e.kind() != binlog.TABLE_MAP_EVENT {
		return isRows(e.kind()) && ts.wanted[id]
	}
	if !ts.d.ours(body[nameAt:min(nameAt+int(body[nameAt-1]), len(body))]) {
		delete(ts.wanted, id)
		return false
	}
	ts.wanted[id] = true
	return true
}

func (ts *tables) receive(e *event) error {
	switch {
	case !ts.concerns(e):
		return nil
	case e.kind() == binlog.TABLE_MAP_EVENT:
		return ts.learn(e)
	}
	t := ts.byID[[tableIDSize]byte(e.body())]
	switch {
	case t == nil:
		return errMalformed
	case len(t.columns) == 0:
		return ts.halt(t, "its rows were logged while binlog_row_metadata was not FULL")
	case e.kind() == binlog.PARTIAL_UPDATE_ROWS_EVENT:
		return ts.halt(t, "a session with binlog_row_value_options has logged partial JSON")
	}
	parsed, err := e.parse(e.data)
	if err != nil {
		return ts.halt(t, "the binary log has its rows in a form that cannot be read")
	}
	rows := parsed.(*binlog.RowsEvent)
	if slices.ContainsFunc(rows.SkippedColumns, func(skipped []int) bool { return len(skipped) > 0 }) {
		return ts.halt(t, "a session with binlog_row_image other than FULL has logged partial rows")
	}
	if err = ts.add(t, rows); errors.Is(err, errNotText) {
		return ts.halt(t, err.Error())
	}
	return err
}

func (ts *tables) halt(t *table, cause string) error {
	return ts.d.add(&change.Change{Kind: change.Halt, Relation: t.Relation, Cause: cause})
}

// learn reads a table map. The parser forgets them after each statement.
func (ts *tables) learn(e *event) error {
	id, form := [tableIDSize]byte(e.body()), e.body()[tableIDSize:]
	parsed, err := e.parse(bytes.Clone(e.data))
	if err != nil {
		return err
	}
	t := ts.byMap[string(form)]
	if t == nil {
		if t, err = ts.describe(parsed.(*binlog.TableMapEvent)); err != nil {
			return err
		}
		ts.byMap[string(form)] = t
	}
	ts.byID[id] = t
	return nil
}

// prune is called between two transactions.
func (ts *tables) prune() {
	if len(ts.wanted) > idLimit || len(ts.byID) > idLimit {
		clear(ts.byID)
		clear(ts.wanted)
	}
}

func (ts *tables) describe(m *binlog.TableMapEvent) (*table, error) {
	t := &table{Relation: &change.Relation{Name: schema.Name{Name: string(m.Table)}, Columns: m.ColumnNameString()}}
	if len(t.Columns) != len(m.ColumnType) {
		return t, nil
	}
	// The map shows MariaDB's own types as BINARY.
	results, err := ts.d.source.Query(ts.d.ctx, "SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = DATABASE()"+
		" AND table_name = "+syntax.QuoteString(t.Name.Name)+" AND data_type IN ('uuid', 'inet4', 'inet6')")
	if err != nil {
		return nil, err
	}
	types := map[string]string{}
	for _, row := range results[0] {
		types[row.Text(0)] = row.Text(1)
	}
	t.columns, err = spellers(m, types, &ts.charsets)
	return t, err
}

func (ts *tables) add(t *table, rows *binlog.RowsEvent) (err error) {
	c := &ts.change
	c.Relation, c.Unchecked = t.Relation, rows.Flags&noForeignKeyChecks != 0
	for rest := rows.Rows; len(rest) > 0 && err == nil; rest = rest[1:] {
		if ts.text = ts.text[:0]; cap(ts.text) == 0 || cap(ts.text) > 1<<20 {
			ts.text = make([]byte, 0, 4<<10)
		}
		switch rows.Type() {
		case binlog.EnumRowsEventTypeInsert:
			c.Kind = change.Insert
			c.New, err = ts.row(c.New[:0], t, rest[0])
		case binlog.EnumRowsEventTypeDelete:
			c.Kind = change.Delete
			c.Old, err = ts.row(c.Old[:0], t, rest[0])
		default:
			c.Kind = change.Update
			if c.Old, err = ts.row(c.Old[:0], t, rest[0]); err == nil {
				rest = rest[1:]
				c.New, err = ts.row(c.New[:0], t, rest[0])
			}
		}
		if err == nil {
			err = ts.d.add(c)
		}
	}
	return err
}

func (ts *tables) row(dst [][]byte, t *table, values []any) (_ [][]byte, err error) {
	for i, v := range values {
		if v == nil {
			dst = append(dst, nil)
			continue
		}
		start := len(ts.text)
		if ts.text, err = t.columns[i](ts.text, v); err != nil {
			return dst, fmt.Errorf("column %q: %w", t.Columns[i], err)
		}
		dst = append(dst, ts.text[start:])
	}
	return dst, nil
}
