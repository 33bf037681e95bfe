package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/localdb"
)

// finding is one figure of the footprint, as the report shows it.
type finding struct {
	what, shardway, direct, verdict string
}

const (
	idleClients, idleMegabytes   = 10_000, 300
	streamBytes, streamMegabytes = 1_000_000_000, 50
)

// measureFootprint measures how shardway's memory and time grow with what is asked of it.
func (b *bench) measureFootprint(ctx context.Context, d *dialect, r *rig) (all []finding, err error) {
	proxied, plain := r.targets[shardway], r.targets[direct]
	for _, need := range []struct {
		*target
		*table
	}{{proxied, accounts}, {proxied, events}, {plain, events}} {
		if err := b.provide(ctx, d, need.target, need.table); err != nil {
			return nil, need.explain(err)
		}
	}
	for _, part := range []func(context.Context, *dialect, *rig) ([]finding, error){b.memory, b.largeInserts, b.manyShards} {
		findings, err := part(ctx, d, r)
		if err != nil {
			return nil, fmt.Errorf("footprint: %w", err)
		}
		for _, f := range findings {
			b.say("  %s: %s", f.what, f.shardway)
		}
		all = append(all, findings...)
	}
	return all, nil
}

// memory puts each load on a new proxy, as a process keeps memory for a while after its use.
func (b *bench) memory(ctx context.Context, d *dialect, r *rig) (all []finding, err error) {
	type load struct {
		what  string
		limit float64
		run   func(e localdb.Endpoint) error
	}
	loads := []load{
		{thousands(idleClients) + " idle clients", idleMegabytes, func(e localdb.Endpoint) error { return idle(ctx, e, idleClients) }},
		{"a 1 GB result", streamMegabytes, func(e localdb.Endpoint) error { return stream(ctx, e, b.rows, streamBytes, "") }},
		{"a 1 GB result in order", streamMegabytes, func(e localdb.Endpoint) error { return stream(ctx, e, b.rows, streamBytes, " ORDER BY id") }},
	}
	if r.targets[shardway].Dialect == "postgres" {
		loads = append(loads,
			load{"a 1 GB cursor", streamMegabytes, func(e localdb.Endpoint) error { return fetch(ctx, e, b.rows, streamBytes, false) }},
			load{"a 1 GB cursor that is stored", streamMegabytes, func(e localdb.Endpoint) error { return fetch(ctx, e, b.rows, streamBytes, true) }})
	}
	for _, load := range loads {
		t := &target{Endpoint: r.targets[shardway].Endpoint, stores: r.targets[shardway].stores}
		if err := b.startShardway(ctx, d, t, r.servers[1:3]); err != nil {
			return nil, err
		}
		stopWatching := watch(t.proxy)
		if err = load.run(t.Endpoint); err != nil {
			err = fmt.Errorf("%s: %w", load.what, t.explain(err))
		}
		_, peak := stopWatching().last(0)
		t.proxy.Close()
		if err != nil {
			return nil, err
		}
		if peak == 0 {
			return nil, errors.New("measuring memory needs Linux's /proc")
		}
		megabytes := float64(peak) / 1e6
		all = append(all, finding{
			what: "Peak memory with " + load.what + ", MB", shardway: threeDigits(megabytes),
			verdict: held(fmt.Sprint("under ", load.limit), megabytes < load.limit),
		})
	}
	return all, nil
}

// idle logs n clients in, each of which reads a row, and then keeps them all connected for a moment.
func idle(ctx context.Context, e localdb.Endpoint, n int) error {
	// Go raises the soft limit to the hard one, here and in shardway.
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	if need := uint64(n) + 500; files.Cur < need {
		return fmt.Errorf("a process may open only %d files: raise the hard limit (ulimit -Hn) to %d", files.Cur, need)
	}
	db, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	conns := make([]*sql.Conn, n)
	defer func() {
		for _, conn := range conns {
			if conn != nil {
				_ = conn.Close()
			}
		}
	}()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range conns {
		group.Go(func() (err error) {
			if conns[i], err = db.Conn(ctx); err != nil {
				return err
			}
			return conns[i].QueryRowContext(ctx, fmt.Sprint("SELECT note FROM bench_account WHERE id = ", i%2+1)).Scan(new(string))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	time.Sleep(time.Second)
	return nil
}

// stream reads the first n accounts as a result of at least size bytes. It stalls after the first
// row, so that a proxy which reads ahead without limit shows it.
func stream(ctx context.Context, e localdb.Endpoint, n, size int, order string) error {
	db, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	width := len(note) - len("''")
	copies := size/n/width + 1
	rows, err := db.QueryContext(ctx, fmt.Sprintf("SELECT id, repeat(note, %d) FROM bench_account WHERE id <= %d%s", copies, n, order))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	got := 0
	for rows.Next() {
		var id, value sql.RawBytes
		if err := rows.Scan(&id, &value); err != nil {
			return err
		}
		if got == 0 {
			time.Sleep(time.Second)
		}
		got += len(value)
	}
	if want := n * copies * width; rows.Err() == nil && got != want {
		return fmt.Errorf("the result has %d bytes instead of %d", got, want)
	}
	return rows.Err()
}
