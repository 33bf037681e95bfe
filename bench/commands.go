package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

const commandMethod = `# Commands

Each command runs once, with no other load, on a machine with %d CPUs (%s/%s) that it shares with the servers. fsync is on. The
source has the tables of --features, and one more table of ten rows for each %s books. shardway has two shards on two servers,
and reshards them to three. A cell has seconds and, where the database's own tools can do the same on one server, the ratio to those.
`

// booksForATable is how many books go with one further table.
const booksForATable = 5000

// commandRig is a source with the library, and the file of its shards.
type commandRig struct {
	*replicateRig
	// tables is the file's part of that name, and proxy the address that it listens on.
	tables string
	proxy  localdb.Endpoint
	// later is the shards that the reshard fills.
	later []localdb.Endpoint
	// names and cells are the report's, so far.
	names, cells []string
}

func (b *bench) reportCommands(ctx context.Context, out io.Writer) error {
	method := fmt.Sprintf(commandMethod, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, thousands(booksForATable))
	return b.publish(out, "commands.md", method, func(d *dialect) (rows [][]string, err error) {
		for _, books := range b.books {
			r := &commandRig{replicateRig: &replicateRig{bench: b, dialect: d}, names: []string{"Command"}, cells: []string{thousands(float64(books)) + " books"}}
			if err := r.measure(ctx, books); err != nil {
				return nil, err
			}
			for i, cell := range r.cells {
				if i == len(rows) {
					rows = append(rows, []string{r.names[i]})
				}
				rows[i] = append(rows[i], cell)
			}
		}
		return rows, nil
	})
}

func (r *commandRig) measure(ctx context.Context, books int) error {
	r.say("Starting four %s servers, and loading %s books", r.dialect.product, thousands(float64(books)))
	servers, err := localdb.StartMany(ctx, r.dialect.name, 4, localdb.Options{})
	if err != nil {
		return err
	}
	defer localdb.CloseAll(servers)
	if err := r.fillSource(ctx, servers, books); err != nil {
		return err
	}
	command := func(args ...string) func() error {
		return func() error {
			_, err := r.shardwayRun(ctx, 1, args...)
			return err
		}
	}
	var proxy *localdb.Proxy
	defer func() {
		if proxy != nil {
			proxy.Close()
		}
	}()
	serve := func() (err error) {
		r.shards = append(r.shards, r.later...)
		if err := r.configure(r.tables); err != nil {
			return err
		}
		proxy, err = localdb.StartProxy(ctx, r.proxy, "", r.shardway, "serve", "--config", r.config)
		return err
	}
	define := func(e localdb.Endpoint) func() error {
		return func() error { return execute(ctx, e, "ALTER TABLE book ADD COLUMN isbn varchar(20)") }
	}
	for _, step := range []struct {
		name      string
		ours, own func() error
	}{
		{"advise", func() error { return r.advise(ctx) }, nil},
		{"refresh", command("refresh"), func() error { return r.pipe(ctx) }},
		{"refresh of equal tables", command("refresh"), nil},
		{"compare", command("compare"), nil},
		{"cutover", func() error { return r.whileReplicating(ctx, command("cutover")) }, nil},
		{"replicate --remove", command("replicate", "--remove"), nil},
		{"check", command("check"), nil},
		{"check --rows", command("check", "--rows"), nil},
		{"explain", command("explain", "SELECT * FROM book WHERE id = 7"), nil},
		{"serve, until a login", serve, nil},
		{"status", command("status"), nil},
		{"restore-point", command("restore-point", "bench"), nil},
		{"ALTER TABLE", define(r.proxy), define(r.plain)},
		{"a dump", func() error { return r.discardDump(ctx, r.proxy) }, func() error { return r.discardDump(ctx, r.plain) }},
		{"reshard", command("reshard", "--from", "s1,s2", "--to", "s3,s4,s5"), nil},
	} {
		if err := r.time(step.name, step.ours, step.own); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return checkSum(ctx, r.later, "count(*) FROM review", books)
}

// time adds a row to the report. own may be nil.
func (r *commandRig) time(name string, ours, own func() error) error {
	seconds := func(do func() error) (float64, error) {
		syscall.Sync()
		began := time.Now()
		err := do()
		return time.Since(began).Seconds(), err
	}
	took, err := seconds(ours)
	cell := threeDigits(took)
	if err == nil && own != nil {
		var base float64
		base, err = seconds(own)
		cell += " (" + times(took/base) + ")"
	}
	r.names, r.cells = append(r.names, name), append(r.cells, cell)
	r.say("  %-28s %s", name, cell)
	return err
}

// fillSource also writes the file.
func (r *commandRig) fillSource(ctx context.Context, servers []*localdb.Server, books int) (err error) {
	var all []localdb.Endpoint
	for i, s := range append(slices.Clone(servers), servers[1:]...) {
		database := []string{replicateDatabase, "later"}[i/len(servers)]
		if err := s.CreateDatabase(ctx, database); err != nil {
			return err
		}
		all = append(all, s.As(s.User, s.Password, database))
	}
	r.source, r.plain, r.shards, r.later, r.proxy = all[0], all[1], all[2:4], all[4:], all[0]
	if r.proxy.Host, err = localdb.FreeHost(); err != nil {
		return err
	}
	r.tables = "listen: " + r.proxy.Host + "\ntables:\n" + libraryPlacement()
	var further []string
	for i := range books / booksForATable {
		name := fmt.Sprint("topic", i)
		r.tables += fmt.Sprintf("  %s: {strategy: key_affinity, parent: writer}\n", name)
		further = append(further,
			fmt.Sprintf("CREATE TABLE %s (id %s PRIMARY KEY, writer_id bigint, name varchar(40), FOREIGN KEY (writer_id) REFERENCES writer (id))", name, r.dialect.identity),
			fmt.Sprintf("INSERT INTO %s (writer_id, name) SELECT id, name FROM writer WHERE id <= 10", name))
	}
	if err := errors.Join(fillLibrary(ctx, r.dialect, &target{Endpoint: r.source, stores: all[:1]}, books), execute(ctx, r.source, further...)); err != nil {
		return err
	}
	r.config = filepath.Join(r.scratch, fmt.Sprintf("%s-%d.yaml", r.dialect, books))
	return r.configure(r.tables)
}

func (r *commandRig) advise(ctx context.Context) error {
	_, err := output(exec.CommandContext(ctx, r.shardway, "advise", "--source", r.source.URL()+r.dialect.shardOptions))
	return err
}

func (r *commandRig) whileReplicating(ctx context.Context, do func() error) error {
	replicate := exec.CommandContext(ctx, r.shardway, "replicate", "--config", r.config)
	if err := replicate.Start(); err != nil {
		return err
	}
	return errors.Join(do(), replicate.Process.Signal(os.Interrupt), replicate.Wait())
}

func (r *commandRig) discardDump(ctx context.Context, from localdb.Endpoint) error {
	dump, _, err := r.dumpCommands(ctx, from, from)
	if err != nil {
		return err
	}
	dump.Stderr = r.progress
	return dump.Run()
}
