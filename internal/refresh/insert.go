package refresh

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/write"
)

// batchBytes is about how much memory the changes of one burst take.
const batchBytes = 4 << 20

// adder takes a row, which it borrows for the call.
type adder func(row [][]byte) error

// batch is the changes that wait for a burst.
type batch struct {
	changes []write.RowChange
	size    int
}

func (b *batch) add(op write.Op, row [][]byte) {
	const changeSize, valueSize = 256, 24
	row = slices.Clone(row)
	for i, value := range row {
		row[i], b.size = bytes.Clone(value), b.size+len(value)+valueSize
	}
	b.changes, b.size = append(b.changes, write.RowChange{Op: op, New: row}), b.size+changeSize
}

func (b *batch) full() bool { return b.size >= batchBytes }

// burst applies a batch, and empties it.
func (w *worker) burst(writer *write.Writer, t *task, b *batch, resilient bool) (err error) {
	if b.changes != nil {
		o := write.Burst{Table: t.Table, Columns: t.columns, Replica: true, Resilient: resilient}
		if resilient {
			o.Key = t.ReplicationKey()
		}
		_, err = writer.Burst(w.staging, o, b.changes)
	}
	*b = batch{}
	return err
}

// write runs f in a transaction that commits only while the turn lasts.
func (w *worker) write(t *task, f func(*write.Writer) error) error {
	return w.job.Write([]*schema.Table{t.Table}, func(writer *write.Writer) error {
		if err := f(writer); err != nil {
			return err
		}
		return w.turn.Guard(writer.Tx)
	})
}

// insert inserts the rows that fill adds, in one transaction. Only a burst can store the empty value
// that MySQL gives an enum for a wrong label, so such rows go that way.
func (w *worker) insert(t *task, fill func(adder) error) error {
	var enums []int
	for at, c := range t.columns {
		if c.Type.Name == "enum" && !slices.Contains(c.Type.Labels, "") {
			enums = append(enums, at)
		}
	}
	var line int64
	var aside batch
	defer func() { t.written.Add(line) }()
	return w.write(t, func(writer *write.Writer) error {
		_, err := writer.Bulk(write.BulkOptions{Table: t.Table, Columns: t.columns}, func(b *write.Bulk) error {
			return fill(func(row [][]byte) error {
				if line++; !slices.ContainsFunc(enums, func(at int) bool { return row[at] != nil && len(row[at]) == 0 }) {
					return b.Add(line, row)
				}
				if aside.add(write.InsertRow, row); !aside.full() {
					return nil
				}
				if err := b.Flush(); err != nil {
					return err
				}
				return w.burst(writer, t, &aside, false)
			})
		})
		if err != nil {
			return err
		}
		return w.burst(writer, t, &aside, false)
	})
}

// insertBinary is insert for the rows of a query on the source, which pass through as they come.
func (w *worker) insertBinary(t *task, d BinaryDialect, sql string, count func()) error {
	var line int64
	defer func() { t.written.Add(line) }()
	fill := func(b *write.Bulk) error {
		err := w.source.Send(d.BinaryRequest(sql))
		for event := (shard.Event{}); err == nil && event.Kind != shard.DoneEvent; {
			if event, err = w.source.Next(); err == nil && event.Kind == shard.RowEvent {
				line++
				count()
				err = b.AddRow(line, d.Fields(event.Data))
			}
		}
		return err
	}
	return w.write(t, func(writer *write.Writer) error {
		_, err := writer.Bulk(write.BulkOptions{Table: t.Table, Columns: t.columns, Binary: true}, fill)
		return err
	})
}

// insertCopy is insert for one shard's copy of a reference table.
func (w *worker) insertCopy(t *task, shard int, fill func(adder) error) error {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.SQL
	}
	return w.write(t, func(writer *write.Writer) error {
		feed := writer.Feed(t.SQL, names)
		err := fill(func(row [][]byte) error { return feed.Add(shard, t.written.Add(1), row) })
		return cmp.Or(err, feed.Flush())
	})
}
