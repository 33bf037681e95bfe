package acceptance

import (
	"fmt"
	"strconv"
	"testing"
)

// Under REPEATABLE READ, InnoDB lets clients number rows by reading the last one with a lock.
func TestMySQLClientsTakeTurnsOnTheLastRow(t *testing.T) {
	t.Parallel()
	const workers, rounds = 3, 6
	forms := map[string]func(c *Client, id int) Outcome{
		"locking read": func(c *Client, id int) Outcome {
			c.Try("BEGIN")
			o := c.Try("SELECT taken + 1 FROM job ORDER BY taken DESC, id LIMIT 1 FOR UPDATE")
			if o.Err == nil {
				o = c.Try(fmt.Sprintf("INSERT INTO job (id, taken) VALUES (%d, %s)", id, o.First()))
			}
			if o.Err == nil {
				o = c.Try("COMMIT")
			}
			return o
		},
		"INSERT SELECT": func(c *Client, id int) Outcome {
			return c.Try(fmt.Sprintf("INSERT INTO job (id, taken) SELECT %d, max(taken) + 1 FROM job", id))
		},
		"subquery in VALUES": func(c *Client, id int) Outcome {
			return c.Try(fmt.Sprintf("INSERT INTO job (id, taken) VALUES (%d, (SELECT n FROM (SELECT max(taken) + 1 n FROM job) last))", id))
		},
	}
	r, c := startQueue(t, "mysql", 6)
	for name, add := range forms {
		inParallel(t, r, workers, func(worker int, c *Client) error {
			for i := 0; i < rounds; {
				switch o := add(c, 100+worker*rounds+i); {
				case o.Err == nil:
					i++
				case o.Code != "1213": // a deadlock, as on one server
					return fmt.Errorf("%s: %w", name, o.Err)
				}
			}
			return nil
		})
		if last := c.Must("SELECT max(taken) FROM job").First(); last != strconv.Itoa(workers*rounds) {
			t.Errorf("%s: %d rows got %s numbers", name, workers*rounds, last)
		}
		c.Must("DELETE FROM job WHERE taken > 0")
	}
}

func TestMySQLLockingReadAwaitsAnUncommittedChange(t *testing.T) {
	t.Parallel()
	r, reader := startQueue(t, "mysql", 6)
	writer := Connect(t, r.Proxy.Database)
	writer.Must("BEGIN")
	writer.Must("UPDATE job SET taken = 1 WHERE id = 2")
	reader.Must("BEGIN")
	reader.Must("UPDATE job SET taken = 1 WHERE id = 1")
	const next = "SELECT id FROM job WHERE taken = 0 ORDER BY id LIMIT 1 FOR UPDATE"
	expect := expecter(t, reader)
	expect(next+" NOWAIT", onMySQL(t, "3572", "1205"))
	writer.Must("ROLLBACK")
	expect(next, "2")
	expecter(t, writer)(next+" SKIP LOCKED", "3")
}
