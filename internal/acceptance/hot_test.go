package acceptance

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

// TestMergedReadsAreEachClientsOwn has many clients read few keys at once, so that lanes merge their
// queries, with repeated keys and keys that no row has, and lists of keys.
func TestMergedReadsAreEachClientsOwn(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, "tables:\n  item: {strategy: hash, key: id}\n")
		r.Pair().Must(
			"CREATE TABLE item (id smallint PRIMARY KEY, a text, b decimal(6,2), c int, d int, e int, f date)",
			"INSERT INTO item VALUES "+each(12, func(i int) string {
				return fmt.Sprintf("(%d, 'item %[1]d', %[1]d.5, NULL, %[1]d, NULL, '2024-02-%02[1]d')", i)
			}),
		)
		mark := map[string]string{"postgres": "$1", "mysql": "?"}[dialect]
		var clients sync.WaitGroup
		for n := range 12 {
			clients.Go(func() {
				pair := r.Pair()
				for i := range 60 {
					key, items := (n*7+i*5)%16-1, []string{"*", "f, a AS name, i.c", "id"}[i%3]
					step := Step{SQL: "SELECT " + items + " FROM item i WHERE id = " + strconv.Itoa(key)}
					if n%2 == 0 {
						step = Step{SQL: "SELECT " + items + " FROM item i WHERE id = " + mark, Prepared: true, Args: []any{key}}
					}
					if i%4 == 3 {
						step.SQL = strings.Replace(step.SQL, "id = ", fmt.Sprintf("id IN (%d, %d, 9, ", n, i%16), 1) + ")"
					}
					if _, err := pair.Compare(step); err != nil {
						t.Errorf("%s with %d: %v", step.SQL, key, err)
						return
					}
				}
			})
		}
		clients.Wait()
	})
}

// TestFrequentStatementsKeepTheirMeaning repeats shapes until the proxy prepares them, with literals
// whose type decides the result or the error.
func TestFrequentStatementsKeepTheirMeaning(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, "tables:\n  item: {strategy: hash, key: id}\n")
		pair := r.Pair()
		pair.Must("CREATE TABLE item (id bigint PRIMARY KEY, n int, price decimal(8,2), name varchar(5))",
			"INSERT INTO item VALUES (1, 1, 1, 'a'), (2, 2, 2, 'b'), (5000000000, 3, 3, 'c')")
		for i := range 40 {
			id := []string{"1", "2", "5000000000", "7", "99999999999999999999"}[i%5]
			for _, sql := range []string{
				"UPDATE item SET n = n * 0 + " + []string{"4", "2147483647", "2147483648"}[i%3] + " WHERE id = " + id,
				"UPDATE item SET n = n + 1 WHERE id = " + id,
				"UPDATE item SET price = " + []string{"1.005", "2.50", "1234567.1"}[i%3] + " WHERE id = " + id,
				"UPDATE item SET name = '" + []string{"", "it''s", "too long", "é"}[i%4] + "' WHERE id = " + id,
				"SELECT * FROM item WHERE id = " + id + " LIMIT " + strconv.Itoa(i%2),
			} {
				step := Step{SQL: sql, Expect: Either}
				if _, err := pair.Compare(step); err != nil {
					t.Fatalf("%s: %v", sql, err)
				}
			}
		}
	})
}

// discard is an endpoint.Output that drops everything.
type discard struct{}

func (discard) Header(shard.Header) error { return nil }
func (discard) Row([]byte) error          { return nil }
func (discard) Notice([]byte)             {}
func (discard) Done(shard.Result) error   { return nil }
func (discard) Empty() error              { return nil }
func (discard) Warn(string, string)       {}

// TestPointStatementsAllocateNothing is not parallel, because it counts the whole process's allocations.
func TestPointStatementsAllocateNothing(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		r := Start(t, dialect, "tables:\n  item: {strategy: hash, key: id}\n  turn: {strategy: round_robin}\n")
		identity := map[string]string{"postgres": "bigserial", "mysql": "bigint AUTO_INCREMENT"}[dialect]
		r.Pair().Must("CREATE TABLE item (id bigint PRIMARY KEY, n int)", "CREATE TABLE turn (id "+identity+" PRIMARY KEY, n int)")
		server := r.Proxy.Server
		session, err := server.Open(t.Context(), endpoint.Hello{ID: server.NewID(), Login: shard.Login{User: r.Proxy.User, Password: r.Proxy.Password}})
		if err != nil {
			t.Fatal(err)
		}
		for _, head := range []string{
			"INSERT INTO item (n, id) VALUES (1, ", "INSERT INTO turn (n) VALUES (",
			"SELECT n FROM item WHERE id = (", "UPDATE item SET n = n + 1 WHERE id = (", "DELETE FROM item WHERE id = (",
		} {
			sql, id := slices.Grow([]byte(head), 32), int64(0)
			run := func() {
				id++
				if err := session.Query(append(strconv.AppendInt(sql, id, 10), ')'), discard{}); err != nil {
					t.Fatal(err)
				}
			}
			n := math.Inf(1)
			for range 40 { // the least, since background work and blocks of ids allocate now and then
				n = min(n, testing.AllocsPerRun(1, run))
			}
			if n > 0 {
				t.Errorf("%s: %s...) allocates %v times", dialect, head, n)
			}
		}
		session.Close()
		r.Proxy.Stop()
	}
}
