package catalog

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// defaultSQL returns a column's default as an expression, from COLUMN_DEFAULT, which is nil for
// NULL. Where that has lost part of the value it returns DEFAULT(column), which is exact in an
// INSERT or an UPDATE of the table, and an error elsewhere.
func defaultSQL(syntax query.Syntax, c *schema.Column, shown []byte, expression bool) string {
	switch {
	case shown == nil && !c.Nullable && c.Type.Name == "enum" && len(c.Type.Labels) > 0:
		return syntax.QuoteString(c.Type.Labels[0])
	case shown == nil:
		return ""
	case syntax.MariaDB:
		return mariaDBDefault(c, string(shown))
	}
	return mySQLDefault(syntax, c, string(shown), expression)
}

// mariaDBDefault reads SQL, in UTC, with a question mark for what utf8mb3 cannot hold.
func mariaDBDefault(c *schema.Column, shown string) string {
	literal := strings.HasPrefix(shown, "'")
	switch {
	case shown == "NULL":
		return ""
	case strings.Contains(shown, "?") || literal && c.Type.Family == value.Binary && !isASCII(shown):
		return byName(c, !literal)
	case literal && c.Type.Name == "timestamp" && !strings.HasPrefix(shown, "'0000"):
		return "CONVERT_TZ(" + shown + ", '+00:00', @@time_zone)"
	}
	return shown
}

var unescape = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

// mySQLDefault reads a bare value, or an expression that is escaped as if it were in quotes.
func mySQLDefault(syntax query.Syntax, c *schema.Column, shown string, expression bool) string {
	switch family := c.Type.Family; {
	case expression && isASCII(shown) && !strings.Contains(shown, "?"):
		return "(" + unescape.Replace(shown) + ")"
	case expression || family == value.Binary || strings.Contains(shown, "?") || c.Type.Name == "timestamp":
		return byName(c, expression)
	case family == value.Number || family == value.Float || c.Type.Name == "bit":
		return shown
	}
	return syntax.QuoteString(shown)
}

// byName returns DEFAULT(column), and assumes that an expression which it hides varies.
func byName(c *schema.Column, expression bool) string {
	c.Varies = c.Varies || expression
	return "DEFAULT(" + c.SQL + ")"
}

func isASCII(s string) bool { return !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) }
