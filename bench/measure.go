package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

// section is what was measured for one dialect.
type section struct {
	dialect   *dialect
	version   string // the server's
	targets   []string
	cells     []cell
	footprint []finding
}

// cell is one work in one mode.
type cell struct {
	work    *work
	mode    string
	clients int
	samples [][]sample // by target, then by round; a federation may be missing from the end
}

// sample is one round of one target.
type sample struct {
	rate     float64 // transactions a second
	p50, p99 float64 // milliseconds a transaction
	cpu      float64 // the proxy's microseconds a statement
	memory   float64 // the proxy's peak resident megabytes; 0 if there is no proxy to watch
}

// job is one run of a client program.
type job struct {
	cell
	localdb.Endpoint
	duration  time.Duration
	each      int  // if not 0, the job ends after so many transactions of each client, and not by the clock
	mayUseTLS bool // whether a client may use TLS though the work does not ask for it
	rows      int
	firstID   int64  // no id from here on has been used
	scratch   string // a folder
}

// threads is for a client program that serves many clients with one thread, which waits during a login.
func (j job) threads() int {
	if j.work.reconnects {
		return j.clients
	}
	return min(j.clients, runtime.NumCPU())
}

// outcome is what a client program saw.
type outcome struct {
	transactions int64
	elapsed      time.Duration // once all clients had connected
	login        time.Duration // the part of the job's duration that went on connecting
	latency      histogram
}

// driver runs a job. Any error that a client gets is its error.
type driver func(ctx context.Context, j job) (outcome, error)

const (
	// idsPerRun keeps ids below 2^53, which Lua's numbers hold exactly, and gives all of them 13 digits or more.
	idsPerRun = 1e12
	// patience is how long past its time a client program may run.
	patience = time.Minute
	// warmUp is how many transactions each client runs before the rounds.
	warmUp = 20
)

func (b *bench) measure(ctx context.Context, d *dialect) (s section, err error) {
	b.say("Starting three %s servers, %s and shardway, and filling the tables", d.product, d.relay)
	r := &rig{}
	defer b.close(r)
	if err := b.start(ctx, d, r); err != nil {
		return s, err
	}
	s = section{dialect: d, cells: b.cells(d)}
	if s.version, err = queryValue[string](ctx, r.targets[direct].Endpoint, "SELECT version()"); err != nil {
		return s, err
	}
	for _, t := range r.targets {
		s.targets = append(s.targets, t.name)
		if err := b.load(ctx, d, t); err != nil {
			return s, t.explain(err)
		}
	}
	for i := range s.cells {
		c := &s.cells[i]
		if err = b.rotate(ctx, d, r.targets, c); err == nil {
			err = b.record(ctx, d, r.targets[shardway], *c)
		}
		if err != nil {
			return s, fmt.Errorf("%s, %s: %w", c.work, c.mode, err)
		}
	}
	if b.footprint {
		s.footprint, err = b.measureFootprint(ctx, d, r)
	}
	return s, err
}

// warm fills a target's pools and caches, and learns how long its clients take to log in.
func (b *bench) warm(ctx context.Context, d *dialect, t *target, c cell) error {
	o, err := b.drive(ctx, d, t, c, warmUp)
	t.login = o.login
	return err
}

// rotate runs a cell's rounds. Each starts with the next target, so that none always goes first.
func (b *bench) rotate(ctx context.Context, d *dialect, targets []*target, c *cell) error {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return !t.does(c.work) })
	c.samples = make([][]sample, len(targets))
	for _, t := range targets {
		if err := b.warm(ctx, d, t, *c); err != nil {
			return t.explain(err)
		}
	}
	for round := range b.rounds {
		rates := make([]string, len(targets))
		for turn := range targets {
			i := (round + turn) % len(targets)
			s, err := b.round(ctx, d, targets[i], *c)
			if err != nil {
				return targets[i].explain(err)
			}
			c.samples[i] = append(c.samples[i], s)
			rates[i] = fmt.Sprintf("%s %7s", targets[i].name, thousands(s.rate))
		}
		b.say("  %-17s %-8s round %d:  %s", c.work, c.mode, round+1, strings.Join(rates, "   "))
	}
	return nil
}

// round samples a target. It tries again for longer if slow logins left too little of the time.
func (b *bench) round(ctx context.Context, d *dialect, t *target, c cell) (sample, error) {
	for try := 1; ; try++ {
		s, err := b.sample(ctx, d, t, c)
		if try == 3 || !errors.Is(err, errTooShort) {
			return s, err
		}
		b.say("  Too little of the round was left for %s: running it again for longer", t.name)
		t.login = 2*t.login + time.Second
	}
}

// sample runs one round on one target, and checks that its writes are there.
func (b *bench) sample(ctx context.Context, d *dialect, t *target, c cell) (sample, error) {
	before, err := count(ctx, t.stores, c.work)
	if err != nil {
		return sample{}, err
	}
	stopWatching := watch(t.proxy)
	o, err := b.drive(ctx, d, t, c, 0)
	readings := stopWatching()
	if err != nil {
		return sample{}, err
	}
	after, err := count(ctx, t.stores, c.work)
	if err != nil {
		return sample{}, err
	}
	if err := verify(c.work, before, after, o.transactions); err != nil {
		return sample{}, err
	}
	if o.elapsed < b.duration*3/4 {
		return sample{}, errTooShort
	}
	cpu, memory := readings.last(o.elapsed)
	return sample{
		rate: float64(o.transactions) / o.elapsed.Seconds(),
		p50:  o.latency.percentile(50), p99: o.latency.percentile(99),
		cpu: float64(cpu.Microseconds()) / float64(o.transactions*int64(c.work.length())), memory: float64(memory) / 1e6,
	}, nil
}

// drive runs the clients for a round's time, or else for a number of transactions each.
func (b *bench) drive(ctx context.Context, d *dialect, t *target, c cell, each int) (outcome, error) {
	// pgbench's clock runs while its clients log in, though its rate leaves that time out.
	duration := b.duration + (t.login + time.Second - 1).Truncate(time.Second)
	ctx, cancel := context.WithTimeout(ctx, duration+patience)
	defer cancel()
	drive := d.drive
	if c.work.stock() {
		drive = sysbench
	}
	t.runs++
	o, err := drive(ctx, job{
		cell: c, Endpoint: t.endpoint(c.mode), duration: duration, each: each, mayUseTLS: t.peer,
		rows: atMost(c.work.mostRows, b.rows), firstID: t.runs * idsPerRun, scratch: b.scratch,
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return o, fmt.Errorf("a client was still waiting %v after the round's end: %w", patience, err)
	}
	return o, err
}
