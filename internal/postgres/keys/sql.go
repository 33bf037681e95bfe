package keys

import (
	"encoding/hex"
	"fmt"
	"math"

	"github.com/shardway/shardway/internal/value"
)

const (
	hole = "(" + value.Hole + ")"
	// many is the result of a template that cannot name one key.
	many = "'*'"
)

// StoredSQL implements value.Keys. A cast differs from an assignment only where that fails.
func (Keys) StoredSQL(t *value.Type) value.Template {
	return value.Template(spell(t, cast(hole, t.SQL)))
}

// ColumnSQL implements value.Keys.
func (Keys) ColumnSQL(t *value.Type) value.Template { return value.Template(spell(t, hole)) }

// ComparedSQL implements value.Keys.
func (Keys) ComparedSQL(t *value.Type) value.Template {
	own := spell(t, cast(hole, unlimited(t)))
	var cases string
	switch t.Family {
	case value.Other:
		return value.Template(spell(t, hole))
	case value.Enum:
		return value.Template(own)
	case value.Number:
		cases = comparedNumber(t)
	case value.Float:
		cases = when(typeIn(), own) + when(typeIn("int2", "int4", "int8", "numeric", "float4", "float8"), spell(t, hole))
	case value.Text:
		cases = comparedText(t)
	case value.Date, value.Timestamp:
		cases = when(typeIn("date", "timestamp"), own)
	case value.Instant:
		cases = when(typeIn("date", "timestamp", "timestamptz"), own)
	default:
		cases = when(typeIn(t.Name), own)
	}
	return value.Template("CASE" + cases + " ELSE " + many + " END")
}

func comparedNumber(t *value.Type) string {
	cases := when(typeIn("int2", "int4", "int8", "numeric"), spell(t, builtin(hole, "numeric")))
	if t.Scale < 0 || t.Scale > value.FloatDigits {
		return cases
	}
	// Against a float the column is a float too, and only short numbers stay distinct.
	float := builtin(hole, "float8")
	short := fmt.Sprintf("%s AND pg_catalog.abs(%s) < 1e%d", typeIn("float4", "float8"), float, value.FloatDigits-t.Scale)
	return cases + when(short, spell(t, builtin(float, "numeric")))
}

func comparedText(t *value.Type) string {
	types := []string{"text", "varchar", "name", t.Name}
	if t.Name == "text" {
		types = append(types, "bpchar")
	}
	// Any other collation may be nondeterministic.
	collation := "pg_catalog.pg_collation_for(" + builtin(hole, "text") + `) IN ('"default"', '"C"', '"POSIX"')`
	return when(typeIn(types...)+" AND "+collation, spell(t, cast(hole, unlimited(t))))
}

// Parse implements value.Keys.
func (Keys) Parse(dst value.Key, t *value.Type, text []byte) (value.Key, value.Verdict) {
	if text == nil {
		return value.AppendNull(dst), value.IsNull
	}
	switch t.Family {
	case value.Number:
		if s := string(text); s == "NaN" || s == "Infinity" || s == "-Infinity" {
			return value.AppendBytes(dst, text), value.Known
		}
		return value.AppendNumber(dst, text)
	case value.Float, value.Date, value.Time, value.Timestamp, value.Instant:
		return parseWord(dst, t.Family, text)
	}
	return value.AppendHex(dst, text)
}

func parseWord(dst value.Key, family value.Family, text []byte) (value.Key, value.Verdict) {
	var room [8]byte
	data, err := hex.AppendDecode(room[:0], text)
	switch n, ok := decodeMoment(data, family); {
	case err != nil || !ok:
		return dst, value.Many
	case family == value.Float:
		return value.AppendFloat(dst, math.Float64frombits(uint64(n))), value.Known
	default:
		return value.AppendMoment(dst, n), value.Known
	}
}

// senders names the function that gives a type's binary format, where its text depends on settings.
var senders = map[string]string{
	"uuid": "uuid_send", "bool": "boolsend", "bytea": "byteasend", "money": "cash_send", "date": "date_send",
	"time": "time_send", "timetz": "timetz_send", "timestamp": "timestamp_send", "timestamptz": "timestamptz_send",
}

// spell returns SQL for the text that Parse reads, given a value of type t.
func spell(t *value.Type, x string) string {
	switch {
	case t.Family == value.Other:
		return "CASE" + when(x+" IS NULL", "NULL") + " ELSE " + many + " END"
	case t.Family == value.Number:
		return builtin(x, "text")
	case t.Family == value.Float:
		x = "pg_catalog.float8send(" + builtin(x, "float8") + ")"
	case senders[t.Name] != "":
		x = "pg_catalog." + senders[t.Name] + "(" + x + ")"
	case t.Name == "citext":
		x = "pg_catalog.convert_to(pg_catalog.lower(" + builtin(x, "text") + ` COLLATE pg_catalog."default"), 'UTF8')`
	default:
		x = "pg_catalog.convert_to(" + builtin(x, "text") + ", 'UTF8')"
	}
	return "pg_catalog.encode(" + x + ", 'hex')"
}

// unlimited returns the type that untyped text takes when it is compared with a column of type t.
func unlimited(t *value.Type) string {
	switch t.Name {
	case "citext":
		return "pg_catalog.text"
	case "enum", "ltree":
		return t.SQL
	case "cidr":
		return "pg_catalog.inet"
	}
	return `pg_catalog."` + t.Name + `"`
}

// typeIn returns a condition: the hole is untyped, or has one of the named types. Those that are
// not built in are known only by name.
func typeIn(names ...string) string {
	list := "'unknown'"
	for _, name := range names {
		list += ", '" + name + "'"
	}
	return "(SELECT typname FROM pg_catalog.pg_type WHERE oid = pg_catalog.pg_typeof" + hole + ") IN (" + list + ")"
}

func when(condition, result string) string { return " WHEN " + condition + " THEN " + result }

func cast(x, sqlType string) string { return "CAST(" + x + " AS " + sqlType + ")" }

func builtin(x, name string) string { return cast(x, `pg_catalog."`+name+`"`) }
