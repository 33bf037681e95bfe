package demo

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/shardway/shardway/internal/localdb"
)

// tour is what the user watches.
func (d *demo) tour(ctx context.Context) error {
	if err := d.proxy.Await(ctx); err != nil {
		return fmt.Errorf("connecting to the proxy: %w", err)
	}
	db, err := d.proxy.Open()
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	for _, step := range []func(context.Context, *sql.DB) error{d.fill, d.showShards, d.showAnswers, d.showRoutes} {
		if err := step(ctx, db); err != nil {
			return err
		}
	}
	return nil
}

// listings name each table's rows, in a query for one shard.
var listings = []struct{ table, placed, query string }{
	{"country", "on every shard", "SELECT code FROM country ORDER BY code"},
	{"customer", "in turn", "SELECT concat(id, ':', name) FROM customer ORDER BY id"},
	{"orders", "with their customer", "SELECT id FROM orders ORDER BY id"},
	{"line", "with their order", "SELECT concat(order_id, ':', sku) FROM line ORDER BY id"},
	{"stock", "by hash of sku", "SELECT sku FROM stock ORDER BY sku"},
}

func (d *demo) showShards(ctx context.Context, _ *sql.DB) error {
	table := [][]string{{"table", "placed"}}
	for _, l := range listings {
		table = append(table, []string{l.table, l.placed})
	}
	for i, shard := range d.shards {
		cells, err := list(ctx, shard)
		if err != nil {
			return err
		}
		for row, cell := range append([]string{"shard " + shardNames[i]}, cells...) {
			table[row] = append(table[row], cell)
		}
	}
	d.say("\nAn ordinary %s driver made five tables and filled them through the proxy.", d.product)
	d.say("This is where the rows went, read from the servers themselves:\n")
	d.print("  ", table)
	return nil
}

// list returns a shard's rows, as one text for each of the listings.
func list(ctx context.Context, shard localdb.Endpoint) (cells []string, err error) {
	db, err := shard.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = db.Close() }()
	for _, l := range listings {
		rows, err := read(ctx, db, l.query)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, row := range rows[1:] {
			names = append(names, row[0])
		}
		cells = append(cells, strings.Join(names, " "))
	}
	return cells, nil
}

const report = `SELECT c.name, c.credit, sum(l.quantity) AS items
  FROM customer c JOIN orders o ON o.customer_id = c.id JOIN line l ON l.order_id = o.id
  GROUP BY c.name, c.credit ORDER BY c.name`

func (d *demo) showAnswers(ctx context.Context, db *sql.DB) error {
	if err := give(ctx, db); err != nil {
		return err
	}
	rows, err := read(ctx, db, report)
	if err != nil {
		return err
	}
	d.say("\nA transaction over both shards is atomic, and a query over both has one answer:\n")
	d.say("  BEGIN;\n  %s;\n  COMMIT;\n  %s;\n", strings.Join(gift, ";\n  "), report)
	d.print("    ", rows)
	return nil
}

var explained = []string{
	"SELECT * FROM orders WHERE customer_id = 2",
	"UPDATE stock SET quantity = 39 WHERE sku = 'tea'",
	"SELECT count(*) FROM line",
}

func (d *demo) showRoutes(ctx context.Context, db *sql.DB) error {
	d.say("\nAsk where a statement would go, and why:")
	for _, statement := range explained {
		rows, err := read(ctx, db, "EXPLAIN ROUTE "+statement)
		if err != nil {
			return err
		}
		d.say("\n  EXPLAIN ROUTE %s;", statement)
		d.print("    ", rows)
	}
	return nil
}

// read returns the column names of a query's result, and then its rows.
func read(ctx context.Context, db *sql.DB, query string) (table [][]string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", query, err)
		}
	}()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	table = append(table, names)
	for rows.Next() {
		row, targets := make([]string, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		table = append(table, row)
	}
	return table, rows.Err()
}

// print lines up the columns of a table.
func (d *demo) print(indent string, table [][]string) {
	w := tabwriter.NewWriter(d.Out, 0, 0, 3, ' ', 0)
	for _, row := range table {
		_, _ = fmt.Fprintln(w, indent+strings.Join(row, "\t"))
	}
	_ = w.Flush()
}
