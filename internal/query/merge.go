package query

// MergeStmt is PostgreSQL's MERGE.
type MergeStmt struct {
	With           *With
	Target, Source *Source
	On             *Expr
	Whens          []When
	Returning      []Item
	ReturningSpan  Span
}

// Match is which rows a WHEN clause is for.
type Match uint8

// The kinds of row.
const (
	Matched    Match = iota
	SourceOnly       // NOT MATCHED [BY TARGET]
	TargetOnly       // NOT MATCHED BY SOURCE
)

// When is one WHEN clause of a MERGE.
type When struct {
	Match     Match
	Condition *Expr
	// Action is Insert, Update, Delete or, for DO NOTHING, Other.
	Action Kind
	Set    []Assignment
	// Insert has only its columns, Overriding and one row.
	Insert *InsertStmt
}
