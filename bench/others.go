package main

import (
	"fmt"
	"strings"
)

// A wide row has 40 columns of 100 characters. There are few such rows, so that they stay in memory.
const wideColumns, wideRows = 40, 5000

var (
	wideNames  = list(wideColumns, func(i int) string { return fmt.Sprint("c", i) })
	wideValues = list(wideColumns, func(int) string { return "'" + strings.Repeat("0123456789", 10) + "'" })

	profiles = &table{
		name: "bench_profile", placement: byHash, mostRows: wideRows,
		columns: "id bigint PRIMARY KEY, " + list(wideColumns, func(i int) string { return fmt.Sprintf("c%d varchar(100) NOT NULL", i) }),
		filled:  "id, " + wideNames, row: func(i, _ int) string { return fmt.Sprint(i, ", ", wideValues) },
	}
	purchases = customersChild("bench_purchase", "")
	items     = &table{
		name: "bench_item", placement: "{strategy: key_affinity, parent: bench_purchase, key: purchase_id}", parent: purchases,
		columns: "purchase_id bigint NOT NULL, line int NOT NULL, product bigint NOT NULL, PRIMARY KEY (purchase_id, line), " +
			"FOREIGN KEY (purchase_id) REFERENCES bench_purchase (id)",
	}
)

// orderEntry adds a purchase with three items, which name it by the expression purchase.
func orderEntry(returning, purchase string) []string {
	return []string{
		"BEGIN",
		"SELECT note FROM bench_customer WHERE id = :key",
		"UPDATE bench_customer SET writes = writes + 1 WHERE id = :key",
		"INSERT INTO bench_purchase (customer_id, note) VALUES (:key, " + note + ")" + returning,
		insert("bench_item", "purchase_id, line, product", 3, func(i int) string { return fmt.Sprintf("%s, %d, :key%[2]d", purchase, i+1) }),
		"COMMIT",
	}
}

// otherWorks look for what is slow beyond the works with a goal.
var otherWorks = []*work{
	{
		name: "order-entry", clients: 64, table: items, tallies: []tally{{"count(*)", 3}},
		statements: orderEntry(" RETURNING id AS purchase", ":purchase"), onMySQL: orderEntry("", "LAST_INSERT_ID()"),
	},
	{
		name: "in-list", clients: 64, table: accounts, manyRows: true,
		statements: []string{
			"SELECT id, balance, note FROM bench_account WHERE id IN (" + list(20, func(i int) string { return fmt.Sprint(":key", i+1) }) + ")",
		},
	},
	{
		name: "select-wide", clients: 64, table: profiles, mostRows: wideRows,
		statements: []string{"SELECT * FROM bench_profile WHERE id = :key"},
	},
	{
		name: "insert-wide", clients: 64, table: profiles, tallies: oneMoreRow,
		statements: []string{"INSERT INTO bench_profile (id, " + wideNames + ") VALUES (:id, " + wideValues + ")"},
	},
	{
		name: "update-hot", clients: 64, table: accounts, tallies: oneMoreWrite, mostRows: 4,
		statements: []string{updateByKey},
	},
	// The table's alias makes the shape: one of a thousand, or one that was never seen.
	{
		name: "many-shapes", clients: 64, table: accounts, textOnly: true,
		statements: []string{"SELECT balance, note FROM bench_account a:shape WHERE id = :key"},
	},
	{
		name: "new-shapes", clients: 64, table: accounts, textOnly: true,
		statements: []string{"SELECT balance, note FROM bench_account a:id WHERE id = :key"},
	},
	{name: "connect", clients: 8, table: accounts, textOnly: true, reconnects: true, statements: []string{selectByKey}},
	{name: "tls", clients: 64, table: accounts, tls: true, statements: []string{selectByKey}},
}
