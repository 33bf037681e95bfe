package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// driverRound is short, so that a slow spell of the machine bears on both targets.
const driverRound = 200 * time.Millisecond

const driverMethod = `# Drivers

One client of each driver or framework, with its default settings, on %d CPUs (%s/%s) that it shares with the proxies and
the servers. It reads a row by its key, updates one, or does both in a transaction. shardway has two shards, the pass-through
proxy has one server and pools sessions, and fsync is on. Rounds: %d of %v for each target, in turns, after a warm-up.

Figures are operations a second, as medians. A ratio is taken within each round, with the lowest and highest in brackets.
Sends is how many times shardway writes to a socket for one operation: its replies, and its requests to the shards.
`

// driverWorks has the order in which clients number them.
var driverWorks = []*work{
	{name: "read", table: accounts},
	{name: "write", table: accounts, tallies: oneMoreWrite},
	{name: "transaction", table: accounts, tallies: oneMoreWrite},
}

// driverClient is a driver or a framework.
type driverClient struct {
	name  string
	only  string // the one dialect that it speaks
	start starter
}

func (c driverClient) String() string { return c.name }

var driverClients = []driverClient{
	{"pgx", "postgres", startSQL},
	{"go-sql-driver", "mysql", startSQL},
	{"GORM", "", startGorm},
	{"psycopg2", "postgres", startScript("point.py")},
	{"psycopg3", "postgres", startScript("point.py")},
	{"asyncpg", "postgres", startScript("point.py")},
	{"PyMySQL", "mysql", startScript("point.py")},
	{"Django", "", startScript("point.py")},
	{"SQLAlchemy", "", startScript("point.py")},
	{"ActiveRecord", "", startScript("point.rb")},
	{"JDBC", "", startScript("Point.java")},
	{"node-pg", "postgres", startScript("point.js")},
	{"mysql2", "mysql", startScript("point.js")},
	{"PDO", "", startScript("point.php")},
}

func (b *bench) reportDrivers(ctx context.Context, out io.Writer) error {
	method := fmt.Sprintf(driverMethod, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.rounds, driverRound)
	return b.publish(out, "drivers.md", method, func(d *dialect) ([][]string, error) { return b.measureDrivers(ctx, d) })
}

func (b *bench) measureDrivers(ctx context.Context, d *dialect) ([][]string, error) {
	b.say("Starting three %s servers, %s and shardway, and filling the table", d.product, d.relay)
	r := &rig{}
	defer b.close(r)
	if err := b.start(ctx, d, r); err != nil {
		return nil, err
	}
	targets := [2]*target{r.targets[relay], r.targets[shardway]}
	for _, t := range targets {
		if err := b.provide(ctx, d, t, accounts); err != nil {
			return nil, t.explain(err)
		}
	}
	rows := [][]string{{"Client", "Work", d.relay, shardwayName, "shardway / " + d.relay, "Sends"}}
	for _, c := range b.drivers {
		if c.only != "" && c.only != d.name {
			continue
		}
		b.say("  %s", c.name)
		more, err := b.measureDriver(ctx, c, targets)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// measureDriver compares the second target, which is shardway, with the first.
func (b *bench) measureDriver(ctx context.Context, c driverClient, targets [2]*target) (rows [][]string, err error) {
	var workers [2]worker
	for i, t := range targets {
		if workers[i], err = c.start(ctx, c.name, t.endpoint(prepared), b.scratch); err != nil {
			return nil, t.explain(err)
		}
		defer workers[i].close()
	}
	for number, w := range driverWorks {
		var samples [2][]sample
		var sends float64
		for round := range 1 + b.rounds {
			for turn := range targets {
				i := (round + turn) % len(targets)
				s, perOperation, err := b.sampleDriver(ctx, workers[i], number, targets[i])
				if err != nil {
					return nil, targets[i].explain(fmt.Errorf("%s: %w", w, err))
				}
				if samples[i] = append(samples[i], s); i == 1 {
					sends = perOperation
				}
			}
		}
		base, ours := samples[0][1:], samples[1][1:] // without the warm-up
		rows = append(rows, []string{
			c.name, w.name, thousands(over(base, rateOf).median), thousands(over(ours, rateOf).median),
			ratios(ours, base, rateOf).format(times), fmt.Sprintf("%.1f", sends),
		})
	}
	return rows, nil
}

// sampleDriver runs one round, and checks that its writes are there.
func (b *bench) sampleDriver(ctx context.Context, client worker, number int, t *target) (s sample, sends float64, err error) {
	w := driverWorks[number]
	before, err := count(ctx, t.stores, w)
	if err != nil {
		return s, 0, err
	}
	written, start := writeCalls(t.proxy.Pid()), time.Now()
	done, err := client.repeat(number, b.rows)
	if err != nil {
		return s, 0, err
	}
	s.rate, sends = float64(done)/time.Since(start).Seconds(), float64(writeCalls(t.proxy.Pid())-written)/float64(done)
	after, err := count(ctx, t.stores, w)
	if err != nil {
		return s, 0, err
	}
	return s, sends, verify(w, before, after, done)
}

// writeCalls returns how often a process has called write, or 0 without /proc.
func writeCalls(pid int) int64 {
	counters, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", pid))
	_, rest, _ := strings.Cut(string(counters), "syscw: ")
	digits, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
