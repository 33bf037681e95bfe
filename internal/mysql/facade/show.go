package facade

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// The columns of SHOW PROCEDURE STATUS and of SHOW EVENTS, from information_schema.
const (
	characterSets = "CHARACTER_SET_CLIENT AS character_set_client, COLLATION_CONNECTION AS collation_connection, DATABASE_COLLATION AS `Database Collation`"
	routineStatus = "ROUTINE_SCHEMA AS Db, ROUTINE_NAME AS Name, ROUTINE_TYPE AS Type, `DEFINER` AS `Definer`, LAST_ALTERED AS Modified, " +
		"CREATED AS Created, SECURITY_TYPE AS Security_type, ROUTINE_COMMENT AS Comment, " + characterSets
	eventStatus = "EVENT_SCHEMA AS Db, EVENT_NAME AS Name, `DEFINER` AS `Definer`, TIME_ZONE AS `Time zone`, EVENT_TYPE AS Type, " +
		"EXECUTE_AT AS `Execute at`, INTERVAL_VALUE AS `Interval value`, INTERVAL_FIELD AS `Interval field`, STARTS AS Starts, ENDS AS Ends, " +
		"STATUS AS Status, ORIGINATOR AS Originator, " + characterSets
)

// Show implements proxy.ShowFacade.
func (Facade) Show(l proxy.Lookup) (proxy.RowEditor, error) {
	text := l.Stmt.Text
	e := editor{l, text.Syntax}
	switch {
	case !text.Is(0, "SHOW"):
	case text.Is(1, "DATABASES"), text.Is(1, "SCHEMAS"):
		e.showDatabases()
	case text.Is(1, "PROCESSLIST"), text.Is(1, "FULL") && text.Is(2, "PROCESSLIST"):
		return nil, e.showProcesses()
	case text.Is(1, "VARIABLES"), text.Is(2, "VARIABLES") && !text.Is(1, "GLOBAL"):
		return e.ownVariable, nil
	case text.Is(1, "OPEN") && text.Is(2, "TABLES"):
		return e.openTable, nil
	case text.Is(1, "TABLES"), text.Is(2, "TABLES"):
		e.renameListing()
		return func(_ []shard.Column, values [][]byte) bool { return !isOwn(values[0]) }, nil
	case text.Is(1, "TABLE") && text.Is(2, "STATUS"):
		return e.tableStatus()
	case text.Is(1, "CREATE") && text.Is(2, "TABLE"):
		return e.createTable()
	case text.Is(1, "CREATE") && (text.Is(2, "DATABASE") || text.Is(2, "SCHEMA")):
		return e.createDatabase, nil
	case text.Is(2, "STATUS") && (text.Is(1, "PROCEDURE") || text.Is(1, "FUNCTION") || text.Is(1, "PACKAGE")):
		return nil, e.listObjects(3, routineStatus, "ROUTINES", " WHERE ROUTINE_TYPE = '"+strings.ToUpper(text.Name(1))+"'")
	case text.Is(1, "EVENTS") && len(l.Databases) > 0:
		return nil, e.listObjects(4, eventStatus, "EVENTS", "")
	case text.Is(1, "EVENTS") && !text.Is(2, "FROM") && !text.Is(2, "IN"):
		return nil, e.listObjects(2, eventStatus, "EVENTS", "")
	}
	return nil, nil
}

func isOwn(table []byte) bool { return bytes.HasPrefix(table, []byte(ownPrefix)) }

// selectInstead replaces the words of a SHOW before its LIKE or WHERE by a query, in which LIKE
// tests one column.
func (e editor) selectInstead(words int32, sql, column string) {
	if sql = "SELECT * FROM (" + sql + ") shown"; e.Stmt.Text.Is(words, "LIKE") {
		sql += " WHERE " + e.QuoteName(column)
	}
	e.Stmt.Replace(query.Span{To: words}, sql)
}

func (e editor) showDatabases() {
	text, column := e.Stmt.Text, "Database"
	if text.Is(2, "LIKE") {
		column += " (" + text.Name(3) + ")"
	}
	names := []string{e.Database, standard}
	slices.Sort(names)
	e.selectInstead(2, "SELECT "+e.QuoteString(names[0])+" AS "+e.QuoteName(column)+" UNION ALL SELECT "+e.QuoteString(names[1]), column)
}

func (e editor) listObjects(words int32, items, table, where string) error {
	view, err := e.view(table)
	e.selectInstead(words, "SELECT "+items+" FROM ("+view+") listed"+where, "Name")
	return err
}

// renameListing lets the WHERE of SHOW TABLES name its column after the logical database.
func (e editor) renameListing() {
	const prefix = "Tables_in_"
	text := e.Stmt.Text
	for i := range text.All().To {
		if text.Kind(i) != query.StringToken && strings.EqualFold(text.Name(i), prefix+e.Database) {
			e.Stmt.Replace(query.Span{From: i, To: i + 1}, e.QuoteName(prefix+e.FirstDatabase()))
		}
	}
}

func (e editor) openTable(_ []shard.Column, values [][]byte) bool {
	ours := string(values[0]) == e.FirstDatabase() && !isOwn(values[1])
	values[0] = []byte(e.Database)
	return ours
}

func (e editor) createDatabase(_ []shard.Column, values [][]byte) bool {
	if own := []byte(e.FirstDatabase()); bytes.Equal(values[0], own) {
		const words = len("CREATE DATABASE ")
		before, after, _ := bytes.Cut(values[1][words:], own)
		values[0], values[1] = []byte(e.Database), slices.Concat(values[1][:words], before, []byte(e.Database), after)
	}
	return true
}

func (e editor) tableStatus() (proxy.RowEditor, error) {
	next, err := e.nextIDs()
	if err != nil {
		return nil, err
	}
	sizes, err := e.otherSizes()
	return func(columns []shard.Column, values [][]byte) bool {
		for i, c := range columns {
			if n, counted := next[string(values[0])]; counted && c.Name == "Auto_increment" {
				values[i] = encode(c, n)
			}
			if at := slices.Index(statusColumns, c.Name); at >= 0 && values[i] != nil {
				values[i] = encode(c, decode(c, values[i])+sizes[at][string(values[0])])
			}
		}
		return !isOwn(values[0])
	}, err
}

// encode and decode handle the values of a BIGINT UNSIGNED column.
func encode(c shard.Column, n uint64) []byte {
	if c.Binary {
		return binary.LittleEndian.AppendUint64(nil, n)
	}
	return strconv.AppendUint(nil, n, 10)
}

func decode(c shard.Column, value []byte) uint64 {
	if c.Binary {
		return binary.LittleEndian.Uint64(value)
	}
	n, _ := strconv.ParseUint(string(value), 10, 64) // the server's digits
	return n
}
