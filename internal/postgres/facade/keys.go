package facade

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/schema"
)

func number(n int64) string { return strconv.FormatInt(n, 10) }

// keyOID makes up the OID of a kept key. It is the same on every proxy, fits a signed 32-bit
// integer, and is far above those that a server has issued, unless that has issued a billion.
func keyOID(fk *schema.ForeignKey) int64 {
	const floor = 1 << 30
	return floor + int64(xxhash.Sum64String(number(fk.Child.ID)+" "+fk.Name)%floor)
}

// gained is the rows that a catalog table has for kept keys.
type gained struct {
	from   string            // what is joined to the keys, which are called k
	values map[string]string // of the columns that are not NULL
}

var keptRows = map[string]*gained{
	"pg_constraint": {values: map[string]string{
		"oid": "k.oid", "conname": "k.name", "connamespace": "k.namespace", "contype": "'f'",
		"condeferrable": "k.defers", "condeferred": "k.deferred", "conenforced": "true", "convalidated": "k.valid",
		"conrelid": "k.child", "contypid": "0::pg_catalog.oid", "conindid": "k.index", "conparentid": "0::pg_catalog.oid", "confrelid": "k.parent",
		"confupdtype": "k.on_update", "confdeltype": "k.on_delete", "confmatchtype": "k.match",
		"conislocal": "true", "coninhcount": "0::pg_catalog.int2", "connoinherit": "true", "conperiod": "false",
		"conkey": "k.columns", "confkey": "k.refers", "confdelsetcols": "k.resets",
	}},
	"pg_depend": {
		from: `, LATERAL (SELECT k.child, n, 'a'::pg_catalog."char" FROM pg_catalog.unnest(k.columns) n
			UNION ALL SELECT k.parent, n, 'n' FROM pg_catalog.unnest(k.refers) n
			UNION ALL SELECT k.index, 0, 'n') d (object, part, kind)`,
		values: map[string]string{
			"classid": classOID("pg_constraint"), "objid": "k.oid", "objsubid": "0",
			"refclassid": classOID("pg_class"), "refobjid": "d.object", "refobjsubid": "d.part", "deptype": "d.kind",
		},
	},
}

func classOID(table string) string {
	return "'pg_catalog." + table + "'::pg_catalog.regclass::pg_catalog.oid"
}

// keysSQL gives types to rows of constants, and finds the index that each key refers to.
const keysSQL = `(SELECT v.oid::pg_catalog.oid, v.name::pg_catalog.name, c.relnamespace, c.oid, v.parent::pg_catalog.oid,
	v.columns::pg_catalog.int2[], v.refers::pg_catalog.int2[], NULLIF(v.resets, '{}')::pg_catalog.int2[], v.defers, v.deferred, v.valid,
	v.on_update::pg_catalog."char", v.on_delete::pg_catalog."char", v.match::pg_catalog."char",
	(SELECT i.indexrelid FROM pg_catalog.pg_index i WHERE i.indrelid = v.parent::pg_catalog.oid AND i.indisunique AND i.indpred IS NULL
		AND (i.indkey::pg_catalog.int2[])[0:i.indnkeyatts - 1] @> v.refers::pg_catalog.int2[] ORDER BY i.indnkeyatts, i.indexrelid LIMIT 1)
	FROM (VALUES %s) v (oid, name, child, parent, columns, refers, resets, defers, deferred, valid, on_update, on_delete, match)
	JOIN pg_catalog.pg_class c ON c.oid = v.child::pg_catalog.oid
	) k (oid, name, namespace, child, parent, columns, refers, resets, defers, deferred, valid, on_update, on_delete, match, index)`

var actionCodes = map[string]string{"NO ACTION": "a", "RESTRICT": "r", "CASCADE": "c", "SET NULL": "n", "SET DEFAULT": "d"}

func (g *gained) sql(table string, columns []string, keys []*schema.ForeignKey) string {
	items, rows := make([]string, len(columns)), make([]string, len(keys))
	for i, column := range columns {
		if items[i] = cmp.Or(g.values[column], "NULL"); column == "tableoid" {
			items[i] = classOID(table)
		}
	}
	for i, fk := range keys {
		match := "s"
		if fk.MatchFull {
			match = "f"
		}
		rows[i] = fmt.Sprintf("(%d, %s, %d, %d, %s, %s, %s, %t, %t, %t, '%s', '%s', '%s')",
			keyOID(fk), syntax.QuoteString(fk.Name), fk.Child.ID, fk.Parent.ID, numbers(fk.Columns), numbers(fk.Refers), numbers(fk.Resets),
			fk.Deferrable, fk.Deferred, !fk.NotValid, actionCodes[fk.OnUpdate], actionCodes[fk.OnDelete], match)
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + fmt.Sprintf(keysSQL, strings.Join(rows, ", ")) + g.from
}

func numbers(columns []*schema.Column) string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = strconv.Itoa(c.Number)
	}
	return "'{" + strings.Join(all, ",") + "}'"
}

// hasKeptKey returns the condition that a table is at either end of a kept key.
func (e *editor) hasKeptKey(oid string) string {
	var tables []string
	for _, fk := range e.kept {
		tables = append(tables, number(fk.Child.ID), number(fk.Parent.ID))
	}
	return oid + " = ANY ('{" + strings.Join(tables, ",") + "}'::pg_catalog.oid[])"
}

// definition returns an expression for what pg_get_constraintdef would say of a kept key. The
// server quotes and qualifies the names, as the session's settings ask.
func definition(fk *schema.ForeignKey) string {
	var arguments []string
	names := func(columns []*schema.Column) string {
		for _, c := range columns {
			arguments = append(arguments, syntax.QuoteString(c.Name))
		}
		return "(%I" + strings.Repeat(", %I", len(columns)-1) + ")"
	}
	format := "FOREIGN KEY " + names(fk.Columns) + " REFERENCES %s"
	arguments = append(arguments, number(fk.Parent.ID)+"::pg_catalog.oid::pg_catalog.regclass")
	format += names(fk.Refers)
	add := func(holds bool, clause string) {
		if holds {
			format += " " + clause
		}
	}
	add(fk.MatchFull, "MATCH FULL")
	add(fk.OnUpdate != "NO ACTION", "ON UPDATE "+fk.OnUpdate)
	add(fk.OnDelete != "NO ACTION", "ON DELETE "+fk.OnDelete)
	if len(fk.Resets) > 0 {
		format += " " + names(fk.Resets)
	}
	add(fk.Deferrable, "DEFERRABLE")
	add(fk.Deferred, "INITIALLY DEFERRED")
	add(fk.NotValid, "NOT VALID")
	return "pg_catalog.format('" + format + "', " + strings.Join(arguments, ", ") + ")"
}
