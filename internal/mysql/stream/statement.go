package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	binlog "github.com/go-mysql-org/go-mysql/replication"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate/change"
)

const asStatement = "a session with binlog_format other than ROW has logged a change as a statement"

// statement adds what a logged statement means for the database's tables.
func (d *decoder) statement(q *binlog.QueryEvent) error {
	if !d.ours(q.Schema) && !bytes.Contains(bytes.ToLower(q.Query), bytes.ToLower([]byte(d.database))) {
		return nil
	}
	d.tables.forget()
	text, err := query.Lex(string(q.Query), d.syntaxOf(q))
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

// syntaxOf reads sql_mode, which follows the flags in an event's variables.
func (d *decoder) syntaxOf(q *binlog.QueryEvent) query.Syntax {
	const ansiQuotes, noBackslashEscapes = 1 << 2, 1 << 20
	s := d.syntax
	if v := q.StatusVars; len(v) >= 5+9 && v[0] == 0 && v[5] == 1 {
		mode := binary.LittleEndian.Uint64(v[6:])
		s.ANSIQuotes, s.BackslashEscapes = mode&ansiQuotes != 0, mode&noBackslashEscapes == 0
	}
	return s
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
		if ours(table) {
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
