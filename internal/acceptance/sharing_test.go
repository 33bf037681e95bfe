package acceptance

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// TestSettingsStayWithTheirClient runs clients with different settings over the same pools and
// lanes at once. Some leave without undoing theirs.
func TestSettingsStayWithTheirClient(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, "tables:\n  event: {strategy: hash, key: id}\n")
		create, utc, zone, state := "timestamptz", "SET TIME ZONE 0", "SET TIME ZONE %d; SET app.who = 'client %[1]d'", "coalesce(current_setting('app.who', true), '')"
		if dialect == "mysql" {
			create, utc, zone, state = "timestamp NULL", "SET time_zone = '+00:00'", "SET time_zone = '+%02d:00', @who = 'client %[1]d'", "coalesce(@who, '')"
		}
		setup := Connect(t, r.Proxy.Database)
		setup.Must("CREATE TABLE event (id int PRIMARY KEY, at " + create + ", seen varchar(40))")
		setup.Must(utc)
		setup.Must("INSERT INTO event (id, at) VALUES " + each(100, func(i int) string { return fmt.Sprintf("(%d, '2024-01-10 00:00:00')", i) }))
		usual := Connect(t, r.Shards[0]).Must("SELECT at FROM event LIMIT 1").First()

		var clients sync.WaitGroup
		for n := range 12 {
			clients.Go(func() {
				for round := range 4 {
					c, at, who := Connect(t, r.Proxy.Database), usual, ""
					if hour := (n + round) % 4; hour > 0 {
						c.Must(fmt.Sprintf(zone, hour))
						at, who = fmt.Sprintf("2024-01-10 %02d:00:00", hour), fmt.Sprint("client ", hour)
					}
					for id := n*8 + 1; id <= n*8+4; id++ {
						where := fmt.Sprint(" WHERE id = ", id)
						c.Must("UPDATE event SET seen = concat(at, '')" + where)
						row := c.Must("SELECT at, seen FROM event" + where).Rows[0]
						all := c.Must("SELECT DISTINCT " + state + " FROM event").Rows
						if !strings.HasPrefix(row[0], at) || row[1] != row[0] || len(all) != 1 || all[0][0] != who {
							t.Errorf("a client that expects %q and %q has %q and %q", at, who, row, all)
						}
					}
					c.Close()
				}
			})
		}
		clients.Wait()
	})
}

const (
	crowdSize = 16
	crowdRuns = 40
)

// crowd is clients whose short statements meet in lanes. Each checks its own replies.
type crowd struct {
	*Rig
	t           *testing.T
	placeholder string

	mu           sync.Mutex
	acknowledged map[string]string // the tag of each id
}

// TestLanesAreInvisible has a client that disturbs beside many that do not.
func TestLanesAreInvisible(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		c := &crowd{t: t, placeholder: "?", acknowledged: map[string]string{}}
		c.Rig = Start(t, dialect, "tables:\n  item: {strategy: round_robin}\n  pair: {strategy: hash, key: k}\n")
		id, deferred := "bigint AUTO_INCREMENT", ""
		if dialect == "postgres" {
			c.placeholder, id, deferred = "$1", "bigserial", " DEFERRABLE INITIALLY DEFERRED"
		}
		setup := Connect(t, c.Proxy.Database)
		setup.Must("CREATE TABLE item (id " + id + " PRIMARY KEY, tag varchar(20), n int NOT NULL DEFAULT 0)")
		setup.Must("CREATE TABLE pair (k int, n int, UNIQUE (k, n)" + deferred + ")")
		setup.Must("INSERT INTO item (tag) VALUES ('fixed'), ('fixed'), ('fixed'), ('fixed'), ('fixed'), ('fixed')")

		// A transaction holds locks on all shards until the crowd is done, and a client waits for each.
		var waiters sync.WaitGroup
		setup.Must("BEGIN")
		for id := 1; id <= 3; id++ {
			setup.Must(fmt.Sprint("UPDATE item SET n = 10 WHERE id = ", id))
			waiter := Connect(t, c.Proxy.Database)
			waiters.Go(func() { c.expect(waiter.Try(fmt.Sprint("UPDATE item SET n = n * 2 WHERE id = ", id)), 1, 0) })
		}
		c.run(c.duplicate, c.warn, c.deferredDuplicate, c.disconnect)
		setup.Must("COMMIT")
		waiters.Wait()
		if got := setup.Must("SELECT n FROM item WHERE id IN (1, 2, 3)").Rows; fmt.Sprint(got) != "[[20] [20] [20]]" {
			t.Errorf("the rows that were waited for hold %v", got)
		}
		c.checkShards()
		c.Check()
	})
}

func (c *crowd) run(disturbers ...func(*Client, int)) {
	var clients sync.WaitGroup
	for n := range crowdSize + len(disturbers) {
		client := Connect(c.t, c.Proxy.Database)
		clients.Go(func() {
			for i := 0; i < crowdRuns && !c.t.Failed(); i++ {
				if n < crowdSize {
					c.work(client, n, i)
				} else {
					disturbers[n-crowdSize](client, i)
				}
			}
		})
	}
	clients.Wait()
}

func (c *crowd) expect(o Outcome, affected uint64, warnings int) {
	c.t.Helper()
	if o.Err != nil || o.Affected != affected || o.Warnings != warnings || o.Status != "I" {
		c.t.Errorf("got %v, want %d affected and %d warnings", o, affected, warnings)
	}
}

// work inserts a row, changes it and reads it back. Odd clients prepare their statements.
func (c *crowd) work(client *Client, n, i int) {
	tag := fmt.Sprintf("%d/%d", n, i)
	bind := func(sql, value string) (string, []any) {
		if n%2 == 1 {
			return strings.Replace(sql, "?", c.placeholder, 1), []any{value}
		}
		return strings.Replace(sql, "?", "'"+value+"'", 1), nil
	}
	try := func(sql, value string) Outcome {
		sql, args := bind(sql, value)
		return client.Try(sql, args...)
	}
	sql, args := bind("INSERT INTO item (tag) VALUES (?)", tag)
	inserted := insertID(client, c.Dialect, sql, args...)
	c.expect(inserted, 1, 0)
	id := inserted.First()
	c.mu.Lock()
	if other, taken := c.acknowledged[id]; taken {
		c.t.Errorf("%s and %s both got id %s", other, tag, id)
	}
	c.acknowledged[id] = tag
	c.mu.Unlock()

	c.expect(try("UPDATE item SET n = n + 1 WHERE id = ?", id), 1, 0)
	c.expect(try("DELETE FROM item WHERE id = ?", "-"+id), 0, 0)
	c.expect(try(fmt.Sprintf("INSERT INTO pair VALUES (?, %d)", n), strconv.Itoa(i)), 1, 0)
	if got := try("SELECT tag, n FROM item WHERE id = ?", id); got.Warnings != 0 || fmt.Sprint(got.Rows) != "[["+tag+" 1]]" {
		c.t.Errorf("%s reads its row back as %v", tag, got)
	}
}

func (c *crowd) expectDuplicate(o Outcome) {
	c.t.Helper()
	if o.Code != "23505" && o.Code != "1062" {
		c.t.Errorf("got %v, want a duplicate key", o)
	}
}

func (c *crowd) duplicate(client *Client, i int) {
	c.expectDuplicate(client.Try(fmt.Sprintf("INSERT INTO item (id, tag) VALUES (%d, 'duplicate')", 4+i%3)))
}

// deferredDuplicate fails at the commit on PostgreSQL.
func (c *crowd) deferredDuplicate(client *Client, i int) {
	sql := fmt.Sprintf("INSERT INTO pair VALUES (%d, -1)", i)
	c.expect(client.Try(sql), 1, 0)
	c.expectDuplicate(client.Try(sql))
}

// warn raises MySQL's warnings. PostgreSQL has an error in their place.
func (c *crowd) warn(client *Client, i int) {
	read := client.Try(fmt.Sprint("SELECT 1 / (n - n) FROM item WHERE id = ", 4+i%3))
	if c.Dialect == "postgres" {
		if read.Code != "22012" {
			c.t.Errorf("got %v, want a division by zero", read)
		}
		return
	}
	c.expect(read, 0, 1)
	c.expect(client.Try(fmt.Sprintf("INSERT IGNORE INTO item (id, tag) VALUES (%d, 'duplicate')", 4+i%3)), 0, 1)
	if got := client.Try("SHOW WARNINGS"); len(got.Rows) != 1 || got.Rows[0][1] != "1062" {
		c.t.Errorf("the warnings are %v", got)
	}
}

// disconnect leaves while its statements are under way.
func (c *crowd) disconnect(_ *Client, i int) {
	client, started := Connect(c.t, c.Proxy.Database), make(chan struct{})
	go func() { <-started; client.Close() }()
	for n := 0; n < 100 && client.Try("INSERT INTO item (tag) VALUES ('gone')").Err == nil; n++ {
		if n == i%3 {
			close(started)
		}
	}
}

func (c *crowd) checkShards() {
	rows := slices.Concat(c.OnShards("SELECT id, tag, n FROM item WHERE tag NOT IN ('fixed', 'gone')")...)
	for _, row := range rows {
		if c.acknowledged[row[0]] != row[1] || row[2] != "1" {
			c.t.Errorf("the shards have %v, and that id went to %q", row, c.acknowledged[row[0]])
		}
	}
	pairs := slices.Concat(c.OnShards("SELECT k FROM pair")...)
	if len(rows) != crowdSize*crowdRuns || len(pairs) != (crowdSize+1)*crowdRuns {
		c.t.Errorf("the shards have %d items and %d pairs", len(rows), len(pairs))
	}
	if c.Dialect == "postgres" { // xmin is the transaction that wrote a row
		shared := slices.Concat(c.OnShards("SELECT 1 FROM pair GROUP BY xmin::text HAVING count(*) > 1")...)
		if len(shared) == 0 {
			c.t.Error("no two inserts shared a commit, so lanes were not tested")
		}
	}
}
