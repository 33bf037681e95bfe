package dump

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// ownPrefix starts the names of shardway's own objects.
const ownPrefix = "_shardway_"

// lenientMode accepts every definition that a server can hold, but for one with another engine.
const lenientMode = "SET sql_mode = 'NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES,STRICT_ALL_TABLES', collation_connection = utf8mb4_general_ci"

// describer reads one database's objects.
type describer struct {
	conn    shard.Conn
	syntax  query.Syntax
	target  blueprint.Target
	own     string          // the database's name
	tables  map[string]bool // and views
	known   map[string]bool // those, and routines
	objects []*blueprint.Object
}

// Describe implements blueprint.Dialect.
func (Dialect) Describe(c shard.Conn, target blueprint.Target) ([]*blueprint.Object, error) {
	results, err := shard.QueryGroup(c, wire.Codec{}, "SET sql_mode = '', sql_quote_show_create = 1", "SELECT DATABASE()",
		"SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY table_type <> 'SEQUENCE', table_name",
		"SELECT routine_name, routine_type FROM information_schema.routines WHERE routine_schema = DATABASE() ORDER BY routine_type, routine_name",
		"SELECT trigger_name, event_object_table FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY event_object_table, action_order, trigger_name",
		"SELECT event_name FROM information_schema.events WHERE event_schema = DATABASE() ORDER BY event_name")
	if err != nil {
		return nil, err
	}
	s := c.Settings().Syntax
	r := &describer{
		conn: c, target: target, own: results[1][0].Text(0), tables: map[string]bool{}, known: map[string]bool{},
		syntax: query.Syntax{MySQL: true, MariaDB: s.MariaDB, Version: s.Version, FoldTables: s.FoldTables, BackslashEscapes: true},
	}
	for _, row := range results[2] {
		r.tables[row.Text(0)], r.known[row.Text(0)] = true, true
	}
	for _, row := range results[3] {
		r.known[row.Text(0)] = true
	}
	for i, add := range []func(shard.Record) error{r.addRelation, r.addRoutine, r.addTrigger, r.addEvent} {
		for _, row := range results[2+i] {
			if strings.HasPrefix(row.Text(0), ownPrefix) {
				continue
			}
			if err := add(row); err != nil && !sqlerr.HasNumber(err, noSuchTable) { // dropped since
				return nil, fmt.Errorf("reading the definition of %q: %w", row.Text(0), err)
			}
		}
	}
	err = cmp.Or(r.addHidden(), r.addGrants())
	return r.objects, err
}

func (r *describer) add(o *blueprint.Object) { r.objects = append(r.objects, o) }

func (r *describer) name(table string) schema.Name {
	if r.syntax.FoldTables {
		table = strings.ToLower(table)
	}
	return schema.Name{Name: table}
}

func (r *describer) show(kind, name string) (shard.Record, error) {
	row, err := shard.QueryRow(r.conn, wire.Codec{}, "SHOW CREATE "+kind+" "+r.syntax.QuoteName(name))
	if err == nil && row == nil {
		err = fmt.Errorf("the server shows no such %s", strings.ToLower(kind))
	}
	return row, err
}

func (r *describer) addRelation(row shard.Record) error {
	name := row.Text(0)
	switch row.Text(1) {
	case "TEMPORARY":
		return nil
	case "VIEW":
		o := &blueprint.Object{Kind: blueprint.View, Name: name, Table: r.name(name), Stage: blueprint.AfterRows}
		return r.addCode(o, "VIEW", name, codeColumns{mode: -1, sql: 1, collation: 3})
	case "SEQUENCE":
		shown, err := r.show("SEQUENCE", name)
		if err == nil {
			r.add(&blueprint.Object{Kind: "sequence", Name: name, Stage: blueprint.BeforeRows, Create: []string{lenientMode, shown.Text(1)}})
		}
		return err
	case "SYSTEM VERSIONED":
		r.add(&blueprint.Object{Kind: "history", Name: "of " + name, Stage: blueprint.AfterRows, Why: "only the current rows are copied"})
	}
	return r.addTable(name)
}

func (r *describer) addRoutine(row shard.Record) error {
	name, kind := row.Text(0), row.Text(1)
	o := &blueprint.Object{Kind: blueprint.Routine, Name: name + " (" + strings.ToLower(kind) + ")", Short: name, Stage: blueprint.AfterRows}
	return r.addCode(o, kind, name, codeColumns{mode: 1, sql: 2, collation: 4})
}

// addTrigger leaves a trigger for the cut-over, since no session can turn it off.
func (r *describer) addTrigger(row shard.Record) error {
	o := &blueprint.Object{Kind: blueprint.Trigger, Name: row.Text(0), Table: r.name(row.Text(1)), Stage: blueprint.AtCutover}
	return r.addCode(o, "TRIGGER", row.Text(0), codeColumns{mode: 1, sql: 2, collation: 4})
}

func (r *describer) addEvent(row shard.Record) error {
	o := &blueprint.Object{Kind: "event", Name: row.Text(0), Stage: blueprint.AtCutover}
	return r.addCode(o, "EVENT", row.Text(0), codeColumns{mode: 1, zone: 2, sql: 3, collation: 5})
}

// codeColumns is where SHOW CREATE has each part of some stored code.
type codeColumns struct{ mode, zone, sql, collation int }

func (r *describer) addCode(o *blueprint.Object, kind, name string, at codeColumns) error {
	r.add(o)
	shown, err := r.show(kind, name)
	if err != nil && !shard.IsServerError(err) {
		return err
	}
	if err != nil || shown.Text(at.sql) == "" {
		o.Why = "the source does not show its definition to the user in its URL. Grant that user SHOW VIEW, and SELECT on mysql.proc or SHOW_ROUTINE"
		return nil
	}
	mode := ""
	if at.mode >= 0 {
		mode = shown.Text(at.mode)
	}
	setup := fmt.Sprintf("SET sql_mode = '%s', collation_connection = %s", mode, r.syntax.QuoteString(shown.Text(at.collation)))
	if at.zone > 0 {
		setup += ", time_zone = " + r.syntax.QuoteString(shown.Text(at.zone))
	}
	syntax := r.syntax
	syntax.ANSIQuotes, syntax.BackslashEscapes = strings.Contains(mode, "ANSI_QUOTES"), !strings.Contains(mode, "NO_BACKSLASH_ESCAPES")
	o.Create = []string{setup, r.unqualified(shown.Text(at.sql), syntax)}
	o.Drop = []string{"DROP " + kind + " " + r.syntax.QuoteName(name)}
	return nil
}

// unqualified takes the database's own name out of a definition, since each shard has another.
func (r *describer) unqualified(sql string, syntax query.Syntax) string {
	var out strings.Builder
	var lexer query.Lexer
	var t query.Text
	next := 0
	for lexer.Start([]byte(sql), syntax); ; {
		start := len(sql) - len(lexer.Rest())
		if more, err := lexer.Next(&t); !more || err != nil {
			return out.String() + sql[next:]
		}
		for i := range t.All().To {
			if r.qualifies(&t, i) {
				out.WriteString(sql[next : start+int(t.Tokens[i].Start)])
				next = start + int(t.Tokens[i+2].Start)
			}
		}
	}
}

// qualifies reports whether a token is the database's name, before that of one of its objects.
func (r *describer) qualifies(t *query.Text, i int32) bool {
	kind := t.Kind(i)
	if kind != query.WordToken && kind != query.QuotedToken || t.Name(i) != r.own || !t.Is(i+1, ".") || t.Is(i-1, ".") || !r.known[t.Name(i+2)] {
		return false
	}
	// A table may be named as the database is, and have a column that is named as a table is.
	return !r.tables[r.own] || t.Is(i+3, ".") || t.Is(i+3, "(") || t.Is(i-2, "nextval") ||
		t.Is(i-1, "FROM") || t.Is(i-1, "JOIN") || t.Is(i-1, "INTO") || t.Is(i-1, "UPDATE")
}

// DefineSetup implements blueprint.Dialect.
func (Dialect) DefineSetup() (string, []string) {
	return "SET time_zone = '+00:00'", []string{"time_zone"}
}

// DocumentTable implements blueprint.Dialect.
func (Dialect) DocumentTable() string {
	return "(part int PRIMARY KEY, document longblob NOT NULL) ENGINE = InnoDB"
}
