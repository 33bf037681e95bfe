package schema

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// scanner finds the tables and functions that one piece of code names. It goes by tokens, and
// takes for a table every name that could be one.
type scanner struct {
	*graph
	node *node
	ws   words

	openers []string // the word before each open bracket
	// listing says, for each depth of brackets, whether a list of tables is being read.
	listing []bool
	verb    string // the write whose targets are being listed, if any
	depth   int    // of that verb
}

func (g *graph) scan(n *node) {
	ws, err := lexCode(n.code, g.syntax)
	switch {
	case n.code.Opaque != "":
		n.dynamic = n.code.Opaque + ", so what it uses is unknown"
	case err != nil:
		n.opaque = fmt.Sprintf("cannot be read (%v)", err)
	case n.code.Before:
		n.assigns = ws.assigned()
	}
	s := scanner{graph: g, node: n, ws: ws, listing: []bool{false}}
	for i := 0; i < len(ws); i++ {
		s.trackList(i)
		s.trackWrite(i)
		s.noteImplied(ws[i])
		s.noteState(i)
		n.ends = n.ends || g.syntax.MySQL && ws.endsTransaction(i) || ws[i].is("commit", "rollback") && ws.starts(i) && !g.syntax.MySQL
		if ws[i].isName() {
			parts, end := ws.dotted(i)
			if end > i+1 {
				s.noteImplied(ws[end-1])
			}
			s.noteCall(parts, i, end)
			s.noteTable(parts, i, end)
			i = end - 1
		}
	}
}

// trackList follows whether the names from here on can be those of tables that are read.
func (s *scanner) trackList(i int) {
	w, before, top := s.ws[i], s.ws.at(i-1), len(s.listing)-1
	switch {
	case w.is("("):
		s.listing = append(s.listing, s.listing[top] && before.is("from", "join", "straight_join", "only", "using", "update", ",", "("))
	case w.is(")") && top > 0:
		s.listing = s.listing[:top]
	case w.is("from", "join", "using", "update", "table", "tables", "lock", "handler", "analyze", "analyse", "cluster", "view", "describe", "explain"):
		s.listing[top] = true
	case w.is(";", "where", "select", "set"), w.is("order", "group") && s.ws.at(i+1).is("by") && !before.is("for"):
		s.listing[top] = false
	}
}

// noteImplied notes the code that an operator or a type's name may run.
func (s *scanner) noteImplied(w word) {
	for _, r := range s.routines[impliedName(w)] {
		if r.code.Kind == ImpliedCode {
			s.node.include(r)
		}
	}
}

// trackWrite follows brackets, and whether the names from here on are targets of a write.
func (s *scanner) trackWrite(i int) {
	w, before, call := s.ws[i], s.ws.at(i-1), s.ws.at(i+1).is("(")
	switch {
	case w.is("("):
		s.openers = append(s.openers, before.text)
	case w.is(")") && len(s.openers) > 0:
		s.openers = s.openers[:len(s.openers)-1]
	case w.is("update") && !before.is("for", "key", "do"),
		w.is("delete"),
		w.is("insert", "replace", "truncate", "merge", "copy") && !call:
		s.verb, s.depth = w.text, len(s.openers)
	}
	ends := w.is("set", "where", "values", "select", "returning") || w.is("using") && !s.syntax.MySQL
	if w.is(";") || len(s.openers) < s.depth || ends && len(s.openers) == s.depth {
		s.verb, s.depth = "", 0
	}
}

// noteState notes statements that do more than read and write rows.
func (s *scanner) noteState(i int) {
	w, next, n := s.ws[i], s.ws.at(i+1), s.node
	switch {
	case w.is("execute", "prepare") && n.code.Kind != ViewCode:
		n.dynamic = "builds SQL at run time"
	case w.is("create", "drop") && next.is("temp", "temporary"):
		n.pin("makes a temporary table")
	case w.is("create", "alter", "drop", "rename", "grant", "revoke") && s.ws.starts(i):
		n.opaque = "changes the schema, which it would do on one shard only"
	case w.kind == query.VariableToken && (s.ws.at(i-1).is("set", "into") || next.is(":=") || s.ws.at(i-1).is(",") && next.is("=")):
		n.pin("sets a variable of the session")
	case s.syntax.MySQL:
		if w.is("set") && next.is("session", "names") || len(s.ws.systemVariables(i, n.code)) > 0 {
			n.pin("changes the session")
		}
	case w.is("set", "reset") && s.ws.starts(i):
		n.pin("changes the session")
	case w.is("listen", "unlisten") && s.ws.starts(i) && !next.is(":=", "=", "."):
		n.opaque = "runs LISTEN or UNLISTEN, which only the client can"
	case w.is("notify") && s.ws.starts(i) && !next.is(":=", "=", "."):
		n.notify()
	case w.kind == query.StringToken && strings.HasPrefix(strings.ToLower(w.name), "notify ") && (s.ws.at(i-1).is("execute") || s.ws.at(i-3).is("execute")):
		n.session, n.notifies = "builds a NOTIFY at run time, in place of calling pg_notify", true
	case w.kind == query.StringToken && clockWords[strings.ToLower(w.name)] && next.is("::"):
		n.clock = true
	}
}

// notify notes a notification. Only those of routines can be relayed from any shard.
func (n *node) notify() {
	if n.notifies = true; n.code.Kind != RoutineCode && n.code.Kind != TriggerCode {
		n.session = "sends a notification"
	}
}

// endsTransaction reports whether the word at i may make MySQL commit or roll back.
func (ws words) endsTransaction(i int) bool {
	w, next := ws[i], ws.at(i+1)
	return w.is("commit", "autocommit", "@@autocommit", "flush") ||
		w.is("rollback") && !next.is("to") && !ws.at(i+2).is("to") ||
		w.is("start") && next.is("transaction") ||
		w.is("truncate") && !next.is("(") ||
		w.is("analyze", "check", "optimize", "repair") && next.is("table", "local", "no_write_to_binlog")
}

// EndsTransaction reports whether MySQL code that a client sends may commit or roll back.
func (c *Catalog) EndsTransaction(sql string, syntax query.Syntax) bool {
	ws, err := lexCode(&Code{Text: sql, ANSIQuotes: syntax.ANSIQuotes, BackslashEscapes: syntax.BackslashEscapes}, syntax)
	for i, w := range ws {
		if ws.endsTransaction(i) || w.isName() && c.Functions[strings.ToLower(w.name)].Ends {
			return true
		}
	}
	return err != nil
}

var clockWords = map[string]bool{"now": true, "today": true, "tomorrow": true, "yesterday": true}

// noteCall notes the function that the name from start to end calls, if any.
func (s *scanner) noteCall(parts []string, start, end int) {
	name, n := strings.ToLower(parts[len(parts)-1]), s.node
	bare := s.ws[start].is("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
		"utc_date", "utc_time", "utc_timestamp", "current_catalog")
	if !bare && !s.ws.at(end).is("(") && !s.ws.at(start-1).is("call") {
		return
	}
	f := s.catalog.Functions[name]
	if f.Notifies && s.routines[name] == nil {
		n.notify()
		return
	}
	if routines := s.routines[name]; routines != nil {
		// Its body says more than its declared volatility, which is mostly just the default.
		f.Volatile = false
		for _, r := range routines {
			n.include(r)
		}
	}
	n.clock = n.clock || f.Clock
	n.volatile = n.volatile || f.Volatile
	n.pins = n.pins || f.Pins || name == "set_config"
	if f.Session && !f.Notifies {
		n.session = "calls " + name + "()"
	}
	if name == "connection_id" || name == "pg_backend_pid" {
		n.pooled = "calls " + name + "(), which there would give the id of a pooled connection"
	}
	if f.Unsafe != "" && s.routines[name] == nil {
		n.dynamic = "calls " + name + "(), which may read any table"
	}
}

// noteTable notes the tables that the name from start to end may stand for.
func (s *scanner) noteTable(parts []string, start, end int) {
	before, after := s.ws.at(start-1), s.ws.at(end)
	target := s.verb != "" && (before.is("into", "from", "only", "table") || before.is(s.verb))
	if s.verb == "" && !s.listing[len(s.listing)-1] {
		return
	}
	if !target && (after.is("(", "%", ".", ":=", "=", "::") || before.is("as", "::", "=", "<", ">", "where", "and", "or", "select", "set", "by", "declare")) {
		return
	}
	tables := s.resolve(parts)
	for _, t := range tables {
		s.node.names = append(s.node.names, t)
		if s.verb != "" {
			s.node.include(s.writes[t])
			s.notePlacing(t, end)
		} else {
			s.node.include(s.reads[t])
		}
	}
	if tables == nil && s.foreign(parts, start, target) {
		s.node.unlisted = fmt.Sprintf("uses %q, which is not a listed table", strings.Join(parts, "."))
	}
	if tables != nil && (s.verb == "insert" || s.verb == "replace" || s.verb == "merge") {
		s.verb = ""
	}
}

func (s *scanner) resolve(parts []string) []*Table {
	last := len(parts) - 1
	switch {
	case last == 0:
		return s.byName[parts[0]]
	case s.syntax.MySQL && last == 1 && strings.EqualFold(parts[0], s.catalog.Database):
		return s.byName[parts[1]]
	}
	if t := s.catalog.Tables[Name{parts[last-1], parts[last]}]; t != nil {
		return []*Table{t}
	}
	return nil
}

// foreign reports whether a name that the catalog lacks is a table all the same: a system table, a
// temporary one, or one of another database.
func (s *scanner) foreign(parts []string, start int, target bool) bool {
	w, before := s.ws[start], s.ws.at(start-1)
	switch {
	case w.isRow() || w.is("into", "from", "only", "table", "set", "values", "default", "ignore", "low_priority", "quick"):
		return false
	case target || !s.syntax.MySQL && strings.HasPrefix(parts[0], "pg_") && before.is("from", "join", ","):
		return true
	case len(parts) == 1 || !before.is("from", "join") || s.ws.at(start-2).is("distinct"):
		return false
	case len(s.openers) == 0:
		return true
	}
	return !word{text: s.openers[len(s.openers)-1]}.is("extract", "substring", "substr", "trim", "overlay")
}

// ImpliedName returns the name in Functions for what a token may run without a call: the function
// of an operator, or those of a type's casts and checks.
func ImpliedName(text *query.Text, token int32) string {
	return impliedName(wordAt(text, token))
}

func impliedName(w word) string {
	if w.isName() {
		return TypePrefix + strings.ToLower(w.name)
	}
	return w.text
}

// TypePrefix starts the name in Routines of the code that a type's name stands for.
const TypePrefix = "type "
