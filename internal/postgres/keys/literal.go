package keys

import (
	"strings"

	"github.com/shardway/shardway/internal/value"
)

// LiteralSQL implements value.Keys. The constant is untyped text, which takes the column's type.
func (Keys) LiteralSQL(t *value.Type) value.Template {
	x := string(Typed(t))
	switch t.Family {
	case value.Number, value.Binary, value.UUID, value.Boolean, value.Time:
		return value.Template(quote(x))
	case value.Date, value.Timestamp, value.Instant:
		return value.Template(quote("pg_catalog.to_json(" + x + ") #>> '{}'")) // ISO under any DateStyle
	case value.Text, value.Enum:
		return value.Template("CASE" + when(sameEncoding, quote(x)) + " ELSE " + escape(quote(x)) + " END")
	}
	return value.Template("CASE" + when(sameEncoding+" AND "+exactOutput, quote(x)) + " ELSE " + escape(quoteExactly(x)) + " END")
}

// Ungroupable is the names of the built-in types that have no equality.
var Ungroupable = []string{
	"json", "xml", "jsonpath", "point", "line", "lseg", "box", "path", "polygon", "circle",
	"_json", "_xml", "_jsonpath", "_point", "_line", "_lseg", "_box", "_path", "_polygon", "_circle",
}

// Typed gives a value a column's type, but not its length: a cast would cut what an assignment rejects.
func Typed(t *value.Type) value.Template {
	switch strings.TrimPrefix(t.Name, "_") { // arrays too
	case "varchar", "bpchar", "bit", "varbit":
		return value.Template(builtin(hole, t.Name))
	}
	return value.Template(cast(hole, t.SQL))
}

const (
	sameEncoding = "pg_catalog.pg_client_encoding() = pg_catalog.getdatabaseencoding()"
	// exactOutput holds if floats and times, at any depth in a value, print without loss.
	exactOutput = "CAST(pg_catalog.current_setting('extra_float_digits') AS integer) > 0" +
		" AND pg_catalog.current_setting('DateStyle') LIKE 'ISO%'"
)

func quote(x string) string { return "pg_catalog.format('%L', " + x + ")" }

// quoteExactly is quote for a session without exactOutput. Arguments are evaluated from left to
// right, so x is computed under the session's settings, and only printed under others.
func quoteExactly(x string) string {
	var change, restore string
	for _, setting := range [][2]string{{"extra_float_digits", "3"}, {"DateStyle", "ISO"}} {
		name, saved := "'"+setting[0]+"'", "'shardway.saved_"+setting[0]+"'"
		change += setLocal(saved, "pg_catalog.current_setting("+name+")") + setLocal(name, "'"+setting[1]+"'")
		restore += setLocal(name, "pg_catalog.current_setting("+saved+")")
	}
	return "pg_catalog.format('%s', " + quote(x+change) + restore + ")"
}

// setLocal spells true in a way that tells the router that the call is not a client's.
func setLocal(name, to string) string {
	return ", pg_catalog.set_config(" + name + ", " + to + ", pg_catalog.booleq(true, true))"
}

// escape respells a quoted constant in ASCII, since the client's encoding may lack its characters.
func escape(quoted string) string {
	octal := "pg_catalog.encode(pg_catalog.convert_to(" + quoted + ", pg_catalog.getdatabaseencoding()), 'escape')"
	return `pg_catalog.regexp_replace(pg_catalog.replace(` + octal + `, E'\\\\', E'\\'), '^''', 'E''')`
}
