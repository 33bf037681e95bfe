package schema

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// CodeKind is what a piece of Code belongs to, as messages call it.
type CodeKind string

// The kinds of code.
const (
	ViewCode    CodeKind = "view"
	RoutineCode CodeKind = "routine"
	TriggerCode CodeKind = "trigger"
	RuleCode    CodeKind = "rule"
	PolicyCode  CodeKind = "policy"
	// ImpliedCode is what an operator or a type runs. Its name is one that ImpliedName gives.
	ImpliedCode CodeKind = "the code of"
	// CastCode is an implicit cast, which any use of a table with a column of its type may run.
	CastCode    CodeKind = "implicit cast"
	DefaultCode CodeKind = "default of column"
	CheckCode   CodeKind = "check"
)

// Code is SQL that is stored in the database, and that a shard runs out of shardway's sight.
type Code struct {
	Kind CodeKind
	Name string
	// Text is the source. Where only the calls matter, it may be just those.
	Text string
	// Opaque, if set, is why there is no Text, as in "is written in plperl".
	Opaque string
	// Parameters is the names of a MySQL routine's, in lower case.
	Parameters []string
	// Before is set for a trigger that can change the row that is being written.
	Before bool
	// Inserts is set for a PostgreSQL trigger that an INSERT fires, and Always for one that a replica fires too.
	Inserts, Always bool
	// SeesAll is set for a trigger that is given all the rows of its statement.
	SeesAll bool
	// PerStatement is set for a trigger that fires for a statement, not for each row.
	PerStatement bool
	// The lexical modes in which Text was written.
	ANSIQuotes, BackslashEscapes bool
}

// HasRoutine reports whether a function or a procedure of that name is the application's.
func (c *Catalog) HasRoutine(name string) bool {
	return slices.ContainsFunc(c.Routines, func(r Code) bool { return strings.EqualFold(r.Name, name) })
}

// Function returns what a call can do. A temporary function exists only on its session's connection.
func (c *Catalog) Function(call *query.Expr) Function {
	if call.Table == "pg_temp" {
		return Function{Session: true, Volatile: true}
	}
	return c.Functions[call.Name]
}

// Merge returns the worst of two functions.
func (f Function) Merge(o Function) Function {
	f.Aggregate = f.Aggregate || o.Aggregate
	f.Rows = f.Rows || o.Rows
	f.Clock = f.Clock || o.Clock
	f.Volatile = f.Volatile || o.Volatile
	f.Session = f.Session || o.Session
	f.Pins = f.Pins || o.Pins
	f.Local = f.Local || o.Local
	f.Reads = f.Reads || o.Reads
	f.Ends = f.Ends || o.Ends
	f.Notifies = f.Notifies || o.Notifies
	if f.Unsafe == "" {
		f.Unsafe = o.Unsafe
	}
	return f
}
