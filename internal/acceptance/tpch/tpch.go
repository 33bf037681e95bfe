// Package tpch is a schema, seeded data and 22 queries of the kinds that TPC-H has, in SQL that both
// databases take. Its results cannot be compared with those of TPC-H.
package tpch

import (
	_ "embed"
	"strings"
)

// Placement is the configuration's entry for the tables.
const Placement = `tables:
  region: {strategy: reference}
  nation: {strategy: reference}
  supplier: {strategy: reference}
  part: {strategy: hash}
  partsupp: {strategy: hash}
  customer: {strategy: hash}
  orders: {strategy: hash}
  lineitem: {strategy: key_affinity, parent: orders, key: l_orderkey}
`

// Tables is the tables' names.
var Tables = []string{"region", "nation", "supplier", "part", "partsupp", "customer", "orders", "lineitem"}

//go:embed schema.sql
var schema string

//go:embed queries.sql
var queries string

// Schema returns the statements that create the tables.
func Schema() []string { return statements(schema) }

// Query is one of the 22.
type Query struct{ Title, SQL string }

// Queries returns them in TPC-H's order. Each has only one right answer.
func Queries() (all []Query) {
	for _, text := range statements(queries) {
		title, sql, _ := strings.Cut(text, "\n")
		all = append(all, Query{strings.TrimPrefix(title, "-- "), sql})
	}
	return all
}

func statements(script string) (all []string) {
	for text := range strings.SplitSeq(script, ";\n") {
		if text = strings.TrimSpace(text); text != "" {
			all = append(all, text)
		}
	}
	return all
}
