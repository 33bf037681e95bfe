package facade

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/schema"
)

// addEstimates adds the other shards' rows and pages to those of pg_class.
func (e *editor) addEstimates(values map[string]string) error {
	if e.MayRead("relpages") {
		pages, err := e.total("relpages", "c.relpages", row+".oid")
		if err != nil {
			return err
		}
		values["relpages"] = "LEAST(" + pages + ", 2147483647)::pg_catalog.int4"
	}
	if !e.MayRead("reltuples") {
		return nil
	}
	// -1 stands for a table that was never analysed.
	rows, err := e.total("GREATEST(reltuples, 0)", "GREATEST(c.reltuples, 0)::pg_catalog.int8", row+".oid")
	values["reltuples"] = "COALESCE(NULLIF(" + rows + ", 0), reltuples)::pg_catalog.float4"
	return err
}

// total returns an expression that adds to own what the other shards measure for the relation with
// the given OID. measure is an integer that depends on a row c of pg_class.
func (e *editor) total(own, measure, oid string) (string, error) {
	measured, err := e.others(measure)
	for _, byName := range measured {
		own += " + COALESCE((" + byName + "::pg_catalog.jsonb ->> " + oid + "::pg_catalog.regclass::pg_catalog.text)::pg_catalog.int8, 0)"
	}
	return "(" + own + ")", err
}

// others returns, for each other shard, a JSON constant with the measures of the sharded tables and
// their indexes by name.
func (e *editor) others(measure string) (measured []string, err error) {
	if measured, known := e.sums[measure]; known {
		return measured, nil
	}
	var names []string
	for _, t := range e.Catalog.Tables {
		if isSpread(t) && !t.Absent {
			names = append(names, "("+syntax.QuoteString(t.Name.Schema)+", "+syntax.QuoteString(t.Name.Name)+")")
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	measured, err = e.askOthers(`SELECT pg_catalog.jsonb_object_agg(c.oid::pg_catalog.regclass::pg_catalog.text, ` + measure + `)
		FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
		JOIN pg_catalog.pg_class t ON t.oid = COALESCE(i.indrelid, c.oid) JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
		WHERE (n.nspname, t.relname) IN (VALUES ` + strings.Join(names, ", ") + ")")
	e.sums[measure] = measured
	return measured, err
}

func isSpread(t *schema.Table) bool { return t.Sharded() || slices.ContainsFunc(t.Inherits, isSpread) }

// askOthers returns, as constants, the value of a query on each shard but the first.
func (e *editor) askOthers(sql string) (constants []string, err error) {
	for at := 1; at < len(e.Catalog.Shards); at++ {
		rows, err := e.Ask(at, "SELECT pg_catalog.quote_nullable(("+sql+")::pg_catalog.text)")
		if err != nil {
			return nil, err
		}
		constants = append(constants, string(rows[0][0]))
	}
	return constants, nil
}
