package merge

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// maxMessage leaves room for the statement in the largest message that a server takes.
const maxMessage = 1000 << 20

// inspectColumns is the facts about a column, in the order of the fields of facts.
const inspectColumns = `SELECT pg_catalog.format_type(t.oid, -1),
CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END, t.typtype, t.typcollation <> 0, v.collation_name,
pg_catalog.current_setting('client_encoding') = pg_catalog.current_setting('server_encoding') AND
CASE WHEN k.collprovider = 'd' THEN db.datlocprovider = 'b' OR db.datlocprovider = 'c' AND db.datcollate = ANY (` + byteLocales + `)
ELSE k.collprovider = 'b' OR k.collprovider = 'c' AND k.collcollate = ANY (` + byteLocales + `) END,
pg_catalog.current_setting('extra_float_digits')::int > 0, pg_catalog.current_setting('DateStyle') LIKE 'ISO%'`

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
	// bytewise says that text sorts as the bytes that the session receives.
	bytewise bool
	// exactFloats and isoDates say that the session prints such values in full.
	exactFloats, isoDates bool
}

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
		f := facts{string(row[0]), string(row[1]), string(row[2]), is(3), string(row[4]), is(5), is(6), is(7)}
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
	switch {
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

func (f facts) obstacle() string {
	plain := f.kind == "e" || slices.Contains(plainTypes, f.builtin)
	dated := slices.Contains([]string{"date", "time", "timestamp", "timestamptz", "interval"}, f.builtin)
	switch {
	case f.kind == "p":
		return "its type has no input form"
	case f.collatable && f.collation == "":
		return "it has no one collation"
	case !f.exactFloats && !plain && !dated:
		return "extra_float_digits is below 1"
	case !f.isoDates && !plain && f.builtin != "float4" && f.builtin != "float8":
		return "DateStyle is not ISO"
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
		if f.exactFloats {
			return exec.CompareFloat
		}
	case "date", "timestamp", "timestamptz":
		if f.isoDates {
			return compareMoments
		}
	case "text", "varchar", "name":
		if f.bytewise {
			return bytes.Compare
		}
	case "bpchar":
		if f.bytewise {
			return func(a, b []byte) int { return bytes.Compare(bytes.TrimRight(a, " "), bytes.TrimRight(b, " ")) }
		}
	}
	return nil
}
