package directory

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Sweep deletes the entries of a key that no row of t, and no key-affinity descendant, needs. It
// holds at most limit entries in memory, and scans the tables once for each such portion. settle
// waits for the commits that are under way: an entry that was seen then has its row. Sweep returns
// how many entries are in use.
func (w *Worker) Sweep(t *schema.Table, k *schema.Key, limit int, settle func() error) (kept int, err error) {
	var at int
	after := "1 = 1"
	for at < len(w.Catalog.Shards) {
		unseen := make([]map[string]entry, len(w.Catalog.Shards))
		for room := limit; room > 0 && at < len(unseen); {
			page := map[string]entry{}
			err := w.Shards.With(at, func(c shard.Conn) error {
				last, err := w.read(c, k, fmt.Sprintf("%s ORDER BY digest LIMIT %d", after, room), page)
				after = "digest > " + w.literal(last)
				return err
			})
			if err != nil {
				return 0, err
			}
			unseen[at], kept = page, kept+len(page)
			if room -= len(page); room > 0 {
				at, after = at+1, "1 = 1"
			}
		}
		if err := settle(); err != nil {
			return 0, err
		}
		if err := w.sweep(t, k, unseen); err != nil {
			return 0, err
		}
		for _, stale := range unseen {
			kept -= len(stale)
		}
	}
	return kept, nil
}

func (w *Worker) sweep(t *schema.Table, k *schema.Key, unseen []map[string]entry) error {
	see := func(user *schema.Table, columns []*schema.Column) error {
		return w.scan(user, columns, func(b batch) error {
			for _, key := range b.keys(columns, true) {
				delete(unseen[w.home(t, key)], digestOf(key))
			}
			return nil
		})
	}
	if err := see(t, k.Columns); err != nil {
		return err
	}
	for _, child := range layout.Followers(t, k) {
		l, _ := child.Locator()
		if err := see(child, l.Columns); err != nil {
			return err
		}
	}
	for at, stale := range unseen {
		for digests := range slices.Chunk(slices.Sorted(maps.Keys(stale)), Batch/4) {
			if err := w.Shards.With(at, func(c shard.Conn) error { return w.remove(c, k, digests, stale) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove deletes those of the entries that nobody has claimed since they were read, or is claiming.
// It never waits for a lock, so it cannot make a client's transaction the victim of a deadlock.
func (w *Worker) remove(c shard.Conn, k *schema.Key, digests []string, stale map[string]entry) error {
	if err := shard.Exec(c, w.Dialect.Begin()...); err != nil {
		return err
	}
	locked := map[string]entry{}
	if _, err := w.read(c, k, w.among(digests)+" FOR UPDATE SKIP LOCKED", locked); err != nil {
		return err
	}
	var statements []string
	for digest, e := range locked {
		if e == stale[digest] {
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE key_id = %d AND digest = %s",
				w.Dialect.Table("directory"), k.Directory, w.literal(digest)))
		}
	}
	return shard.Exec(c, append(statements, "COMMIT")...)
}
