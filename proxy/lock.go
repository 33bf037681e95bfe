package proxy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/router"
)

var (
	notLocked     = sqlerr.Condition{Number: 1100, State: "HY000"}
	lockedForRead = sqlerr.Condition{Number: 1099, State: "HY000"}
)

// tableLocks is what a session has of MySQL's LOCK TABLES.
type tableLocks struct {
	// writable has a key for each table that is locked. It is nil while none is.
	writable map[lockedName]bool
	// onServer says that all are unlisted, and locked on the pinned connection.
	onServer bool
}

// lockedName is a table and its alias, each of which needs a lock of its own.
type lockedName struct{ table, label string }

// holdsOf returns the tables to hold while a plan runs.
func holdsOf(p *router.Plan, text *query.Text) []*schema.Table {
	kind := p.Tree.Kind
	switch {
	case !text.Syntax.MySQL || kind == query.Show:
		return p.Held
	case kind == query.Lock:
		return nil // it gives up its old locks before it waits
	}
	used := slices.Collect(maps.Values(p.Tables))
	var written []*schema.Table
	for _, mention := range p.Tree.Tables {
		if t := p.Tables[mention]; t != nil && (writes(p, mention) || p.Tree.Change != nil && p.Target == nil) {
			written = append(append(written, t), t.Reaches...)
		}
	}
	if kind == query.Call && p.Tree.Verb != "DO" || p.Writes && kind == query.Select {
		used, written = append(used, nil), append(written, nil) // a routine may do anything on the first shard
	}
	return append(cluster.Holds(used, written), p.Held...)
}

// writes reports whether a statement is sure to need a WRITE lock for one of its tables.
func writes(p *router.Plan, mention *query.Source) bool {
	switch tree := p.Tree; {
	case tree.Insert != nil:
		return mention == tree.Insert.Target
	case tree.Copy != nil:
		return tree.Copy.In && mention == tree.Copy.Table
	case tree.Change != nil:
		first := slices.IndexFunc(tree.Tables, func(m *query.Source) bool { return p.Target != nil && p.Tables[m] == p.Target })
		return len(tree.Tables) == 1 || first >= 0 && mention == tree.Tables[first]
	case tree.DDL != nil:
		return slices.Contains([]string{"ALTER", "DROP", "TRUNCATE"}, tree.DDL.Action)
	}
	return false
}

// lock runs LOCK TABLE.
func (f *frame) lock(out shard.Sink) (result shard.Result, err error) {
	p := f.plan
	if f.server.dialect.Blocks {
		result, err = f.tx.Run(0, txn.Lock, f.request(0), out)
		for at := 1; at < len(f.writes.Databases) && len(p.Listed) > 0 && err == nil; at++ {
			_, err = f.tx.Run(at, txn.Lock, f.request(at), nil)
		}
		return result, err
	}
	if err := cmp.Or(f.unlock(), f.commit()); err != nil {
		return result, err
	}
	if len(p.Listed) > 0 {
		return result, f.lockEverywhere()
	}
	if _, err := f.view.Hold(f.view.Catalog(), cluster.Holds([]*schema.Table{nil}, nil)); err != nil {
		return result, err
	}
	f.tx.Pin()
	if result, err = f.aside(0, out); err == nil {
		f.locks = tableLocks{writable: f.lockedNames(), onServer: true}
		f.view.Keep()
	}
	return result, err
}

func (f *frame) lockEverywhere() error {
	for {
		if err := f.vetLock(); err != nil {
			return err
		}
		var read, write []*schema.Table
		for mention, t := range f.plan.Tables {
			tables := append([]*schema.Table{t}, t.Reaches...)
			if f.locksForWrite(mention) {
				write = append(write, tables...)
			} else {
				read = append(read, tables...)
			}
		}
		locked, err := f.view.LockTables(f.plan.Catalog, read, write)
		if locked {
			f.locks = tableLocks{writable: f.lockedNames()}
		}
		if locked || err != nil {
			return err
		}
		if err := f.hold(nil); err != nil {
			return err
		}
	}
}

// vetLock lets the server check the statement's names and privileges, which it does before it waits.
func (f *frame) vetLock() error {
	return f.tx.With(0, txn.Read, func(c shard.Conn) error {
		defer c.Taint([]string{"lock_wait_timeout"})
		err := cmp.Or(c.Send(shard.Text("SET lock_wait_timeout = 0"), f.request(0), shard.Text("UNLOCK TABLES")), shard.Drain(c))
		if sqlerr.Is(err, sqlerr.LockTimeout) {
			return nil
		}
		return err
	})
}

func (f *frame) locksForWrite(mention *query.Source) bool {
	return !f.stmt.Text.Is(mention.Span.To, "READ")
}

func (f *frame) lockedNames() map[lockedName]bool {
	writable := map[lockedName]bool{}
	for _, mention := range f.plan.Tree.Tables {
		writable[lockedName{mention.Table.Name, mention.Label()}] = f.locksForWrite(mention)
	}
	return writable
}

// checkLocks keeps a session that has locked tables to those, with the server's errors.
func (f *frame) checkLocks() error {
	p := f.plan
	if f.locks.writable == nil || f.nested || p.Tree.Kind == query.Lock || p.Tree.Kind == query.Show {
		return nil
	}
	for _, mention := range p.Tree.Tables {
		if t := p.Tables[mention]; t == nil || t.Absent && p.Tree.DDL != nil {
			continue
		}
		switch writable, locked := f.locks.writable[lockedName{mention.Table.Name, mention.Label()}]; {
		case !locked:
			return sqlerr.New(notLocked, "Table '%s' was not locked with LOCK TABLES", mention.Label())
		case !writable && writes(p.Plan, mention):
			return sqlerr.New(lockedForRead, "Table '%s' was locked with a READ lock and can't be updated", mention.Label())
		}
	}
	return nil
}

// unlock ends MySQL's LOCK TABLES, which commits.
func (s *Session) unlock() error {
	if s.locks.writable == nil {
		return nil
	}
	defer s.dropLocks()
	err := s.commit()
	if s.locks.onServer {
		err = cmp.Or(err, s.tx.Aside(0, shard.Text("UNLOCK TABLES"), nil))
	}
	return err
}

// dropLocks gives up the session's table locks, once its transaction has ended.
func (s *Session) dropLocks() {
	s.locks = tableLocks{}
	s.view.UnlockTables()
}
