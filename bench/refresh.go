package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

const (
	refreshGoal     = 1.5
	refreshDatabase = "whole"
)

// refreshWork is a source to copy. In its statements, {id} is the type of a generated id, {series} a table
// of the numbers n up to the rows of "item", and {owners} a tenth of those.
type refreshWork struct {
	name      string
	placement string
	schema    []string
}

const refreshItems = "INSERT INTO item (owner, amount, made, note) SELECT 1 + n % {owners}, 1, now(), md5(concat(n)) FROM {series}"

var (
	refreshOne = refreshWork{"refresh of one table", "{item: {strategy: hash}}", []string{
		"CREATE TABLE item (id {id} PRIMARY KEY, owner bigint NOT NULL, amount numeric(12, 2), made timestamp NULL, note varchar(40))",
		refreshItems, "CREATE INDEX by_owner ON item (owner)",
	}}
	refreshFamily = refreshWork{"refresh of parents and children with directory entries", "{owner: {strategy: round_robin}, item: {strategy: key_affinity, parent: owner}}", []string{
		"CREATE TABLE owner (id {id} PRIMARY KEY, name varchar(40))",
		"INSERT INTO owner (name) SELECT md5(concat(n)) FROM {series} WHERE n <= {owners}",
		"CREATE TABLE item (id {id} PRIMARY KEY, owner bigint NOT NULL, amount numeric(12, 2), made timestamp NULL, note varchar(40))",
		refreshItems, "CREATE INDEX by_owner ON item (owner)", "ALTER TABLE item ADD FOREIGN KEY (owner) REFERENCES owner (id)",
	}}
)

// in returns another database of an endpoint's server.
func in(e localdb.Endpoint, database string) localdb.Endpoint {
	e.Database = database
	return e
}

// measureRefresh returns the measure of one work: a first copy, with its schema and indexes.
func (r *replicateRig) measureRefresh(w refreshWork) func(context.Context) ([]string, error) {
	return func(ctx context.Context) ([]string, error) {
		whole := *r
		whole.source, whole.plain = in(r.source, refreshDatabase), in(r.plain, refreshDatabase)
		whole.shards = []localdb.Endpoint{in(r.shards[0], refreshDatabase), in(r.shards[1], refreshDatabase)}
		whole.config = filepath.Join(r.scratch, "refresh.yaml")
		if err := errors.Join(r.empty(ctx, r.source), whole.fill(ctx, w), whole.configure("tables: "+w.placement)); err != nil {
			return nil, err
		}
		var own, ours []sample
		for range r.rounds {
			if err := r.empty(ctx, r.plain, r.shards[0], r.shards[1]); err != nil {
				return nil, err
			}
			dumped, refreshed, err := whole.copyTwice(ctx)
			if err != nil {
				return nil, err
			}
			own, ours = append(own, dumped), append(ours, refreshed)
		}
		ratio := ratios(ours, own, rateOf)
		return append([]string{
			w.name + ", rows a second", thousands(float64(r.refreshSize)), r.dump, thousands(over(own, rateOf).median),
			thousands(over(ours, rateOf).median), ratio.format(times), held(fmt.Sprintf("%gx", refreshGoal), ratio.median >= refreshGoal),
		}, memoryCells(ours...)...), nil
	}
}

// empty makes the database for refreshes anew, on the servers of some endpoints.
func (r *replicateRig) empty(ctx context.Context, servers ...localdb.Endpoint) error {
	for _, e := range servers {
		if err := execute(ctx, e, "DROP DATABASE IF EXISTS "+refreshDatabase, "CREATE DATABASE "+refreshDatabase); err != nil {
			return err
		}
	}
	return nil
}

func (r *replicateRig) fill(ctx context.Context, w refreshWork) error {
	parts := strings.NewReplacer("{id}", r.dialect.identity, "{series}", fmt.Sprintf(r.series, r.refreshSize), "{owners}", fmt.Sprint(max(r.refreshSize/10, 1)))
	var statements []string
	for _, sql := range w.schema {
		statements = append(statements, parts.Replace(sql))
	}
	return execute(ctx, r.source, append(statements, r.dialect.analyze+"item")...)
}

// copyTwice copies the source with the database's own tools, and then with shardway.
func (r *replicateRig) copyTwice(ctx context.Context) (dumped, refreshed sample, err error) {
	syscall.Sync()
	started := time.Now()
	if err := r.pipe(ctx); err != nil {
		return dumped, refreshed, err
	}
	dumped.rate = float64(r.refreshSize) / time.Since(started).Seconds()
	if refreshed, err = r.shardwayRun(ctx, r.refreshSize, "refresh"); err != nil {
		return dumped, refreshed, err
	}
	_, err = r.shardwayRun(ctx, 1, "replicate", "--remove")
	for _, copied := range [][]localdb.Endpoint{{r.plain}, r.shards} {
		err = errors.Join(err, checkSum(ctx, copied, "count(*) FROM item WHERE amount = 1", r.refreshSize))
	}
	return dumped, refreshed, err
}

// dumpCommands returns the database's own tools, to dump one database and to restore another.
func (r *replicateRig) dumpCommands(ctx context.Context, from, to localdb.Endpoint) (dump, restore *exec.Cmd, err error) {
	options := r.dialect.shardOptions
	lines := [][]string{{"pg_dump", from.URL() + options}, {"psql", "-qX", "-v", "ON_ERROR_STOP=1", to.URL() + options}}
	if r.dialect.name == "mysql" {
		login := func(program string, e localdb.Endpoint, more ...string) []string {
			host, port := hostAndPort(e)
			return append([]string{program, "--no-defaults", "--skip-ssl", "-h", host, "-P", port, "-u", e.User, "--password=" + e.Password, e.Database}, more...)
		}
		lines = [][]string{login("mariadb-dump", from, "--single-transaction"), login("mariadb", to)}
	}
	var commands []*exec.Cmd
	for _, line := range lines {
		program, err := findTool(line[0])
		if err != nil {
			return nil, nil, err
		}
		commands = append(commands, exec.CommandContext(ctx, program, line[1:]...))
	}
	return commands[0], commands[1], nil
}

// pipe dumps the source into the plain server.
func (r *replicateRig) pipe(ctx context.Context) error {
	dump, restore, err := r.dumpCommands(ctx, r.source, r.plain)
	if err != nil {
		return err
	}
	text, err := dump.StdoutPipe()
	if err != nil {
		return err
	}
	dump.Stderr, restore.Stdin = r.progress, text
	if err := dump.Start(); err != nil {
		return err
	}
	_, err = output(restore)
	return errors.Join(err, text.Close(), dump.Wait())
}
