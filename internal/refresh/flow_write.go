package refresh

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/partition"
)

// A copy reads stepBytes at a time, and then rests. One load takes loadRows, or as many as take batchBytes.
const (
	stepBytes = 2 << 20
	loadRows  = 5000
)

// rewrite deletes the marked rows and copies them again, in one transaction on each destination. The
// first commits last, with the Standing.
func (r *round) rewrite() error {
	if err := execAll(r.targets, r.SQL.Store.Begin()...); err != nil {
		return err
	}
	r.standing.Pending = nil
	for _, t := range r.plan.tables {
		var err error
		if m := r.marksOf(t); m.anew {
			r.standing.Pending, err = append(r.standing.Pending, t.Name), r.remove(t, "1 = 1")
		} else {
			err = r.rewriteTable(t, m)
		}
		if err != nil {
			return fmt.Errorf("table %q: %w", t.Label, err)
		}
	}
	if err := r.stand(); err != nil {
		return err
	}
	if err := execAll(r.targets[1:], "COMMIT"); err != nil {
		return err
	}
	return shard.Exec(r.targets[0], "COMMIT")
}

// rewriteTable deletes all before it inserts any, so that no stale row holds a unique value. Where two keys
// may name the same row, it deletes again as it goes.
func (r *round) rewriteTable(t *flowTable, m *marks) error {
	if !m.waiting() {
		return nil
	}
	spelledFreely := func(c *schema.Column) bool { return c.Type.Bits == 0 && !t.directory }
	hint, repeats := t.hint(m), m.forgot || slices.ContainsFunc(t.match, spelledFreely)
	for _, inserts := range []bool{false, true} {
		for m.next = 0; m.waiting(); {
			first := m.next == 0
			keys, err := m.take(keysAtOnce, keyBytes)
			if err != nil {
				return err
			}
			condition := r.among(t.match, keys)
			if !inserts || repeats && !first {
				if err := r.remove(t, conjoin(r.theirs(hint), condition)); err != nil {
					return err
				}
			}
			for source := 0; inserts && source < len(r.sourcesOf(t)); source++ {
				if _, err := r.transfer(t, source, conjoin(hint, condition)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func conjoin(hint, condition string) string {
	if hint == "" {
		return condition
	}
	return hint + " AND " + condition
}

func (r *round) remove(t *flowTable, condition string) error {
	return execAll(r.targetsOf(t), "DELETE FROM "+t.from+" WHERE "+condition)
}

// copyAll copies the tables that are empty on the destinations.
func (r *round) copyAll() error {
	if len(r.standing.Pending) == 0 {
		return nil
	}
	r.standing.Copied, r.standing.Estimate = 0, 0
	for _, name := range r.standing.Pending {
		t := r.plan.named[name]
		for _, c := range r.sourcesOf(t) {
			rows, _, err := r.Dialect.Size(c, t.Table)
			if r.standing.Estimate += rows; err != nil {
				return err
			}
		}
	}
	if r.progress = (noProgress{}); r.Progress != nil {
		r.progress = r.Progress(r.standing.Estimate)
	}
	defer r.progress.End()
	for len(r.standing.Pending) > 0 {
		t := r.plan.named[r.standing.Pending[0]]
		for source, c := range r.sourcesOf(t) {
			if err := r.copyTable(t, source, c); err != nil {
				return fmt.Errorf("copying table %q: %w", t.Label, err)
			}
		}
		if err := atOnce(r.targetsOf(t), func(c shard.Conn) error { return r.Dialect.Analyze(c, t.Table) }); err != nil {
			return err
		}
		r.standing.Pending = r.standing.Pending[1:]
		if err := r.stand(); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) copyTable(t *flowTable, source int, c shard.Conn) error {
	conditions, err := r.pieces(c, t.table, stepBytes)
	if err != nil {
		return err
	}
	r.gentle = true
	defer func() { r.gentle = false }()
	for _, condition := range conditions {
		if err := cmp.Or(r.unlock(), r.Dialect.Hold(c, t.Table)); err != nil {
			return err
		}
		rows, err := r.transfer(t, source, condition)
		if err != nil {
			return err
		}
		r.progress.Add(rows)
		r.standing.Copied += rows
		if err := r.stand(); err != nil {
			return err
		}
	}
	return nil
}

// transfer copies those rows of one of From that meet a condition, and returns how many there were.
func (r *round) transfer(t *flowTable, source int, condition string) (count int64, err error) {
	router := r.router(t, source)
	began, sql := time.Now(), t.selectSQL(append(slices.Clone(router.items), r.values(t.stored)...), condition)
	err = r.scan(r.shards[r.plan.sources[source]], sql, loadRows, func(rows [][][]byte) error {
		err := router.deal(rows, func(row [][]byte, to int) { r.loaders[to].Add(row[len(router.items):]) })
		if err == nil {
			err = atOnce(r.loaders, func(l *write.Loader) error { return l.Flush(t.Table, t.stored) })
		}
		if count += int64(len(rows)); err == nil && r.gentle {
			err = r.rest(began)
			began = time.Now()
		}
		return err
	})
	return count, err
}

// scan passes on the rows of a query in portions, once all have been read, so that each may use c.
func (m *Mirror) scan(c shard.Conn, sql string, portion int, each func(rows [][][]byte) error) error {
	var q queue
	defer q.store.Close()
	err := m.each(c, sql, q.add)
	for err == nil && q.waiting() {
		var rows [][][]byte
		if rows, err = q.take(portion, batchBytes); err == nil {
			err = each(rows)
		}
	}
	return err
}

// router tells the destinations of one shard's rows, from the items that their query starts with.
type router struct {
	items []string
	deal  func(rows [][][]byte, give func(row [][]byte, to int)) error
}

func (r *round) router(t *flowTable, source int) router {
	takers := r.plan.takers[source]
	if !t.Sharded() && !t.directory {
		takers = nil
		for to := range r.targetsOf(t) {
			takers = append(takers, to)
		}
	}
	switch {
	case len(takers) > 1 && t.directory:
		return r.entryRouter(takers)
	case len(takers) > 1 && t.Sharded():
		return r.rowRouter(t, source, takers)
	}
	return router{deal: func(rows [][][]byte, give func([][]byte, int)) error {
		for _, row := range rows {
			for _, to := range takers {
				give(row, to)
			}
		}
		return nil
	}}
}

func (r *round) owner(part partition.ID) int {
	return r.plan.owners[int(part)-r.plan.catalog.Partitions.Start]
}

func (r *round) rowRouter(t *flowTable, source int, takers []int) router {
	worker := r.worker(r.plan.catalog, r.shards)
	return router{worker.PlaceItems(t.Table), func(rows [][][]byte, give func([][]byte, int)) error {
		parts, err := worker.Place(t.Table, r.plan.sources[source], rows)
		for i, part := range parts {
			if r.turn++; part < 0 {
				give(rows[i], takers[r.turn%len(takers)])
			} else {
				give(rows[i], r.owner(part))
			}
		}
		return err
	}}
}

// entryRouter deals out directory entries. Only an integer's digest tells its home, so any other goes
// to all takers. A sweep later deletes those that are not at home.
func (r *round) entryRouter(takers []int) router {
	homes := map[string]partition.Range{}
	for _, t := range r.plan.next.Tables {
		for _, k := range t.Directory {
			homes[strconv.Itoa(int(k.Number))] = t.Spec.Range
		}
	}
	return router{[]string{"key_id", r.SQL.Store.Hex("digest")}, func(rows [][][]byte, give func([][]byte, int)) error {
		for _, row := range rows {
			digest, err := hex.AppendDecode(nil, row[1])
			if err != nil {
				return err
			}
			_, signed := value.Key(digest).Int()
			_, unsigned := value.Key(digest).Uint()
			among, known := homes[string(row[0])]
			for _, to := range takers {
				if known && (!signed && !unsigned || r.owner(among.Home(digest)) == to) {
					give(row, to)
				}
			}
		}
		return nil
	}}
}

// worker reads the directory on a connection to each of a catalog's shards.
func (r *round) worker(catalog *schema.Catalog, conns []shard.Conn) *directory.Worker {
	return &directory.Worker{
		Catalog: catalog, Shards: snapshots{r, conns}, Dialect: r.SQL.Store, Keys: r.SQL.Keys, Codec: r.SQL.Codec, Syntax: conns[0].Settings().Syntax,
	}
}

// snapshots implements directory.Shards.
type snapshots struct {
	*round
	conns []shard.Conn
}

func (s snapshots) With(at int, f func(shard.Conn) error) error { return f(s.conns[at]) }

func (s snapshots) Scan(at int, sql string, each func([][][]byte) error) error {
	began := time.Now()
	return s.scan(s.conns[at], sql, directory.Batch, func(rows [][][]byte) (err error) {
		if err = each(rows); err == nil {
			err = s.rest(began)
			began = time.Now()
		}
		return err
	})
}
