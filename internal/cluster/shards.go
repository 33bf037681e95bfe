package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/directory"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// with lends f a connection of shardway's own login.
func (c *Cluster) with(at int, f func(shard.Conn) error) error { return Borrow(c.life, c.Pools[at], f) }

// Borrow lends f a connection that is closed if ctx ends.
func Borrow(ctx context.Context, pool *shard.Pool, f func(shard.Conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, err := pool.Get(ctx, shard.Login{}, nil)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, conn.Close)
	err = f(conn)
	if !stop() {
		pool.Discard(conn)
		return ctx.Err()
	}
	if conn.Broken() {
		err = pool.Lost(err)
	}
	pool.Put(shard.Login{}, conn)
	return err
}

// Settle waits for the commits that are under way on every shard.
func (c *Cluster) Settle(ctx context.Context) error {
	for at := range c.Pools {
		if err := c.Manager.Settle(ctx, at); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) worker(catalog *schema.Catalog, shards directory.Shards) *directory.Worker {
	o := c.options
	return &directory.Worker{Catalog: catalog, Shards: shards, Dialect: o.Dialect, Keys: o.Keys, Codec: o.Codec, Syntax: c.syntax}
}

// outside reaches the shards with shardway's own login, outside any transaction.
type outside struct {
	cluster *Cluster
	ctx     context.Context
}

func (c *Cluster) outside() outside { return outside{c, c.life} }

func (o outside) With(at int, f func(shard.Conn) error) error {
	return Borrow(o.ctx, o.cluster.Pools[at], f)
}

func (o outside) Scan(at int, sql string, each func([][][]byte) error) error {
	return o.With(at, func(conn shard.Conn) error {
		if err := conn.Send(shard.Text(sql)); err != nil {
			return err
		}
		rows := shard.Rows{Codec: o.cluster.options.Codec}
		for {
			event, err := conn.Next()
			switch {
			case err != nil:
			case event.Kind == shard.HeaderEvent:
				err = rows.Header(event.Data)
			case event.Kind == shard.RowEvent:
				err = rows.Row(event.Data)
			}
			done := event.Kind == shard.DoneEvent
			if n := len(rows.Values); err == nil && (n == directory.Batch || done && n > 0) {
				err, rows.Values = each(rows.Values), nil
			}
			if err != nil || done {
				return err
			}
		}
	})
}

// hasRows reports whether a table has a row on any shard. Unless it is being created, every shard
// must have the table.
func (o outside) hasRows(t *schema.Table, creating bool) (bool, error) {
	var lacking error
	for at, pool := range o.cluster.Pools {
		has, err := o.cluster.hasRowsOn(o, at, t)
		switch {
		case o.cluster.store.Lacks(err):
			lacking = sqlerr.Refuse("Drop it where it exists, and create it through shardway.",
				"listed table %q is missing on shard %q", t.Label, pool.Name)
		case has || err != nil:
			return has, err
		}
	}
	if creating {
		return false, nil
	}
	return false, lacking
}

// hasRows is outside.hasRows for a table that every shard must have.
func (c *Cluster) hasRows(t *schema.Table) (bool, error) { return c.outside().hasRows(t, false) }

func (c *Cluster) hasRowsOn(shards directory.Shards, at int, t *schema.Table) (has bool, err error) {
	err = shards.With(at, func(conn shard.Conn) error {
		rows, err := c.store.query(conn, "SELECT 1 FROM %s LIMIT 1", t.SQL)
		has = len(rows) > 0
		return err
	})
	return has, err
}

// snapshots reaches the shards as they all were at one moment.
type snapshots struct {
	tx    *txn.Session
	codec shard.Codec
}

func (c *Cluster) atOneMoment(ctx context.Context, read func(directory.Shards) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	tx := c.Manager.Open(shard.Login{}, c.defaults)
	defer tx.Close()
	defer context.AfterFunc(ctx, tx.Cancel)()
	return tx.AtOneMoment(func(m *txn.Moment) error {
		return m.Read(func() error { return read(snapshots{tx, c.options.Codec}) })
	})
}

func (s snapshots) With(at int, f func(shard.Conn) error) error { return s.tx.With(at, txn.Read, f) }

// Scan reads the whole result first, since each needs the same connection.
func (s snapshots) Scan(at int, sql string, each func([][][]byte) error) error {
	result := storedRows{Rows: shard.Rows{Codec: s.codec}}
	defer result.store.Close()
	err := s.With(at, func(conn shard.Conn) (err error) {
		if err = conn.Send(shard.Text(sql)); err == nil {
			_, err = shard.Relay(conn, &result)
		}
		return err
	})
	for n := int64(1); err == nil && n <= result.store.Len(); n++ {
		if err = result.decode(n - 1); err == nil && (n%directory.Batch == 0 || n == result.store.Len()) {
			err, result.Values = each(result.Values), nil
		}
	}
	return err
}

// storedRows is a sink that keeps rows in bounded memory, until they are decoded.
type storedRows struct {
	shard.Rows
	store rowstore.Store
}

func (r *storedRows) Row(row []byte) error { return r.store.Add(row) }

func (r *storedRows) decode(n int64) error {
	row, err := r.store.Row(n)
	if err != nil {
		return err
	}
	return r.Rows.Row(row)
}

// inside reaches the shards in a session's transaction.
type inside struct {
	tx    *txn.Session
	codec shard.Codec
}

func (in inside) With(at int, f func(shard.Conn) error) error { return in.tx.With(at, txn.Write, f) }

// Scan uses a cursor, which leaves the branch free between batches.
func (in inside) Scan(at int, sql string, each func([][][]byte) error) error {
	var rows [][][]byte
	run := func(sql string) error {
		return in.With(at, func(conn shard.Conn) (err error) {
			rows, err = shard.Query(conn, in.codec, sql)
			return err
		})
	}
	err := run("DECLARE shardway_scan NO SCROLL CURSOR FOR " + sql)
	for err == nil {
		if err = run(fmt.Sprintf("FETCH %d FROM shardway_scan", directory.Batch)); err != nil {
			break
		}
		if len(rows) == 0 {
			return run("CLOSE shardway_scan")
		}
		err = each(rows)
	}
	return err
}

// onePerServer returns the first of the shards of each server.
func (c *Cluster) onePerServer() (shards []int, err error) {
	var servers []string
	for at := range c.Pools {
		err := c.with(at, func(conn shard.Conn) error {
			rows, err := c.store.query(conn, "%s", c.store.ServerSQL())
			if err == nil && !slices.Contains(servers, rows[0].Text(0)) {
				shards, servers = append(shards, at), append(servers, rows[0].Text(0))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return shards, nil
}

// fill writes the directory entries that a resolution calls for.
func fill(w *directory.Worker, o *layout.Outcome) error {
	for _, f := range o.Fill {
		if err := w.Fill(f.Table, f.Keys); err != nil {
			return err
		}
	}
	for _, r := range o.Reclaim {
		if err := w.Reclaim(r.Table, r.Former); err != nil {
			return err
		}
	}
	return nil
}

func purge(w *directory.Worker, keys []int32) error {
	for _, key := range keys {
		if err := w.Purge(key); err != nil {
			return err
		}
	}
	return nil
}
