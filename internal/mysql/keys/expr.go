package keys

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

const (
	hole = "(" + value.Hole + ")"
	// asBytes is what a binary column takes from the hole: MariaDB's UUID() gives its text.
	asBytes = "CAST(CONCAT" + hole + " AS BINARY)"
	// asASCII has a CONCAT, or MySQL would reject a parameter that is not ASCII.
	asASCII = "CONVERT(CONCAT" + hole + " USING ascii)"
	// many is the result of a template that cannot name one key.
	many = "'*'"
)

// Conditions on the type of the expression in the hole. Only isHybrid evaluates it.
const (
	// isScalar holds for numbers, dates, times, and MariaDB's UUID and INET types.
	isScalar = "(COERCIBILITY" + hole + " = COERCIBILITY(1) OR CHARSET" + hole + " = 'binary'" +
		" AND CHARSET(CONCAT(" + hole + ", 1)) <> 'binary')"
	// isExact holds for integers and decimals: anything else makes the sum a double.
	isExact = "IF(0, " + hole + ", 1) + 0.00000000000000000001 <> 1"
	// isTemporal holds for dates and times, which become text beside a number.
	isTemporal = "(" + isScalar + " AND CHARSET(IF(0, " + hole + ", 1)) <> 'binary')"
	// hasDate holds for dates, beside which a time gains one.
	hasDate = "LOCATE('-', IF(0, " + hole + ", TIME '01:00:00')) > 0"
	// isHybrid holds for strings that are also numbers: 0x0B, and columns of BIT, ENUM and SET.
	isHybrid = "((CHARSET" + hole + " = 'binary' OR COERCIBILITY" + hole + " = 2) AND " +
		hole + " + 0 <> CONCAT" + hole + " + 0)"
	// isCoercible holds for strings that yield to a column's collation.
	isCoercible = "(NOT " + isScalar + " AND COERCIBILITY" + hole + " >= COERCIBILITY(USER()))"
)

// Conditions on the value of the expression in the hole.
const (
	isNull    = hole + " IS NULL"
	showsDate = "LOCATE('-', " + hole + ", 2) > 0"
)

// template makes a binary string of ASCII text, so that character_set_results leaves it alone.
func template(x string) value.Template {
	return value.Template(cast(ascii(x), "BINARY"))
}

// choose returns a CASE of conditions and results, in turn, and a last result for all else.
func choose(parts ...string) string {
	var sql strings.Builder
	sql.WriteString("CASE")
	for ; len(parts) > 1; parts = parts[2:] {
		sql.WriteString(" WHEN " + parts[0] + " THEN " + parts[1])
	}
	return sql.String() + " ELSE " + parts[0] + " END"
}

func cast(x, sqlType string) string { return "CAST(" + x + " AS " + sqlType + ")" }

func ascii(x string) string { return "CONVERT(" + x + " USING ascii)" }

func decimal(x string, scale int) string { return cast(x, fmt.Sprintf("DECIMAL(65,%d)", scale)) }

// asText returns the hole as text in t's character set and collation.
func asText(t *value.Type) string { return collate(hole, t.Charset, t.Collation.Name) }
