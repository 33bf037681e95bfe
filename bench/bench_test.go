package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func emptyDatabase(t *testing.T, d *dialect) localdb.Endpoint {
	db := testdb.Create(t, d.name, 0)
	return localdb.Endpoint{Dialect: d.name, Host: db.Host, User: db.User, Password: db.Password, Database: db.Name}
}

// loaded returns a short benchmark of one work, and a plain database that is ready for it.
func loaded(t *testing.T, d *dialect, w *work) (*bench, *target) {
	b := &bench{
		options: options{works: []*work{w}, modes: modes, duration: time.Second, clients: 2, rows: 1200},
		scratch: t.TempDir(), progress: t.Output(),
	}
	e := emptyDatabase(t, d)
	plain := &target{name: "plain", Endpoint: e, stores: []localdb.Endpoint{e}}
	check(t, b.load(t.Context(), d, plain))
	return b, plain
}

// forEach runs a test on each dialect. A few run at once, as they take a fixed time.
func forEach(t *testing.T, works []*work, test func(t *testing.T, d *dialect, w *work)) {
	var group sync.WaitGroup
	slots := make(chan struct{}, 6)
	for _, w := range works {
		for _, d := range dialects {
			if !w.runsOn(d) {
				continue
			}
			slots <- struct{}{}
			group.Go(func() {
				defer func() { <-slots }()
				t.Run(d.name+"/"+w.name, func(t *testing.T) { test(t, d, w) })
			})
		}
	}
	group.Wait()
}

// A warm-up is enough for a work to show its errors, and is short.
func TestWorksRunOnAPlainDatabase(t *testing.T) {
	// The tests' servers have no TLS, so that work has a test of its own.
	works := slices.DeleteFunc(slices.Clone(allWorks), func(w *work) bool { return w.tls })
	forEach(t, works, func(t *testing.T, d *dialect, w *work) {
		b, plain := loaded(t, d, w)
		for _, c := range b.cells(d) {
			before, err := count(t.Context(), plain.stores, w)
			check(t, err)
			o, err := b.drive(t.Context(), d, plain, c, warmUp)
			check(t, err)
			after, err := count(t.Context(), plain.stores, w)
			check(t, err)
			check(t, verify(w, before, after, o.transactions))
			if o.transactions != int64(warmUp*c.clients) || o.latency.percentile(50) <= 0 {
				t.Errorf("%s: %+v", c.mode, o)
			}
		}
	})
}

func TestFootprintLoadsRunOnAPlainDatabase(t *testing.T) {
	forEach(t, []*work{{name: "footprint", table: accounts}}, func(t *testing.T, d *dialect, w *work) {
		b, plain := loaded(t, d, w)
		check(t, idle(t.Context(), plain.Endpoint, 3))
		wantError(t, stream(t.Context(), plain.Endpoint, b.rows+1, 100_000, " ORDER BY id"), "has 144000 bytes instead of 144120")
		check(t, b.provide(t.Context(), d, plain, events))
		_, err := timeInsert(t.Context(), plain, 100)
		check(t, err)
	})
}

func TestFaultsFailTheRun(t *testing.T) {
	faulty := []*work{
		{name: "error", statements: []string{"INSERT INTO bench_account VALUES (:key, 0, 0, '')"}},
		{name: "no-row", statements: []string{"SELECT note FROM bench_account WHERE id = :id"}},
		{name: "lost-write", statements: []string{"BEGIN", updateByKey, "ROLLBACK"}, tallies: oneMoreWrite},
	}
	for _, w := range faulty {
		w.clients, w.table = 1, accounts
	}
	want := map[string]string{"error": "uplicate", "no-row": "one row", "lost-write": "but it changed by 0"}
	forEach(t, faulty, func(t *testing.T, d *dialect, w *work) {
		b, plain := loaded(t, d, w)
		for _, c := range b.cells(d) {
			_, err := b.sample(t.Context(), d, plain, c)
			wantError(t, err, want[w.name])
		}
	})
}

func TestAPeersOwnTableIsLeftAlone(t *testing.T) {
	forEach(t, []*work{tableWorks[0], stockWorks[0]}, func(t *testing.T, d *dialect, w *work) {
		b, first := loaded(t, d, w)
		second := &target{name: "peer", Endpoint: first.Endpoint}
		wantError(t, b.load(t.Context(), d, second), "already exists")
		if len(second.tables) > 0 {
			t.Error("the table would be dropped")
		}
	})
}

func TestSmoke(t *testing.T) {
	t.Parallel()
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			other, dir := emptyDatabase(t, d), t.TempDir()
			o, err := parseOptions([]string{
				fmt.Sprint("--federated=", d.federation == postgresFDW), // Spider is not among what the tests install
				"--dialect", d.name, "--work=insert-id", "--mode=prepared", "--rounds=1", "--duration=1s", "--clients=2", "--rows=1500",
				"--peer", "other=" + other.URL(), "--out", dir,
			}, io.Discard)
			check(t, err)
			var printed strings.Builder
			check(t, run(t.Context(), o, &printed, t.Output()))

			for _, name := range []string{"results.md", "results.svg"} {
				content, err := os.ReadFile(filepath.Join(dir, name))
				check(t, err)
				for _, part := range []string{d.product, "insert-id", directName, d.relay, shardwayName, "other"} {
					if !strings.Contains(string(content), part) || !strings.Contains(printed.String(), part) {
						t.Errorf("%s or the output lacks %q", name, part)
					}
				}
			}
			wantError(t, execute(t.Context(), other, "SELECT 1 FROM bench_account"), "exist")
		})
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	o, err := parseOptions(append(strings.Fields("--work=tls --mode=text --rounds=1 --clients=2 --rows=2 --out"), t.TempDir()), io.Discard)
	check(t, err)
	check(t, run(t.Context(), o, io.Discard, t.Output()))
}
