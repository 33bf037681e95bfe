package merge

import (
	"bytes"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// maxMessage leaves room for the statement in the largest message that a server takes.
const maxMessage = 1000 << 20

// inspectColumns is the facts about a column, in the order of the fields of facts.
const inspectColumns = `SELECT pg_catalog.format_type(t.oid, -1),
CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END, t.typtype, t.typcollation <> 0, v.collation_name,
pg_catalog.current_setting('client_encoding') = pg_catalog.current_setting('server_encoding'),
CASE WHEN k.collprovider = 'd' THEN db.datlocprovider = 'b' OR db.datlocprovider = 'c' AND db.datcollate = ANY (` + byteLocales + `)
ELSE k.collprovider = 'b' OR k.collprovider = 'c' AND k.collcollate = ANY (` + byteLocales + `) END,
k.collisdeterministic, pg_catalog.current_setting('extra_float_digits'), pg_catalog.current_setting('DateStyle')`

// byteLocales is the C library's locales that sort by code point.
const byteLocales = `'{C,POSIX,C.UTF-8,C.utf8}'`

const inspectJoins = `) AS v (n, type_oid, collation_name)
JOIN pg_catalog.pg_type t ON t.oid = v.type_oid
JOIN pg_catalog.pg_database db ON db.datname = pg_catalog.current_database()
LEFT JOIN pg_catalog.pg_collation k ON k.oid = pg_catalog.to_regcollation(v.collation_name) ORDER BY v.n`

// facts is what the server says of a column.
type facts struct {
	cast       string
	builtin    string // the name of a type of pg_catalog
	kind       string // pg_type.typtype
	collatable bool
	collation  string
	// ownBytes says that the session receives text as it is stored, and bytewise that it sorts as bytes.
	ownBytes, bytewise bool
	deterministic      bool
	// floatDigits and dateStyle are the session's settings.
	floatDigits, dateStyle string
}

func (f facts) exactFloats() bool { return f.floatDigits != "0" && f.floatDigits[0] != '-' }

func (f facts) isoDates() bool { return strings.HasPrefix(f.dateStyle, "ISO") }

// Inspect implements exec.Dialect.
func (Dialect) Inspect(ask exec.Ask, r exec.Relation) (*exec.Layout, error) {
	rows, err := ask(func(b *rewrite.Builder) {
		r.Empty(b.SQL(inspectColumns, " FROM (SELECT) AS one LEFT JOIN ("))
		b.SQL(") AS d ON true CROSS JOIN LATERAL (VALUES ")
		for i := range r.Width {
			// COALESCE gives a domain's base type, which has no constraint to fail.
			name := "d." + exec.ColumnName(i)
			b.Comma(i).SQL("(").Int(int64(i)).SQL(", pg_catalog.pg_typeof(COALESCE(", name, ", NULL))::oid, pg_catalog.pg_collation_for(", name, "::text))")
		}
		b.SQL(inspectJoins)
	})
	if err != nil {
		return nil, err
	}
	layout := &exec.Layout{MaxBytes: maxMessage, MaxName: "the protocol"}
	for _, row := range rows.Values {
		is := func(i int) bool { return string(row[i]) == "t" }
		f := facts{string(row[0]), string(row[1]), string(row[2]), is(3), string(row[4]), is(5), is(6), is(7), string(row[8]), string(row[9])}
		layout.Types = append(layout.Types, f.describe())
	}
	return layout, nil
}

func (f facts) describe() exec.Type {
	t := exec.Type{
		Send:     value.Hole,
		Receive:  value.Template("CAST(" + value.Hole + " AS " + f.cast + ")"),
		Sum:      value.Template("CAST(sum(" + value.Hole + ") AS " + f.cast + ")"),
		Obstacle: f.obstacle(),
		SortKey:  value.Hole,
		Compare:  f.comparison(),
	}
	if f.collatable && f.collation != "" {
		t.Receive += value.Template(" COLLATE " + f.collation)
	}
	if f.printsLoosely() {
		t.Send, t.Subquery = f.sendInFull(), true
	}
	switch {
	case slices.Contains([]string{"text", "varchar", "bpchar"}, f.builtin) && !f.bytewise && f.ownBytes && f.deterministic:
		t.Cluster = "CAST(" + value.Hole + ` AS text) COLLATE pg_catalog."C"`
	case f.kind == "e":
		t.Compare = exec.CompareDecimal
		t.SortKey = value.Template("pg_catalog.array_position((SELECT pg_catalog.enum_range(NULL::" + f.cast + ")), " + value.Hole + "::" + f.cast + ")")
	case f.builtin == "bytea":
		t.Compare, t.SortKey = bytes.Compare, "pg_catalog.encode("+value.Hole+", 'hex')"
	case f.builtin == "float4":
		t.Widen = "CAST(" + value.Hole + " AS float8)"
	}
	return t
}

// plainTypes is the types whose text does not depend on how floats and dates are printed.
var plainTypes = []string{"int2", "int4", "int8", "oid", "numeric", "bool", "text", "varchar", "bpchar", "name", "uuid", "bytea", "json", "jsonb"}

// printsLoosely reports whether the session's text of a value may not read back as that value.
func (f facts) printsLoosely() bool {
	if f.kind == "e" || slices.Contains(plainTypes, f.builtin) {
		return false
	}
	dated := slices.Contains([]string{"date", "time", "timestamp", "timestamptz", "interval"}, f.builtin)
	return (!f.exactFloats() && !dated) || (!f.isoDates() && f.builtin != "float4" && f.builtin != "float8")
}

// sendInFull prints a value between two changes of the settings. OFFSET keeps it from being worked
// out there too.
func (f facts) sendInFull() value.Template {
	set := func(digits, style string) string {
		return "pg_catalog.set_config('extra_float_digits', '" + digits + "', true) || pg_catalog.set_config('DateStyle', '" + style + "', true)"
	}
	return value.Template("(SELECT (ARRAY[" + set("1", "ISO") + ", CAST(v AS text), " + set(f.floatDigits, f.dateStyle) +
		"])[2] FROM (SELECT " + value.Hole + " AS v OFFSET 0) AS shardway_value)")
}

func (f facts) obstacle() string {
	switch {
	case f.kind == "p":
		return "its type has no input form"
	case f.collatable && f.collation == "":
		return "it has no one collation"
	}
	return ""
}

// comparison returns how to compare values in their text form, or nil.
func (f facts) comparison() func(a, b []byte) int {
	switch f.builtin {
	case "int2", "int4", "int8", "oid", "numeric":
		return exec.CompareDecimal
	case "bool", "uuid", "time":
		return bytes.Compare
	case "float4", "float8":
		if f.exactFloats() {
			return exec.CompareFloat
		}
	case "date", "timestamp", "timestamptz":
		if f.isoDates() {
			return compareMoments
		}
	case "text", "varchar", "name":
		if f.bytewise && f.ownBytes {
			return bytes.Compare
		}
	case "bpchar":
		if f.bytewise && f.ownBytes {
			return func(a, b []byte) int { return bytes.Compare(bytes.TrimRight(a, " "), bytes.TrimRight(b, " ")) }
		}
	}
	return nil
}
