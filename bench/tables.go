package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/localdb"
)

// table is a table that works use.
type table struct {
	name      string
	placement string // in shardway's configuration
	columns   string
}

const byHash = "{strategy: hash, key: id}"

var (
	events   = &table{"bench_event", byHash, "id bigint PRIMARY KEY, amount bigint NOT NULL, note varchar(60) NOT NULL"}
	orders   = &table{"bench_order", "{strategy: round_robin}", "id {identity} PRIMARY KEY, amount bigint NOT NULL, note varchar(60) NOT NULL"}
	members  = &table{"bench_member", byHash, "id bigint PRIMARY KEY, code bigint NOT NULL UNIQUE, note varchar(60) NOT NULL"}
	accounts = &table{"bench_account", byHash, "id bigint PRIMARY KEY, balance bigint NOT NULL, writes bigint NOT NULL, note varchar(60) NOT NULL"}
	sbtest   = &table{name: "sbtest1", placement: byHash} // sysbench makes it

	tables = []*table{events, orders, members, accounts, sbtest}
)

// create makes a table through a target, and fills it if works read it. It fails if there is such a
// table, and leaves that one alone.
func (b *bench) create(ctx context.Context, d *dialect, t *target, tab *table) error {
	if tab == sbtest {
		err := prepareStock(ctx, t.Endpoint, b.rows)
		if err == nil {
			t.tables = append(t.tables, tab)
		}
		return err
	}
	columns := strings.ReplaceAll(tab.columns, "{identity}", d.identity)
	statements := []string{fmt.Sprintf("CREATE TABLE %s (%s)", tab.name, columns)}
	if t.federation != nil {
		for _, store := range t.stores {
			if err := execute(ctx, store, statements...); err != nil {
				return err
			}
		}
		statements = t.federation.spread(tab.name, columns)
	}
	if err := execute(ctx, t.Endpoint, statements...); err != nil {
		return err
	}
	if t.tables = append(t.tables, tab); tab == accounts {
		return execute(ctx, t.Endpoint, fillAccounts(b.rows)...)
	}
	return nil
}

// fillAccounts returns the statements that insert the accounts 1 to n.
func fillAccounts(n int) (statements []string) {
	const batch = 1000
	for first := 1; first <= n; first += batch {
		var rows []string
		for id := first; id <= n && id < first+batch; id++ {
			rows = append(rows, fmt.Sprintf("(%d, 1000, 0, %s)", id, note))
		}
		statements = append(statements, "INSERT INTO bench_account (id, balance, writes, note) VALUES "+strings.Join(rows, ", "))
	}
	return statements
}

func execute(ctx context.Context, e localdb.Endpoint, statements ...string) error {
	db, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.120s: %w", statement, err)
		}
	}
	return nil
}

// count returns the present values of a work's tallies, added up over the databases that hold the rows.
func count(ctx context.Context, stores []localdb.Endpoint, w *work) ([]int64, error) {
	totals := make([]int64, len(w.tallies))
	for _, store := range stores {
		for i, t := range w.tallies {
			n, err := queryValue[int64](ctx, store, fmt.Sprintf("SELECT coalesce(%s, 0) FROM %s", t.aggregate, w.table.name))
			if err != nil {
				return nil, err
			}
			totals[i] += n
		}
	}
	return totals, nil
}

func queryValue[T any](ctx context.Context, e localdb.Endpoint, query string) (value T, err error) {
	db, err := e.Open()
	if err != nil {
		return value, err
	}
	defer func() { _ = db.Close() }()
	if err := db.QueryRowContext(ctx, query).Scan(&value); err != nil {
		return value, fmt.Errorf("%s: %w", query, err)
	}
	return value, nil
}

// verify checks that a work's tallies changed by exactly what the acknowledged transactions wrote.
func verify(w *work, before, after []int64, acknowledged int64) error {
	for i, t := range w.tallies {
		if got, want := after[i]-before[i], t.gain*acknowledged; got != want {
			return fmt.Errorf("%d transactions were acknowledged, so %s of %s should have changed by %d, but it changed by %d",
				acknowledged, t.aggregate, w.table.name, want, got)
		}
	}
	return nil
}
