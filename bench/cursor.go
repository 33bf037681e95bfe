package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/shardway/shardway/internal/localdb"
)

const fetchRows = 1000

// fetch reads the first n accounts, as at least size bytes, through a PostgreSQL cursor. If it is
// interrupted, another statement follows the first fetch, so that the proxy must store the rest.
func fetch(ctx context.Context, e localdb.Endpoint, n, size int, interrupted bool) error {
	db, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	copies := size/n/(len(note)-len("''")) + 1
	_, err = tx.ExecContext(ctx, fmt.Sprintf("DECLARE c CURSOR FOR SELECT id, repeat(note, %d) FROM bench_account WHERE id <= %d ORDER BY id", copies, n))
	got := 0
	for count := fetchRows; count == fetchRows && err == nil; got += count {
		if count, err = fetchOnce(ctx, tx); err == nil && interrupted && got == 0 {
			_, err = tx.ExecContext(ctx, "SELECT count(*) FROM bench_account")
		}
	}
	if err == nil && got != n {
		return fmt.Errorf("the cursor has %d rows instead of %d", got, n)
	}
	return err
}

func fetchOnce(ctx context.Context, tx *sql.Tx) (count int, err error) {
	rows, err := tx.QueryContext(ctx, fmt.Sprintf("FETCH %d FROM c", fetchRows))
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		count++
	}
	return count, rows.Err()
}
