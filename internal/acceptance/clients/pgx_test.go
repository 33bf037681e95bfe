package clients

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/shardway/shardway/internal/testdb"
)

func withPgx(t *testing.T, at testdb.Database, s *transcript) {
	ctx := t.Context()
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		pool := must(pgxpool.New(ctx, at.URL()+"?default_query_exec_mode="+mode))
		defer pool.Close()
		show := func(rows pgx.Rows, _ error) { s.show(pgx.CollectRows(rows, pgx.RowToMap)) }

		var author int
		check(pool.QueryRow(ctx, "INSERT INTO author (email, born) VALUES ($1, $2) RETURNING id", mode, time.Unix(0, 0).UTC()).Scan(&author))
		batch := new(pgx.Batch)
		batch.Queue("INSERT INTO book (author_id, title, price) VALUES ($1, $2, $3), (1, $2, 0) RETURNING id", author, mode, 1.25)
		batch.Queue("UPDATE tag SET uses = uses + $1 WHERE name = ANY($2)", 1, []string{"old", "new", "rare"})
		batch.Queue("SELECT author_id, sum(price)::text FROM book GROUP BY 1 ORDER BY 1 LIMIT @n", pgx.NamedArgs{"n": 6})
		results := pool.SendBatch(ctx, batch)
		show(results.Query())
		s.show(results.Exec())
		show(results.Query())
		check(results.Close())

		batch = new(pgx.Batch) // which is one transaction
		batch.Queue("DELETE FROM review")
		batch.Queue("INSERT INTO author (email) VALUES ($1)", "c@x")
		s.show(pool.SendBatch(ctx, batch).Close())
		show(pool.Query(ctx, "SELECT id, mood FROM review WHERE mood <> $1 ORDER BY id", "sad"))

		check(pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) error {
			s.show(tx.CopyFrom(ctx, pgx.Identifier{"book"}, []string{"author_id", "title"}, pgx.CopyFromSlice(4, func(i int) ([]any, error) {
				return []any{i + 1, fmt.Sprint(mode, i)}, nil
			})))
			nested := must(tx.Begin(ctx))
			s.show(nested.Exec(ctx, "DELETE FROM author WHERE id > $1", 1))
			return nested.Rollback(ctx)
		}))
	}

	conn := must(pgx.Connect(ctx, at.URL()))
	defer func() { check(conn.Close(ctx)) }()
	conn.TypeMap().RegisterTypes(must(conn.LoadTypes(ctx, []string{"mood", "_mood"})))
	var moods []string
	check(conn.QueryRow(ctx, "SELECT array_agg(mood ORDER BY id) FROM review WHERE mood = ANY($1)", []string{"sad", "glad"}).Scan(&moods))
	scan, back := bytes.Repeat([]byte("abc\x00"), 17<<18), []byte(nil)
	check(conn.QueryRow(ctx, "INSERT INTO book (author_id, title, scan) VALUES (2, 'big', $1) RETURNING scan", scan).Scan(&back))
	s.show(moods, bytes.Equal(scan, back))
}
