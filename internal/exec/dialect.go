package exec

import (
	"iter"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// Dialect is what one database does its own way. It is safe for concurrent use.
type Dialect interface {
	Rules(s query.Syntax) *Rules
	// Inspect asks a server for the types of a relation's columns.
	Inspect(ask Ask, r Relation) (*Layout, error)
	// NewData returns an empty set of rows of a relation.
	NewData(r Relation, l *Layout) Data
	// Recode returns a value of one column as a value of another of a different type, or false if
	// it has no such form. It may append to scratch.
	Recode(scratch, value []byte, from, to shard.Column) ([]byte, bool)
}

// Rules is how a database reads a SELECT.
type Rules struct {
	// NullsLast: NULL sorts after every value.
	NullsLast bool
	// LooseNames: column names ignore case, and HAVING and expressions in ORDER BY see aliases.
	LooseNames bool
	// LooseGroups: a column that is not grouped has the value of any row of its group, and HAVING
	// alone makes no group. AnyValue reads such a column.
	LooseGroups bool
	AnyValue    value.Template
	// SortsGroups: GROUP BY without ORDER BY sorts.
	SortsGroups bool
	// KeyGroups: the server may reject a column that is not grouped, unless its table's key is.
	KeyGroups bool
	// WholeRows: a table's label is an expression.
	WholeRows bool
	// LimitExpressions: LIMIT and OFFSET take any expression, and NULL for none.
	LimitExpressions bool
	// ErrorsAbort: an error fails the transaction.
	ErrorsAbort bool
	// SharedTypes bounds the parameter types that have one number on all shards. It is 0 if the
	// server does not infer a parameter's type from the statement.
	SharedTypes uint32
	// Count adds up counts, into a count.
	Count value.Template
	// Checksum adds up the first checksumBits of MD5 digests, within that many bits. It is set if shards can drift.
	Checksum value.Template
	// SelectLimit is a query for the row limit that the session has set.
	SelectLimit string
	// FoundRows is a query for the rows that the last one had before its LIMIT.
	FoundRows string
	// Integer is the type of a number of shardway's own.
	Integer Type
	// DataNamesTables: data gets its types from a query of the tables that it came from.
	DataNamesTables bool
	// SystemColumns is the columns that a table has but its rows do not take along.
	SystemColumns []string
	// Ungroupable is the names of types that have no equality.
	Ungroupable []string
}

// Writer appends SQL.
type Writer func(b *rewrite.Builder)

// Ask runs a query on one shard. Only values of string types are sure to come as text.
type Ask func(query Writer) (*shard.Rows, error)

// Relation is a query of shardway's own.
type Relation struct {
	// Width is the number of columns, which have the names that ColumnName gives.
	Width int
	// Empty writes a query that has the columns and no rows.
	Empty Writer
}

// ColumnName returns the name of a Relation's column, from 0.
func ColumnName(i int) string { return "shardway_" + strconv.Itoa(i) }

// ColumnNames returns the names of all the columns of a Relation.
func ColumnNames(width int) []string {
	names := make([]string, width)
	for i := range names {
		names[i] = ColumnName(i)
	}
	return names
}

// Layout describes a Relation.
type Layout struct {
	Types []Type
	// MaxBytes is the most data that the server takes in one statement, and MaxName what says so.
	MaxBytes int64
	MaxName  string
}

// Type is how the values of one column compare and travel.
type Type struct {
	// Compare orders two results of SortKey as the server orders the values. It is nil if only the
	// server can. Values that are equal have results that DISTINCT takes for equal.
	Compare func(a, b []byte) int
	SortKey value.Template
	// ColumnOnly says that SortKey is right only for a plain column.
	ColumnOnly bool
	// Fragile says that a function which returns its argument gives such a value another type.
	Fragile bool
	// Inexact says that the server may sort values by their beginnings.
	Inexact bool
	// Cluster, if set, is equal exactly for equal values, and sorts as the bytes that it is sent as.
	Cluster value.Template

	// Send spells a value for Data.Add, and Receive reads it back. Obstacle, if set, is why values
	// would not arrive unchanged.
	Send, Receive value.Template
	Obstacle      string
	// Subquery says that Send is one.
	Subquery bool
	// Constant says that what is sent is a constant for the value, in SQL.
	Constant bool
	// Wide says that the type is too long for the index that a server makes to join a subquery. Joined
	// says that such a join is likely, and that a shorter type would do.
	Wide, Joined bool
	// Declared, if set, is a column's definition that gives the values what Receive cannot.
	Declared string

	// Sum adds up sums of this type, into this type.
	Sum value.Template
	// Widen, if set, must be applied to what an average adds up, in place of a sum of this type.
	Widen value.Template
	// Rounded says that the server computes quotients of this type to more digits than it stores.
	Rounded bool
}

// Data is rows on their way into a statement.
type Data interface {
	// Add copies a row of results of Type.Send, and returns how many bytes that took.
	Add(values [][]byte) (int, error)
	// Write appends the rows as a subquery in brackets, whose columns have the given quoted names.
	// prepared says whether the client's statement is; Write reports whether this one must be.
	Write(b *rewrite.Builder, names []string, prepared bool) bool
	// WriteList appends the rows, which have no NULL, as the right side of IN.
	WriteList(b *rewrite.Builder, prepared bool)
}

// Grow returns s with room for n more. It doubles, since append would copy a large slice five times over.
func Grow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, max(2*cap(s), len(s)+n)), s...)
}

// Indexed is Data that the server would not index by itself.
type Indexed interface {
	// WriteMatching is like Write, for a subquery that is run many times. It may leave out the rows
	// that do not match. If it reports false, it has written nothing.
	WriteMatching(b *rewrite.Builder, names []string, matches []Match) bool
}

// Match says that a column equals a value: any number if it is one, and else one of its own type.
type Match struct {
	Column int
	Type   *value.Type
	Value  Writer
}

// Parker is Data that can wait in variables of a connection, if a statement cannot hold it.
type Parker interface {
	// Share returns the part of the largest statement that the rows would take.
	Share() float64
	// Park makes Write refer to variables whose names start with name.
	Park(name string) *Parking
}

// Parking is the statements that set the variables of a Parker, and one that clears them.
type Parking struct {
	Set   iter.Seq[[]byte]
	Clear string
}
