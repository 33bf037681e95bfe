package proxy

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// show runs SHOW or DESCRIBE.
func (f *frame) show(out shard.Sink) (shard.Result, error) {
	if f.server.dialect.Blocks {
		at := f.anyShard()
		return f.tx.Run(at, txn.Read, f.request(at), out)
	}
	text := f.stmt.Text
	last := int32(len(text.Tokens)) - 1
	switch {
	case text.Is(1, "COUNT") && text.Is(last, "WARNINGS"):
		f.stmt.Replace(text.All(), fmt.Sprintf("SELECT %d AS `@@session.warning_count`", f.state.warningCount))
	case text.Is(1, "COUNT") && text.Is(last, "ERRORS"):
		f.stmt.Replace(text.All(), fmt.Sprintf("SELECT %d AS `@@session.error_count`", len(f.state.errors())))
	case text.Is(1, "WARNINGS"):
		f.stmt.Replace(query.Span{To: 2}, selectWarnings(text.Syntax, f.state.warnings))
	case text.Is(1, "ERRORS"):
		f.stmt.Replace(query.Span{To: 2}, selectWarnings(text.Syntax, f.state.errors()))
	case text.Is(1, "DATABASES"), text.Is(1, "SCHEMAS"):
		sql := "SELECT * FROM (SELECT " + text.Syntax.QuoteString(f.server.Database()) + " AS `Database` UNION ALL SELECT 'information_schema') d"
		if text.Is(2, "LIKE") {
			sql += " WHERE `Database`"
		}
		f.stmt.Replace(query.Span{To: 2}, sql)
	case text.Is(1, "TABLES"), text.Is(2, "TABLES"), text.Is(1, "TABLE") && text.Is(2, "STATUS"):
		listing := &tableListing{Sink: out, codec: f.server.dialect.Codec}
		result, err := f.aside(0, listing)
		result.Rows -= listing.hidden
		return result, err
	}
	return f.aside(0, out)
}

func selectWarnings(syntax query.Syntax, warnings []shard.Record) string {
	sql := "SELECT * FROM (SELECT '' AS Level, CAST(0 AS UNSIGNED) AS Code, '' AS Message FROM DUAL WHERE 0"
	for _, w := range warnings {
		sql += fmt.Sprintf(" UNION ALL SELECT %s, CAST(%d AS UNSIGNED), %s", syntax.QuoteString(w.Text(0)), w.Int(1), syntax.QuoteString(strings.ToValidUTF8(w.Text(2), "?")))
	}
	return sql + ") w"
}

// tableListing is a sink that leaves out shardway's own tables.
type tableListing struct {
	shard.Sink
	codec   shard.Codec
	columns []shard.Column
	hidden  uint64
}

func (l *tableListing) Header(h shard.Header) error {
	l.columns = l.codec.Columns(h)
	return l.Sink.Header(h)
}

func (l *tableListing) Row(row []byte) error {
	values, err := l.codec.Split(nil, l.columns, row)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(values[0], []byte("_shardway_")) {
		l.hidden++
		return nil
	}
	return l.Sink.Row(row)
}

// showOneDatabase makes MySQL's information_schema describe the logical database, and nothing else.
func (f *frame) showOneDatabase() error {
	view := f.server.dialect.CatalogView
	if view == nil || !f.plan.First || f.plan.Tree.Kind == query.Show {
		return nil
	}
	syntax := f.stmt.Text.Syntax
	for _, mention := range f.plan.Tree.Tables {
		if !strings.EqualFold(mention.Table.Schema, "information_schema") {
			continue
		}
		table := "information_schema." + syntax.QuoteName(mention.Table.Name)
		d, err := f.describeOn(0, []byte("SELECT * FROM "+table), nil)
		if err != nil {
			return err
		}
		var columns []string
		for _, c := range f.server.dialect.Codec.Columns(d.Header) {
			columns = append(columns, c.Name)
		}
		if sql := view(syntax, table, columns, f.server.Database()); sql != "" {
			f.stmt.Replace(mention.Span, "("+sql+") AS "+syntax.QuoteName(mention.Label()))
		}
	}
	return nil
}
