package faults

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

var (
	soakFlag = flag.Duration("soak", 0, "how long TestSoak runs")
	rateFlag = flag.Int("rate", 40, "the jobs a second of TestSoak, on each dialect")
)

const (
	soakWorkers = 6
	faultEvery  = 4 * time.Second
	// A figure has grown if it has risen by more than this share, and by more than its slack.
	tolerance = 0.1
)

// soakFaults leave the first proxy running.
var soakFaults = []fault{
	{harm: cut}, {harm: killProxy}, {cut, stepDecide, false}, {harm: stall}, {cut, stepPrepare, true}, {harm: killShard},
	{harm: cut}, {killProxy, stepPrepare, true}, {cut, stepDecide, true}, {harm: pauseProxy}, {cut, stepFinish, false}, {harm: pauseShard},
}

// gauges is what is watched of the proxy's metrics.
var gauges = []struct {
	name, metric string
	unit, slack  float64
}{
	{"resident memory, MB", "process_resident_memory_bytes", 1 << 20, 4},
	{"heap goal, MB", "go_memstats_next_gc_bytes", 1 << 20, 2},
	{"goroutines", "go_goroutines", 1, 8},
	{"open files", "process_open_fds", 1, 8},
	{"shard connections", "shardway_shard_connections", 1, 8},
	{"clients", "shardway_clients", 1, 2},
}

// figure is the samples of something that must not grow.
type figure struct {
	samples []float64
	slack   float64
}

// median returns the middle sample of a quarter of the run.
func (f *figure) median(quarter int) float64 {
	n := len(f.samples)
	some := slices.Sorted(slices.Values(f.samples[quarter*n/4 : (quarter+1)*n/4]))
	return some[len(some)/2]
}

// grew leaves the first quarter for pools and the heap to settle.
func (f *figure) grew() bool {
	return f.median(3)-f.median(1) > max(f.slack, tolerance*f.median(1))
}

type soak struct {
	*chaos
	watched map[string]*figure
}

// TestSoak keeps one proxy under load and faults, and fails if it or shardway's own tables grow.
func TestSoak(t *testing.T) {
	if *soakFlag == 0 {
		t.Skip("make soak runs it")
	}
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		r := newRig(t, ownServers(t, dialect), bankTables+ticketTable, testdb.Program(t))
		var err error
		r.admins[0], err = localdb.FreeHost()
		r.must(err)
		r.killProxy(0)
		r.startProxy(0)
		s := &soak{newChaos(r), map[string]*figure{}}
		s.sparesFirst = true
		s.createTickets()
		s.fillCaches()
		if s.run(); s.sound() {
			r.await("the clients are gone", func() bool { return total(s.fetch("/metrics"), "shardway_clients") == 0 })
			s.verify()
			s.judge()
		}
		r.Logf("seed %d, %v\n%s", *seedFlag, *soakFlag, s.figures())
		for _, problem := range s.problems {
			r.Error(problem)
		}
	})
}

// fillCaches sends more shapes than the caches of plans and descriptions hold, so that their filling
// is not taken for growth. They keep only what comes twice, and a driver may prepare once for each connection.
func (s *soak) fillCaches() {
	one, other := s.session(0).client, s.session(0).client
	defer one.close()
	defer other.close()
	one.binds, other.binds = true, true
	for range 2500 {
		query := longShape(s.tokens.Add(1))
		s.must(cmp.Or(one.run(query, 1), other.run(query, 1)))
	}
}

func (s *soak) run() {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, cancel := context.WithTimeout(s.Context(), *soakFlag)
	defer cancel()
	jobs := paced(soakJobs, time.Tick(time.Second/time.Duration(*rateFlag)))
	for i := range soakWorkers {
		w := &worker{
			client: &client{rig: s.rig, proxy: i / (soakWorkers - 1), binds: i%2 == 1},
			bank:   s.bank, random: rand.New(rand.NewPCG(*seedFlag, uint64(i+1))), coin: int64(i + 1),
		}
		group.Go(func() { w.work(ctx, jobs) })
	}
	for i := 0; ctx.Err() == nil && s.sound(); i++ {
		s.strike(soakFaults[i%len(soakFaults)])
		time.Sleep(faultEvery)
		s.sample()
	}
}

func (s *soak) sample() {
	s.fetch("/")
	metrics := s.fetch("/metrics")
	for _, g := range gauges {
		if !strings.Contains(metrics, "\n"+g.metric) {
			s.Fatalf("there is no metric %s", g.metric)
		}
		s.record(g.name, total(metrics, g.metric)/g.unit, g.slack)
	}
	rows := map[string]float64{}
	for i := range s.direct {
		for _, table := range s.on(i, "SELECT table_name FROM information_schema.tables WHERE "+
			pick(s.rig, "table_schema = 'shardway'", "table_schema = DATABASE() AND table_name LIKE '_shardway_%'")) {
			count := s.on(i, "SELECT count(*) FROM "+pick(s.rig, "shardway.", "")+table[0])
			rows[strings.TrimPrefix(table[0], "_shardway_")] += float64(number(flat(count)))
		}
	}
	// A proxy that seems dead may only be stalled, so each shard keeps its id for good.
	s.record("rows of fenced, less kills", rows["fenced"]-float64(shardCount*s.done[killProxy]), 2*shardCount)
	delete(rows, "fenced")
	// These rise and fall. A killed proxy's notice of a wait stays for an hour.
	swept := map[string]float64{"directory": 1000, "verdict": 50, "waiting": 12}
	for table, n := range rows {
		s.record("rows of "+table, n, max(swept[table], 3))
	}
}

func (s *soak) record(name string, value, slack float64) {
	if s.watched[name] == nil {
		s.watched[name] = &figure{slack: slack}
	}
	s.watched[name].samples = append(s.watched[name].samples, value)
}

// fetch returns a page of the first proxy's admin address.
func (s *soak) fetch(path string) string {
	response, err := (&http.Client{Timeout: patience}).Get("http://" + s.admins[0] + path)
	s.must(err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return string(body)
}

// total adds a metric's values over its labels.
func total(metrics, name string) (sum float64) {
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, _ := strconv.ParseFloat(strings.Fields(line)[1], 64) // no label has a space
			sum += value
		}
	}
	return sum
}

func (s *soak) judge() {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s.watched)) {
		f := s.watched[name]
		if len(f.samples) < 4 {
			s.Fatalf("%v gives too few samples: raise -soak", *soakFlag)
		}
		fmt.Fprintf(&b, "\n%-28s %8.0f %8.0f %8.0f %8.0f %8.0f", name, f.median(0), f.median(1), f.median(2), f.median(3), slices.Max(f.samples))
		if f.grew() {
			s.problem("%s: grew from %.0f to %.0f", name, f.median(1), f.median(3))
		}
	}
	s.Logf("the median of each quarter, and the peak:%s", &b)
	for _, j := range soakJobs {
		if s.counted(j.name, acknowledged) == 0 {
			s.problem("%s: never succeeded", j.name)
		}
	}
}
