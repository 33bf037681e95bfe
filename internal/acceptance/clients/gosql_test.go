package clients

import (
	"bytes"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/testdb"
)

func mysqlAddress(at testdb.Database, options string) string {
	return fmt.Sprintf("%s:%s@tcp(%s)/%s?%s", at.User, at.Password, at.Host, at.Name, options)
}

func withGoSQLDriver(t *testing.T, at testdb.Database, s *transcript) {
	ctx := t.Context()
	done := func(r sql.Result, err error) {
		if err != nil {
			s.show(err)
			return
		}
		s.show(must(r.RowsAffected()), must(r.LastInsertId()))
	}
	// A small maxAllowedPacket makes the driver send a large parameter as long data.
	for round, options := range []string{"", "interpolateParams=true&parseTime=true&clientFoundRows=true", "maxAllowedPacket=100000&compress=true&time_zone='%2B02:00'"} {
		db := must(sql.Open("mysql", mysqlAddress(at, options)))
		defer shut(db)
		done(db.ExecContext(ctx, "INSERT INTO author (email, born) VALUES (?, ?), (?, ?)", fmt.Sprint("p", round), time.Unix(0, 0), fmt.Sprint("q", round), nil))
		done(db.ExecContext(ctx, "UPDATE book SET price = ? WHERE price <= ?", 8, uint64(8)))
		done(db.ExecContext(ctx, "DELETE FROM tag WHERE name = ?", "old"))
		s.showRows(db.QueryContext(ctx, "SELECT a.born, b.id, b.price FROM author a LEFT JOIN book b ON b.author_id = a.id ORDER BY a.id DESC, b.id LIMIT ?", 9))

		tx := must(db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted}))
		insert := must(tx.PrepareContext(ctx, "INSERT INTO book (author_id, title, scan) VALUES (?, ?, ?)"))
		for i, size := range []int{0, 300, 300000, 17 << 20 * (round / 2)} {
			done(insert.ExecContext(ctx, i+1, "scanned", bytes.Repeat([]byte{0}, size)))
		}
		check(tx.Commit())
		s.showRows(db.QueryContext(ctx, "SELECT id, md5(scan) FROM book WHERE title = ? ORDER BY id", "scanned"))
	}

	db := must(sql.Open("mysql", mysqlAddress(at, "multiStatements=true")))
	defer shut(db)
	s.showRows(db.QueryContext(ctx, "SELECT count(*) FROM book; UPDATE tag SET uses = 1; SELECT name FROM tag ORDER BY uses, name"))
}

// showRows prints every result of a query, with its columns' types.
func (s *transcript) showRows(rows *sql.Rows, err error) {
	check(err)
	defer shut(rows)
	for more := true; more; more = rows.NextResultSet() {
		var row []any
		for _, column := range must(rows.ColumnTypes()) {
			s.show(column.Name(), column.DatabaseTypeName())
			row = append(row, new(sql.NullString))
		}
		for rows.Next() {
			check(rows.Scan(row...))
			s.show(row...)
		}
	}
	check(rows.Err())
}
