package write

import (
	"strconv"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// readsBack reports whether a stepwise upsert's RETURNING takes a query of its own. MariaDB's
// UPDATE has no such clause, and with one its INSERT does not say whether it met a row.
func (in *insertion) readsBack() bool {
	return in.Dialect.InOrder && in.updatesOnConflict() && !in.ReturningSpan.Empty()
}

// keepsID reports whether the row that an upsert meets can be found by its generated id afterwards.
func (in *insertion) keepsID() bool {
	id := in.table.Identity
	for _, k := range in.table.Keys {
		if id != nil && len(k.Columns) == 1 && k.Columns[0] == id {
			return !in.assigns(id)
		}
	}
	return false
}

// readInserted answers the RETURNING of the only row, which was inserted.
func (in *insertion) readInserted(id uint64, sink shard.Sink) error {
	var named func(*rewrite.Builder)
	err := in.collisions(in.cells, func(_ *schema.Key, where func(*rewrite.Builder)) (bool, error) {
		named = where
		return true, nil
	})
	if err != nil {
		return err
	}
	return in.readBack(id, named, sink)
}

// readBack answers RETURNING from the row with an id or, if that is 0, from the one that where names.
func (in *insertion) readBack(id uint64, where func(*rewrite.Builder), sink shard.Sink) error {
	b := in.logical().SQL("SELECT ").Between(in.ReturningSpan.From+1, in.ReturningSpan.To).SQL(" FROM ").Copy(in.Target.Span).SQL(" WHERE ")
	switch {
	case id > 0 && id <= schema.MaxID && in.keepsID():
		b.SQL(in.table.Identity.SQL, " = ", strconv.FormatUint(id, 10))
	case where != nil:
		where(b)
	default:
		b.SQL("FALSE")
	}
	result, err := in.Host.Run(b.SQL(in.unlimited(), " FOR UPDATE").Request(), sink)
	if err == nil && result.Rows == 0 {
		return sqlerr.Refuse("Give the table a primary key.", "this upsert may change keys of table %q that span shards, and no key names the row to return", in.table.Label)
	}
	return err
}
