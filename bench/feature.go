package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/shardway/shardway/internal/localdb"
)

//go:embed features.sql
var featureFile string

// feature is some statements on the library. features.sql describes their text.
type feature struct {
	name       string
	statements []string
}

var (
	eitherSpelling = regexp.MustCompile(`\{([^|]*)\|([^}]*)\}`)
	variable       = regexp.MustCompile(`:(writer|books?|readers?|some)\b`)
	returnsRows    = regexp.MustCompile(`^(SELECT|WITH RECURSIVE|FETCH) `)
)

// features returns those that a dialect can do, in its spelling.
func features(d *dialect) (all []feature) {
	spelled := eitherSpelling.ReplaceAllString(featureFile[strings.Index(featureFile, "\n# "):], map[string]string{"postgres": "$1", "mysql": "$2"}[d.name])
	for _, entry := range strings.Split(spelled, "\n# ")[1:] {
		title, body, _ := strings.Cut(entry, "\n")
		if name, only, _ := strings.Cut(title, ", "); only == "" || only == d.name {
			all = append(all, feature{name, strings.Split(strings.TrimRight(body, ";\n"), ";\n")})
		}
	}
	return all
}

// trial runs a feature again and again on one connection, each time in a transaction that it rolls back.
type trial struct {
	feature
	dialect, mode string
	books, runs   int

	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

func newTrial(ctx context.Context, f feature, e localdb.Endpoint, mode string, books int) (t *trial, err error) {
	t = &trial{feature: f, dialect: e.Dialect, mode: mode, books: books, prepared: map[string]*sql.Stmt{}}
	if t.db, err = e.Open(); err != nil {
		return nil, err
	}
	if t.conn, err = t.db.Conn(ctx); err != nil {
		return nil, errors.Join(err, t.db.Close())
	}
	return t, nil
}

func (t *trial) close() {
	_ = t.conn.Close()
	_ = t.db.Close()
}

// values returns those of a variable in this run, and what goes between them.
func (t *trial) values(name string) (values []any, separator string) {
	some := t.books / 100
	switch name {
	case ":writer":
		return []any{scatter(t.runs, t.books/10)}, ""
	case ":book":
		return []any{scatter(t.runs, t.books)}, ""
	case ":reader":
		return []any{fmt.Sprint("reader ", scatter(t.runs, t.books/10))}, ""
	case ":books":
		for i := range some {
			values = append(values, scatter(t.runs*some+i, t.books))
		}
		return values, ", "
	case ":readers":
		for i := range some {
			values = append(values, fmt.Sprint("new reader ", i))
		}
		return values, "), ("
	}
	return []any{some}, ""
}

// bind returns a statement with constants for its variables or, if it is to be prepared, with parameters.
func (t *trial) bind(statement string) (bound string, args []any) {
	bound = variable.ReplaceAllStringFunc(statement, func(name string) string {
		values, separator := t.values(name)
		items := make([]string, len(values))
		for i, v := range values {
			switch _, isText := v.(string); {
			case t.mode == prepared && t.dialect == "postgres":
				args, items[i] = append(args, v), fmt.Sprint("$", len(args)+1)
			case t.mode == prepared:
				args, items[i] = append(args, v), "?"
			case isText:
				items[i] = fmt.Sprintf("'%s'", v)
			default:
				items[i] = fmt.Sprint(v)
			}
		}
		return strings.Join(items, separator)
	})
	return bound, args
}

// run returns a digest of the results, and the time that they took.
func (t *trial) run(ctx context.Context) (sum uint64, took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	if _, err := t.conn.ExecContext(ctx, "BEGIN"); err != nil {
		return 0, 0, err
	}
	t.runs++
	for _, statement := range t.statements {
		bound, args := t.bind(statement)
		began := time.Now()
		result, err := t.send(ctx, bound, args)
		if err != nil {
			return 0, 0, errors.Join(err, ctx.Err())
		}
		sum, took = 31*sum+result, took+time.Since(began)
	}
	_, err = t.conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
	return sum, took, err
}

// send returns a digest of a statement's rows, or the number that it wrote.
func (t *trial) send(ctx context.Context, statement string, args []any) (_ uint64, err error) {
	query := func() (*sql.Rows, error) { return t.conn.QueryContext(ctx, statement, args...) }
	exec := func() (sql.Result, error) { return t.conn.ExecContext(ctx, statement, args...) }
	if t.mode == prepared {
		stmt := t.prepared[statement]
		if stmt == nil {
			if stmt, err = t.conn.PrepareContext(ctx, statement); err != nil {
				return 0, err
			}
			t.prepared[statement] = stmt
		}
		query = func() (*sql.Rows, error) { return stmt.QueryContext(ctx, args...) }
		exec = func() (sql.Result, error) { return stmt.ExecContext(ctx, args...) }
	} else if t.dialect == "postgres" {
		args = []any{pgx.QueryExecModeSimpleProtocol}
	}
	if returnsRows.MatchString(statement) {
		rows, err := query()
		if err != nil {
			return 0, err
		}
		return digest(rows, strings.Contains(statement, "ORDER BY"))
	}
	result, err := exec()
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return uint64(n), err
}
