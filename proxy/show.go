package proxy

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// show runs SHOW or DESCRIBE.
func (f *frame) show(out shard.Sink) (shard.Result, error) {
	facade, ok := f.server.dialect.Facade.(ShowFacade)
	if !ok {
		at := f.anyShard()
		result, err := f.tx.Run(at, txn.Read, f.request(at), out)
		result.Command, result.Counted = "SHOW", false // also where it became a query
		return result, err
	}
	if len(f.plan.Assigns()) > 0 {
		return shard.Result{}, sqlerr.Refuse("Select from information_schema.", "SHOW cannot assign a variable")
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
	default:
		return f.showCatalog(facade, out)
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
