package cluster

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// runAtomically runs the statement in the client's transaction, or in one of its own. One that the
// server will not run in a transaction goes shard by shard.
func (d *definition) runAtomically(inBlock bool) error {
	if d.at(1, "OWNED") { // it also changes what a server's databases share: two branches would wait for each other
		switch servers, err := d.cluster.onePerServer(); {
		case err != nil:
			return err
		case len(servers) == len(d.cluster.Pools):
		case inBlock:
			return sqlerr.Refuse("Run it outside a transaction.", "%s OWNED cannot be atomic while two shards share a server", d.Action)
		default:
			return d.runOutside()
		}
	}
	if inBlock {
		if err := d.awaitRelatives(); err != nil {
			return err
		}
		return d.runInside()
	}
	if d.Concurrently && d.Object == "INDEX" && !d.isInert() && (d.isListed() || len(d.keyedTables()) > 0) {
		// The directory and the keys must change with the index, so writers wait as they would without it.
		at := d.index(d.text.All(), "CONCURRENTLY")
		d.stmt.Replace(query.Span{From: at, To: at + 1}, "")
	} else if d.Concurrently || d.is("VACUUM") {
		return d.runOutside()
	}
	err := d.view.transact(d.runInside)
	if sqlerr.Is(err, sqlerr.InTransaction) {
		return d.runOutside()
	}
	return err
}

// transact runs steps in a transaction that sees the latest commits, whatever the session's default.
func (v *View) transact(steps func() error) error {
	defer v.Release()
	v.tx.Begin(query.Transaction{Isolation: query.ReadCommitted})
	if err := steps(); err != nil {
		v.tx.Rollback()
		return err
	}
	return v.tx.Commit()
}

func (d *definition) runOutside() error {
	if err := d.runEverywhere(); err != nil || d.isInert() {
		return err
	}
	v := d.view
	return v.transact(func() error {
		base, err := v.lock()
		if err == nil {
			err = v.exclude(nil, nil)
		}
		if err != nil {
			return err
		}
		return v.revise(base, base.layout, layout.Options{Drops: true}, func(*snapshot) error { return nil }) // too late to refuse
	})
}

func (d *definition) runInside() error {
	switch {
	case d.isInert():
		return d.runEverywhere()
	case d.is("TRUNCATE"):
		return d.truncateInside()
	}
	v := d.view
	base, err := v.lock()
	if err != nil {
		return err
	}
	d.catalog = base.catalog
	if err := d.vet(); err != nil {
		return err
	}
	if err := v.exclude(d.excluded(), d.sequences()); err != nil {
		return err
	}
	if err := d.prepareKeys(v.hasRows); err != nil {
		return err
	}
	if err := d.runEverywhere(); err != nil {
		return err
	}
	v.temporaryMoved = v.temporaryMoved || len(v.temporary) > 0
	return v.revise(base, d.follow(base.layout), layout.Options{Drops: d.is("DROP"), Cascade: d.cascades()}, func(next *snapshot) error {
		if old := d.altered(); isListed(old) && exists(next.catalog.Tables[old.Name]) {
			if err := d.vetColumns(old, next.catalog.Tables[old.Name], v.hasRows); err != nil {
				return err
			}
		}
		if err := cmp.Or(d.vetBroken(base, next), base.refusal(next)); err != nil || d.altered() == nil {
			return err
		}
		return d.verifyKeys(v.worker(next.catalog), d.unverified(next, next.catalog.Tables[d.altered().Name]), v.hasRows)
	})
}

// awaitRelatives makes a transaction that starts by truncating a parent or a child wait for its turn
// at the layout. A parallel restore loads each table in one, and loads and schema changes of
// relatives would deadlock over the rows that they hand to each other.
func (d *definition) awaitRelatives() error {
	v := d.view
	if len(v.held)+len(v.closures) > 0 || !slices.ContainsFunc(d.truncated(), func(t *schema.Table) bool { return isListed(t) && len(family(t)) > 1 }) {
		return nil
	}
	return v.tx.With(0, txn.Write, func(conn shard.Conn) error { return shard.Exec(conn, d.cluster.atomic.LockSQL()) })
}

// truncateInside needs no turn at the layout, so that restores can load tables side by side.
func (d *definition) truncateInside() error {
	v := d.view
	for planned := (*schema.Catalog)(nil); planned != v.Catalog(); {
		planned, d.catalog = v.Catalog(), v.Catalog()
		if err := v.exclude(append(listedNames(d.truncated()), d.keyedTables()...), d.sequences()); err != nil {
			return err
		}
	}
	if err := d.prepareTruncate(); err != nil {
		return err
	}
	if err := d.runEverywhere(); err != nil {
		return err
	}
	return purge(v.worker(d.catalog), d.emptiedKeys())
}

func (v *View) adoptAtomically(file *config.Config, tables []schema.Name) error {
	return v.transact(func() error {
		base, err := v.lock()
		if err != nil {
			return err
		}
		next := base.layout.Clone()
		if err := next.Adopt(file); err != nil {
			return err
		}
		if err := v.exclude(tables, nil); err != nil {
			return err
		}
		return v.revise(base, next, layout.Options{Drops: true}, func(s *snapshot) error { return s.misfit(file) })
	})
}

// lock waits for the transaction's turn at the layout, and returns the version that it then sees.
func (v *View) lock() (base *snapshot, err error) {
	c := v.cluster
	err = v.tx.With(0, txn.Write, func(conn shard.Conn) error {
		if err := shard.Exec(conn, c.atomic.LockSQL()); err != nil {
			return err
		}
		st, err := c.store.mustState(conn)
		if base = v.snapshot().plain(); err != nil || base != nil && base.stamp == st.stamp {
			return err
		}
		catalog, err := c.store.ReadCatalog(conn)
		if err == nil {
			base, err = c.follow(st, catalog)
		}
		return err
	})
	return base, err
}

// revise reads the catalog back, and stores the layout and the directory that go with it. All of
// that is private to the transaction.
func (v *View) revise(base *snapshot, l *layout.Layout, o layout.Options, judge func(*snapshot) error) error {
	c := v.cluster
	o.HasRows = v.hasRows
	next, err := v.readBack(l, o)
	if err != nil {
		return err
	}
	// CASCADE and types reach tables that the statement does not name.
	if others := slices.DeleteFunc(base.touched(next), v.excludes); len(others) > 0 {
		if err := v.exclude(others, nil); err != nil {
			return err
		}
		if next, err = v.readBack(l, o); err != nil {
			return err
		}
	}
	if err := judge(next); err != nil {
		return err
	}
	worker := v.worker(next.catalog)
	retired, _ := base.layout.Retired(next.layout)
	if err := fill(worker, next.Outcome); err != nil {
		return err
	}
	if err := purge(worker, retired); err != nil {
		return err
	}
	if err := c.lift(worker.Shards, next.Lifted); err != nil {
		return err
	}
	next.catalog.Version, next.stamp = base.catalog.Version+1, newID()
	err = v.tx.With(0, txn.Write, func(conn shard.Conn) error {
		return c.atomic.Save(conn, c.secret, base.catalog.Version, next.stamp, next.layout.Encode())
	})
	if err == nil {
		v.private = append(v.private, next)
	}
	return err
}

func (v *View) readBack(l *layout.Layout, o layout.Options) (*snapshot, error) {
	var catalog *schema.Catalog
	err := v.tx.With(0, txn.Write, func(conn shard.Conn) (err error) {
		catalog, err = v.cluster.store.ReadCatalog(conn)
		return err
	})
	if err != nil {
		return nil, err
	}
	return v.cluster.resolve(catalog, l.Clone(), o)
}

func (v *View) worker(catalog *schema.Catalog) *directory.Worker {
	return v.cluster.worker(catalog, inside{v.tx, v.cluster.options.Codec})
}

// hasRows asks in the session's transaction, which must be able to see them all.
func (v *View) hasRows(t *schema.Table) (has bool, err error) {
	c, shards := v.cluster, inside{v.tx, v.cluster.options.Codec}
	shared := c.current.Load().plain()
	old := shared == nil || exists(shared.catalog.Tables[t.Name])
	if err := shards.With(0, func(conn shard.Conn) error { return c.atomic.Sees(conn, t, old) }); err != nil {
		return false, err
	}
	for at := 0; at < len(c.Pools) && !has && err == nil; at++ {
		has, err = c.hasRowsOn(shards, at, t)
	}
	return has, err
}
