package demo

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// setup makes the shop's tables, and fills those that need no generated id.
var setup = []string{
	"CREATE TABLE country (code varchar(2) PRIMARY KEY, name varchar(40) NOT NULL)",
	`CREATE TABLE customer (id {identity} PRIMARY KEY, name varchar(40) NOT NULL, country varchar(2) NOT NULL,
		credit int NOT NULL DEFAULT 100, FOREIGN KEY (country) REFERENCES country (code))`,
	`CREATE TABLE orders (id {identity} PRIMARY KEY, customer_id bigint NOT NULL,
		FOREIGN KEY (customer_id) REFERENCES customer (id))`,
	`CREATE TABLE line (id {identity} PRIMARY KEY, order_id bigint NOT NULL, sku varchar(20) NOT NULL, quantity int NOT NULL,
		FOREIGN KEY (order_id) REFERENCES orders (id))`,
	"CREATE TABLE stock (sku varchar(20) PRIMARY KEY, quantity int NOT NULL)",
	"INSERT INTO country VALUES ('GB', 'Britain'), ('NL', 'Netherlands'), ('US', 'United States')",
	"INSERT INTO stock VALUES ('tea', 40), ('cocoa', 25), ('coffee', 60), ('mug', 12), ('pot', 5), ('spoon', 80)",
}

// customer is a customer with one order.
type customer struct {
	name, country string
	skus          []string
}

var customers = []customer{
	{"Ada", "GB", []string{"tea", "pot"}},
	{"Edsger", "NL", []string{"cocoa"}},
	{"Grace", "US", []string{"coffee", "mug"}},
	{"Alan", "GB", []string{"tea", "spoon"}},
}

// gift moves credit between the first two customers, whom round robin puts on different shards.
var gift = []string{
	"UPDATE customer SET credit = credit - 25 WHERE id = 1",
	"UPDATE customer SET credit = credit + 25 WHERE id = 2",
}

func (d *demo) fill(ctx context.Context, db *sql.DB) error {
	for _, statement := range setup {
		if _, err := db.ExecContext(ctx, strings.ReplaceAll(statement, "{identity}", d.identity)); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	for _, c := range customers {
		if err := transact(ctx, db, func(tx *sql.Tx) error { return d.order(ctx, tx, c) }); err != nil {
			return err
		}
	}
	return nil
}

// order adds a customer, an order and its lines.
func (d *demo) order(ctx context.Context, tx *sql.Tx, c customer) error {
	customerID, err := d.insert(ctx, tx, "customer (name, country)", c.name, c.country)
	if err != nil {
		return err
	}
	orderID, err := d.insert(ctx, tx, "orders (customer_id)", customerID)
	if err != nil {
		return err
	}
	for i, sku := range c.skus {
		if _, err := d.insert(ctx, tx, "line (order_id, sku, quantity)", orderID, sku, i+1); err != nil {
			return err
		}
	}
	return nil
}

// insert adds a row, and returns its generated id in the way that is usual for the driver.
func (d *demo) insert(ctx context.Context, tx *sql.Tx, into string, values ...any) (id int64, err error) {
	marks := make([]string, len(values))
	for i := range marks {
		if marks[i] = "?"; d.returning {
			marks[i] = fmt.Sprint("$", i+1)
		}
	}
	statement := fmt.Sprintf("INSERT INTO %s VALUES (%s)", into, strings.Join(marks, ", "))
	var result sql.Result
	if d.returning {
		err = tx.QueryRowContext(ctx, statement+" RETURNING id", values...).Scan(&id)
	} else if result, err = tx.ExecContext(ctx, statement, values...); err == nil {
		id, err = result.LastInsertId()
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", statement, err)
	}
	return id, nil
}

func give(ctx context.Context, db *sql.DB) error {
	return transact(ctx, db, func(tx *sql.Tx) error {
		for _, statement := range gift {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return fmt.Errorf("%s: %w", statement, err)
			}
		}
		return nil
	})
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}
