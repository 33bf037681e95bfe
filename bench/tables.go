package main

import (
	"cmp"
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
	parent    *table
	// A table that starts with rows names their columns, and has the values of the i'th of n.
	filled   string
	row      func(i, n int) string
	mostRows int // 0 for as many as --rows says
}

const (
	byHash = "{strategy: hash, key: id}"
	inTurn = "{strategy: round_robin}"
)

var (
	events = &table{
		name: "bench_event", placement: byHash, columns: "id bigint PRIMARY KEY, amount bigint NOT NULL, note varchar(60) NOT NULL",
	}
	orders = &table{
		name: "bench_order", placement: inTurn, columns: "id {identity} PRIMARY KEY, amount bigint NOT NULL, note varchar(60) NOT NULL",
	}
	members = &table{
		name: "bench_member", placement: byHash, columns: "id bigint PRIMARY KEY, code bigint NOT NULL UNIQUE, note varchar(60) NOT NULL",
	}
	accounts = &table{
		name: "bench_account", placement: byHash,
		columns: "id bigint PRIMARY KEY, balance bigint NOT NULL, writes bigint NOT NULL, note varchar(60) NOT NULL",
		filled:  "id, balance, writes, note", row: func(i, _ int) string { return fmt.Sprintf("%d, 1000, 0, %s", i, note) },
	}
	sbtest = &table{name: "sbtest1", placement: byHash} // sysbench makes it

	tables = []*table{events, orders, members, accounts, sbtest, customers, payments, refunds, invoices, posts, purchases, items, profiles}
)

// atMost returns n, or a limit that is lower and not 0.
func atMost(limit, n int) int { return min(n, cmp.Or(limit, n)) }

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
	t.tables = append(t.tables, tab)
	return execute(ctx, t.Endpoint, tab.fill(atMost(tab.mostRows, b.rows))...)
}

// fill returns the statements that insert the rows 1 to n, if the table starts with any.
func (tab *table) fill(n int) (statements []string) {
	const batch = 1000
	for first := 1; first <= n && tab.row != nil; first += batch {
		statements = append(statements, insert(tab.name, tab.filled, min(batch, n-first+1), func(i int) string { return tab.row(first+i, n) }))
	}
	return statements
}

// insert returns one INSERT of n rows, which are numbered from 0.
func insert(name, columns string, n int, row func(i int) string) string {
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", name, columns, list(n, func(i int) string { return "(" + row(i) + ")" }))
}

// list returns the items 0 to n-1, with commas between.
func list(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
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
