package catalog

import (
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// partsSQL gives each part of the unique indexes that have a predicate, an expression or a generated
// column, unless they compare in a way of their own. It waits for a lock on their tables.
const partsSQL = `SELECT i.indexrelid, i.indrelid, i.indkey[k], pg_get_indexdef(i.indexrelid, k + 1, false),
	pg_get_indexdef(i.indexrelid, k + 1, true), pg_get_expr(i.indpred, i.indrelid),
	(SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
		WHERE adrelid = i.indrelid AND adnum = i.indkey[k] AND attgenerated <> ''),
	a.atttypid, format_type(a.atttypid, a.atttypmod), t.typname, a.atttypmod,
	(o.opcdefault OR o.opcname LIKE '%pattern_ops' AND a.atttypid < ` + firstOID + `) AND coalesce(l.collisdeterministic, true)
	FROM pg_index i CROSS JOIN generate_series(0, i.indnkeyatts - 1) k
	JOIN pg_attribute a ON a.attrelid = i.indexrelid AND a.attnum = k + 1 JOIN pg_type t ON t.oid = a.atttypid
	JOIN pg_opclass o ON o.oid = i.indclass[k] LEFT JOIN pg_collation l ON l.oid = i.indcollation[k]
	WHERE i.indrelid >= ` + firstOID + ` AND i.indisunique AND NOT i.indisexclusion AND i.indisvalid AND i.indislive
		AND (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL OR i.indrelid IN (SELECT attrelid FROM pg_attribute WHERE attgenerated <> '')
			AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]) AND attgenerated <> ''))
	ORDER BY i.indexrelid, k`

// computedIndex is what partsSQL says of one index.
type computedIndex struct {
	parts     []*schema.Column
	predicate string
	odd       bool // a part is unknown, or has an equality of its own
}

func (b *builder) addPart(row shard.Record) {
	index, part := b.computed[row.Int(0)], b.columns[attribute{row.Int(1), row.Text(2)}]
	switch {
	case row.Int(2) == 0:
		part = schema.NewTerm(row.Text(4), row.Text(3), b.typeOf(row.Int(7), row.Text(8), row.Text(9), int32(row.Int(10)), true), syntax)
	case part != nil && part.Generated:
		part = schema.GeneratedTerm(part, row.Text(6), syntax)
	}
	b.computed[row.Int(0)] = computedIndex{append(index.parts, part), row.Text(5), index.odd || part == nil || !row.Bool(11)}
}

func (b *builder) compute(t *schema.Table, k *schema.Key, oid int64) {
	index := b.computed[oid]
	if index.parts == nil || index.odd {
		return
	}
	// A field of the table's row type has the column's collation.
	k.Compute(t, index.parts, index.predicate, syntax, func(c *schema.Column) value.Template {
		return value.Template("COALESCE(CAST(" + value.Hole + " AS " + c.Type.SQL + "), (CAST(NULL AS " + t.SQL + "))." + c.SQL + ")")
	})
}
