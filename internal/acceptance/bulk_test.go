package acceptance

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/proxy"
)

const bulkTables = `tables:
  customer: {strategy: round_robin}
  purchase: {strategy: key_affinity, parent: customer, key: customer_id}
  unit: {strategy: reference}
`

// bulkRig is a rig with a job, for rows in bulk.
type bulkRig struct {
	*Rig
	*Client
	job *proxy.Job
}

func startBulk(t *testing.T, dialect string) bulkRig {
	r := Prepare(t, dialect, bulkTables)
	r.Proxy = r.StartProxy()
	c := Connect(t, r.Proxy.Database)
	id, random := "bigserial", "gen_random_uuid()::text"
	if dialect == "mysql" {
		id, random = "bigint AUTO_INCREMENT", "(uuid())"
	}
	c.Must("CREATE TABLE customer (id " + id + " PRIMARY KEY, email varchar(20) UNIQUE, age smallint)")
	c.Must("CREATE TABLE purchase (id " + id + " PRIMARY KEY, customer_id bigint, FOREIGN KEY (customer_id) REFERENCES customer (id))")
	c.Must("CREATE TABLE unit (id " + id + " PRIMARY KEY, name text, token varchar(40) DEFAULT " + random + ", made timestamp(6) DEFAULT current_timestamp(6))")
	job, err := r.Proxy.Server.NewJob(t.Context(), "", nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(job.Close)
	return bulkRig{r, c, job}
}

func (r bulkRig) table(name string, columns ...string) (t *schema.Table, found []*schema.Column) {
	t = r.job.Catalog().Find(schema.Name{Name: name}, r.Proxy.Server.Defaults().SearchPath)
	for _, c := range columns {
		found = append(found, t.Column(c))
	}
	return t, found
}

// insert inserts the rows of lines 1 to n.
func (r bulkRig) insert(name string, columns []string, n int, row func(line int) []string) error {
	t, found := r.table(name, columns...)
	return r.job.Write([]*schema.Table{t}, func(w *write.Writer) error {
		result, err := w.Bulk(write.BulkOptions{Table: t, Columns: found}, func(b *write.Bulk) (err error) {
			for line := 1; line <= n && err == nil; line++ {
				err = b.Add(int64(line), asValues(row(line)...))
			}
			return err
		})
		if err == nil && result.Rows != uint64(n) {
			return fmt.Errorf("%d of %d rows were counted", result.Rows, n)
		}
		return err
	})
}

func asValues(row ...string) (values [][]byte) {
	for _, v := range row {
		if values = append(values, []byte(v)); v == Null {
			values[len(values)-1] = nil
		}
	}
	return values
}

func TestBulkInsert(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		const n = 35_000 // more than a batch
		r := startBulk(t, dialect)
		err := errors.Join(
			r.insert("customer", []string{"email"}, n, func(line int) []string { return []string{fmt.Sprint("é\t\\", line)} }),
			r.insert("purchase", []string{"customer_id"}, 500, func(line int) []string { return []string{strconv.Itoa(7 * line)} }),
			r.insert("unit", []string{"name"}, 100, func(int) []string { return []string{Null} }))
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Must("SELECT count(*) FROM customer WHERE substr(email, 4) = concat(id, '')").First(); got != strconv.Itoa(n) {
			t.Errorf("%s of %d rows have the id of their line", got, n)
		}
		copies := r.OnShards("SELECT * FROM unit ORDER BY id")
		if first := fmt.Sprint(copies[0]); len(copies[0]) != 100 || first != fmt.Sprint(copies[1]) || first != fmt.Sprint(copies[2]) {
			t.Errorf("the copies of a reference table differ: %v", copies)
		}
		r.Check()
	})
}

func TestBulkNamesTheBadLine(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startBulk(t, dialect)
		r.Must("INSERT INTO customer VALUES (1000, 'taken', 1)")
		for name, test := range map[string]struct {
			row       []string
			duplicate bool
		}{
			"a bad value":              {row: []string{"77", "x", "old"}},
			"a long value":             {row: []string{"77", "a name that is far too long", "1"}},
			"a bad key":                {row: []string{"seven", "x", "1"}},
			"a key of the table":       {[]string{"77", "taken", "1"}, true},
			"a key of an earlier line": {[]string{"77", "n3", "1"}, true},
			"an id of an earlier line": {[]string{"3", "x", "1"}, true},
		} {
			err := r.insert("customer", []string{"id", "email", "age"}, 100, func(line int) []string {
				if line == 77 {
					return test.row
				}
				return []string{strconv.Itoa(line), fmt.Sprint("n", line), "1"}
			})
			bad, _ := errors.AsType[*write.RowError](err)
			if bad == nil || bad.Line != 77 || sqlerr.Is(err, sqlerr.Duplicate) != test.duplicate {
				t.Errorf("%s at line 77: %v", name, err)
			}
			if got := r.Must("SELECT count(*) FROM customer").First(); got != "1" {
				t.Fatalf("%s left %s rows", name, got)
			}
		}
		r.Check()
	})
}

func TestPlaceAndFeed(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := startBulk(t, dialect)
		r.Must("INSERT INTO customer (id) VALUES (1), (2), (3), (4), (5), (6)")
		table, columns := r.table("purchase", "customer_id")
		rows := [][][]byte{asValues("1"), asValues("02"), asValues("3"), asValues(" 2")}
		err := r.job.Write([]*schema.Table{table}, func(w *write.Writer) error {
			parts, err := w.Place(table, columns, rows)
			feed := w.Feed(table.SQL, []string{"id", "customer_id"})
			for i := 0; i < len(rows) && err == nil; i++ { // a shard's own foreign key checks the place
				err = feed.Add(r.job.Catalog().Shard(parts[i]), int64(i), append(asValues(strconv.Itoa(i+1)), rows[i]...))
			}
			return errors.Join(err, feed.Flush())
		})
		if got := r.Must("SELECT count(*) FROM purchase").First(); err != nil || got != "4" {
			t.Errorf("%s rows: %v", got, err)
		}
	})
}
