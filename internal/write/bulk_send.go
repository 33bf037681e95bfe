package write

import (
	"math"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// deliver places the rows of a batch, and writes them.
func (b *Bulk) deliver(t *bulkBatch) error {
	defer b.reportWarnings(t)
	if err := b.dropOrphans(t); err != nil || len(t.rows) == 0 {
		return err
	}
	b.warnOfShortRows(t)
	before := b.result.Rows
	if b.awaitsShardID() {
		if _, err := b.Tx.Run(0, txn.Write, shard.Text("DO LAST_INSERT_ID(0)"), nil); err != nil {
			return err
		}
	}
	if err := b.write(t); err != nil {
		return err
	}
	if t.passLater > 0 {
		_ = b.View.Supplied(b.Table.Identity.Sequence, t.passLater) // as after an INSERT
	}
	if err := b.noteFirstID(t, b.result.Rows-before); err != nil {
		return err
	}
	return b.checkParents(t)
}

func (b *Bulk) write(t *bulkBatch) error {
	switch {
	case b.Table.Replicated():
		return b.sendEverywhere(t)
	case !b.Table.Sharded():
		return b.send(t, t.rows)
	case !t.mayMissParent():
		return b.sendPlaced(t)
	}
	// A parent that was looked up without a lock may have moved. A lenient load would only skip its
	// children, and COPY FREEZE cannot run behind a savepoint.
	if !b.chasing && !b.loading.lenient {
		before := b.result
		err := b.Tx.Try(func() error { return b.sendPlaced(t) })
		if !sqlerr.Is(err, sqlerr.NoParent) && !sqlerr.Is(err, sqlerr.NotPrepared) {
			return err
		}
		b.result, b.chasing = before, true
	}
	t.chasing = true
	return b.sendPlaced(t)
}

func (b *Bulk) sendPlaced(t *bulkBatch) error {
	if err := t.place(); sqlerr.Is(err, sqlerr.CheckFailed) {
		column := b.Table.Placement.Column
		bad := slices.IndexFunc(t.rows, func(r row) bool { return cellOf(r.cells, column).form != numbered })
		return &RowError{Line: t.lines[number(&t.rows[bad])], Column: column.Name, Err: err}
	} else if err != nil {
		return err
	}
	if hasDirectory(b.Table) {
		return b.sendClaimed(t)
	}
	return b.send(t, t.rows)
}

// send loads placed rows.
func (b *Bulk) send(t *bulkBatch, rows []row) error {
	if t.groups == nil {
		t.groups = make([][]int32, len(b.Databases))
	}
	for at := range t.groups {
		t.groups[at] = t.groups[at][:0]
	}
	for i := range rows {
		at := t.shardOfRow(rows[i])
		t.groups[at] = append(t.groups[at], int32(i))
	}
	var portions []portion
	for at, group := range t.groups {
		if len(group) > 0 {
			portions = append(portions, b.portion(t, at, len(group), func(i int) *row { return &rows[group[i]] }))
		}
	}
	results, err := b.loading.send(portions)
	b.result.Add(sum(results))
	return err
}

// sendEverywhere loads every copy of a reference table. The first shard goes first, so that its
// locks put concurrent writers in one order.
func (b *Bulk) sendEverywhere(t *bulkBatch) error {
	var portions []portion
	for at := range b.Databases {
		portions = append(portions, b.portion(t, at, len(t.rows), func(i int) *row { return &t.rows[i] }))
	}
	first, err := b.loading.send(portions[:1])
	if err != nil {
		return err
	}
	b.result.Add(first[0])
	sink := b.loading.sink
	b.loading.sink = nil
	others, err := b.loading.send(portions[1:])
	b.loading.sink = sink
	if err == nil && slices.ContainsFunc(others, func(r shard.Result) bool { return r.Rows != first[0].Rows }) {
		return sqlerr.New(sqlerr.Retry, "the copies of reference table %q took different rows of this load", b.Table.Label).
			WithHint("Run the transaction again. If that fails too, run `shardway check --rows`.")
	}
	return err
}

// portion returns some rows for a shard: the fields that shardway writes, then the input's others.
func (b *Bulk) portion(t *bulkBatch, at, count int, rowAt func(i int) *row) portion {
	format, width := b.loading.format, len(b.sources)
	var written []int
	var replaced []bool // by field, up to the last that is
	for at, s := range b.sources {
		if s.written {
			written = append(written, at)
		}
		if s.written && s.field >= 0 {
			replaced = append(replaced, make([]bool, max(s.field+1-len(replaced), 0))...)
			replaced[s.field] = true
		}
	}
	var scratch []byte
	parts := func(dst [][]byte, i int) [][]byte {
		r := rowAt(i)
		scratch = scratch[:0]
		for _, at := range written {
			field, start := t.fields[number(r)*width+at], len(scratch)
			if c := &r.cells[at]; c.form == numbered {
				scratch = format.AppendNumber(scratch, c.column.Type, c.number)
				field = scratch[start:]
			}
			dst = append(dst, field)
		}
		rest := t.row(number(r))
		for field := 0; field < len(replaced) && rest != nil; field++ {
			var kept []byte
			if kept, rest = format.Cut(rest); !replaced[field] {
				dst = append(dst, kept)
			}
		}
		if rest != nil && len(b.Columns) > 0 {
			dst = append(dst, rest)
		}
		return dst
	}
	return portion{shard: at, count: count, parts: parts, line: func(i int) int64 { return t.lines[number(rowAt(i))] }}
}

// warnOfShortRows raises the warnings of missing fields that shardway fills, and the shards never miss.
func (b *Bulk) warnOfShortRows(t *bulkBatch) {
	for at, s := range b.sources {
		if !b.loading.lenient || !s.written || s.field < 0 || s.assigned != nil {
			continue
		}
		for i := range t.rows {
			if n := number(&t.rows[i]); t.fields[n*len(b.sources)+at] == nil {
				t.warn(t.lines[n], b.Dialect.Bulk.Missing(s.column.Name, t.lines[n]))
			}
		}
	}
}

func (b *Bulk) reportWarnings(t *bulkBatch) {
	b.result.Warnings = uint16(min(int(b.result.Warnings)+len(t.warnings), math.MaxUint16))
	b.report(append(b.loading.warnings, t.warnings...))
	b.loading.warnings, t.warnings = nil, nil
}

// awaitsShardID reports whether the one shard of an unlisted table has yet to generate an id.
func (b *Bulk) awaitsShardID() bool {
	return b.Dialect.AutoIncrement && b.Client != nil && b.firstID == 0 && b.Table.Placement == nil && b.Table.Identity != nil
}

// noteFirstID notes MySQL's first generated id that was really inserted.
func (b *Bulk) noteFirstID(t *bulkBatch, inserted uint64) (err error) {
	if !b.Dialect.AutoIncrement || b.firstID != 0 || inserted == 0 {
		return nil
	}
	switch at := slices.IndexFunc(t.rows, func(r row) bool { return r.id != 0 }); {
	case b.awaitsShardID():
		var rows [][][]byte
		if rows, err = b.read(0, txn.Write, b.on(0).SQL("SELECT LAST_INSERT_ID() LIMIT 1")); err == nil {
			b.firstID = shard.Record(rows[0]).Int(0)
		}
	case at < 0:
	case inserted < uint64(len(t.rows)):
		b.firstID, err = t.firstInserted(b.Table.Identity, t.rows[at].id)
	default:
		b.firstID = t.rows[at].id
	}
	return err
}
