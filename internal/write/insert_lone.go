package write

import (
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// MySQL treats an INSERT of one row unlike one of many, but a shard may get only one row of many.

// warnsInMany reports whether an error is only a warning in an INSERT of many rows: NULL in a NOT NULL
// column without strict mode, or a check under MariaDB's IGNORE.
func (w *Writer) warnsInMany(err error, ignore bool) bool {
	return err != nil && w.Dialect.AutoIncrement &&
		(ignore && sqlerr.Is(err, sqlerr.CheckFailed) || !w.Tx.Settings().Strict && sqlerr.Is(err, sqlerr.NotNull))
}

// failedAlone reports whether rows are one of many, which has met such an error and which asQuery can send.
func (in *insertion) failedAlone(rows []row, err error) bool {
	return in.warnsInMany(err, in.Ignore) && len(rows) == 1 && (len(in.rows) > 1 || in.selected) && in.RowAlias == nil &&
		!slices.ContainsFunc(rows[0].cells, func(c cell) bool { return c.form == written && c.expr.DependsOnRow() })
}

// asQuery appends an INSERT ... SELECT of one row, which has the rules of many.
func (in *insertion) asQuery(b *rewrite.Builder, r row) *rewrite.Builder {
	cells := slices.DeleteFunc(slices.Clone(r.cells[:len(in.columns)-len(in.table.Terms)]), func(c cell) bool { return c.form == omitted })
	b.Copy(in.Head).SQL(" (")
	for i, c := range cells {
		b.Comma(i).SQL(c.column.SQL)
	}
	b.SQL(") SELECT ")
	for i := range cells {
		cells[i].appendTo(b.Comma(i))
	}
	return in.appendTail(b)
}

// orAsQuery returns the outcome of sending rows to a shard, after a second try if they have failed alone.
func (in *insertion) orAsQuery(result shard.Result, err error, at int, rows []row, sink shard.Sink) (shard.Result, error) {
	if !in.failedAlone(rows, err) {
		return result, err
	}
	return in.Tx.Run(at, txn.Write, in.asQuery(in.on(at), rows[0]).Request(), sink)
}

// counted adds the text that MySQL leaves out of the reply to a part of only one row.
func (in *insertion) counted(result shard.Result, rows int) shard.Result {
	if !in.Dialect.AutoIncrement || rows > 1 || len(in.rows) == 1 {
		return result
	}
	result.Info = infoOfOne(result, in.Ignore)
	return result
}

func infoOfOne(result shard.Result, ignore bool) shard.Info {
	info := shard.Info{Kind: shard.RecordsInfo, A: 1}
	if result.Rows > 1 || ignore && result.Rows == 0 {
		info.B = max(result.Rows, 2) - 1
	}
	return info
}
