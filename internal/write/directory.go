package write

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// maxEntries is how many directory entries one statement names.
const maxEntries = 2000

func hasDirectory(t *schema.Table) bool {
	return slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return k.Directory != 0 })
}

// entry is a directory entry that the writer reads or claims.
type entry struct {
	table  *schema.Table
	key    *schema.Key
	digest []byte
	home   int // the shard that holds it
	// part is the partition to claim it for, and cells the row that has the key.
	part  partition.ID
	cells []cell
	// holder is the partition that it named before, if it existed.
	holder  partition.ID
	existed bool
	// condemned says that the sweep will delete it, unless it is claimed again.
	condemned bool
}

func newEntry(catalog *schema.Catalog, t *schema.Table, k *schema.Key, key value.Key) *entry {
	return new(entry).reset(catalog, t, k, key)
}

// reset makes e the entry of a key. It keeps the room of its digest.
func (e *entry) reset(catalog *schema.Catalog, t *schema.Table, k *schema.Key, key value.Key) *entry {
	home := t.Placement.Range.Home(key)
	*e = entry{table: t, key: k, digest: partition.AppendDigest(e.digest[:0], key), home: catalog.Shard(home), part: home}
	return e
}

// appendEntries appends the entries of a row in a partition, for the keys that want accepts.
func (w *Writer) appendEntries(dst []*entry, t *schema.Table, cells []cell, part partition.ID, want func(*schema.Key) bool) []*entry {
	return w.appendEntriesIn(func() *entry { return new(entry) }, dst, t, cells, part, want)
}

// appendEntriesIn is appendEntries, with each entry in the memory that room gives.
func (w *Writer) appendEntriesIn(room func() *entry, dst []*entry, t *schema.Table, cells []cell, part partition.ID, want func(*schema.Key) bool) []*entry {
	for _, k := range t.Keys {
		if k.Directory == 0 || want != nil && !want(k) {
			continue
		}
		if key := joinKeys(cells, k.Parts()); k.Covers(key) {
			e := room().reset(w.plan.Catalog, t, k, key)
			e.part, e.cells = part, cells
			dst = append(dst, e)
		}
	}
	return dst
}

// foreign reports whether the entry was another partition's.
func (e *entry) foreign() bool { return e.existed && e.holder != e.part }

type entryName struct {
	key    *schema.Key
	digest string
}

func (e *entry) name() entryName { return entryName{e.key, string(e.digest)} }

func compareEntries(a, b *entry) int {
	return cmp.Or(a.home-b.home, int(a.key.Directory-b.key.Directory), bytes.Compare(a.digest, b.digest))
}

// byHome calls f for runs of distinct entries that one shard holds, in an order that all writers
// share, so that they do not deadlock. Equal entries then get what f learnt of the first; if f
// created that one, they see it as existing.
func byHome(entries []*entry, creates bool, f func(home int, run []*entry) error) error {
	sorted := slices.Clone(entries)
	slices.SortStableFunc(sorted, compareEntries)
	distinct := slices.CompactFunc(slices.Clone(sorted), func(a, b *entry) bool { return compareEntries(a, b) == 0 })
	for rest := distinct; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxEntries) && rest[n].home == rest[0].home {
			n++
		}
		if err := f(rest[0].home, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	for i := 1; i < len(sorted); i++ {
		if first, e := sorted[i-1], sorted[i]; compareEntries(first, e) == 0 {
			e.holder, e.existed = first.holder, first.existed
			if creates && !first.existed {
				e.holder, e.existed = first.part, true
			}
		}
	}
	return nil
}

// appendMatch appends a condition that finds sorted entries.
func (s *Session) appendMatch(b *rewrite.Builder, run []*entry) {
	for i, e := range run {
		switch {
		case i == 0:
			b.SQL("(key_id = ").Int(int64(e.key.Directory)).SQL(" AND digest IN (")
		case e.key != run[i-1].key:
			b.SQL(") OR key_id = ").Int(int64(e.key.Directory)).SQL(" AND digest IN (")
		default:
			b.SQL(", ")
		}
		if len(run) == 1 && s.Dialect.DigestType != 0 { // the shard then plans it once
			b.Param(shard.Param{Type: s.Dialect.DigestType, Binary: true, Data: e.digest})
		} else {
			b.Bytes(e.digest)
		}
	}
	b.SQL("))")
}

// readEntries fills in the holders of a run of entries, by a query that it gives to send.
func (s *Session) readEntries(b *rewrite.Builder, run []*entry, lock string, send func(*shard.Request, shard.Sink) error) error {
	b.SQL("SELECT key_id, ", s.Dialect.HexDigest, ", part, stamp FROM ", s.Dialect.Directory, " WHERE ")
	s.appendMatch(b, run)
	rows := shard.Rows{Codec: s.Codec}
	if err := send(b.SQL(s.unlimited(), " ", lock).Internal(), &rows); err != nil {
		return err
	}
	for _, row := range rows.Values {
		id, errID := strconv.Atoi(string(row[0]))
		digest, errDigest := hex.AppendDecode(nil, row[1])
		part, errPart := strconv.Atoi(string(row[2]))
		if err := errors.Join(errID, errDigest, errPart); err != nil {
			return fmt.Errorf("reading the directory: %w", err)
		}
		probe := &entry{home: run[0].home, key: &schema.Key{Directory: int32(id)}, digest: digest}
		if at, found := slices.BinarySearchFunc(run, probe, compareEntries); found {
			run[at].holder, run[at].existed = partition.ID(part), true
			run[at].condemned = row[3][0] == '-'
		}
	}
	return nil
}

// peek reads entries without locking them.
func (w *Writer) peek(entries []*entry) error {
	return byHome(entries, false, func(home int, run []*entry) error {
		return w.readEntries(w.on(home), run, "", func(r *shard.Request, sink shard.Sink) error {
			pick, keys := w.pickEntries(run)
			return w.Host.PeekKey(home, r, pick, keys, sink)
		})
	})
}

// maxPickedEntries is the most entries that one lookup brings to a merged one.
const maxPickedEntries = 100

// pickEntries returns the shape and the keys of a query for a few entries of one key, or nil.
func (w *Writer) pickEntries(run []*entry) (*lane.Pick, []lane.RowKey) {
	id, d := run[0].key.Directory, &w.Dialect
	if len(run) > maxPickedEntries || run[len(run)-1].key.Directory != id || w.Tx.Settings().SelectLimit {
		return nil, nil
	}
	pick, known := w.picks.Load(id)
	if !known {
		head := fmt.Sprintf("SELECT key_id, %s, part, stamp, LOWER(%[1]s) FROM %s WHERE key_id = %d AND ", d.HexDigest, d.Directory, id)
		pick, _ = w.picks.LoadOrStore(id, &lane.Pick{Head: []string{head}, Column: "digest", Binary: true})
	}
	keys := make([]lane.RowKey, len(run))
	for i, e := range run {
		keys[i] = lane.RowKey{Text: hex.AppendEncode(nil, e.digest), Shard: lane.AnyShard}
	}
	return pick.(*lane.Pick), keys
}

// lock reads a run of entries, and locks them.
func (w *Writer) lock(home int, run []*entry, how string) error {
	return w.readEntries(w.on(home), run, how, func(r *shard.Request, sink shard.Sink) error {
		_, err := w.Tx.Run(home, txn.Lock, r, sink)
		return err
	})
}

// hold reads entries, and keeps them as they are until the transaction ends.
func (w *Writer) hold(entries []*entry) error {
	return byHome(entries, false, func(home int, run []*entry) error { return w.lock(home, run, w.Dialect.EntryLock) })
}

// holdOfRows is hold for the entries of rows that exist. The commit that brought such a row may not
// yet have created its entry.
func (w *Writer) holdOfRows(entries []*entry) error {
	return byHome(entries, false, func(home int, run []*entry) error {
		if err := w.lock(home, run, w.Dialect.EntryLock); err != nil || !slices.ContainsFunc(run, func(e *entry) bool { return !e.existed }) {
			return err
		}
		if err := w.awaitCommits(home); err != nil {
			return err
		}
		return w.lock(home, run, w.Dialect.EntryLock)
	})
}

// Found is what a Lookup learnt of one key.
type Found struct {
	Partition partition.ID // the entry's, or else the key's home
	Home      int          // the shard that was asked
	Exists    bool
}

// Lookup reads the directory entries of keys, and calls take for each in turn.
func (w *Writer) Lookup(catalog *schema.Catalog, l schema.Locator, keys []value.Key, take func(Found)) error {
	entries := make([]*entry, len(keys))
	for i, key := range keys {
		entries[i] = newEntry(catalog, l.Table, l.Key, key)
	}
	if err := w.peek(entries); err != nil {
		return err
	}
	for _, e := range entries {
		take(Found{e.location(), e.home, e.existed})
	}
	return nil
}

// location returns the partition that an entry names, now that it was read or claimed.
func (e *entry) location() partition.ID {
	if e.existed {
		return e.holder
	}
	return e.part
}

// claim creates the entries that do not exist, and locks all. It leaves the others' partitions as
// they are, in holder.
func (w *Writer) claim(entries []*entry) error {
	return byHome(entries, true, func(home int, run []*entry) error {
		result, err := w.putEntries(home, run, w.Dialect.Claim)
		if err != nil || result.Rows == uint64(len(run)) {
			return err
		}
		if w.Dialect.Seize != w.Dialect.Claim {
			if _, err := w.putEntries(home, run, w.Dialect.Seize); err != nil {
				return err
			}
		}
		return w.lock(home, run, "FOR UPDATE")
	})
}

func (w *Writer) putEntries(home int, run []*entry, onConflict string) (shard.Result, error) {
	b, stamp := w.on(home), rand.Int64()
	b.SQL("INSERT INTO ", w.Dialect.Directory, " (key_id, digest, part, stamp) VALUES ")
	for i, e := range run {
		w.forgetOwn(e.key)
		b.Comma(i).SQL("(").Int(int64(e.key.Directory)).SQL(", ")
		if len(run) > 1 || w.Dialect.DigestType == 0 {
			b.Bytes(e.digest).SQL(", ").Int(int64(e.part)).SQL(", ").Int(stamp).SQL(")")
			continue
		}
		b.Param(shard.Param{Type: w.Dialect.DigestType, Binary: true, Data: e.digest}) // the shard then plans it once
		for _, n := range [...]int64{int64(e.part), stamp} {
			b.SQL(", ").Value(0, func(dst []byte) []byte { return strconv.AppendInt(dst, n, 10) })
		}
		b.SQL(")")
	}
	return w.Tx.Run(home, txn.Write, b.SQL(" ", onConflict).Internal(), nil)
}

// repoint makes those of the entries that name one partition name another.
func (w *Writer) repoint(entries []*entry, way leg) error {
	for _, e := range entries {
		w.forgetOwn(e.key)
	}
	return byHome(entries, false, func(home int, run []*entry) error {
		b := w.on(home).SQL("UPDATE ", w.Dialect.Directory, " SET part = ").Int(int64(way.to))
		b.SQL(", stamp = ").Int(rand.Int64()).SQL(" WHERE part = ").Int(int64(way.from)).SQL(" AND ")
		w.appendMatch(b, run)
		result, err := w.Tx.Run(home, txn.Write, b.Internal(), nil)
		if err != nil || result.Rows == uint64(len(run)) {
			return err
		}
		// The commit that brought a row may not yet have reached its entry.
		if err := w.awaitCommits(home); err != nil {
			return err
		}
		_, err = w.Tx.Run(home, txn.Write, b.Internal(), nil)
		return err
	})
}

// reassign makes entries name their part, whatever they name now.
func (w *Writer) reassign(entries []*entry) error {
	return byHome(entries, false, func(home int, run []*entry) error {
		_, err := w.putEntries(home, run, w.Dialect.Reassign)
		return err
	})
}
