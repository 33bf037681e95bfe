package query

// Kind is what a statement does.
type Kind uint8

// The kinds of statement.
const (
	Other Kind = iota // recognised by no rule here, or not parsed: see Statement.Problem
	Select
	Insert // and REPLACE
	Update
	Delete
	Merge
	Define  // DDL, TRUNCATE, GRANT, COMMENT, VACUUM, ANALYZE: see Statement.DDL
	Set     // SET and RESET: see Statement.Settings
	Show    // SHOW, DESCRIBE
	Explain // Statement.Inner is what it explains
	Route   // EXPLAIN ROUTE; Statement.Inner is the statement
	Use     // Statement.Name is the database
	Begin
	Commit
	Rollback
	Savepoint // Statement.Name is the savepoint, for this and the next two
	RollbackTo
	Release
	SetTransaction // for the next or the current transaction only; the session's are a Set
	SetConstraints
	Deallocate // Statement.Name is the prepared statement, or empty for all
	Discard    // DISCARD ALL
	Lock       // LOCK TABLE(S); the tables are Statement.Tables
	Unlock
	Call // CALL, DO, and MariaDB's compound statements
	Copy // COPY, LOAD DATA
	Kill
)

// IsDML reports whether k is a query or a write, whose tree is complete.
func (k Kind) IsDML() bool { return Select <= k && k <= Merge }

// Statement is the tree of one Text.
type Statement struct {
	Kind Kind
	Verb string // its first word or, after WITH, that of its main statement; in upper case
	// Problem says why a statement that starts like a query or a write has Kind Other.
	Problem string

	Query  *Query
	Insert *InsertStmt
	Change *Change // Update, Delete
	Merge  *MergeStmt
	DDL    *DDL
	Copy   *CopyStmt
	Inner  *Statement
	Span   Span

	Analyze     bool // Explain: it may run Inner
	Name        string
	Transaction Transaction
	Settings    []Setting

	// Tables is every mention of a table or view, at any depth, CTE names excluded.
	Tables []*Source
	// Calls is every function call, and Variables every MySQL variable, at any depth.
	Calls     []*Expr
	Variables []*Expr
	// Databases is every token that names a database or a schema: the qualifier of a table or a
	// function, the first part of a three-part column, the FROM of a SHOW. They are in order.
	Databases []int32
	// Pinned is the literal tokens whose values this tree depends on, such as ORDER BY 2.
	Pinned []int32
}

// Name is a possibly qualified name, unquoted and folded as the server would.
type Name struct {
	Schema, Name string
	Span         Span
}

// Isolation is an isolation level as SQL spells it, in upper case; empty for the default.
type Isolation string

// The isolation levels.
const (
	ReadUncommitted Isolation = "READ UNCOMMITTED"
	ReadCommitted   Isolation = "READ COMMITTED"
	RepeatableRead  Isolation = "REPEATABLE READ"
	Serializable    Isolation = "SERIALIZABLE"
)

// Transaction is the options of Begin, SetTransaction, Commit and Rollback.
type Transaction struct {
	Isolation           Isolation
	ReadOnly, ReadWrite bool
	Deferrable          bool
	Snapshot            bool // WITH CONSISTENT SNAPSHOT
	Chain               bool // AND CHAIN
}

// Setting is one assignment of a Set.
type Setting struct {
	// Name is in lower case, without @@ or a scope. A user variable keeps its @. Special forms
	// give the variables that they set: SET NAMES, TIME ZONE, ROLE, SESSION TRANSACTION and so
	// on. RESET ALL gives "*".
	Name   string
	Local  bool  // PostgreSQL's SET LOCAL
	Global bool  // GLOBAL, PERSIST
	Next   bool  // MySQL's @@transaction_isolation or the like without a scope, which is for one transaction
	Value  *Expr // MySQL's plain assignments only
}

// Query is a SELECT, VALUES, TABLE or set operation, with its ordering and limit.
type Query struct {
	Span Span // without brackets around the whole
	With *With
	// One of Block and Operands is set. A query in brackets that has clauses of its own outside
	// them is a single operand with no Operator.
	Block    *Block
	Operator string // UNION, UNION ALL, EXCEPT, ...
	Operands []*Query

	OrderBy     []Order
	OrderBySpan Span // with its keywords
	Limit       Limit
	Locking     Span // FOR UPDATE, LOCK IN SHARE MODE, and the like
	Into        Span // SELECT ... INTO, with its keyword
}

// FirstBlock returns the block that q starts with, whose options hold for the whole of it. q may be nil.
func (q *Query) FirstBlock() *Block {
	for q != nil && q.Block == nil && len(q.Operands) > 0 {
		q = q.Operands[0]
	}
	if q == nil {
		return nil
	}
	return q.Block
}

// With is a WITH clause.
type With struct {
	Span      Span
	Recursive bool
	CTEs      []*CTE
}

// CTE is one common table expression: a query, or else a write.
type CTE struct {
	Span    Span
	Name    string
	Columns []string
	Query   *Query
	Write   *Statement
}

// Order is one item of an ORDER BY.
type Order struct {
	Span                  Span
	Expr                  *Expr
	Ordinal               int // from 1, if Expr is a position in the select list
	Descending            bool
	NullsFirst, NullsLast bool // as written
	Using                 bool // ORDER BY x USING op
}

// Limit is LIMIT, OFFSET and FETCH, in any spelling.
type Limit struct {
	Span          Span  // with its keywords
	Count, Offset *Expr // nil if absent, or ALL
	One           bool  // FETCH FIRST ROW ONLY, with no count
	WithTies      bool
}

// Block is one SELECT, or a VALUES list. TABLE t is a Block with a star item of an empty span.
type Block struct {
	Span       Span
	Distinct   Span // DISTINCT, and its ON list
	DistinctOn []*Expr
	FoundRows  bool // SQL_CALC_FOUND_ROWS
	Items      []Item
	ItemsSpan  Span
	From       []*Source
	FromSpan   Span // without the keyword
	Where      *Expr
	WhereSpan  Span // with the keyword
	GroupBy    []Order
	GroupSpan  Span // with its keywords
	Rollup     bool // ROLLUP, CUBE, GROUPING SETS, ()
	Having     *Expr
	HavingSpan Span    // with the keyword
	Windows    []*Expr // what its WINDOW clause holds
	Values     []Row
}

// Item is one item of a select list or of RETURNING.
type Item struct {
	Span  Span // with its alias
	Expr  *Expr
	Alias string
}

// Row is one bracketed row of VALUES.
type Row struct {
	Span  Span // with its brackets
	Cells []*Expr
}

// SourceKind is what a FROM item is.
type SourceKind uint8

// The kinds of source.
const (
	TableSource SourceKind = iota
	CTESource
	QuerySource
	FunctionSource // Call holds it; JSON_TABLE and ROWS FROM too
	JoinSource
)

// JoinKind says which sides of a join keep their unmatched rows.
type JoinKind uint8

// The kinds of join. CROSS and STRAIGHT_JOIN are Inner.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
)

// Source is one item of a FROM clause, or the target of a write.
type Source struct {
	Kind    SourceKind
	Span    Span // with ONLY, its alias, index hints and sampling
	Table   Name // TableSource, CTESource
	CTE     *CTE
	Query   *Query
	Call    *Expr
	Lateral bool
	Alias   string
	Columns []string // the alias's column names
	Sampled bool     // TABLESAMPLE, PARTITION (...), FOR SYSTEM_TIME

	Join        JoinKind
	Left, Right *Source
	On          *Expr
	Using       []string
	Natural     bool
}

// Label returns the name by which the statement refers to s.
func (s *Source) Label() string {
	if s.Alias != "" {
		return s.Alias
	}
	return s.Table.Name
}

// ExprKind is what an expression is.
type ExprKind uint8

// The kinds of expression. Brackets leave no node, and are not part of the inner node's span.
const (
	// Opaque is any other expression: CASE, arithmetic, LIKE, BETWEEN, IS TRUE, COLLATE, a typed
	// literal. Args holds every expression in it, and Name its operator or first keyword.
	Opaque   ExprKind = iota
	Literal           // a literal token, NULL, TRUE or FALSE, or a number with signs before it
	Param             //
	Default           // the keyword
	Column            // Name, Table
	Star              // Table
	Variable          // Name as in Setting, but a system variable starts with @@; Args[0] of :=
	Function          // Name, Table (its schema), Args; CURRENT_DATE and the like too
	Cast              // Args[0]; Type
	Tuple             // Args
	Array             // ARRAY[Args]
	And               // Args, two or more
	Or                // Args, two or more
	Not               // Args[0]; NOT IN and IS NOT NULL too
	Equal             // Args[0] = Args[1]
	Same              // <=>, IS NOT DISTINCT FROM
	IsNull            // Args[0]
	In                // Args[0] IN (Args[1:]), where a single Subquery stands for its rows
	EqualAny          // Args[0] = ANY (Args[1]), an array; with a subquery it is an In
	Subquery          // Query; Name is "exists", "array", "rows" (of IN, ANY, ALL) or empty
)

// Expr is an expression.
type Expr struct {
	Kind ExprKind
	Span Span
	// Name is folded as the server would; MySQL's column and all function names are in lower case.
	Name  string
	Table string // the qualifier just before Name
	Args  []*Expr
	Query *Query
	Type  Span
	Call  *CallOptions // nil for a call with none
}

// CallOptions is what follows or modifies the arguments of a call.
type CallOptions struct {
	Distinct bool
	Star     bool
	Ordered  bool // ORDER BY inside, or WITHIN GROUP
	Filter   *Expr
	Window   bool    // OVER
	Extra    []*Expr // of its ORDER BY and its window
}

// Assignment is one item of a SET list. For (a, b) = (x, y) there is one for each column; for
// (a, b) = (SELECT ...) they share the Value, and are Partial.
type Assignment struct {
	Span    Span
	Table   string
	Column  string
	Value   *Expr
	Partial bool // also an element or a field of the column
}

// InsertStmt is INSERT or REPLACE.
type InsertStmt struct {
	With        *With
	Target      *Source
	Columns     []string
	ColumnSpans []Span
	Partial     bool // a column has a subscript or a field
	HasColumns  bool // there is a list, maybe empty
	// Head is everything before the column list; Tail is everything after the rows or the query.
	Head, Tail Span
	Overriding string // SYSTEM, USER
	// Rows is plain VALUES. DEFAULT VALUES is one row without cells. MySQL's SET form is one row,
	// of an empty span, with Columns filled in.
	Rows  []Row
	Query *Query

	Replace, Ignore bool
	RowAlias        *RowAlias
	Conflict        *Conflict
	Returning       []Item
	ReturningSpan   Span // with the keyword
}

// RowAlias is MySQL's name for the new row, and for its columns.
type RowAlias struct {
	Name        string
	Columns     []string
	ColumnsSpan Span // with the brackets
}

// Conflict is ON CONFLICT or ON DUPLICATE KEY UPDATE.
type Conflict struct {
	Span       Span
	Columns    []string // the target, if it is plain columns
	Constraint string
	Complex    bool // the target has an expression or a WHERE
	Set        []Assignment
	Where      *Expr
}

// Change is UPDATE or DELETE.
type Change struct {
	With *With
	// From is the target, then the tables of FROM or USING. For MySQL's forms with several tables
	// it is the table references, and Targets names those that a DELETE deletes from.
	From          []*Source
	Targets       []string
	Ignore        bool
	Set           []Assignment
	SetSpan       Span // without the keyword
	Where         *Expr
	WhereSpan     Span // with the keyword
	CurrentOf     bool
	OrderBy       []Order
	OrderBySpan   Span
	Limit         Limit
	Returning     []Item
	ReturningSpan Span
}
