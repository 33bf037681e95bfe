package write

import (
	"math/rand/v2"
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// claims is the directory entries of a batch, in the order of their rows.
type claims struct {
	entries []*entry
	owners  []int // by entry: its row
	// made is all that any batch has needed, of which this one has taken used.
	made []*entry
	used int
}

func (c *claims) room() *entry {
	if c.used == len(c.made) {
		c.made = append(c.made, new(entry))
	}
	c.used++
	return c.made[c.used-1]
}

// sendClaimed writes the rows of a table that has directory entries.
func (b *Bulk) sendClaimed(t *bulkBatch) error {
	c := claims{entries: b.claims.entries[:0], owners: b.claims.owners[:0], made: b.claims.made}
	for i := range t.rows {
		r := &t.rows[i]
		for c.entries = t.appendEntriesIn(c.room, c.entries, b.Table, r.cells, r.part, nil); len(c.owners) < len(c.entries); {
			c.owners = append(c.owners, i)
		}
	}
	b.claims = c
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
	format := b.Dialect.Bulk.Binary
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
// error, unless it replaces it. Where that depends on the rows before it, it goes by itself, as in an upsert.
func (b *Bulk) sendContested(t *bulkBatch, c claims) error {
	if err := refuseAssumed(b.Table); err != nil && t.resolvesConflicts() {
		return err
	}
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
		case t.resolvesConflicts() && (isShared || taken >= 0 && !b.loading.lenient):
			if err := run.sendAlone(i); err != nil {
				return err
			}
		case taken >= 0 && !t.Replace:
			t.redirect(&t.rows[i], entries[taken].holder)
		default:
			for _, e := range entries {
				if e.foreign() {
					run.stale = append(run.stale, e)
				}
				if held[e] {
					run.replaced = append(run.replaced, e)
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
		tuples, err := b.comparable(t, rows, k.Parts())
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
		return search{Writer: b.Writer, table: b.Table, columns: k.Parts(), entries: b.hold, settles: true}.lock(distinct(tuples), false)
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
