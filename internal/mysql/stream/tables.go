package stream

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// The queries of Tables. The first column of each is a table's name. They group nothing by it, since
// the catalog may ignore its case.
const (
	tablesSQL = `SELECT table_name FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' AND table_name NOT LIKE '!_shardway!_%' ESCAPE '!' ORDER BY CAST(table_name AS BINARY)`
	columnsSQL = `SELECT table_name, column_name, CONCAT_WS(' ', column_type, collation_name), COALESCE(generation_expression, '') <> '',
		MD5(CONCAT_WS(' ', is_nullable, column_default, extra, generation_expression))
		FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position`
	indexesSQL = `SELECT table_name, index_name, non_unique, CONCAT_WS(' ', column_name, sub_part), seq_in_index FROM information_schema.statistics
		WHERE table_schema = DATABASE() ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index`
	constraintsSQL = `SELECT table_name, constraint_name FROM information_schema.table_constraints WHERE table_schema = DATABASE() ORDER BY constraint_name`
	cascadesSQL    = `SELECT table_name, constraint_name, delete_rule, update_rule FROM information_schema.referential_constraints
		WHERE constraint_schema = DATABASE() AND (delete_rule IN ('CASCADE', 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')) ORDER BY constraint_name`
	referencesSQL = `SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name, referenced_table_schema = DATABASE()
		FROM information_schema.key_column_usage WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL ORDER BY ordinal_position`
)

// Tables implements replicate.Source.
func (s *source) Tables(ctx context.Context) (tables []change.Table, err error) {
	results, err := s.Query(ctx, tablesSQL, columnsSQL, indexesSQL, constraintsSQL, cascadesSQL, referencesSQL)
	if err != nil {
		return nil, err
	}
	about := make([]map[string][]shard.Record, len(results))
	for i, rows := range results {
		about[i] = map[string][]shard.Record{}
		for _, row := range rows {
			about[i][row.Text(0)] = append(about[i][row.Text(0)], row)
		}
	}
	for _, row := range results[0] {
		name := row.Text(0)
		t := describe(name, about[1][name], about[2][name], about[3][name])
		for _, rules := range about[4][name] {
			cascade, err := cascadeOf(rules, about[5][name])
			if err != nil {
				return nil, err
			}
			t.Cascades = append(t.Cascades, cascade)
		}
		if len(t.Columns) > 0 { // or it has just been dropped
			tables = append(tables, t)
		}
	}
	return tables, nil
}

func describe(name string, columns, indexes, constraints []shard.Record) change.Table {
	t, rest := change.Table{Name: schema.Name{Name: name}}, xxhash.New()
	for _, r := range columns {
		t.Columns = append(t.Columns, change.Column{Name: r.Text(1), Type: r.Text(2), Generated: r.Bool(3)})
		_, _ = fmt.Fprintf(rest, "%q", r)
	}
	for _, r := range indexes {
		switch _, _ = fmt.Fprintf(rest, "%q", r); {
		case r.Bool(2):
		case r.Int(4) == 1:
			t.Keys = append(t.Keys, r.Text(3))
		default:
			t.Keys[len(t.Keys)-1] += "," + r.Text(3)
		}
	}
	_, _ = fmt.Fprintf(rest, "%q", constraints)
	t.Rest = fmt.Sprintf("%x", rest.Sum64())
	return t
}
