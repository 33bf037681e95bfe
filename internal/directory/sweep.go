package directory

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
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
		if err := w.sweep(t, k, unseen, settle); err != nil {
			return 0, err
		}
		for _, stale := range unseen {
			kept -= len(stale)
		}
	}
	return kept, nil
}

// sweep leaves in unseen the entries that no row needs, and deletes them.
//
// A child without an enforcing foreign key only locks its parent's entry, so a scan can miss it. Such
// entries are first condemned, by a negative stamp, which makes later children claim them. The
// earlier children are then looked for again.
func (w *Worker) sweep(t *schema.Table, k *schema.Key, unseen []map[string]entry, settle func() error) error {
	followers := layout.Followers(t, k)
	seeFollowers := func() error {
		for _, child := range followers {
			l, _ := child.Locator()
			if err := w.see(t, child, l.Columns, unseen); err != nil {
				return err
			}
		}
		return nil
	}
	if err := cmp.Or(w.see(t, t, k.Parts(), unseen), seeFollowers()); err != nil {
		return err
	}
	table := w.Dialect.Table("directory")
	if len(followers) > 0 && slices.ContainsFunc(unseen, func(stale map[string]entry) bool { return len(stale) > 0 }) {
		stamp := -1 - rand.Int64()
		if err := w.changeAll(k, unseen, fmt.Sprintf("UPDATE %s SET stamp = %d", table, stamp)); err != nil {
			return err
		}
		for _, stale := range unseen {
			for digest, e := range stale {
				stale[digest] = entry{e.part, stamp}
			}
		}
		// MariaDB drops a shared lock at PREPARE, which may come before the child's shard prepares.
		if err := cmp.Or(settle(), settle(), seeFollowers()); err != nil {
			return err
		}
	}
	return w.changeAll(k, unseen, "DELETE FROM "+table)
}

// see takes the entries of t that the rows of user need out of unseen.
func (w *Worker) see(t, user *schema.Table, columns []*schema.Column, unseen []map[string]entry) error {
	return w.scan(user, columns, func(b batch) error {
		for _, key := range b.keys(columns, true) {
			delete(unseen[w.home(t, key)], digestOf(key))
		}
		return nil
	})
}

func (w *Worker) changeAll(k *schema.Key, unseen []map[string]entry, verb string) error {
	for at, stale := range unseen {
		for digests := range slices.Chunk(slices.Sorted(maps.Keys(stale)), Batch/4) {
			if err := w.Shards.With(at, func(c shard.Conn) error { return w.change(c, k, digests, stale, verb) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// change applies an UPDATE or a DELETE to those of the entries that nobody has claimed since they
// were read, or is using. It never waits for a lock, so it cannot make a client's transaction the
// victim of a deadlock.
func (w *Worker) change(c shard.Conn, k *schema.Key, digests []string, stale map[string]entry, verb string) error {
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
			statements = append(statements, fmt.Sprintf("%s WHERE key_id = %d AND digest = %s", verb, k.Directory, w.literal(digest)))
		}
	}
	return shard.Exec(c, append(statements, "COMMIT")...)
}
