package dump

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// Each query gives the account, the kind and the name of the object, the privilege, its column, and
// whether it may be granted on. A grant on a database holds a pattern.
const (
	tableGrantsSQL = `SELECT grantee, '', NULL, privilege_type, NULL, is_grantable FROM information_schema.schema_privileges WHERE DATABASE() LIKE table_schema
	UNION ALL SELECT grantee, '', table_name, privilege_type, NULL, is_grantable FROM information_schema.table_privileges WHERE table_schema = DATABASE()
	UNION ALL SELECT grantee, '', table_name, privilege_type, column_name, is_grantable FROM information_schema.column_privileges WHERE table_schema = DATABASE()
	ORDER BY 1, 3, 4, 5`
	routineGrantsSQL = `SELECT CONCAT('''', user, '''@''', host, ''''), routine_type, routine_name, UPPER(privilege), NULL, IF(FIND_IN_SET('Grant', proc_priv), 'YES', 'NO')
	FROM mysql.procs_priv, (SELECT 'Execute' privilege UNION SELECT 'Alter Routine') p WHERE db = DATABASE() AND FIND_IN_SET(privilege, proc_priv) ORDER BY 1, 2, 3, 4`
)

// addGrants adds one object for what each account may do with the database, a table or a routine.
func (r *describer) addGrants() error {
	rows, err := shard.Query(r.conn, wire.Codec{}, tableGrantsSQL)
	if err != nil {
		return err
	}
	more, err := shard.Query(r.conn, wire.Codec{}, routineGrantsSQL)
	if sqlerr.HasNumber(err, tableDenied) {
		r.add(&blueprint.Object{Kind: "grants", Name: "of other users", Stage: blueprint.AfterRows,
			Why: "the source shows them only to a user with SELECT on mysql.*. Grant that to the user in its URL"})
	} else if err != nil {
		return err
	}
	rows = append(rows, more...)
	var rights []string
	for i, row := range rows {
		right := string(row[3])
		if row[4] != nil {
			right += " (" + r.syntax.QuoteName(string(row[4])) + ")"
		}
		rights = append(rights, right)
		if i+1 == len(rows) || grantKey(rows[i+1]) != grantKey(row) {
			r.addGrant(row, strings.Join(rights, ", "))
			rights = nil
		}
	}
	return nil
}

func grantKey(row shard.Record) [4]string {
	return [4]string{row.Text(0), row.Text(1), row.Text(2), row.Text(5)}
}

func (r *describer) addGrant(row shard.Record, rights string) {
	if strings.HasPrefix(row.Text(2), ownPrefix) && !r.target.Shard {
		return
	}
	object := "*"
	if row[2] != nil {
		object = r.syntax.QuoteName(row.Text(2))
	}
	object = strings.TrimSpace(row.Text(1) + " " + r.syntax.QuoteName(r.target.Database) + "." + object)
	option, mode := "", "SET sql_mode = ''"
	if row.Text(5) == "YES" {
		option = " WITH GRANT OPTION"
	}
	if r.syntax.MariaDB { // or GRANT would make an account without a password
		mode = "SET sql_mode = 'NO_AUTO_CREATE_USER'"
	}
	account := r.account(row.Text(0))
	r.add(&blueprint.Object{
		Kind: "grant", Name: rights + " on " + object + " to " + account + strings.ToLower(option), Stage: blueprint.AfterRows, Repeat: true,
		Create: []string{mode, "GRANT " + rights + " ON " + object + " TO " + account + option},
		Drop:   []string{"REVOKE " + rights + " ON " + object + " FROM " + account},
	})
}

// account quotes a grantee, which the server spells as 'user'@'host' without escapes. A role of
// MariaDB has no host.
func (r *describer) account(grantee string) string {
	grantee = strings.TrimSuffix(strings.TrimPrefix(grantee, "'"), "'")
	at := strings.LastIndex(grantee, "'@'")
	switch {
	case at < 0:
		return r.syntax.QuoteName(grantee)
	case grantee[at+3:] == "":
		return r.syntax.QuoteName(grantee[:at])
	}
	return r.syntax.QuoteName(grantee[:at]) + "@" + r.syntax.QuoteName(grantee[at+3:])
}

// wideGrant finds the privileges and the database of a line of SHOW GRANTS that is about all of one, or of all.
var wideGrant = regexp.MustCompile("^GRANT (.+) ON (?:\\*|`(.+)`)\\.\\* TO ")

// addHidden names the kinds of code that the server would not list for the connection's user.
func (r *describer) addHidden() error {
	rows, err := shard.Query(r.conn, wire.Codec{}, "SHOW GRANTS")
	var held []string
	for _, row := range rows {
		match := wideGrant.FindStringSubmatch(string(row[0]))
		if match != nil && (match[2] == "" || strings.Contains(match[2], "%") || strings.ReplaceAll(match[2], `\`, "") == r.own) {
			held = append(held, strings.Split(match[1], ", ")...)
		}
	}
	for _, code := range [][2]string{{"triggers", "TRIGGER"}, {"events", "EVENT"}, {"routines", "EXECUTE"}} {
		if !slices.Contains(held, "ALL PRIVILEGES") && !slices.Contains(held, code[1]) {
			r.add(&blueprint.Object{Kind: blueprint.Kind(code[0]), Name: "of the database", Stage: blueprint.AfterRows,
				Why: "the source may hide some from the user in its URL. Grant that user " + code[1] + " on the database"})
		}
	}
	return err
}
