package facade

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
	"github.com/shardway/shardway/rewrite"
)

// hasPrivilege reports whether the client's account has one of some global privileges, which are quoted.
func hasPrivilege(l proxy.Lookup, names string) (bool, error) {
	rows, err := l.AskOutside(0, "SELECT 1 FROM information_schema.USER_PRIVILEGES WHERE PRIVILEGE_TYPE IN ("+names+")"+
		" AND REPLACE(GRANTEE, '''', '') = CURRENT_USER() LIMIT 1")
	return len(rows) > 0, err
}

// MayKill implements proxy.KillFacade.
func (Facade) MayKill(l proxy.Lookup) (bool, error) {
	return hasPrivilege(l, "'SUPER', 'CONNECTION ADMIN', 'CONNECTION_ADMIN'")
}

// processes returns a query for information_schema.PROCESSLIST, with the clients' sessions in place of
// their connections.
func (e editor) processes(columns []string) (string, error) {
	seesAll, err := hasPrivilege(e.Lookup, "'PROCESS'")
	if err != nil {
		return "", err
	}
	self, user := e.Self()
	sessions := slices.DeleteFunc(e.Connections(0), func(c proxy.Connection) bool { return !seesAll && c.User != user })
	backends, err := e.AskBackends(sessions, func(ids string) string {
		return "SELECT ID, TIME, STATE, CAST(INFO AS BINARY) FROM information_schema.PROCESSLIST WHERE ID IN (" + ids + ") LIMIT 1000000"
	})
	var sql strings.Builder
	sql.WriteString("SELECT * FROM information_schema.PROCESSLIST WHERE 0")
	for _, c := range sessions {
		values := map[string]string{
			"ID": "CAST(" + strconv.FormatUint(uint64(c.ID), 10) + " AS UNSIGNED)", "USER": e.QuoteString(c.User), "HOST": e.QuoteString(c.Address),
			"DB": e.QuoteString(e.Database), "COMMAND": "'Sleep'", "STATE": "''", "INFO": "NULL", "INFO_BINARY": "NULL",
		}
		if c.Waiting == 0 {
			values["COMMAND"], values["INFO"] = "'Query'", e.QuoteString("")
		}
		if len(c.Backends) > 0 && backends[c.Backends[0]] != nil {
			e.describeBackend(values, backends[c.Backends[0]])
		}
		if c.ID == self {
			values["INFO"] = e.asText(e.Stmt.Text.SQL)
		}
		items := make([]string, len(columns))
		for i, column := range columns {
			items[i] = cmp.Or(values[column], "0")
		}
		sql.WriteString(" UNION ALL SELECT " + strings.Join(items, ", "))
	}
	return sql.String(), err
}

func (e editor) describeBackend(values map[string]string, row shard.Record) {
	values["TIME"], values["STATE"] = strconv.FormatInt(row.Int(1), 10), e.asText(row[2])
	if row[3] != nil {
		values["INFO"] = e.asText(row[3])
	}
}

func (e editor) asText(text []byte) string {
	return e.QuoteString(strings.ToValidUTF8(string(text), "?"))
}

// showProcesses edits SHOW [FULL] PROCESSLIST.
func (e editor) showProcesses() error {
	view, err := e.view("PROCESSLIST")
	info := "LEFT(INFO, 100)"
	if e.Stmt.Text.Is(1, "FULL") {
		info = "INFO"
	}
	items := "ID AS Id, USER AS User, HOST AS Host, DB AS db, COMMAND AS Command, TIME AS Time, STATE AS State, " + info + " AS Info"
	if e.MariaDB {
		items += ", PROGRESS AS Progress"
	}
	e.Stmt.Replace(e.Stmt.Text.All(), "SELECT "+items+" FROM ("+view+") listed")
	return err
}

// ownVariable gives a row of SHOW VARIABLES the client's value, where no connection has it.
func (e editor) ownVariable(_ []shard.Column, values [][]byte) bool {
	if value, ours := e.Variable(string(values[0])); ours {
		values[1] = []byte(value)
	}
	return true
}

// editLocks makes IS_USED_LOCK give the id of a session, and RELEASE_ALL_LOCKS not count the lock that
// marks a connection as the proxy's.
func editLocks(l proxy.Lookup) {
	for _, call := range l.Tree.Calls {
		switch call.Name {
		case "is_used_lock":
			keepName(l, call)
			arms, plain := proxy.SessionIDs(l.Connections(0)), *l.Stmt
			plain.Edits = slices.Clone(plain.Edits)
			l.Stmt.Substitute(call.Span, func(b *rewrite.Builder) {
				b.Under(&plain, func(b *rewrite.Builder) {
					b.SQL("CASE ").Copy(call.Span).SQL(arms, " ELSE ").Copy(call.Span).SQL(" END")
				})
			})
		case "release_all_locks":
			keepName(l, call)
			l.Stmt.Replace(call.Span, "(CAST(RELEASE_ALL_LOCKS() AS SIGNED) - 1)")
		}
	}
}

// keepName keeps the name of the result column that has a call, if that is its text.
func keepName(l proxy.Lookup, call *query.Expr) {
	block := l.Tree.Query.FirstBlock()
	if block == nil {
		return
	}
	for _, item := range block.Items {
		end := query.Span{From: item.Span.To, To: item.Span.To}
		if _, named := l.Stmt.Edited(end); item.Alias == "" && item.Span.Contains(call.Span) && !named {
			name := l.Stmt.Text.Bytes(item.Span)
			l.Stmt.Replace(end, "AS "+l.Stmt.Text.Syntax.QuoteName(string(name[:min(len(name), 255)])))
		}
	}
}
