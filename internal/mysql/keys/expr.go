package keys

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

const (
	hole = "(" + value.Hole + ")"
	// many is the result of a template that cannot name one key.
	many = "'*'"
)

// Conditions on the type of the expression in the hole. Only isHybrid evaluates it.
const (
	// isScalar holds for numbers, dates, times, and MariaDB's UUID and INET types.
	isScalar = "(COERCIBILITY" + hole + " = COERCIBILITY(1) OR CHARSET" + hole + " = 'binary'" +
		" AND CHARSET(CONCAT(" + hole + ", _ascii'x')) <> 'binary')"
	// isExact holds for integers and decimals: anything else makes the sum a double.
	isExact = "IF(0, " + hole + ", 1) + 0.00000000000000000001 <> 1"
	// A time stays one beside a time, gains a date beside a date, and is text beside anything else.
	besideTime = "IF(0, " + hole + ", TIME '01:00:00')"
	isTemporal = "(" + isScalar + " AND CHARSET(" + besideTime + ") = 'binary')"
	hasDate    = "LOCATE('-', " + besideTime + ") > 0"
	// isHybrid holds for strings that are also numbers: 0x0B, and columns of BIT, ENUM and SET.
	isHybrid = "((CHARSET" + hole + " = 'binary' OR COERCIBILITY" + hole + " = 2) AND " +
		hole + " + 0 <> CONCAT" + hole + " + 0)"
	// isCoercible holds for strings that yield to a column's collation.
	isCoercible = "(NOT " + isScalar + " AND COERCIBILITY" + hole + " >= COERCIBILITY(USER()))"
	isNull      = hole + " IS NULL"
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

// asBytes returns the bytes that a binary column takes from the hole. MariaDB's UUID type gives
// 16 bytes from a column and 36 characters from UUID(), so the length tells which is meant.
func asBytes(t *value.Type) string {
	if t.Length == 16 {
		return cast(hole, "BINARY")
	}
	return cast("CONCAT"+hole, "BINARY")
}
