package acceptance

import (
	"strings"
	"testing"
)

// MariaDB itself answers these wrongly under some plans, so it is no oracle here.
func TestGatheredRowsMeetNoFaultOfMariaDB(t *testing.T) {
	t.Parallel()
	r := Prepare(t, "mysql", "tables:\n  eel: {strategy: hash, key: id}\n")
	r.Proxy = r.StartProxy()
	c := Connect(t, r.Proxy.Database)
	c.Must("CREATE TABLE eel (id int PRIMARY KEY, n int, s varchar(9) DEFAULT 'a')")
	c.Must("INSERT INTO eel (id, n) VALUES (1, 1), (2, 1), (3, 1), (4, 2), (5, 2), (6, 2), (7, 3), (8, 3), (9, 3)")
	const from = " FROM eel e, (SELECT id, count(*) OVER () AS c FROM eel) t WHERE e.id = t.id"
	for sql, want := range map[string]string{
		"SELECT count(*) OVER (ORDER BY t.c), count(*) OVER (PARTITION BY e.n), count(*) OVER ()" + from:                                                   strings.Repeat("939 ", 9),
		"SELECT count(*) OVER v, count(*) OVER w, count(*) OVER ()" + from + " WINDOW v AS (ORDER BY (t.c)), w AS (PARTITION BY e.n)":                      strings.Repeat("939 ", 9),
		"SELECT max(n) OVER (PARTITION BY 0 + 1), count(*) OVER (ORDER BY id), rank() OVER (PARTITION BY 0 + 0 ORDER BY id + 1 DESC) FROM eel ORDER BY id": "319 328 337 346 355 364 373 382 391 ",
		"SELECT n FROM eel GROUP BY 1 ORDER BY min(id) IN (SELECT id + 3 FROM eel WHERE n = 1), 1":                                                         "1 3 2 ",
		"SELECT n, max(id) IN (SELECT id + 3 FROM eel WHERE n = 1) FROM eel GROUP BY 1 ORDER BY 2, 1":                                                      "10 30 21 ",
		"SELECT count(*) OVER (), concat(last_value(s) OVER (PARTITION BY s), 'x'), max(n) OVER (PARTITION BY id) FROM eel ORDER BY id LIMIT 2":            "9ax1 9ax1 ",
		"SELECT count(*) OVER (), max(n) OVER (PARTITION BY id), concat(last_value(s) OVER (PARTITION BY s), 'x') FROM eel ORDER BY id LIMIT 2":            "91ax 91ax ",
	} {
		var got string
		for _, row := range c.Must(sql).Rows {
			got += strings.Join(row, "") + " "
		}
		if got != want {
			t.Errorf("%s: want %s, got %s", sql, want, got)
		}
	}

	// Prepared with LIMIT 0, this crashes the server.
	got := c.Must(`SELECT count(*) FROM eel e WHERE id > ? AND s IN (SELECT substring((SELECT b.s FROM eel b WHERE b.n = a.n ORDER BY b.id LIMIT 1), 1, 2)
		FROM eel a WHERE a.id = e.n GROUP BY CAST(greatest(a.n IS NULL, a.id IS NULL) AS signed), a.n)`, 0)
	if got.First() != "9" {
		t.Errorf("want 9, got %v", got)
	}
}
