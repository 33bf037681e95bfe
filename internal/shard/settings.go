package shard

import (
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/value"
)

const (
	// IdleSetting is PostgreSQL's limit on a pause in a transaction.
	IdleSetting = "idle_in_transaction_session_timeout"
	// IdleLifted is its value on a branch that waits for others, and is never taken for the client's.
	IdleLifted = "2147483646ms"
)

// Settings is a session's settings. It never changes, so sessions and connections share it.
type Settings struct {
	// Key is equal exactly when Values, Defined and what matters of Baseline are.
	Key string
	// Values are those that differ from a new connection's, in the order in which they must be
	// applied. Only the dialect reads them.
	Values []Setting
	// Defined is PostgreSQL's custom settings that exist for the session, if only as empty strings, in order.
	Defined []string
	// Baseline is the dialect's record of the new connection that Values differ from. It may be nil.
	Baseline any
	// Reported is what PostgreSQL reports by ParameterStatus under these settings.
	Reported []Setting

	Syntax     query.Syntax
	Mode       value.Mode
	SearchPath []string // with $user replaced; nil for MySQL
	Isolation  query.Isolation
	ReadOnly   bool

	// MySQL. Manual is autocommit=0, which is never applied to a connection.
	Manual       bool
	Strict       bool // STRICT_TRANS_TABLES or STRICT_ALL_TABLES
	ZeroIsID     bool // NO_AUTO_VALUE_ON_ZERO
	SelectLimit  bool // sql_select_limit is set
	MaxWarnings  int  // how many of a statement are kept
	IDStep       int64
	IDOffset     int64
	NoForeignKey bool // foreign_key_checks=0, or session_replication_role=replica
	// VariableTypes names the type of each user variable that has a value, where prepared statements keep it.
	VariableTypes map[string]string

	// Timed is set under a statement or lock time-out, which shared connections cannot honour.
	Timed bool
	// The limits on a statement, and on the client's pauses outside and inside a transaction. 0 is none.
	StatementLimit, IdleSession, IdleInTransaction time.Duration
}

// Setting is one variable and its value.
type Setting struct{ Name, Value string }

// IdlesBriefly reports whether the server could end a shared connection between two of its statements.
func (s *Settings) IdlesBriefly() bool { return s.IdleSession > 0 && s.IdleSession < 5*time.Second }

// Report returns the value of a setting that the server reports, or "".
func (s *Settings) Report(name string) string {
	for _, setting := range s.Reported {
		if setting.Name == name {
			return setting.Value
		}
	}
	return ""
}

// Defining returns s with these custom settings defined, which are sorted.
func (s *Settings) Defining(names []string) *Settings {
	if slices.Equal(s.Defined, names) {
		return s
	}
	next := *s
	next.Key, next.Defined = strings.TrimSuffix(s.Key, definedKey(s.Defined))+definedKey(names), names
	return &next
}

func definedKey(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "\x00" + strings.Join(names, "\x00")
}
