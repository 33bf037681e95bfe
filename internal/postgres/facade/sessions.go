package facade

import (
	"bytes"
	"encoding/json"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/proxy"
)

// sessions returns the clients' sessions, as they were when the statement first asked.
func (e *editor) sessions() []proxy.Connection {
	if e.connections == nil {
		e.connections = e.Connections(0)
	}
	return e.connections
}

// activity returns the rows of pg_stat_activity: the clients' sessions in place of their connections.
// A session shows as the connection that is running its statement, if there is one.
func (e *editor) activity() (string, error) {
	backends, err := e.AskBackends(e.sessions(), func(ids string) string {
		return "SELECT pid, " + wire.HexSQL("pg_catalog.to_json(a)::pg_catalog.text") + " FROM pg_catalog.pg_stat_activity a WHERE pid IN (" + ids + ")"
	})
	if err != nil {
		return "", err
	}
	visible, err := e.roles("pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE') OR pg_catalog.pg_has_role(oid, 'USAGE')")
	if err != nil {
		return "", err
	}
	var rows []map[string]any
	for _, c := range e.sessions() {
		row := map[string]any{"query": "<insufficient privilege>"}
		if visible[c.User] {
			row = e.details(c, backends)
		}
		row["pid"], row["usename"], row["application_name"], row["datname"] = c.ID, c.User, c.Application, e.Database
		rows = append(rows, row)
	}
	return "(" + records("pg_stat_activity", rows) + " UNION ALL SELECT * FROM pg_catalog.pg_stat_activity" +
		" WHERE datname IS NULL OR datname = pg_catalog.current_database() AND backend_type <> 'client backend')", nil
}

var states = map[shard.TxStatus]string{0: "active", shard.Idle: "idle", shard.Active: "idle in transaction", shard.Failed: "idle in transaction (aborted)"}

// details returns the columns of a session that only some users may see.
func (e *editor) details(c proxy.Connection, backends map[txn.Backend]shard.Record) map[string]any {
	row := map[string]any{"query": "", "backend_type": "client backend", "client_port": -1}
	if len(c.Backends) > 0 && backends[c.Backends[0]] != nil {
		decoder := json.NewDecoder(bytes.NewReader(wire.FromHex(backends[c.Backends[0]][1])))
		decoder.UseNumber()
		_ = decoder.Decode(&row) // the server's own JSON
	}
	row["state"], row["backend_start"], row["client_addr"], row["client_hostname"] = states[c.Waiting], c.Since, nil, nil
	if host, port, err := net.SplitHostPort(c.Address); err == nil {
		row["client_addr"], _, _ = strings.Cut(host, "%")
		row["client_port"] = port
	}
	if self, _ := e.Self(); c.ID == self && utf8.Valid(e.Stmt.Text.SQL) {
		row["query"], row["wait_event"], row["wait_event_type"] = string(e.Stmt.Text.SQL), nil, nil
	}
	return row
}

// activityValues is the columns of pg_stat_activity that only the first shard can fill in.
var activityValues = map[string]string{
	"datid":    "(SELECT d.oid FROM pg_catalog.pg_database d WHERE d.datname = pg_catalog.current_database() AND " + row + ".datname IS NOT NULL)",
	"usesysid": "(SELECT r.oid FROM pg_catalog.pg_roles r WHERE r.rolname = " + row + ".usename)",
}

// records returns a query for rows of a system view.
func records[T any](view string, rows []T) string {
	text, _ := json.Marshal(append([]T{}, rows...)) // they have plain values only
	return "SELECT * FROM pg_catalog.json_populate_recordset(NULL::pg_catalog." + view + ", " + syntax.QuoteString(string(text)) + ")"
}

// preparedStatements returns the rows of pg_prepared_statements. A connection's own would be other clients'.
func (e *editor) preparedStatements() string {
	var rows []map[string]any
	for _, s := range e.PreparedStatements() {
		rows = append(rows, map[string]any{
			"name": s.Name, "statement": s.SQL, "prepare_time": s.Since, "parameter_types": append([]string{}, s.Types...), "from_sql": true,
		})
	}
	return "(" + records("pg_prepared_statements", rows) + ")"
}

// roles returns the names of the rows of pg_roles that meet a condition for the client.
func (e *editor) roles(condition string) (map[string]bool, error) {
	rows, err := e.Ask(0, "SELECT "+wire.HexSQL("rolname")+" FROM pg_catalog.pg_roles WHERE rolcanlogin AND ("+condition+")")
	names := map[string]bool{}
	for _, row := range rows {
		names[string(wire.FromHex(row[0]))] = true
	}
	return names, err
}

// signal edits a call of pg_cancel_backend or pg_terminate_backend. For a session it only notes the id
// and, if it ends it, how long to wait. The proxy acts after the statement.
func (e *editor) signal(call *query.Expr) {
	ids := make([]string, len(e.sessions()))
	for i, c := range e.sessions() {
		ids[i] = number(int64(c.ID))
	}
	arguments, note, types := "a", "a", []string{"int4"}
	if len(call.Args) == 2 {
		arguments, note, types = "a, b", "a || ' ' || b", []string{"int4", "int8"}
	} else if call.Name == "pg_terminate_backend" {
		note = "a || ' 0'"
	}
	e.compute(call, "CASE WHEN a = ANY ('{"+strings.Join(ids, ",")+"}') THEN "+proxy.NoteBefore+note+proxy.NoteAfter+" <> ''"+
		" ELSE pg_catalog."+call.Name+"("+arguments+") END", types...)
	e.OnNotes(e.sendSignals)
}

// sendSignals applies the server's rule for who may signal whom.
func (e *editor) sendSignals(notes []string) error {
	allowed, err := e.roles("(pg_catalog.pg_has_role(oid, 'USAGE') OR pg_catalog.pg_has_role('pg_signal_backend', 'USAGE'))" +
		" AND (NOT rolsuper OR (SELECT r.rolsuper FROM pg_catalog.pg_roles r WHERE r.rolname = CURRENT_USER))")
	if err != nil {
		return err
	}
	self, _ := e.Self()
	for _, note := range notes {
		id, wait, terminate := strings.Cut(note, " ")
		at := slices.IndexFunc(e.sessions(), func(c proxy.Connection) bool { return number(int64(c.ID)) == id })
		if at < 0 {
			continue
		}
		target := e.sessions()[at]
		if !allowed[target.User] {
			return sqlerr.New(sqlerr.Condition{Code: "42501"}, "permission denied to signal a session of user %q", target.User).
				WithHint("Only a member of that role, or of pg_signal_backend, may do so, and only a superuser to a superuser's.")
		}
		if e.Signal(target.ID, terminate); target.ID == self {
			err = sqlerr.Interrupted()
		} else if limit, _ := strconv.ParseInt(wait, 10, 32); limit > 0 {
			e.awaitEnd(target.ID, time.Duration(limit)*time.Millisecond)
		}
	}
	return err
}

func (e *editor) awaitEnd(id uint32, limit time.Duration) {
	for since := time.Now(); time.Since(since) < limit && len(e.Connections(id)) > 0; {
		time.Sleep(10 * time.Millisecond)
	}
}

// blockers edits a call of pg_blocking_pids, so that it takes and gives the ids of sessions.
func (e *editor) blockers(call *query.Expr) error {
	blocked, err := e.AskBackends(e.sessions(), func(ids string) string {
		return "SELECT pid, pg_catalog.array_to_string(pg_catalog.pg_blocking_pids(pid), ' ') FROM pg_catalog.unnest(ARRAY[" + ids + "]) pid"
	})
	holders := map[txn.Backend]uint32{}
	for _, c := range e.sessions() {
		for _, b := range c.Backends {
			holders[b] = c.ID
		}
	}
	arms := " WHEN 0 THEN '{}'"
	for _, c := range e.sessions() {
		var ids []string
		for _, b := range c.Backends {
			if blocked[b] == nil {
				continue
			}
			for pid := range strings.FieldsSeq(blocked[b].Text(1)) {
				n, _ := strconv.ParseUint(pid, 10, 32) // the server's digits
				if id, ours := holders[txn.Backend{Shard: b.Shard, ID: n}]; ours {
					pid = number(int64(id))
				}
				ids = append(ids, pid)
			}
		}
		if len(ids) > 0 {
			arms += " WHEN " + number(int64(c.ID)) + " THEN '{" + strings.Join(ids, ",") + "}'"
		}
	}
	e.compute(call, "CASE a"+arms+" ELSE pg_catalog.pg_blocking_pids(a) END", "int4")
	return err
}

// channels edits a call of pg_listening_channels.
func (e *editor) channels(call *query.Expr) {
	names := e.Channels()
	for i, name := range names {
		names[i] = syntax.QuoteString(name)
	}
	alias := e.alias(call)
	if block := e.Tree.Query.FirstBlock(); block != nil &&
		slices.ContainsFunc(block.Items, func(item query.Item) bool { return item.Expr == call && item.Alias == "" }) {
		alias = " AS " + call.Name
	}
	e.Stmt.Replace(call.Span, "pg_catalog.unnest(ARRAY["+strings.Join(names, ", ")+"]::pg_catalog.text[])"+alias)
}
