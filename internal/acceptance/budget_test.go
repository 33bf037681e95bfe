package acceptance

import (
	"strings"
	"testing"
)

func TestWritePastGatherLimitNamesItsTable(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Prepare(t, dialect, "gather_limit: 64KB\ntables:\n  note: {strategy: hash, key: id}\n")
		r.Proxy = r.StartProxy()
		c := Connect(t, r.Proxy.Database)
		c.Must("CREATE TABLE note (id int PRIMARY KEY, body text)")
		c.Must("INSERT INTO note VALUES (1, ''), (2, ''), (3, '')")
		o := c.Try("INSERT INTO note SELECT id + 3, repeat('x', 30000) FROM note")
		if !o.Refused() || !strings.Contains(o.Err.Error(), `table "note" than gather_limit`) {
			t.Errorf("got %v", o)
		}
		expecter(t, c)("SELECT count(*) FROM note", "3")
	})
}
