package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

const queryMethod = `# Queries that span shards

One client, the proxy and the servers share one machine with %d CPUs (%s/%s). shardway has two shards on two servers, and
default settings. postgres_fdw and Spider spread the same tables over the same servers, from a server of their own;
postgres_fdw has partitionwise joins and aggregates, asynchronous scans, remote estimates and fetches of 10,000 rows.
There are two lines for each sale, on its shard, and a buyer for each ten sales, on any shard.

Times are milliseconds for the whole result: medians of %d rounds in turns, after a warm-up that also checks each
target's rows against the one server's. A round repeats a query for at least %v. Memory is the proxy's peak
resident size.
`

const (
	// queryRound is the least time for which a round repeats a query, and queryPatience the most for one.
	queryRound    = 300 * time.Millisecond
	queryPatience = 20 * time.Second
)

// queryTable is spread by its column id.
type queryTable struct {
	table
	keys string
	// rows returns how many rows go with n sales.
	rows func(n int) int
}

var queryTables = []*queryTable{
	{
		table{name: "bench_buyer", placement: byHash, columns: "id bigint NOT NULL, region int NOT NULL, name varchar(30) NOT NULL", filled: "id, region, name",
			row: func(i, _ int) string { return fmt.Sprintf("%d, %d, 'buyer %d'", i, i%25, i) }},
		"PRIMARY KEY (id)", func(n int) int { return max(n/10, 1) },
	},
	{
		table{name: "bench_sale", placement: byHash, filled: "id, buyer, store, total, note",
			columns: "id bigint NOT NULL, buyer bigint NOT NULL, store int NOT NULL, total bigint NOT NULL, note varchar(60) NOT NULL",
			row: func(i, n int) string {
				return fmt.Sprintf("%d, %d, %d, %d, %s", i, i*7919%max(n/10, 1)+1, i%97, i*104729%1000003, note)
			}},
		"PRIMARY KEY (id)", func(n int) int { return n },
	},
	{
		table{name: "bench_line", placement: byHash, columns: "id bigint NOT NULL, line int NOT NULL, quantity int NOT NULL", filled: "id, line, quantity",
			row: func(i, _ int) string { return fmt.Sprintf("%d, %d, %d", (i+1)/2, i%2, i%11) }},
		"PRIMARY KEY (id, line)", func(n int) int { return 2 * n },
	},
}

const buyerIndex = "CREATE INDEX bench_sale_buyer ON bench_sale (buyer)"

// queryKind is a query with one right answer.
type queryKind struct {
	name, sql string
	// likeOne says that it is to take no longer than on one server.
	likeOne bool
}

var queryKinds = []queryKind{
	{"co-located join", "SELECT count(*), sum(l.quantity * s.total) FROM bench_sale s JOIN bench_line l ON l.id = s.id WHERE s.store < 50", true},
	{"top-N", "SELECT id, total, note FROM bench_sale ORDER BY total DESC, id LIMIT 20", true},
	{"GROUP BY", "SELECT store, count(*), sum(total), avg(total) FROM bench_sale GROUP BY store ORDER BY store", true},
	{"selective join", "SELECT b.name, s.id, s.total FROM bench_buyer b JOIN bench_sale s ON s.buyer = b.id WHERE b.id BETWEEN 11 AND 30 ORDER BY s.id", false},
	{"unselective join", "SELECT b.region, count(*), sum(s.total) FROM bench_buyer b JOIN bench_sale s ON s.buyer = b.id GROUP BY b.region ORDER BY b.region", false},
}

// tuning is what an administrator runs on a federation's front server for queries.
var tuning = map[*federation][]string{postgresFDW: {
	"ALTER SERVER s0 OPTIONS (ADD async_capable 'true', ADD use_remote_estimate 'true', ADD fetch_size '10000', ADD batch_size '1000')",
	"ALTER SERVER s1 OPTIONS (ADD async_capable 'true', ADD use_remote_estimate 'true', ADD fetch_size '10000', ADD batch_size '1000')",
	"ALTER DATABASE federated SET enable_partitionwise_join = on", "ALTER DATABASE federated SET enable_partitionwise_aggregate = on",
}}

// reportQueries measures all queries, writes the report to b.out, and prints it.
func (b *bench) reportQueries(ctx context.Context, out io.Writer) error {
	method := fmt.Sprintf(queryMethod, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.rounds, queryRound)
	return b.publish(out, "queries.md", method, func(d *dialect) ([][]string, error) {
		rows := [][]string{{"Query", "Sales", directName, shardwayName, d.federation.name, "Memory, MB", "Goal"}}
		for _, sales := range []int{b.rows, 10 * b.rows} {
			more, err := b.measureQueries(ctx, d, sales)
			if err != nil {
				return nil, err
			}
			rows = append(rows, more...)
		}
		return rows, nil
	})
}

func (b *bench) measureQueries(ctx context.Context, d *dialect, sales int) (rows [][]string, err error) {
	b.say("Starting four %s servers and shardway, and loading %s sales", d.product, thousands(float64(sales)))
	r := &rig{}
	defer b.close(r)
	if err := b.startForQueries(ctx, d, r); err != nil {
		return nil, err
	}
	for _, t := range r.targets {
		if err := fillQueryTables(ctx, d, t, sales); err != nil {
			return nil, t.explain(err)
		}
	}
	for _, kind := range queryKinds {
		// A process keeps memory for a while after its use.
		proxied := r.targets[1]
		proxied.proxy.Close()
		if err := b.startShardway(ctx, d, proxied, r.servers[1:3]); err != nil {
			return nil, err
		}
		stopWatching := watch(proxied.proxy)
		took, err := b.timeQuery(ctx, r.targets, kind.sql)
		_, peak := stopWatching().last(0)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind.name, err)
		}
		row := []string{kind.name, thousands(float64(sales))}
		for _, ms := range took {
			row = append(row, formatQueryTime(ms))
		}
		rows = append(rows, append(row, threeDigits(float64(peak)/1e6), kind.verdict(d, took)))
		b.say("  %s", strings.Join(rows[len(rows)-1], "  "))
	}
	return rows, nil
}

func formatQueryTime(ms float64) string {
	if ms >= float64(queryPatience.Milliseconds()) {
		return "over " + thousands(ms)
	}
	return threeDigits(ms)
}

// verdict takes the times of one server, shardway and the federation.
func (k queryKind) verdict(d *dialect, took []float64) string {
	verdict := held(d.federation.name, took[1] <= took[2])
	if k.likeOne {
		verdict = held(directName, took[1] <= took[0]) + "; " + verdict
	}
	return verdict
}

// startForQueries gives r the targets direct, shardway and the federation. The caller closes r.
func (b *bench) startForQueries(ctx context.Context, d *dialect, r *rig) error {
	if err := r.startPair(ctx, d); err != nil {
		return err
	}
	if err := federate(ctx, d, r); err != nil {
		return err
	}
	front := r.servers[3]
	if err := execute(ctx, front.As(front.User, front.Password, "federated"), tuning[d.federation]...); err != nil {
		return err
	}
	return b.startShardway(ctx, d, r.targets[1], r.servers[1:3])
}

func fillQueryTables(ctx context.Context, d *dialect, t *target, sales int) error {
	var create, spread, fill, analyze []string
	for _, tab := range queryTables {
		columns := tab.columns + ", " + tab.keys
		create = append(create, fmt.Sprintf("CREATE TABLE %s (%s)", tab.name, columns))
		switch t.federation {
		case postgresFDW: // a foreign table has no keys
			spread = append(spread, t.federation.spread(tab.name, tab.columns)...)
		case spider:
			spread = append(spread, t.federation.spread(tab.name, columns)...)
		}
		fill, analyze = append(fill, tab.fill(tab.rows(sales))...), append(analyze, d.analyze+tab.name)
	}
	if create = append(create, buyerIndex); t.federation == spider {
		spread = append(spread, buyerIndex)
	}
	onStores := func(statements []string) (err error) {
		for _, store := range t.stores {
			err = errors.Join(err, execute(ctx, store, statements...))
		}
		return err
	}
	if t.federation == nil {
		return errors.Join(execute(ctx, t.Endpoint, slices.Concat(create, fill)...), onStores(analyze))
	}
	return errors.Join(onStores(create), execute(ctx, t.Endpoint, slices.Concat(spread, fill)...), onStores(analyze), execute(ctx, t.Endpoint, analyze...))
}

// timeQuery returns each target's median milliseconds. One that runs out of patience is not asked again.
func (b *bench) timeQuery(ctx context.Context, targets []*target, query string) ([]float64, error) {
	dbs, rounds := make([]*sql.DB, len(targets)), make([][]float64, len(targets))
	var want uint64
	for i, t := range targets {
		db, err := t.Open()
		if err != nil {
			return nil, err
		}
		defer func() { _ = db.Close() }()
		got, err := digestOf(ctx, db, query)
		switch {
		case errors.Is(err, context.DeadlineExceeded) && t.federation != nil:
			rounds[i] = []float64{float64(queryPatience.Milliseconds())}
			continue
		case err != nil:
			return nil, t.explain(err)
		case i > 0 && got != want:
			return nil, fmt.Errorf("%s has other rows than one server", t.name)
		}
		dbs[i], want = db, got
	}
	for turn := range b.rounds * len(targets) {
		if i := (turn + turn/len(targets)) % len(targets); dbs[i] != nil {
			ms, err := repeatQuery(ctx, dbs[i], query)
			if err != nil {
				return nil, targets[i].explain(err)
			}
			rounds[i] = append(rounds[i], ms)
		}
	}
	medians := make([]float64, len(targets))
	for i := range medians {
		medians[i] = summarize(rounds[i]).median
	}
	return medians, nil
}

func repeatQuery(ctx context.Context, db *sql.DB, query string) (ms float64, err error) {
	start, runs := time.Now(), 0
	for ; runs == 0 || time.Since(start) < queryRound; runs++ {
		if _, err := digestOf(ctx, db, query); err != nil {
			return 0, err
		}
	}
	return time.Since(start).Seconds() * 1000 / float64(runs), nil
}

// digestOf reads a query's rows, and returns a hash of them.
func digestOf(ctx context.Context, db *sql.DB, query string) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return 0, errors.Join(err, ctx.Err())
	}
	return digest(rows, true)
}

// digest reads and closes some rows, and returns a hash of them.
func digest(rows *sql.Rows, ordered bool) (sum uint64, err error) {
	defer func() { _ = rows.Close() }()
	columns, err := rows.Columns()
	values, hash := make([]any, len(columns)), xxhash.New()
	for i := range values {
		values[i] = new(sql.RawBytes)
	}
	for err == nil && rows.Next() {
		err = rows.Scan(values...)
		hash.Reset()
		for _, v := range values {
			_, _ = hash.Write(*v.(*sql.RawBytes)) // it cannot fail
			_, _ = hash.WriteString("\x00")
		}
		if ordered {
			sum *= 31
		}
		sum += hash.Sum64()
	}
	return sum, errors.Join(err, rows.Err())
}
