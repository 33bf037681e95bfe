package main

import (
	"io"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

func recorded(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(content)
}

func TestParsePgbench(t *testing.T) {
	report := recorded(t, "pgbench")
	o, err := parsePgbench(report)
	check(t, err)
	if o.transactions != 32603 || o.elapsed.Round(time.Millisecond) != 992*time.Millisecond || o.login.Round(time.Millisecond) != 10*time.Millisecond {
		t.Errorf("got %+v", o)
	}
	for _, c := range []struct{ old, new, want string }{
		{"failed transactions: 0", "failed transactions: 3", "3 errors"},
		{"processed: 32603", "processed: 0", "raise --duration"},
		{"tps =", "", `lacks "tps ="`},
	} {
		_, err := parsePgbench(strings.Replace(report, c.old, c.new, 1))
		wantError(t, err, c.want)
	}
}

func TestParsePgbenchLog(t *testing.T) {
	latency := histogram{}
	check(t, parsePgbenchLog("0 1 250 0 1798886116 5\n1 1 1500 0 1798886116 9\n0 2 250 0 1798886116 12\n", latency))
	if !maps.Equal(latency, histogram{0.25: 2, 1.5: 1}) {
		t.Errorf("got %v", latency)
	}
	wantError(t, parsePgbenchLog("0 1 failed 0 1798886116 5\n", latency), "no time")
	wantError(t, parsePgbenchLog("0 1 25", latency), "short line")
}

func TestParseSysbench(t *testing.T) {
	report := recorded(t, "sysbench")
	o, err := parseSysbench(report)
	check(t, err)
	want := histogram{0.052: 5, 0.053: 2, 0.055: 1, 0.077: 1, 0.182: 1}
	if o.transactions != 10 || o.elapsed != 1900*time.Microsecond || !maps.Equal(o.latency, want) {
		t.Errorf("got %+v", o)
	}
	for _, label := range []string{"ignored errors:", "reconnects:"} {
		_, err := parseSysbench(strings.Replace(report, label, label+" 2", 1))
		wantError(t, err, "2 errors")
	}
	_, err = parseSysbench("")
	wantError(t, err, "lacks")
}

func TestParseStat(t *testing.T) {
	r, ok := parseStat("42 (a) b (c) S 1 42 42 0 -1 4194304 90 0 0 0 120 30 7 7 20 0 4 0 1000 5000000 250 18446744073709551615")
	if !ok || r.cpu != 1500*time.Millisecond || r.memory != 250*int64(os.Getpagesize()) {
		t.Errorf("got %+v, %v", r, ok)
	}
	if _, ok := parseStat(""); ok {
		t.Error("a process that is gone has a reading")
	}
}

func TestGroups(t *testing.T) {
	for args, want := range map[string]string{
		"":                           names(tableWorks),
		"--footprint":                "",
		"--footprint --work table":   names(tableWorks),
		"--work tls,ordinary,upsert": names(ordinaryWorks) + ",tls",
		"--work all":                 names(allWorks),
	} {
		o, err := parseOptions(strings.Fields(args), io.Discard)
		check(t, err)
		if got := names(o.works); got != want {
			t.Errorf("%q chooses %s", args, got)
		}
	}
}

func TestOptions(t *testing.T) {
	o, err := parseOptions(strings.Fields("--work oltp_insert,select-one,transfer --clients 8 --peer far=mysql://u:p%40@db/x"), io.Discard)
	check(t, err)
	var got []string
	for _, c := range o.cells(dialects[1]) {
		got = append(got, c.work.name+" "+c.mode+" "+clients(c.clients))
	}
	want := "select-one text 1 client,select-one prepared 1 client,transfer text 8 clients,transfer prepared 8 clients,oltp_insert text 8 clients"
	if names(got) != want {
		t.Errorf("got %s", names(got))
	}
	if o.peers[0] != (peer{"far", localdb.Endpoint{Dialect: "mysql", Host: "db:3306", User: "u", Password: "p@", Database: "x"}}) {
		t.Errorf("got %+v", o.peers[0])
	}

	for args, want := range map[string]string{
		"--work insert-deferred --dialect mysql":    "on mysql",
		"--work selct":                              `no work "selct"`,
		"--dialect oracle":                          "use postgres, mysql or all",
		"--mode=":                                   "no mode",
		"--rounds 0":                                "--rounds",
		"--duration 1500ms":                         "whole seconds",
		"--clients -1":                              "--clients",
		"--rows 1":                                  "--rows",
		"select":                                    "not a flag",
		"--work oltp_insert --mode prepared":        "no prepared mode",
		"--peer postgres://u@h/d":                   "write NAME=",
		"--peer a=http://u@h/d":                     "scheme",
		"--peer direct=mysql://u@h/d":               "already a target",
		"--peer a=mysql://u@h/d --dialect postgres": "leaves out",
	} {
		_, err := parseOptions(strings.Fields(args), io.Discard)
		wantError(t, err, want)
	}
}
