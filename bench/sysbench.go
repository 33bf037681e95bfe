package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

//go:embed work.lua
var workScript []byte

func sysbench(ctx context.Context, j job) (outcome, error) {
	args := []string{j.work.name, fmt.Sprint("--table-size=", j.rows)}
	if !j.work.stock() {
		args[0] = filepath.Join(j.scratch, "work.lua")
		if err := os.WriteFile(args[0], workScript, 0o600); err != nil {
			return outcome{}, err
		}
		args = append(args, "--statements="+strings.Join(j.work.transaction(j.Dialect), ";"), fmt.Sprint("--first=", j.firstID),
			fmt.Sprint("--many-rows=", j.work.manyRows), fmt.Sprint("--reconnects=", j.work.reconnects))
	}
	if j.mode == text {
		args = append(args, "--db-ps-mode=disable")
	}
	if j.work.tls {
		args = append(args, "--mysql-ssl=on")
	}
	if j.each > 0 {
		args = append(args, "--time=0", fmt.Sprint("--events=", j.each*j.clients))
	} else {
		args = append(args, fmt.Sprint("--time=", int(j.duration.Seconds())))
	}
	report, err := runSysbench(ctx, j.Endpoint, j.scratch, append(args, fmt.Sprint("--threads=", j.clients), "--rand-type=uniform", "--histogram=on", "run")...)
	if err != nil {
		return outcome{}, err
	}
	o, err := parseSysbench(report)
	if err != nil {
		_, summary, _ := strings.Cut(report, "SQL statistics:")
		return o, fmt.Errorf("sysbench: %w%s", err, summary)
	}
	return o, nil
}

// prepareStock makes and fills the table of sysbench's own scripts.
func prepareStock(ctx context.Context, e localdb.Endpoint, rows int) error {
	_, err := runSysbench(ctx, e, "", "oltp_point_select", fmt.Sprint("--table-size=", rows), "prepare")
	return err
}

// runSysbench runs in a folder, where it finds its files for TLS.
func runSysbench(ctx context.Context, e localdb.Endpoint, dir string, args ...string) (string, error) {
	program, err := findTool("sysbench")
	if err != nil {
		return "", err
	}
	name := map[string]string{"postgres": "pgsql", "mysql": "mysql"}[e.Dialect]
	host, port := hostAndPort(e)
	if host == "localhost" {
		host = "127.0.0.1" // MySQL's library would ignore the port, and use a socket file
	}
	// By default it would retry after a deadlock or a lock timeout.
	flags := []string{"--db-driver=" + name, "--mysql-ignore-errors="}
	for key, value := range map[string]string{"host": host, "port": port, "user": e.User, "password": e.Password, "db": e.Database} {
		flags = append(flags, fmt.Sprintf("--%s-%s=%s", name, key, value))
	}
	cmd := exec.CommandContext(ctx, program, append(flags, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PGSSLMODE=disable")
	return output(cmd)
}

func parseSysbench(report string) (outcome, error) {
	n, err := figures(report, "total number of events:", "total time:", "ignored errors:", "reconnects:")
	if err != nil {
		return outcome{}, err
	}
	o := outcome{transactions: int64(n[0]), elapsed: time.Duration(n[1] * float64(time.Second)), latency: histogram{}}
	// A line of the histogram is like "0.253 |****   17".
	for line := range strings.Lines(report) {
		var milliseconds float64
		var count int64
		if _, err := fmt.Sscanf(strings.ReplaceAll(line, "*", ""), "%f | %d", &milliseconds, &count); err == nil {
			o.latency[milliseconds] += count
		}
	}
	return o, judge(n[0], n[2]+n[3])
}
