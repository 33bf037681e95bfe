package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	binlog "github.com/go-mysql-org/go-mysql/replication"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate/change"
)

const asStatement = "a session with binlog_format other than ROW has logged a change as a statement"

// statement adds what a logged statement means for the database's tables.
func (d *decoder) statement(q *binlog.QueryEvent) error {
	settings := settingsOf(q.StatusVars)
	sql, err := d.unicode(q.Query, settings.collation)
	if err != nil {
		return err
	}
	if !d.ours(q.Schema) && !bytes.Contains(bytes.ToLower(sql), bytes.ToLower([]byte(d.database))) {
		return nil
	}
	d.tables.forget()
	text, err := query.Lex(string(sql), settings.syntax(d.syntax))
	if err != nil {
		return d.note(change.Halt, "", "the source's binary log holds a statement that cannot be read")
	}
	text = unwrapped(text)
	tree := parse.Parse(text)
	ours := func(name query.Name) bool {
		return name.Schema == "" && d.ours(q.Schema) || name.Schema != "" && d.ours([]byte(name.Schema))
	}
	switch {
	case tree.DDL != nil:
		return d.define(text, tree.DDL, ours)
	case slices.Contains([]string{"INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "SELECT", "DO", "CALL", "LOAD"}, tree.Verb):
		if len(tree.Tables) == 0 || slices.ContainsFunc(tree.Tables, func(s *query.Source) bool { return ours(s.Table) }) {
			return d.note(change.Halt, "", asStatement)
		}
	case tree.Verb == "ALTER" || tree.Verb == "TRUNCATE" || tree.Verb == "RENAME":
		for i := range int32(len(text.Tokens)) { // not understood, so any word may be a table
			if kind := text.Kind(i); kind == query.WordToken || kind == query.QuotedToken {
				if err := d.note(change.Recopy, text.Name(i), "it was altered"); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// unwrapped removes MariaDB's SET STATEMENT ... FOR.
func unwrapped(text *query.Text) *query.Text {
	if !text.Is(0, "SET") || !text.Is(1, "STATEMENT") {
		return text
	}
	for i := range int32(len(text.Tokens) - 1) {
		if text.Is(i, "FOR") {
			if inner, err := query.Lex(string(text.SQL[text.Tokens[i].End:]), text.Syntax); err == nil {
				return inner
			}
		}
	}
	return text
}

// settings is those of the session that ran a statement.
type settings struct {
	mode      uint64 // sql_mode
	collation uint64 // of character_set_client, or 0
}

// settingsOf reads the first of an event's variables, each a code and a value.
func settingsOf(variables []byte) (s settings) {
	const flags, mode, autoIncrement, charset, catalog = 0, 1, 3, 4, 6
	for len(variables) > 2 {
		code, v, size := variables[0], variables[1:], 4
		switch {
		case code == flags, code == autoIncrement:
		case code == mode && len(v) >= 8:
			s.mode, size = binary.LittleEndian.Uint64(v), 8
		case code == catalog:
			size = 1 + int(v[0])
		case code == charset:
			s.collation = uint64(binary.LittleEndian.Uint16(v))
			return s
		default:
			return s
		}
		variables = v[min(size, len(v)):]
	}
	return s
}

func (s settings) syntax(server query.Syntax) query.Syntax {
	const ansiQuotes, noBackslashEscapes = 1 << 2, 1 << 20
	server.ANSIQuotes, server.BackslashEscapes = s.mode&ansiQuotes != 0, s.mode&noBackslashEscapes == 0
	return server
}

// unicode returns a statement in UTF-8, unless it has bytes that are no text.
func (d *decoder) unicode(sql []byte, collation uint64) ([]byte, error) {
	if collation == 0 || !slices.ContainsFunc(sql, func(b byte) bool { return b >= utf8.RuneSelf }) {
		return sql, nil
	}
	convert, err := d.tables.charsets.of(collation)
	if convert == nil {
		return sql, err
	}
	converted, err := convert(nil, sql)
	if errors.Is(err, errNotText) {
		return sql, nil
	}
	return converted, err
}

// loaded handles a LOAD DATA that was logged as a statement.
func (d *decoder) loaded(e *event) error {
	if !bytes.Contains(e.body(), []byte(d.database)) {
		return nil
	}
	return d.note(change.Halt, "", asStatement)
}

func (d *decoder) define(text *query.Text, ddl *query.DDL, ours func(query.Name) bool) error {
	kind, cause := effectOf(text, ddl)
	if kind == 0 {
		return nil
	}
	tables := slices.Clone(ddl.Tables)
	for _, rename := range ddl.Renames {
		tables = append(tables, rename.From, rename.To)
	}
	for _, table := range tables {
		if ours(table) && !strings.HasPrefix(table.Name, "_shardway_") {
			if err := d.note(kind, table.Name, cause); err != nil {
				return err
			}
		}
	}
	return nil
}

// effectOf returns the kind of change that a statement is to its tables, or 0. What the catalog will
// show, such as another type, is left to integrate.
func effectOf(text *query.Text, ddl *query.DDL) (change.Kind, string) {
	switch {
	case ddl.Temporary:
		return 0, ""
	case ddl.Action == "TRUNCATE":
		return change.Truncate, ""
	case ddl.Object == "INDEX", ddl.Action == "CREATE" && ddl.Object == "TABLE" && text.Is(2, "IF"):
		return change.Redefine, ""
	case ddl.Action == "RENAME" || len(ddl.Renames) > 0:
		return change.Recopy, "it was renamed"
	case ddl.Object != "TABLE":
		return 0, ""
	case ddl.Action == "CREATE" || ddl.Action == "DROP":
		return change.Recopy, "it was created anew"
	case ddl.Action != "ALTER":
		return 0, ""
	}
	for _, c := range ddl.Columns {
		if c.NewName != "" {
			return change.Halt, fmt.Sprintf("column %q was renamed to %q", c.Name, c.NewName)
		}
	}
	if ddl.Convert || rewrites(text) || slices.ContainsFunc(ddl.Columns, func(c query.ColumnChange) bool { return c.Retype }) {
		return change.Recopy, "it was altered"
	}
	return change.Redefine, ""
}

// rewrites reports whether an ALTER TABLE may add a column or a foreign key, or add or remove rows.
func rewrites(text *query.Text) bool {
	is := func(token int32, words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return text.Is(token, word) })
	}
	for i := range int32(len(text.Tokens)) {
		switch {
		case is(i, "IGNORE", "TABLESPACE", "FOREIGN", "VERSIONING"):
			return true
		case is(i, "DROP", "TRUNCATE", "EXCHANGE", "CONVERT") && is(i+1, "PARTITION", "TABLE"):
			return true
		case is(i, "ADD") && !is(i+1, "INDEX", "KEY", "UNIQUE", "PRIMARY", "FULLTEXT", "SPATIAL", "CHECK", "CONSTRAINT", "PARTITION"):
			return true
		}
	}
	return false
}
