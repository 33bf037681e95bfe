// Command bench measures shardway beside one server reached directly, a pass-through proxy, and any
// other endpoint.
//
// It starts its own servers, with fsync on: one for the direct and pass-through clients, and two
// for shardway's shards. pgbench drives PostgreSQL and sysbench drives MariaDB, so the client is not
// ours. The targets take turns in each round, and only figures of one run are compared. A client's
// error, or an acknowledged write that is missing, fails the run.
//
// The default run has the works with a goal. Flags choose other works, or one of the other reports.
//
// Run "make bench ARGS=--help" for the flags.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, o, os.Stdout, os.Stderr); err != nil {
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is one run of the harness.
type bench struct {
	options
	scratch  string // a folder for scripts and logs
	progress io.Writer
	identity identity // made only if a work needs TLS
}

// run measures, writes the table and the chart to o.out, and prints the table.
func run(ctx context.Context, o options, out, progress io.Writer) (err error) {
	b := &bench{options: o, progress: progress}
	if err := os.MkdirAll(o.out, 0o777); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "shardway-bench-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	if err := b.findShardway(ctx); err != nil {
		return err
	}
	switch {
	case o.loads:
		return b.reportLoads(ctx, out)
	case o.replication:
		return b.reportReplication(ctx, out)
	case o.queries:
		return b.reportQueries(ctx, out)
	case o.drivers != nil:
		return b.reportDrivers(ctx, out)
	case o.commands:
		return b.reportCommands(ctx, out)
	case o.features != nil:
		return b.reportFeatures(ctx, out)
	}
	if o.tls() {
		if b.identity, err = newIdentity(b.scratch); err != nil {
			return err
		}
	}
	var sections []section
	for _, d := range o.dialects {
		s, err := b.measure(ctx, d)
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		sections = append(sections, s)
	}
	table := markdown(o, sections)
	for name, content := range map[string]string{"results.md": table, "results.svg": chart(sections)} {
		if err := os.WriteFile(filepath.Join(o.out, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	b.say("Wrote results.md and results.svg in %s\n", o.out)
	_, err = io.WriteString(out, table)
	return err
}

// publish measures a table for each dialect, writes them after the method to a file in b.out, and prints that.
func (b *bench) publish(out io.Writer, file, report string, measure func(*dialect) ([][]string, error)) error {
	for _, d := range b.dialects {
		rows, err := measure(d)
		if err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		report += fmt.Sprintf("\n## %s\n\n%s", d.product, markdownTable(rows))
	}
	if err := os.WriteFile(filepath.Join(b.out, file), []byte(report), 0o666); err != nil {
		return err
	}
	_, err := io.WriteString(out, report)
	return err
}

// findShardway builds the binary, unless one was given.
func (b *bench) findShardway(ctx context.Context) (err error) {
	if b.shardway != "" {
		b.shardway, err = filepath.Abs(b.shardway)
		return err
	}
	b.shardway = filepath.Join(b.scratch, "shardway")
	_, err = output(exec.CommandContext(ctx, "go", "build", "-o", b.shardway, "github.com/shardway/shardway/cmd/shardway"))
	return err
}

func (b *bench) say(format string, args ...any) {
	_, _ = fmt.Fprintf(b.progress, format+"\n", args...)
}

// output runs a command and returns all that it printed. An error holds the last of that.
func output(cmd *exec.Cmd) (string, error) {
	text, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, bytes.TrimSpace(text[max(0, len(text)-2000):]))
	}
	return string(text), nil
}
