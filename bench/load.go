package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

const loadMethod = `# Loading

The loader and the servers share one machine with %d CPUs (%s/%s). shardway loads two shards on two servers, with default
settings, and the database's own client loads one server. fsync is on. A row has an id, a number, an amount, a date and a
text, in about 70 bytes. The upserts find half of their rows. Each time is that of the whole command. Figures are rows a second, as
medians of %d rounds, with the lowest and highest in brackets. Above a million rows, there are as many times fewer
rounds. After each load, its rows were counted on the servers.
`

const (
	loadTable     = "bench_load"
	loadColumns   = "customer, amount, day, note"
	loadMegabytes = 256
	upsertRows    = 1000 // of a statement that is sent directly
)

// loadWork is one way of loading a file.
type loadWork struct {
	name    string
	ids     bool // the file has them
	upserts bool
	goal    float64
}

var loadWorks = []loadWork{
	{name: "insert, generated ids", goal: 1.2},
	{name: "insert, supplied ids", ids: true, goal: 1.2},
	{name: "insertupdate", ids: true, upserts: true, goal: 2},
}

// loadRig is one dialect's servers for loads.
type loadRig struct {
	*bench
	dialect *dialect
	plain   localdb.Endpoint
	shards  []localdb.Endpoint
	proxy   localdb.Endpoint
	config  string // the text of the file
}

// reportLoads measures all loads, writes the report to b.out, and prints it.
func (b *bench) reportLoads(ctx context.Context, out io.Writer) error {
	method := fmt.Sprintf(loadMethod, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.rounds)
	return b.publish(out, "load.md", method, func(d *dialect) ([][]string, error) { return b.measureLoads(ctx, d) })
}

func (b *bench) measureLoads(ctx context.Context, d *dialect) ([][]string, error) {
	servers, err := localdb.StartMany(ctx, d.name, 3, localdb.Options{})
	if err != nil {
		return nil, err
	}
	defer localdb.CloseAll(servers)
	r := &loadRig{bench: b, dialect: d}
	if err := r.setUp(ctx, servers); err != nil {
		return nil, err
	}
	rows := [][]string{{"Work", "Rows", directName, shardwayName, "shardway / direct", "Goal", "Peak memory, MB", "Goal"}}
	for _, size := range b.loadSizes {
		for _, w := range loadWorks {
			row, err := r.measure(ctx, w, size)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			b.say("%s: %s", d.product, strings.Join(row, "; "))
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (r *loadRig) setUp(ctx context.Context, servers []*localdb.Server) (err error) {
	const user, database = "bench", "bench"
	password := strings.ToLower(rand.Text())
	r.plain = servers[0].As(user, password, database)
	r.proxy = r.plain
	if r.proxy.Host, err = localdb.FreeHost(); err != nil {
		return err
	}
	r.config = fmt.Sprintf("listen: %s\ndatabase: %s\nusers: {%s: %q}\ntables: {%s: {strategy: round_robin}}\nshards:\n",
		r.proxy.Host, database, user, password, loadTable)
	for i, s := range servers {
		if err := s.CreateUser(ctx, user, password, database); err != nil {
			return err
		}
		if i > 0 {
			r.shards = append(r.shards, s.As(user, password, database))
			r.config += fmt.Sprintf("  s%d: %q\n", i, s.URL(database)+r.dialect.shardOptions)
		}
	}
	return os.WriteFile(r.path("shardway.yaml"), []byte(r.config), 0o600)
}

func (r *loadRig) path(name string) string { return filepath.Join(r.scratch, name) }

// measure returns the report's row for one work at one size.
func (r *loadRig) measure(ctx context.Context, w loadWork, size int) ([]string, error) {
	in, err := r.writeInputs(w, size)
	if err != nil {
		return nil, err
	}
	var plain, sharded []sample
	for range max(r.rounds/max(size/1_000_000, 1), 1) {
		own, err := r.round(ctx, w, size, in, r.loadPlain, []localdb.Endpoint{r.plain})
		if err != nil {
			return nil, err
		}
		ours, err := r.round(ctx, w, size, in, r.loadSharded, r.shards)
		if err != nil {
			return nil, err
		}
		plain, sharded = append(plain, own), append(sharded, ours)
	}
	ratio, memory := ratios(sharded, plain, rateOf), over(sharded, func(s sample) float64 { return s.memory }).high
	return []string{
		w.name, thousands(float64(size)), thousands(over(plain, rateOf).median), thousands(over(sharded, rateOf).median),
		ratio.format(times), held(fmt.Sprintf("%gx", w.goal), ratio.median >= w.goal),
		threeDigits(memory), held(fmt.Sprint("under ", loadMegabytes), memory < loadMegabytes),
	}, nil
}

// loadCommand returns the command that does a work with its files.
type loadCommand func(ctx context.Context, w loadWork, in loadInputs) *exec.Cmd

// round times one load into a new table, whose rows end up in stores.
func (r *loadRig) round(ctx context.Context, w loadWork, size int, in loadInputs, load loadCommand, stores []localdb.Endpoint) (s sample, err error) {
	create := "CREATE TABLE " + loadTable + " (id " + r.dialect.identity +
		" PRIMARY KEY, customer int NOT NULL, amount decimal(10, 2), day date, note varchar(100))"
	if err := r.define(ctx, stores, create); err != nil {
		return s, err
	}
	if w.upserts {
		if _, err := output(load(ctx, loadWork{ids: true}, loadInputs{rows: in.before})); err != nil {
			return s, err
		}
		for _, store := range stores {
			if err := execute(ctx, store, r.dialect.analyze+loadTable); err != nil {
				return s, err
			}
		}
	}
	syscall.Sync() // or the disk would still be busy with the last round
	command, started := load(ctx, w, in), time.Now()
	if _, err := output(command); err != nil {
		return s, err
	}
	s.rate, s.memory = float64(size)/time.Since(started).Seconds(), peakMegabytes(command.ProcessState)
	for _, store := range stores {
		n, err := queryValue[int](ctx, store, "SELECT count(*) FROM "+loadTable+" WHERE note LIKE 'new%'")
		if size -= n; err != nil {
			return s, err
		}
	}
	if size != 0 {
		return s, fmt.Errorf("%d rows are missing after %s", size, filepath.Base(command.Path))
	}
	return s, r.define(ctx, stores, "DROP TABLE "+loadTable)
}

// define changes the schema: on the one server, or through a proxy that runs only for that.
func (r *loadRig) define(ctx context.Context, stores []localdb.Endpoint, sql string) error {
	if len(stores) == 1 {
		return execute(ctx, stores[0], sql)
	}
	proxy, err := localdb.StartProxy(ctx, r.proxy, r.config, r.shardway, "serve", "--config", "config")
	if err != nil {
		return err
	}
	defer proxy.Close()
	return execute(ctx, r.proxy, sql)
}

func peakMegabytes(process *os.ProcessState) float64 {
	peak := float64(process.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // which counts bytes
		return peak / 1e6
	}
	return peak * 1024 / 1e6
}

func (r *loadRig) loadSharded(ctx context.Context, w loadWork, in loadInputs) *exec.Cmd {
	args := []string{"load", "--config", r.path("shardway.yaml"), "--table", loadTable, r.path(in.rows)}
	if w.ids {
		args = append(args, "--identity", "user")
	}
	if w.upserts {
		args = append(args, "--op", "insertupdate")
	}
	return exec.CommandContext(ctx, r.shardway, args...)
}

func (r *loadRig) loadPlain(ctx context.Context, w loadWork, in loadInputs) (command *exec.Cmd) {
	host, port := hostAndPort(r.plain)
	if r.dialect.name == "postgres" {
		action := fmt.Sprintf(`--command=\copy %s (%s) FROM '%s' CSV HEADER`, loadTable, w.columns(), in.rows)
		if w.upserts {
			action = "--file=" + in.statements
		}
		command = exec.CommandContext(ctx, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", action, r.plain.URL()+r.dialect.shardOptions)
	} else {
		action := fmt.Sprintf("LOAD DATA LOCAL INFILE '%s' INTO TABLE %s FIELDS TERMINATED BY ',' IGNORE 1 LINES (%s)", in.rows, loadTable, w.columns())
		if w.upserts {
			action = "SOURCE " + in.statements
		}
		command = exec.CommandContext(ctx, "mariadb", "--no-defaults", "--local-infile", "--host="+host, "--port="+port,
			"--user="+r.plain.User, "--password="+r.plain.Password, "--execute="+action, r.plain.Database)
	}
	command.Dir = r.scratch
	return command
}
