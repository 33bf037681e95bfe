// Package sqlerr is the error that a client sees, whether a shard or shardway raised it.
package sqlerr

import (
	"errors"
	"fmt"
	"slices"
)

// Condition is one error as each database reports it.
type Condition struct {
	Code   string // PostgreSQL's SQLSTATE
	Number uint16 // MySQL's error number
	State  string // MySQL's SQLSTATE
}

// The conditions that shardway raises or recognises.
var (
	Unsupported      = Condition{"0A000", 1235, "42000"}
	Syntax           = Condition{"42601", 1064, "42000"}
	LimitExceeded    = Condition{"54000", 1105, "HY000"}
	Internal         = Condition{"XX000", 1105, "HY000"}
	AccessDenied     = Condition{"28P01", 1045, "28000"}
	UnknownDatabase  = Condition{"3D000", 1049, "42000"}
	UnknownTable     = Condition{"42P01", 1146, "42S02"}
	UnknownSavepoint = Condition{"3B001", 1305, "42000"}
	NoTransaction    = Condition{"25P01", 1105, "HY000"}
	InTransaction    = Condition{"25001", 1568, "25001"}
	FailedBlock      = Condition{"25P02", 1105, "HY000"}
	ReadOnly         = Condition{"25006", 1792, "25006"}
	Duplicate        = Condition{"23505", 1062, "23000"}
	NoParent         = Condition{"23503", 1452, "23000"}
	HasChildren      = Condition{"23503", 1451, "23000"}
	CheckFailed      = Condition{"23514", 4025, "23000"}
	NotNull          = Condition{"23502", 1048, "23000"}
	OutOfRange       = Condition{"22003", 1264, "22003"}
	NotPrepared      = Condition{"55000", 1105, "HY000"}
	Deadlock         = Condition{"40P01", 1213, "40001"}
	Retry            = Condition{"40001", 1213, "40001"}
	LockTimeout      = Condition{"55P03", 1205, "HY000"}
	Canceled         = Condition{"57014", 1317, "70100"}
	ShardDown        = Condition{"08006", 1429, "HY000"}
	OutcomeUnknown   = Condition{"08007", 1180, "HY000"}
)

// Error is an error or a notice. One from a PostgreSQL shard has no Number; one from a MySQL
// shard has no Code.
type Error struct {
	Condition
	Message    string
	Detail     string
	Hint       string // the remedy
	Table      string
	Constraint string
	// Fields holds the other fields of a PostgreSQL message, by their type byte.
	Fields map[byte]string

	causes []error // those whose text is part of Message
}

// New returns an error of shardway's own.
func New(c Condition, format string, args ...any) *Error {
	e := &Error{Condition: c, Message: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			e.causes = append(e.causes, cause)
		}
	}
	return e
}

// Refuse returns "feature not supported", with the cause and the remedy.
func Refuse(remedy, format string, args ...any) *Error {
	return New(Unsupported, format, args...).WithHint(remedy)
}

// InFailedBlock returns PostgreSQL's answer to a statement in a failed transaction.
func InFailedBlock() *Error {
	return New(FailedBlock, "current transaction is aborted, commands ignored until end of transaction block")
}

// Interrupted returns the error of a statement that its client cancelled.
func Interrupted() *Error { return New(Canceled, "canceling statement due to user request") }

// CommitLost returns the error of a commit that may or may not have reached a shard. what is
// "statement" or "transaction".
func CommitLost(shard, what string, cause error) *Error {
	return New(OutcomeUnknown, "the connection to shard %q was lost during the commit, whose outcome is unknown: %v", shard, cause).
		WithHint("The " + what + " took effect either whole or not at all. Look before you repeat it.")
}

// Causes returns the errors that were among the arguments of New.
func (e *Error) Causes() error { return errors.Join(e.causes...) }

// WithHint sets the remedy and returns e.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + ". " + e.Hint
}

// Is reports whether err is an Error of condition c.
func Is(err error, c Condition) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.Code == "" || e.Code == c.Code) && (e.Number == 0 || e.Number == c.Number || c == CheckFailed && e.Number == mySQLCheckFailed)
}

// mySQLCheckFailed is MySQL's number where MariaDB has that of CheckFailed.
const mySQLCheckFailed = 3819

// HasNumber reports whether err is an Error with one of MySQL's numbers.
func HasNumber(err error, numbers ...uint16) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(numbers, e.Number)
}

// From returns err as a client is to see it.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return New(Internal, "%v", err)
}
