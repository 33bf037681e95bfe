package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/sqlerr"
)

// client is one connection to a proxy. Nothing is retried behind its back.
type client struct {
	rig   *rig
	proxy int
	binds bool // it sends parameters, not literals
	db    *sql.DB
	conn  *sql.Conn
}

func (c *client) connect() (err error) {
	if c.conn != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.rig.Context(), patience)
	defer cancel()
	if c.db, err = c.rig.endpoint(c.proxy).Open(); err != nil {
		return err
	}
	if c.conn, err = c.db.Conn(ctx); err != nil {
		_ = c.db.Close()
	}
	return err
}

func (c *client) close() {
	if c.conn != nil {
		_, _ = c.conn.Close(), c.db.Close()
		c.conn = nil
	}
}

// spell returns a statement whose question marks stand for numbers, as this client sends it.
func (c *client) spell(statement string, numbers []int64) (string, []any) {
	var args []any
	for i, n := range numbers {
		if !c.binds {
			statement = strings.Replace(statement, "?", strconv.FormatInt(n, 10), 1)
			continue
		}
		statement = strings.Replace(statement, "?", pick(c.rig, fmt.Sprint("$", i+1), "?"), 1)
		args = append(args, n)
	}
	return statement, args
}

func (c *client) exec(statement string, numbers ...int64) (sql.Result, error) {
	ctx, cancel := context.WithTimeout(c.rig.Context(), patience)
	defer cancel()
	statement, args := c.spell(statement, numbers)
	return c.conn.ExecContext(ctx, statement, args...)
}

func (c *client) run(statement string, numbers ...int64) error {
	_, err := c.exec(statement, numbers...)
	return err
}

// change returns how many rows a statement changed.
func (c *client) change(statement string, numbers ...int64) (int64, error) {
	result, err := c.exec(statement, numbers...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// insert returns the id that an INSERT generated.
func (c *client) insert(statement string, numbers ...int64) (int64, error) {
	if c.rig.dialect == "postgres" {
		id, err := c.read(statement+" RETURNING id", numbers...)
		return number(id), err
	}
	result, err := c.exec(statement, numbers...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

// read returns a query's result, with spaces between values and commas between rows.
func (c *client) read(query string, numbers ...int64) (string, error) {
	ctx, cancel := context.WithTimeout(c.rig.Context(), patience)
	defer cancel()
	query, args := c.spell(query, numbers)
	rows, err := collect(c.conn.QueryContext(ctx, query, args...))
	return flat(rows), err
}

func flat(rows [][]string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, " ")
	}
	return strings.Join(lines, ",")
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // what is no number fails the comparison that follows
	return n
}

// collect returns rows as text. NULL is empty.
func collect(rows *sql.Rows, err error) (all [][]string, _ error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		err = rows.Scan(targets...)
		row := make([]string, len(values))
		for i, v := range values {
			row[i] = v.String
		}
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err())
}

// answer returns the error that the proxy sent, or nil if err is none or a lost connection.
func answer(err error) *sqlerr.Error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sqlerr.New(sqlerr.Condition{Code: e.Code}, "%s", e.Message)
	}
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return sqlerr.New(sqlerr.Condition{Number: e.Number}, "%s", e.Message)
	}
	return nil
}

// is reports whether the proxy answered with one of the conditions.
func is(err error, conditions ...sqlerr.Condition) bool {
	for _, condition := range conditions {
		if e := answer(err); e != nil && sqlerr.Is(e, condition) {
			return true
		}
	}
	return false
}
