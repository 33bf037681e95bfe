package main

import "fmt"

var (
	customers = &table{
		name: "bench_customer", placement: inTurn,
		columns: "id {identity} PRIMARY KEY, writes bigint NOT NULL, note varchar(60) NOT NULL",
		filled:  "id, writes, note", row: func(i, _ int) string { return fmt.Sprintf("%d, 0, %s", i, note) },
	}
	// These start with rows too, so that their ids are past those of a new table.
	payments = customersChild("bench_payment", "")
	refunds  = customersChild("bench_refund", " DEFERRABLE INITIALLY DEFERRED")
	// An invoice's id was supplied, so it says nothing of its shard.
	invoices = &table{
		name: "bench_invoice", placement: payments.placement, columns: payments.columns, parent: customers,
		filled: "id, customer_id, note", row: func(i, n int) string { return fmt.Sprintf("%d, %d, %s", i, scatter(i, n), note) },
	}
	posts = &table{
		name: "bench_post", placement: inTurn,
		columns: "id {identity} PRIMARY KEY, amount bigint NOT NULL, note varchar(60) NOT NULL, created timestamp NOT NULL DEFAULT now()",
	}
)

// customersChild returns a key-affinity table with a generated id and a foreign key.
func customersChild(name, keyOptions string) *table {
	return &table{
		name: name, placement: "{strategy: key_affinity, parent: bench_customer, key: customer_id}", parent: customers,
		columns: "id {identity} PRIMARY KEY, customer_id bigint NOT NULL, note varchar(60) NOT NULL, " +
			"FOREIGN KEY (customer_id) REFERENCES bench_customer (id)" + keyOptions,
		filled: "customer_id, note", row: func(i, n int) string { return fmt.Sprintf("%d, %s", scatter(i, n), note) },
	}
}

// scatter returns a number from 1 to n that has no plain relation to i, and is the same on every target.
func scatter(i, n int) int { return int(uint64(i)*0x9e3779b97f4a7c15>>32)%n + 1 }

// ordinaryWorks are single statements on the kinds of table that applications have.
var ordinaryWorks = []*work{
	{
		name: "insert-child", clients: 64, table: payments, tallies: oneMoreRow,
		statements: []string{"INSERT INTO bench_payment (customer_id, note) VALUES (:key, " + note + ")"},
	},
	{
		name: "insert-deferred", clients: 64, table: refunds, tallies: oneMoreRow, only: "postgres",
		statements: []string{"INSERT INTO bench_refund (customer_id, note) VALUES (:key, " + note + ")"},
	},
	{
		name: "insert-returning", clients: 64, table: posts, tallies: oneMoreRow, notMySQL8: true,
		statements: []string{"INSERT INTO bench_post (amount, note) VALUES (:key, " + note + ") RETURNING id, created"},
	},
	{
		name: "upsert", clients: 64, table: accounts, tallies: oneMoreWrite,
		statements: []string{upsert + "ON CONFLICT (id) DO UPDATE SET writes = bench_account.writes + 1"},
		onMySQL:    []string{upsert + "ON DUPLICATE KEY UPDATE writes = writes + 1"},
	},
	{
		name: "select-child", clients: 64, table: invoices,
		statements: []string{"SELECT customer_id, note FROM bench_invoice WHERE id = :key"},
	},
}

// upsert finds a row every second time.
const upsert = "INSERT INTO bench_account (id, balance, writes, note) VALUES (:either, 0, 1, " + note + ") "
