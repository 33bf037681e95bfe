package acceptance

import (
	"strings"
	"testing"
)

// MariaDB itself answers these wrongly for some orders of the rows, so it is no oracle here.
func TestWindowsWhoseKeysBeginAlikeGetTheirOwnOrder(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "mysql", "tables:\n  eel: {strategy: hash, key: id}\n")
	r.Proxy = r.StartProxy()
	c := Connect(t, r.Proxy.Database)
	c.Must("CREATE TABLE eel (id int PRIMARY KEY, n int)")
	c.Must("INSERT INTO eel VALUES (1, 1), (2, 1), (3, 1), (4, 2), (5, 2), (6, 2), (7, 3), (8, 3), (9, 3)")
	const from = " FROM eel e, (SELECT id, count(*) OVER () AS c FROM eel) t WHERE e.id = t.id"
	for _, sql := range []string{
		"SELECT count(*) OVER (ORDER BY t.c), count(*) OVER (PARTITION BY e.n), count(*) OVER ()" + from,
		"SELECT count(*) OVER v, count(*) OVER w, count(*) OVER ()" + from + " WINDOW v AS (ORDER BY (t.c)), w AS (PARTITION BY e.n)",
	} {
		var got string
		for _, row := range c.Must(sql).Rows {
			got += strings.Join(row, "") + " "
		}
		if want := strings.Repeat("939 ", 9); got != want {
			t.Errorf("%s: want %s, got %s", sql, want, got)
		}
	}
}
