package refresh

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/write"
)

const (
	// batchBytes is about how much memory the changes of one burst take.
	batchBytes = 4 << 20
	// bulkBytes is about how much memory the rows of all workers take. That of fullWorkers fits at
	// the writer's own pace.
	bulkBytes   = 64 << 20
	fullWorkers = 4
	// progressStep is how many rows pass between two reports.
	progressStep = 4096
	// restStep is about how much memory the rows between two rests take.
	restStep = 2 << 20
)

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

// intake counts the rows that a worker gives to a Bulk.
type intake struct {
	*worker
	bulk   *write.Bulk
	rows   int64
	unsent int // about the memory that they take
	// unrested is the same for the rows since the time of the last rest.
	unrested int
	rested   time.Time
}

// pass notes a row of a size that was added. Many workers send theirs early, to stay within bulkBytes.
func (f *intake) pass(size int) error {
	const rowCost = 400
	if f.rows++; f.rows%progressStep == 0 {
		f.progress.Add(progressStep)
	}
	cost, workers := 4*size+rowCost, cap(f.idle)
	if f.unrested += cost; f.unrested >= restStep {
		if err := f.throttle.rest(f.rested); err != nil {
			return err
		}
		f.unrested, f.rested = 0, time.Now()
	}
	if f.unsent += cost; workers <= fullWorkers || f.unsent < bulkBytes/workers {
		return nil
	}
	f.unsent = 0
	return f.bulk.Flush()
}

// stream runs a Bulk in a transaction of its own, and returns how many rows passed. rest, if set,
// ends the transaction's work.
func (w *worker) stream(t *task, binary bool, fill, rest func(*intake, *write.Writer) error) (int64, error) {
	f := &intake{worker: w, rested: time.Now()}
	err := w.write(t, func(writer *write.Writer) error {
		_, err := writer.Bulk(write.BulkOptions{Table: t.Table, Columns: t.columns, Binary: binary}, func(b *write.Bulk) error {
			f.bulk = b
			return fill(f, writer)
		})
		if err != nil || rest == nil {
			return err
		}
		return rest(f, writer)
	})
	if w.progress.Add(f.rows % progressStep); err != nil {
		w.progress.Add(-f.rows)
		return f.rows, err
	}
	return f.rows, w.throttle.rest(f.rested)
}

// insert inserts the rows that fill adds, in one transaction. Only a burst can store the empty value
// that MySQL gives an enum for a wrong label, so such rows go that way.
func (w *worker) insert(t *task, fill func(adder) error) (int64, error) {
	var enums []int
	for at, c := range t.columns {
		if c.Type.Name == "enum" && !slices.Contains(c.Type.Labels, "") {
			enums = append(enums, at)
		}
	}
	var aside batch
	sendAside := func(_ *intake, writer *write.Writer) error { return w.burst(writer, t, &aside, false) }
	return w.stream(t, false, func(f *intake, writer *write.Writer) error {
		return fill(func(row [][]byte) (err error) {
			size := 0
			for _, value := range row {
				size += len(value)
			}
			if !slices.ContainsFunc(enums, func(at int) bool { return row[at] != nil && len(row[at]) == 0 }) {
				err = f.bulk.Add(f.rows+1, row)
			} else if aside.add(write.InsertRow, row); aside.full() {
				if err = f.bulk.Flush(); err == nil {
					err = sendAside(f, writer)
				}
			}
			if err != nil {
				return err
			}
			return f.pass(size)
		})
	}, sendAside)
}

// insertBinary is insert for the rows of a query on the source, which pass through as they come.
func (w *worker) insertBinary(t *task, d BinaryDialect, sql string) (int64, error) {
	return w.stream(t, true, func(f *intake, _ *write.Writer) error {
		err := w.source.Send(d.BinaryRequest(sql))
		for event := (shard.Event{}); err == nil && event.Kind != shard.DoneEvent; {
			if event, err = w.source.Next(); err != nil || event.Kind != shard.RowEvent {
				continue
			}
			if err = f.bulk.AddRow(f.rows+1, d.Fields(event.Data)); err == nil {
				err = f.pass(len(event.Data))
			}
		}
		return err
	}, nil)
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
