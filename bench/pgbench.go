package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	drawID  = "\\set n :n + 1\n\\set id :first + :n * :clients + :client_id\n"
	drawKey = "\\set key random(1, :rows)\n"
)

// pgbenchVariables says how to compute the variables of a work. work.lua does the same.
var pgbenchVariables = []struct {
	name     *regexp.Regexp
	commands string
}{
	{regexp.MustCompile(`:id\b`), drawID},
	{regexp.MustCompile(`:code\b`), "\\set code :id * 3 + 1\n"},
	{regexp.MustCompile(`:key\b`), drawKey},
	{regexp.MustCompile(`:either\b`), drawID + drawKey + "\\set either CASE WHEN :n % 2 = 0 THEN :id ELSE :key END\n"},
	{regexp.MustCompile(`:shape\b`), "\\set shape random(1, 1000)\n"},
	{regexp.MustCompile(`:low\b`), "\\set a random(1, :rows)\n\\set b (:a + random(0, :rows - 2)) % :rows + 1\n\\set low least(:a, :b)\n\\set high greatest(:a, :b)\n"},
}

var numberedKey = regexp.MustCompile(`:key\d+`)

func pgbenchScript(w *work) string {
	var script strings.Builder
	all := strings.Join(w.statements, " ")
	for _, v := range pgbenchVariables {
		if v.name.MatchString(all) {
			script.WriteString(v.commands)
		}
	}
	for _, name := range numberedKey.FindAllString(all, -1) {
		script.WriteString(strings.Replace(drawKey, "key", name[1:], 1))
	}
	for _, statement := range w.statements {
		end := ";\n"
		if w.wantsOneRow(statement) {
			end = " \\gset\n" // which fails unless there is one row
		}
		script.WriteString(statement + end)
	}
	return script.String()
}

func pgbench(ctx context.Context, j job) (o outcome, err error) {
	program, err := findTool("pgbench")
	if err != nil {
		return o, err
	}
	dir, err := os.MkdirTemp(j.scratch, "pgbench-")
	if err != nil {
		return o, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	script := filepath.Join(dir, "script")
	if err := os.WriteFile(script, []byte(pgbenchScript(j.work)), 0o600); err != nil {
		return o, err
	}
	cmd := exec.CommandContext(ctx, program, append(pgbenchFlags(j), "--file="+script, "--log", "--log-prefix="+filepath.Join(dir, "log"), j.URL())...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	if j.work.tls {
		cmd.Env = append(cmd.Env, "PGSSLMODE=require")
	} else if !j.mayUseTLS {
		cmd.Env = append(cmd.Env, "PGSSLMODE=disable")
	}
	report, err := output(cmd)
	if err != nil {
		return o, err
	}
	if o, err = parsePgbench(report); err != nil {
		return o, fmt.Errorf("pgbench: %w\n%s", err, report)
	}
	o.latency, err = readPgbenchLogs(dir)
	return o, err
}

func pgbenchFlags(j job) []string {
	end := fmt.Sprint("--time=", int(j.duration.Seconds()))
	if j.each > 0 {
		end = fmt.Sprint("--transactions=", j.each)
	}
	flags := []string{
		"--no-vacuum", "--protocol=" + map[string]string{text: "simple", prepared: "prepared"}[j.mode],
		fmt.Sprint("--client=", j.clients), fmt.Sprint("--jobs=", j.threads()), end, "--define=n=0",
		fmt.Sprint("--define=first=", j.firstID), fmt.Sprint("--define=clients=", j.clients), fmt.Sprint("--define=rows=", j.rows),
	}
	if j.work.reconnects {
		flags = append(flags, "--connect")
	}
	return flags
}

// parsePgbench reads the report, which has no percentiles.
func parsePgbench(report string) (outcome, error) {
	n, err := figures(report, "number of transactions actually processed:", "number of failed transactions:")
	if err != nil {
		return outcome{}, err
	}
	if err := judge(n[0], n[1]); err != nil {
		return outcome{}, err
	}
	rate, err := figures(report, "tps =")
	if err != nil {
		return outcome{}, err
	}
	o := outcome{transactions: int64(n[0]), elapsed: time.Duration(n[0] / rate[0] * float64(time.Second))}
	// With --connect there is no such line, and the rate includes the logins.
	if login, err := figures(report, "initial connection time ="); err == nil {
		o.login = time.Duration(login[0] * float64(time.Millisecond))
	}
	return o, nil
}

// readPgbenchLogs reads the log of each thread.
func readPgbenchLogs(dir string) (histogram, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	latency := histogram{}
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), "log.") {
			continue
		}
		log, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		if err := parsePgbenchLog(string(log), latency); err != nil {
			return nil, err
		}
	}
	return latency, nil
}

// parsePgbenchLog reads lines that give a client, a transaction, its microseconds, and three more numbers.
func parsePgbenchLog(log string, latency histogram) error {
	for line := range strings.Lines(log) {
		fields := strings.Fields(line)
		if len(fields) < 6 {
			return fmt.Errorf("pgbench's log has the short line %q", line)
		}
		microseconds, err := strconv.Atoi(fields[2])
		if err != nil {
			return fmt.Errorf("pgbench's log has no time in %q", line)
		}
		latency[float64(microseconds)/1000]++
	}
	return nil
}
