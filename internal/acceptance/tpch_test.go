package acceptance

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/acceptance/tpch"
	"github.com/shardway/shardway/internal/testdb"
)

var (
	tpchScale = flag.Float64("scale", 0.002, "of TestTPCH's data")
	tpchSeed  = flag.Uint64("tpch-seed", 1, "of TestTPCH's data")
)

// TestTPCH logs each query's time on both sides, so its dialects take turns.
func TestTPCH(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		t.Run(dialect, func(t *testing.T) {
			r := Start(t, dialect, tpch.Placement)
			plain, proxied := Connect(t, r.Oracle), Connect(t, r.Proxy.Database)
			fillTPCH(t, dialect, plain, proxied)
			var report strings.Builder
			fmt.Fprintf(&report, "scale %g\n%-45s %6s %15s %12s\n", *tpchScale, "query", "rows", "one server, ms", "shardway, ms")
			for i, q := range tpch.Queries() {
				step := Step{SQL: q.SQL}
				want, alone := timed(plain, step)
				got, spread := timed(proxied, step)
				fmt.Fprintf(&report, "%2d %-42s %6d %15d %12d\n", i+1, q.Title, len(want.Rows), alone.Milliseconds(), spread.Milliseconds())
				if err := differ(step, want, got); err != nil || len(want.Rows) == 0 {
					t.Errorf("query %d, of %d rows:\n%v", i+1, len(want.Rows), err)
				}
			}
			t.Log(report.String())
		})
	}
}

func fillTPCH(t *testing.T, dialect string, clients ...*Client) {
	var group sync.WaitGroup
	for _, c := range clients {
		group.Go(func() {
			run := func(sql string) {
				if t.Failed() {
					return
				}
				if o := c.Try(sql); o.Err != nil {
					t.Errorf("%s: %v", clip(sql), o.Err)
				}
			}
			for _, sql := range tpch.Schema() {
				run(sql)
			}
			tpch.Generate(*tpchSeed, *tpchScale, run)
			for _, table := range tpch.Tables {
				run(map[string]string{"postgres": "VACUUM ANALYZE ", "mysql": "ANALYZE TABLE "}[dialect] + table)
			}
		})
	}
	if group.Wait(); t.Failed() {
		t.FailNow()
	}
}

func timed(c *Client, s Step) (Outcome, time.Duration) {
	start := time.Now()
	o := c.Run(s)
	return o, time.Since(start)
}
