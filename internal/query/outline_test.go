package query_test

import (
	"testing"

	"github.com/shardway/shardway/internal/query"
)

func TestOutline(t *testing.T) {
	postgres, mysql := query.Syntax{}, query.Syntax{MySQL: true}
	for _, c := range []struct {
		syntax    query.Syntax
		sql, want string
	}{
		{postgres, "SELECT a,b /* secret */ FROM t\n WHERE c = 'x' AND d = $1 -- secret", "SELECT a, b FROM t WHERE c = ? AND d = ?"},
		{postgres, "SELECT $q$secret$q$, E'\\'', x'ff', 1.5e3, true", "SELECT ?, ..."},
		{postgres, "DELETE FROM t WHERE id IN (1, 2, 3) OR f(a, 1)", "DELETE FROM t WHERE id IN (?, ...) OR f(a, ?)"},
		{postgres, "INSERT INTO t VALUES (1, now()),(2, now()), (3, now()), (4, NULL)", "INSERT INTO t VALUES (?, now()), ..., (?, NULL)"},
		{mysql, "SELECT `a b` FROM t WHERE c = \"secret\" AND d = _utf8mb4'x' 'y' AND e = ? # secret", "SELECT `a b` FROM t WHERE c = ? AND d = ? AND e = ?"},
	} {
		text, err := query.Lex(c.sql, c.syntax)
		if err != nil {
			t.Fatal(err)
		}
		if got := text.Outline(100); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
	text, _ := query.Lex("SET token = secret", postgres)
	if got := text.Outline(3); got != "SET token = ..." {
		t.Errorf("got %s", got)
	}
}

func TestWithoutConstants(t *testing.T) {
	const sql = "ALTER USER `a` /* hunter2 */ IDENTIFIED BY \"hunter2\", b IDENTIFIED BY 'hun' 'ter2' WITH f(0x12, 7)"
	if got := query.WithoutConstants([]byte(sql), query.Syntax{MySQL: true}); got != "ALTER USER `a` IDENTIFIED BY ?, b IDENTIFIED BY ? WITH f(?, ?)" {
		t.Error(got)
	}
}
