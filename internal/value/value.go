// Package value turns constants into keys: bytes that are equal exactly when a column's "=" says
// that the values are. Keys are hashed to place rows, so their form is a stored format.
package value

import "strings"

// Family groups the column types whose keys have one form.
type Family uint8

// The families. Other covers types whose equality shardway cannot reproduce.
const (
	Other  Family = iota
	Number        // integers and decimals; the same number is the same key in any of them
	Float
	Text
	Binary
	UUID
	Boolean
	Date
	Time
	Timestamp // without a zone
	Instant   // with a zone
	Enum
	Printed // any other type that a server can print in one form for each value, such as inet
)

// Type is a column's type, as far as keys depend on it.
type Type struct {
	SQL       string // as a column definition or a PostgreSQL cast spells it, with its modifiers
	Name      string // the base type, in lower case, as the catalog spells it
	Family    Family
	Bits      int // the width of an integer; 0 for every other type
	Unsigned  bool
	Length    int  // characters, bytes or decimal digits; -1 if unlimited
	Scale     int  // digits after the point, or of a second; -1 if unlimited
	Fixed     bool // padded to Length: char(n), binary(n)
	Large     bool // a large object, left out of an implicit key
	Charset   string
	Collation *Collation // nil where text is equal only if its bytes are
	Labels    []string   // of an enum, in order
	Fields    string     // of an interval that restricts them, such as "day to hour"
	Element   *Type      // of an array or a range of a built-in type
}

// Kind is the type that a constant has in the statement.
type Kind uint8

// The kinds of constant.
const (
	Unknown     Kind = iota // only a server can tell what it means
	Null                    //
	Integer                 // Data is decimal digits, with an optional minus sign
	Decimal                 // Data is an exact number with a point or an exponent
	Approximate             // Data is a floating-point number, as text
	String                  // Data is text in the session's character set, with no type of its own
	Bytes                   // Data is the bytes of a hex or bit literal
	Bool                    // Data is "1" or "0"
	Wire                    // Data is a parameter in a form that the dialect's Keys can read
)

// Datum is a literal or a parameter. Data is borrowed from the statement.
type Datum struct {
	Kind   Kind
	Binary bool   // Wire: the binary format
	Type   uint32 // of a parameter, as the protocol numbers it
	Data   []byte
}

// Key is the keys of one or more columns, one after the other.
type Key []byte

// Verdict says whether a constant became a key.
type Verdict uint8

// The verdicts.
const (
	Known  Verdict = iota // the key was appended
	IsNull                // the key of NULL was appended
	Never                 // comparing only: no value of the column equals the constant
	Ask                   // a shard has to work the key out
	// Many, in comparing, says that different keys may equal the constant. In storing, it says that
	// the key cannot be known, as for 'now', unless LiteralSQL first makes a plainer constant.
	Many
)

// Mode is the session state that changes what a constant means.
type Mode struct {
	UTF8 bool // the client's text is UTF-8; otherwise only ASCII is understood
	// Plain is false under a setting that changes how constants are stored or compared, such as
	// MariaDB's EMPTY_STRING_IS_NULL.
	Plain bool
	MySQL bool // the server is MySQL itself, and not MariaDB
}

// Template is SQL with a hole, written as a NUL byte, for an expression. The hole may repeat.
type Template string

// Hole marks where a Template takes its expression.
const Hole = "\x00"

// Fill returns the template with an expression in each hole. It adds no brackets.
func (t Template) Fill(expr string) string { return strings.ReplaceAll(string(t), Hole, expr) }

// Keys is one database's rules for storing and comparing values. It is safe for concurrent use.
type Keys interface {
	// Stored appends the key of the value that a column would hold after d is assigned to it.
	// Where the server would reject d, any key will do.
	Stored(dst Key, t *Type, d Datum, m Mode) (Key, Verdict)
	// Compared appends the only key whose rows can satisfy "column = d".
	Compared(dst Key, t *Type, d Datum, m Mode) (Key, Verdict)
	// Erratic reports whether a column converts d otherwise than an expression does, so that
	// StoredSQL and LiteralSQL do not hold for it.
	Erratic(t *Type, d Datum, m Mode) bool
	// Zero appends the key of what MySQL stores for NULL or a missing value in a NOT NULL column,
	// when it does not fail. It says Many where that cannot be known.
	Zero(dst Key, t *Type) (Key, Verdict)

	// StoredSQL, ComparedSQL and ColumnSQL make a shard work out a key, under any session
	// settings: of an expression once assigned, of the only value that can equal an expression,
	// and of a column. Parse reads their result, in text format.
	StoredSQL(t *Type) Template
	ComparedSQL(t *Type) Template
	ColumnSQL(t *Type) Template
	// Parse appends the key that a shard returned; text is nil for NULL. It never says Ask.
	Parse(dst Key, t *Type, text []byte) (Key, Verdict)

	// LiteralSQL makes a shard spell an expression's value as a constant that, in the same
	// session, assigns to a column of type t as the expression would. For a column of that type,
	// the constant also compares equal to it. The result is SQL text; it is NULL only if it would
	// exceed MySQL's max_allowed_packet. The hole may repeat, but is evaluated once.
	LiteralSQL(t *Type) Template
}
