package main

import (
	"context"
	"fmt"
	"time"
)

var (
	insertSizes = []int{1000, 10_000, 100_000}
	shardCounts = []int{2, 8, 32}
)

// leeway is how much the cost of a row or a statement may grow, and still count as the same.
const leeway = 1.25

// largeInserts times single INSERTs of many rows, direct and through shardway in turns.
func (b *bench) largeInserts(ctx context.Context, _ *dialect, r *rig) (all []finding, err error) {
	targets := []*target{r.targets[shardway], r.targets[direct]}
	milliseconds := map[*target]map[int][]float64{targets[0]: {}, targets[1]: {}}
	for round := range b.rounds {
		for _, n := range insertSizes {
			for turn := range targets {
				t := targets[(round+turn)%len(targets)]
				took, err := timeInsert(ctx, t, n)
				if err != nil {
					return nil, t.explain(err)
				}
				milliseconds[t][n] = append(milliseconds[t][n], took.Seconds()*1000)
			}
		}
	}
	var first float64
	for i, n := range insertSizes {
		took := summarize(milliseconds[targets[0]][n])
		f := finding{
			what:     fmt.Sprintf("One INSERT of %s rows, ms", thousands(float64(n))),
			shardway: took.format(threeDigits), direct: summarize(milliseconds[targets[1]][n]).format(threeDigits),
		}
		if each := took.median / float64(n); i == 0 {
			first = each
		} else {
			f.verdict = held(fmt.Sprintf("a row takes %s as long, at most %gx", times(each/first), leeway), each <= first*leeway)
		}
		all = append(all, f)
	}
	return all, nil
}

// timeInsert inserts n events with one statement, and checks that they are there.
func timeInsert(ctx context.Context, t *target, n int) (time.Duration, error) {
	w := &work{table: events, tallies: []tally{{"count(*)", int64(n)}}}
	before, err := count(ctx, t.stores, w)
	if err != nil {
		return 0, err
	}
	t.runs++
	statement := insert(events.name, "id, amount, note", n, func(i int) string { return fmt.Sprintf("%d, %d, %s", t.runs*idsPerRun+int64(i), i, note) })
	db, err := t.Open()
	if err != nil {
		return 0, err
	}
	defer func() { _ = db.Close() }()
	if err := db.PingContext(ctx); err != nil {
		return 0, err
	}
	start := time.Now()
	if _, err := db.ExecContext(ctx, statement); err != nil {
		return 0, fmt.Errorf("an INSERT of %d rows: %w", n, err)
	}
	took := time.Since(start)
	after, err := count(ctx, t.stores, w)
	if err != nil {
		return 0, err
	}
	return took, verify(w, before, after, 1)
}

// shardDatabases names the databases that each of the two servers needs for these numbers of shards.
func shardDatabases(counts ...int) (all []string) {
	for _, n := range counts {
		for i := range n / 2 {
			all = append(all, fmt.Sprintf("shard_%d_%d", n, i))
		}
	}
	return all
}

// idleCPU measures the proxies' background work, which the CPU for a statement has a share of.
func idleCPU(targets []*target) (all []finding) {
	const pause = 5 * time.Second
	var stops []func() usage
	for _, t := range targets {
		stops = append(stops, watch(t.proxy))
	}
	time.Sleep(pause)
	for i, stop := range stops {
		cpu, _ := stop().last(pause)
		all = append(all, finding{
			what: "CPU with no client, " + targets[i].name + ", ms a second", shardway: threeDigits(1000 * cpu.Seconds() / pause.Seconds()),
		})
	}
	return all
}

// manyShards compares the CPU for a SELECT by key, on a proxy for each number of shards.
func (b *bench) manyShards(ctx context.Context, d *dialect, r *rig) (all []finding, err error) {
	var targets []*target
	for _, n := range shardCounts {
		t := &target{name: fmt.Sprint(n, " shards"), Endpoint: r.targets[shardway].Endpoint}
		for _, name := range shardDatabases(n) {
			t.stores = append(t.stores, r.servers[1].As(t.User, t.Password, name), r.servers[2].As(t.User, t.Password, name))
		}
		if err := b.startShardway(ctx, d, t, r.servers[1:3]); err != nil {
			return nil, err
		}
		defer t.proxy.Close()
		if err := b.provide(ctx, d, t, accounts); err != nil {
			return nil, t.explain(err)
		}
		targets = append(targets, t)
	}
	all = idleCPU(targets)
	// A lone client shows the cost of routing. Many also show how much less they share on each shard.
	for _, n := range []int{1, 64} {
		c := cell{work: &work{name: "shards", table: accounts, statements: []string{selectByKey}}, mode: text, clients: n}
		if err := b.rotate(ctx, d, targets, &c); err != nil {
			return nil, err
		}
		for i, t := range targets {
			c.work.name = fmt.Sprintf("shards-%d-clients-%d", shardCounts[i], n)
			if err := b.record(ctx, d, t, c); err != nil {
				return nil, err
			}
			f := finding{
				what:     fmt.Sprintf("CPU for a SELECT by key, %s, %s, µs", clients(n), t.name),
				shardway: over(c.samples[i], cpuOf).format(threeDigits),
			}
			if growth := ratios(c.samples[i], c.samples[0], cpuOf).median; i > 0 {
				f.verdict = held(fmt.Sprintf("%s that of %s, at most %gx", times(growth), targets[0].name, leeway), growth <= leeway)
			}
			all = append(all, f)
		}
	}
	return all, nil
}
