package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

const replicateMethod = `# Replication

The source, its own replica, two shards and shardway share one machine with %d CPUs (%s/%s), and run one at a time on the
same backlog. fsync is on, and settings are the defaults. A small transaction updates one of %s accounts and inserts a
payment, which is placed with its account. shardway's time is that of the whole command, and so includes capture. Figures
are medians of %d rounds, with the lowest and highest in brackets. After each round, the sums of the copies were checked. A refresh
is the whole command, from empty shards to the last index, beside a dump that is piped into one server.
`

const (
	replicateDatabase  = "bench"
	replicateMegabytes = 256
	backlogGoal        = 2
)

// replicateSQL is what the two databases spell differently.
type replicateSQL struct {
	replica, dump string
	// series is a table of the numbers n from 1 to %d.
	series string
	// backlog commits the small transactions numbered %[1]d to %[2]d, on %[3]d accounts.
	backlog      string
	resume, stop string
	// The default sizes keep the database's own tools busy for some seconds a round.
	defaultBacklog, defaultRefresh int
}

var replicateDialects = map[string]replicateSQL{
	"postgres": {
		replica: "a subscription", dump: "pg_dump into psql", series: "generate_series(1, %d) s (n)",
		backlog: `DO $$ BEGIN FOR i IN %[1]d..%[2]d LOOP SET LOCAL synchronous_commit = off;
			UPDATE account SET balance = balance + 1 WHERE id = 1 + i::bigint * 7919 %% %[3]d;
			INSERT INTO payment VALUES (1 + i::bigint * 7919 %% %[3]d, i, 1, now(), md5(i::text)); COMMIT; END LOOP; END $$`,
		resume: "ALTER SUBSCRIPTION own ENABLE", stop: "ALTER SUBSCRIPTION own DISABLE",
		defaultBacklog: 300_000, defaultRefresh: 2_000_000,
	},
	"mysql": {
		replica: "a replica", dump: "mariadb-dump into mariadb", series: "(SELECT seq AS n FROM seq_1_to_%d) s",
		backlog: `BEGIN NOT ATOMIC SET GLOBAL innodb_flush_log_at_trx_commit = 0; FOR i IN %[1]d..%[2]d DO START TRANSACTION;
			UPDATE account SET balance = balance + 1 WHERE id = 1 + i * 7919 %% %[3]d;
			INSERT INTO payment VALUES (1 + i * 7919 %% %[3]d, i, 1, now(), md5(i)); COMMIT; END FOR; END`,
		resume: "START SLAVE", stop: "STOP SLAVE",
		defaultBacklog: 50_000, defaultRefresh: 1_000_000,
	},
}

var replicateTables = []string{
	"CREATE TABLE account (id bigint PRIMARY KEY, balance bigint NOT NULL, name varchar(40))",
	"CREATE TABLE payment (account_id bigint, id bigint, amount int NOT NULL, made timestamp NULL, note varchar(40), PRIMARY KEY (account_id, id))",
	"CREATE TABLE large (id bigint PRIMARY KEY, amount int NOT NULL, note varchar(40))",
}

const replicatePlacement = `tables:
  account: {strategy: hash}
  payment: {strategy: key_affinity, parent: account, key: account_id}
  large: {strategy: hash}
`

// replicateRig is a source, a plain server for the database's own tools, and two shards.
type replicateRig struct {
	*bench
	replicateSQL
	dialect       *dialect
	source, plain localdb.Endpoint
	shards        []localdb.Endpoint
	config        string // the file's path
	committed     int    // small transactions
	// These are the flags' values, or the dialect's defaults.
	backlogSize, refreshSize int
}

// replicationOptions holds the flags of --replicate.
type replicationOptions struct {
	replication            bool
	backlogSize, largeSize int
	refreshSize            int
}

func (o *replicationOptions) addReplicationFlags(flags *flag.FlagSet) {
	flags.BoolVar(&o.replication, "replicate", false, "measure only replication, beside the database's own, and write replicate.md")
	flags.IntVar(&o.backlogSize, "backlog", 0, "with --replicate, the small transactions of one round (default 300000 on PostgreSQL, 50000 on MariaDB)")
	flags.IntVar(&o.largeSize, "transaction-rows", 5_000_000, "with --replicate, the rows of the one large transaction")
	flags.IntVar(&o.refreshSize, "refresh-rows", 0, "with --replicate, the rows of the table that is refreshed (default 2000000 on PostgreSQL, 1000000 on MariaDB)")
}

func (b *bench) reportReplication(ctx context.Context, out io.Writer) error {
	if b.backlogSize < 0 || b.largeSize < 1 || b.refreshSize < 0 {
		return errors.New("--backlog, --transaction-rows and --refresh-rows must be at least 1")
	}
	method := fmt.Sprintf(replicateMethod, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, thousands(float64(b.rows)), b.rounds)
	return b.publish(out, "replicate.md", method, func(d *dialect) ([][]string, error) { return b.measureReplicationOn(ctx, d) })
}

func (b *bench) measureReplicationOn(ctx context.Context, d *dialect) ([][]string, error) {
	var o localdb.Options
	if d.name == "postgres" { // or an enabled subscription would start seconds later
		o.Arguments = []string{"--wal_retrieve_retry_interval=10ms"}
	}
	servers, err := localdb.StartMany(ctx, d.name, 4, o)
	if err != nil {
		return nil, err
	}
	defer localdb.CloseAll(servers)
	r := &replicateRig{bench: b, replicateSQL: replicateDialects[d.name], dialect: d}
	r.backlogSize, r.refreshSize = cmp.Or(b.backlogSize, r.defaultBacklog), cmp.Or(b.refreshSize, r.defaultRefresh)
	if err := r.setUp(ctx, servers); err != nil {
		return nil, err
	}
	rows := [][]string{{"Work", "Size", "Beside", "Its rate", shardwayName, "Ratio", "Goal", "Peak memory, MB", "Goal"}}
	for _, measure := range []func(context.Context) ([]string, error){
		r.measureBacklog, r.measureLarge, r.measureRefresh(refreshOne), r.measureRefresh(refreshFamily),
	} {
		row, err := measure(ctx)
		if err != nil {
			return nil, err
		}
		b.say("%s: %q", d.product, row)
		rows = append(rows, row)
	}
	return rows, nil
}

func (r *replicateRig) setUp(ctx context.Context, servers []*localdb.Server) error {
	var all []localdb.Endpoint
	for _, s := range servers {
		if err := s.CreateDatabase(ctx, replicateDatabase); err != nil {
			return err
		}
		all = append(all, s.As(s.User, s.Password, replicateDatabase))
	}
	r.source, r.plain, r.shards, r.config = all[0], all[1], all[2:], filepath.Join(r.scratch, r.dialect.name+".yaml")
	if err := r.configure(replicatePlacement); err != nil {
		return err
	}
	fill := "INSERT INTO account SELECT n, 0, md5(concat(n)) FROM " + fmt.Sprintf(r.series, r.rows)
	for _, e := range all[:2] {
		if err := execute(ctx, e, append(replicateTables, fill, r.dialect.analyze+"account")...); err != nil {
			return err
		}
	}
	if _, err := r.shardwayRun(ctx, 1, "replicate", "--until-caught-up"); err != nil {
		return err
	}
	return r.subscribe(ctx)
}

func (r *replicateRig) configure(tables string) error {
	options := r.dialect.shardOptions
	file := fmt.Sprintf("database: %s\nusers: {%s: %q}\nsource: %q\nspool: %q\nshards:\n",
		replicateDatabase, r.source.User, r.source.Password, r.source.URL()+options, r.config+".spool")
	for i, shard := range r.shards {
		file += fmt.Sprintf("  s%d: %q\n", i+1, shard.URL()+options)
	}
	return os.WriteFile(r.config, []byte(file+tables), 0o600)
}

// subscribe makes the plain server a replica that is stopped.
func (r *replicateRig) subscribe(ctx context.Context) error {
	if r.dialect.name == "postgres" {
		if err := execute(ctx, r.source, "CREATE PUBLICATION own FOR TABLE account, payment"); err != nil {
			return err
		}
		return execute(ctx, r.plain, fmt.Sprintf("CREATE SUBSCRIPTION own CONNECTION '%s' PUBLICATION own WITH (copy_data = false, enabled = false)",
			r.source.URL()+r.dialect.shardOptions))
	}
	position, err := queryValue[string](ctx, r.source, "SELECT @@gtid_binlog_pos")
	if err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(r.source.Host)
	return execute(ctx, r.plain, "RESET MASTER", "SET GLOBAL gtid_slave_pos = '"+position+"'", fmt.Sprintf(
		"CHANGE MASTER TO MASTER_HOST = '%s', MASTER_PORT = %s, MASTER_USER = '%s', MASTER_PASSWORD = '%s', MASTER_USE_GTID = slave_pos",
		host, port, r.source.User, r.source.Password))
}

// shardwayRun times a command that does so much work.
func (r *replicateRig) shardwayRun(ctx context.Context, work int, args ...string) (sample, error) {
	syscall.Sync()
	command, started := exec.CommandContext(ctx, r.shardway, append(args, "--config", r.config)...), time.Now()
	if _, err := output(command); err != nil {
		return sample{}, err
	}
	return sample{rate: float64(work) / time.Since(started).Seconds(), memory: peakMegabytes(command.ProcessState)}, nil
}

func (r *replicateRig) measureBacklog(ctx context.Context) ([]string, error) {
	var own, ours []sample
	for range r.rounds {
		if err := execute(ctx, r.source, fmt.Sprintf(r.backlog, r.committed+1, r.committed+r.backlogSize, r.rows)); err != nil {
			return nil, err
		}
		r.committed += r.backlogSize
		replica, err := r.runReplica(ctx)
		if err != nil {
			return nil, err
		}
		s, err := r.shardwayRun(ctx, r.backlogSize, "replicate", "--until-caught-up")
		if err != nil {
			return nil, err
		}
		own, ours = append(own, replica), append(ours, s)
		for _, copied := range [][]localdb.Endpoint{{r.plain}, r.shards} {
			for _, sum := range []string{"sum(balance) FROM account", "sum(amount) FROM payment"} {
				if err := checkSum(ctx, copied, sum, r.committed); err != nil {
					return nil, err
				}
			}
		}
	}
	ratio := ratios(ours, own, rateOf)
	return append([]string{
		"backlog, transactions a second", thousands(float64(r.backlogSize)), r.replica, thousands(over(own, rateOf).median),
		thousands(over(ours, rateOf).median), ratio.format(times), held(fmt.Sprintf("%dx", backlogGoal), ratio.median >= backlogGoal),
	}, memoryCells(ours...)...), nil
}

func memoryCells(samples ...sample) []string {
	peak := over(samples, func(s sample) float64 { return s.memory }).high
	return []string{threeDigits(peak), held(fmt.Sprint("under ", replicateMegabytes), peak < replicateMegabytes)}
}

// runReplica times the database's own replica up to the last payment.
func (r *replicateRig) runReplica(ctx context.Context) (sample, error) {
	db, err := r.plain.Open()
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = db.Close() }()
	last := fmt.Sprintf("SELECT count(*) FROM payment WHERE account_id = %d AND id = %d", 1+r.committed*7919%r.rows, r.committed)
	syscall.Sync()
	started := time.Now()
	_, err = db.ExecContext(ctx, r.resume)
	for found := 0; err == nil && found == 0; {
		time.Sleep(20 * time.Millisecond)
		if err = db.QueryRowContext(ctx, last).Scan(&found); time.Since(started) > time.Hour {
			err = fmt.Errorf("%s has not caught up in an hour", r.replica)
		}
	}
	if err != nil {
		return sample{}, err
	}
	return sample{rate: float64(r.backlogSize) / time.Since(started).Seconds()}, execute(ctx, r.plain, r.stop)
}

func (r *replicateRig) measureLarge(ctx context.Context) ([]string, error) {
	if err := execute(ctx, r.source, "INSERT INTO large SELECT n, 1, md5(concat(n)) FROM "+fmt.Sprintf(r.series, r.largeSize)); err != nil {
		return nil, err
	}
	s, err := r.shardwayRun(ctx, r.largeSize, "replicate", "--until-caught-up")
	if err != nil {
		return nil, err
	}
	row := []string{"one transaction, rows a second", thousands(float64(r.largeSize)), "", "", thousands(s.rate), "", ""}
	return append(row, memoryCells(s)...), checkSum(ctx, r.shards, "sum(amount) FROM large", r.largeSize)
}

func checkSum(ctx context.Context, stores []localdb.Endpoint, sum string, want int) error {
	got := 0
	for _, store := range stores {
		n, err := queryValue[int](ctx, store, "SELECT coalesce((SELECT "+sum+"), 0)")
		if got += n; err != nil {
			return err
		}
	}
	if got != want {
		return fmt.Errorf("%s is %d on a copy, and %d on the source", sum, got, want)
	}
	return nil
}
