package wire

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// variables maps names to values. A value is SQL that means the same under any session settings.
type variables map[string]string

func variablesOf(s *shard.Settings) variables {
	values := make(variables, len(s.Values))
	for _, setting := range s.Values {
		values[setting.Name] = setting.Value
	}
	return values
}

const (
	null       = "NULL"
	textPrefix = "_utf8mb4 X'"
	// unset is like a user variable that was never set. A bare NULL would leave it its old type.
	unset = "CAST(NULL AS BINARY)"
)

// text returns the value of a system variable as the server shows it.
func (v variables) text(name string) string {
	digits, ok := strings.CutPrefix(v[name], textPrefix)
	if !ok {
		return v[name]
	}
	text, _ := hex.DecodeString(strings.TrimSuffix(digits, "'")) // systemValue encoded it
	return string(text)
}

// aliases gives the one name under which a variable is kept. A collation implies its character set.
var aliases = map[string]string{
	"tx_isolation":             "transaction_isolation",
	"tx_read_only":             "transaction_read_only",
	"character_set_connection": "collation_connection",
	"character_set_database":   "collation_database",
	"character_set_server":     "collation_server",
	"storage_engine":           "default_storage_engine",
	"identity":                 "last_insert_id",
}

// unkept are the variables that statements change or use up, and so are not settings.
var unkept = map[string]bool{"last_insert_id": true, "insert_id": true, "rand_seed1": true, "rand_seed2": true}

// sessionOnly holds the first values of the variables that have no global one.
var sessionOnly = variables{
	"insert_id": "0", "timestamp": "0", "sql_log_bin": "1",
	"pseudo_slave_mode": "0", "skip_replication": "0", "skip_parallel_replication": "0",
}

// coreVariables returns the variables whose first values are read on every connection.
func (v version) coreVariables() []string {
	timeout := "max_execution_time"
	if v.mariaDB {
		timeout = "max_statement_time"
	}
	return []string{
		"auto_increment_increment", "auto_increment_offset", "autocommit",
		"character_set_client", "character_set_results", "collation_connection", "collation_database",
		"foreign_key_checks", "innodb_lock_wait_timeout", "lock_wait_timeout", "max_error_count", timeout,
		"sql_auto_is_null", "sql_mode", "sql_select_limit", "time_zone",
		"transaction_isolation", "transaction_read_only", trackedVariables,
	}
}

func isUserVariable(name string) bool { return strings.HasPrefix(name, "@") }

// reference spells a variable for this server. scope applies to system variables.
func (v version) reference(scope, name string) string {
	if isUserVariable(name) {
		return "@" + quoteName(name[1:])
	}
	if v.mariaDB && v.number < 110100 && (name == "transaction_isolation" || name == "transaction_read_only") {
		name = "tx" + strings.TrimPrefix(name, "transaction")
	}
	return "@@" + scope + "." + quoteName(name)
}

func quoteName(name string) string { return query.Syntax{MySQL: true}.QuoteName(name) }

// readVariables returns the values of variables, given as references.
func (c *conn) readVariables(references []string) ([]string, error) {
	if len(references) == 0 {
		return nil, nil
	}
	// The bare reference gives the type; the casts keep character_set_results away from the rest.
	var items []string
	for _, r := range references {
		items = append(items, r, "CAST("+r+" AS BINARY)")
		if !strings.HasPrefix(r, "@@") {
			items = append(items, "CAST(CHARSET("+r+") AS BINARY)", "CAST(COLLATION("+r+") AS BINARY)")
		}
	}
	// The LIMIT overrides sql_select_limit.
	if err := c.Send(shard.Text("SELECT " + strings.Join(items, ",") + " LIMIT 1")); err != nil {
		return nil, err
	}
	rows := shard.Rows{Codec: Codec{}}
	if _, err := shard.Relay(c, &rows); err != nil {
		return nil, err
	}
	if len(rows.Values) != 1 || len(rows.Columns) != len(items) {
		return nil, c.fail(errMalformed)
	}
	values, row, at := make([]string, len(references)), rows.Values[0], 0
	for i, r := range references {
		if strings.HasPrefix(r, "@@") {
			values[i] = systemValue(rows.Columns[at], row[at+1])
			at += 2
		} else {
			values[i] = userValue(rows.Columns[at], row[at+1], string(row[at+2]), string(row[at+3]))
			at += 4
		}
	}
	return values, nil
}

func systemValue(column shard.Column, text []byte) string {
	switch {
	case text == nil:
		return null
	case fixedSize(byte(column.Type)) < 0 && byte(column.Type) != mysql.MYSQL_TYPE_NEWDECIMAL:
		return fmt.Sprintf("%s%x'", textPrefix, text)
	case string(text) == "ON":
		return "1"
	case string(text) == "OFF":
		return "0"
	}
	return string(text)
}

// userValue spells a user variable's value so that it keeps its type.
func userValue(column shard.Column, data []byte, charset, collation string) string {
	text := string(data)
	switch fieldType := byte(column.Type); {
	case data == nil:
		return unset
	case fieldType == mysql.MYSQL_TYPE_DOUBLE || fieldType == mysql.MYSQL_TYPE_FLOAT:
		if !strings.Contains(text, "e") {
			return text + "e0"
		}
	case fieldType == mysql.MYSQL_TYPE_NEWDECIMAL:
		if !strings.Contains(text, ".") {
			return "CAST(" + text + " AS DECIMAL(65,0))"
		}
	case fixedSize(fieldType) < 0:
		return fmt.Sprintf("_%s X'%x' COLLATE %s", charset, data, quoteName(collation))
	case column.Type&Unsigned != 0:
		return "CAST(" + text + " AS UNSIGNED)"
	}
	return text
}

// userTypes names the type of each user variable, by how userValue has spelled it.
func (v variables) userTypes() map[string]string {
	types := map[string]string{}
	for name, value := range v {
		switch _, collation, isString := strings.Cut(value, " COLLATE "); {
		case !isUserVariable(name) || value == unset:
		case isString:
			types[name] = "a string in " + strings.Trim(collation, "`")
		case strings.Contains(value, "e"):
			types[name] = "a double"
		case strings.Contains(value, ".") || strings.Contains(value, "DECIMAL"):
			types[name] = "a decimal"
		case strings.Contains(value, "UNSIGNED"):
			types[name] = "an unsigned integer"
		default:
			types[name] = "an integer"
		}
	}
	return types
}
