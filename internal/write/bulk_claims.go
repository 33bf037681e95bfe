package write

import (
	"math/rand/v2"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
)

// claims is the directory entries of a batch, in the order of their rows.
type claims struct {
	entries []*entry
	owners  []int // by entry: its row
}

// sendClaimed writes the rows of a table that has directory entries.
func (b *Bulk) sendClaimed(t *bulkBatch) error {
	var c claims
	for i := range t.rows {
		r := &t.rows[i]
		for c.entries = t.appendEntries(c.entries, b.Table, r.cells, r.part, nil); len(c.owners) < len(c.entries); {
			c.owners = append(c.owners, i)
		}
	}
	if err := b.claimAll(c.entries); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.entries, (*entry).foreign) {
		return b.send(t, t.rows) // rows with equal keys are together, and the shard resolves them
	}
	return b.sendContested(t, c)
}

var (
	keyIDType = value.Type{Bits: 32}
	partType  = value.Type{Bits: 16}
	stampType = value.Type{Bits: 64}
	errTaken  = sqlerr.New(sqlerr.Duplicate, "a directory entry exists")
)

// claimAll is claim for many entries. It loads them, on the bet that none exists yet.
func (b *Bulk) claimAll(entries []*entry) error {
	format := b.Dialect.Bulk.Entries
	groups := make([][]*entry, len(b.Databases))
	for _, e := range entries {
		groups[e.home] = append(groups[e.home], e)
	}
	var portions []portion
	for at, group := range groups {
		if len(group) > 0 {
			portions = append(portions, entryPortion(format, at, group))
		}
	}
	if b.directory.Writer == nil {
		b.directory = loading{
			Writer: b.Writer, format: format, table: b.Dialect.Directory, targets: []string{"key_id", "digest", "part", "stamp"},
			lenient: true, verb: "INSERT IGNORE",
		}
	}
	err := b.Tx.Try(func() error {
		results, err := b.directory.send(portions)
		if err == nil && sum(results).Rows < uint64(len(entries)) {
			return errTaken
		}
		return err
	})
	if sqlerr.Is(err, sqlerr.Duplicate) {
		return b.claim(entries)
	}
	return err
}

func entryPortion(format Format, at int, entries []*entry) portion {
	stamp := format.AppendNumber(nil, &stampType, rand.Int64())
	var keyID, digest, part []byte
	parts := func(dst [][]byte, i int) [][]byte {
		e := entries[i]
		keyID = format.AppendNumber(keyID[:0], &keyIDType, int64(e.key.Directory))
		digest, part = format.AppendField(digest[:0], e.digest), format.AppendNumber(part[:0], &partType, int64(e.part))
		return append(dst, keyID, digest, part, stamp)
	}
	return portion{shard: at, count: len(entries), parts: parts}
}

// sendContested writes rows of which some have entries that name another partition. A row whose
// key another row holds for good is sent to that row, so that the shard skips it or raises the
// error. Where that depends on the rows before it, it goes by itself, as in an upsert.
func (b *Bulk) sendContested(t *bulkBatch, c claims) error {
	held, err := b.findHeld(t, c)
	if err != nil {
		return err
	}
	shared := sharedEntries(c.entries)
	run := contestedRun{Bulk: b, batch: t}
	first := map[entryName]*entry{}
	for from, to := 0, 0; from < len(c.entries); from = to {
		for to < len(c.entries) && c.owners[to] == c.owners[from] {
			to++
		}
		i, entries := c.owners[from], c.entries[from:to]
		taken := slices.IndexFunc(entries, func(e *entry) bool { return held[e] || first[e.name()] != nil })
		isShared := slices.ContainsFunc(entries, func(e *entry) bool { return shared[e.name()] })
		switch {
		case !t.resolvesConflicts() && taken >= 0:
			e := entries[taken]
			if twin := first[e.name()]; twin != nil {
				e.holder = twin.part
			}
			return run.fail(i, e)
		case t.resolvesConflicts() && (isShared || taken >= 0 && (t.Replace || !b.loading.lenient)):
			if err := run.sendAlone(i); err != nil {
				return err
			}
		case taken >= 0:
			t.redirect(&t.rows[i], entries[taken].holder)
		default:
			for _, e := range entries {
				if e.foreign() {
					run.stale = append(run.stale, e)
				}
				if isShared {
					first[e.name()] = e
				}
			}
		}
	}
	return run.sendUpTo(len(t.rows))
}

// sharedEntries returns the entries that several rows have, not all in the entry's own partition.
func sharedEntries(entries []*entry) map[entryName]bool {
	counts, shared := map[entryName]int{}, map[entryName]bool{}
	for _, e := range entries {
		counts[e.name()]++
	}
	for _, e := range entries {
		if e.foreign() && counts[e.name()] > 1 {
			shared[e.name()] = true
		}
	}
	return shared
}

// findHeld locks the rows that have the keys of foreign entries, and returns those entries.
func (b *Bulk) findHeld(t *bulkBatch, c claims) (map[*entry]bool, error) {
	held := map[*entry]bool{}
	for _, k := range b.Table.Keys {
		var entries []*entry
		var rows []*row
		for i, e := range c.entries {
			if e.key == k && e.foreign() {
				entries, rows = append(entries, e), append(rows, &t.rows[c.owners[i]])
			}
		}
		tuples, err := b.comparable(t, rows, k.Columns)
		if err != nil {
			return nil, err
		}
		found, err := b.lockHolders(k, entries, tuples)
		if err != nil {
			return nil, err
		}
		for i, e := range entries {
			held[e] = found[tuples[i].key()]
		}
	}
	return held, nil
}

// lockHolders returns the keys of the tuples that a row has.
func (b *Bulk) lockHolders(k *schema.Key, entries []*entry, tuples []tuple) (found map[string]bool, err error) {
	if len(entries) == 0 {
		return nil, nil
	}
	if !b.Table.RowSecurity && !k.NullsEqual {
		// An entry may be of a commit that has not yet reached the row's shard.
		return search{Writer: b.Writer, table: b.Table, columns: k.Columns, entries: b.hold, settles: true}.lock(distinct(tuples), false)
	}
	found = map[string]bool{}
	for i, e := range entries {
		h, err := b.findHolder(b.Table, k, e.cells, e.holder, e.home)
		if err != nil {
			return nil, err
		}
		found[tuples[i].key()] = h != nil
	}
	return found, nil
}

// contestedRun is the rows that wait to be sent together.
type contestedRun struct {
	*Bulk
	batch *bulkBatch
	from  int
	stale []*entry // their entries that no row has
}

func (r *contestedRun) sendUpTo(end int) error {
	rows, stale := r.batch.rows[r.from:end], r.stale
	r.from, r.stale = end, nil
	if err := r.send(r.batch, rows); err != nil {
		return err
	}
	childless, others, err := r.byChildren(stale)
	if err == nil {
		err = r.repointHeld(childless)
	}
	if err != nil {
		return err
	}
	return r.takeOver(others)
}

// byChildren tells apart the stale entries under which no child waits, which is nearly all.
func (b *Bulk) byChildren(stale []*entry) (childless, others []*entry, err error) {
	awaited := map[*entry]bool{}
	for _, child := range b.Table.Placement.Children {
		l, ok := child.Locator()
		entries := slices.DeleteFunc(slices.Clone(stale), func(e *entry) bool { return !ok || e.key != l.Key })
		if len(entries) == 0 {
			continue
		}
		tuples := make([]tuple, len(entries))
		for i, e := range entries {
			tuples[i] = pick(e.cells, l.Key.Columns)
		}
		found, err := search{Writer: b.Writer, table: child, columns: l.Columns, entries: b.hold, settles: true}.lock(tuples, false)
		if err != nil {
			return nil, nil, err
		}
		for i, e := range entries {
			awaited[e] = awaited[e] || child.RowSecurity || found[tuples[i].key()]
		}
	}
	for _, e := range stale {
		if awaited[e] {
			others = append(others, e)
		} else {
			childless = append(childless, e)
		}
	}
	return childless, others, nil
}

// repointHeld is repoint for many entries that the transaction has locked.
func (b *Bulk) repointHeld(entries []*entry) error {
	groups := map[partition.ID][]*entry{}
	for _, e := range entries {
		groups[e.part] = append(groups[e.part], e)
	}
	for part, group := range groups {
		err := byHome(group, false, func(home int, run []*entry) error {
			sql := b.on(home).SQL("UPDATE ", b.Dialect.Directory, " SET part = ").Int(int64(part)).SQL(" WHERE ")
			b.appendMatch(sql, run)
			_, err := b.Tx.Run(home, txn.Write, sql.Internal(), nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// fail sends the rows up to one whose key is taken, and that one to the row that has it.
func (r *contestedRun) fail(i int, e *entry) error {
	t := r.batch
	t.redirect(&t.rows[i], e.holder)
	if err := r.send(t, t.rows[r.from:i+1]); err != nil {
		return err
	}
	return &RowError{Line: t.lines[number(&t.rows[i])], Err: r.Dialect.Duplicate(r.Table, e.key, nil)} // a trigger has skipped it
}

// sendAlone sends the rows before one, and then that one as an upsert would.
func (r *contestedRun) sendAlone(i int) error {
	if err := r.sendUpTo(i); err != nil {
		return err
	}
	t := r.batch
	r.from = i + 1
	rows := t.rows[i : i+1]
	if _, err := r.comparable(t, []*row{&rows[0]}, t.columns); err != nil {
		return err
	}
	collisions, err := t.findCollisions(&rows[0])
	if err != nil {
		return err
	}
	before, resolve := r.result, t.upsert
	if t.Replace {
		resolve = t.replace
	}
	t.carrier = func(rows []row) (shard.Result, error) {
		r.result = shard.Result{}
		err := r.send(t, rows)
		return r.result, err
	}
	result, err := resolve(rows, collisions, nil)
	if t.Replace {
		result.Info.B = result.Rows - min(result.Rows, 1)
	}
	r.result = before
	r.result.Add(result)
	return err
}
