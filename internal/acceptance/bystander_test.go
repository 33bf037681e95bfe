package acceptance

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// amidUpdates calls disturb while many clients add to the rows 1 to 8 of a table, which disturb may
// add to as well. None of those clients may fail, and every addition that was acknowledged must count.
func amidUpdates(t *testing.T, dialect string, disturb func(r *Rig) (added int)) {
	r := StartOn(t, dialect, 2, "tables:\n  item: {strategy: round_robin, key: id}\n")
	c := Connect(t, r.Proxy.Database)
	c.Must("CREATE TABLE item (id int PRIMARY KEY, n int)")
	c.Must("INSERT INTO item VALUES " + each(8, func(i int) string { return fmt.Sprintf("(%d, 0)", i) }))
	var over atomic.Bool
	var added atomic.Int64
	var clients sync.WaitGroup
	for n := range 12 {
		c := Connect(t, r.Proxy.Database)
		clients.Go(func() {
			for i := n; !over.Load(); i++ {
				if o := c.Try(addTo(1 + i%8)); o.Err != nil || o.Affected != 1 {
					t.Errorf("a bystander got %v", o)
					return
				}
				added.Add(1)
			}
		})
	}
	added.Add(int64(disturb(r)))
	over.Store(true)
	clients.Wait()
	if sum := c.Must("SELECT sum(n) FROM item").First(); sum != strconv.FormatInt(added.Load(), 10) {
		t.Errorf("%d additions were acknowledged, and the rows have %s", added.Load(), sum)
	}
}

func addTo(id int) string { return fmt.Sprint("UPDATE item SET n = n + 1 WHERE id = ", id) }

// On one database, a transaction cannot deadlock with statements that each lock one row.
func TestBatchesMakeNoDeadlockVictim(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		amidUpdates(t, dialect, func(r *Rig) (added int) {
			c := Connect(t, r.Proxy.Database)
			for round := range 60 {
				for _, sql := range []string{"BEGIN", addTo(8 - round%2), addTo(4 - round%2), addTo(6 - round%2), addTo(2 - round%2), "COMMIT"} {
					o := c.Try(sql)
					if added += int(o.Affected); o.Err != nil {
						t.Errorf("%s gave %v", sql, o)
						c.Close()
						return added
					}
				}
			}
			return added
		})
	})
}

func TestCancelSparesTheRestOfABatch(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		amidUpdates(t, dialect, func(r *Rig) (added int) {
			victim := Connect(t, r.Proxy.Database)
			cancel := canceller(t, r.Proxy.Database, victim)
			var cancelling sync.WaitGroup
			var over atomic.Bool
			cancelling.Go(func() {
				defer over.Store(true)
				for range 100 {
					cancel()
				}
			})
			for i := 0; !over.Load(); i++ {
				o := victim.Try(addTo(1 + i%8))
				if added += int(o.Affected); o.Err != nil && o.Code != "57014" && o.Code != "1317" {
					t.Errorf("a statement that was cancelled gave %v", o)
				}
			}
			cancelling.Wait()
			return added
		})
	})
}
