package cluster_test

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	mycommit "github.com/shardway/shardway/internal/mysql/commit"
	mykeys "github.com/shardway/shardway/internal/mysql/keys"
	mystore "github.com/shardway/shardway/internal/mysql/store"
	mywire "github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/parse"
	pgcommit "github.com/shardway/shardway/internal/postgres/commit"
	pgkeys "github.com/shardway/shardway/internal/postgres/keys"
	pgstore "github.com/shardway/shardway/internal/postgres/store"
	pgwire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// rig is the shards of one cluster, named a, b, c.
type rig struct {
	*testing.T
	mysql  bool
	shards []testdb.Database
	direct []*sql.DB
	tables string
}

func both(t *testing.T, shards int, tables string, test func(r *rig)) {
	t.Parallel()
	for _, dialect := range testdb.Dialects {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, dialect, shards, tables))
		})
	}
}

func newRig(t *testing.T, dialect string, shards int, tables string) *rig {
	r := &rig{T: t, mysql: dialect == "mysql", tables: tables}
	for i := range shards {
		db := testdb.Create(t, dialect, i%2) // so a and c share a server
		r.shards, r.direct = append(r.shards, db), append(r.direct, db.Open(t))
	}
	return r
}

func (r *rig) pick(postgres, mysql string) string {
	if r.mysql {
		return mysql
	}
	return postgres
}

// own returns the name of one of shardway's tables.
func (r *rig) own(name string) string { return r.pick("shardway.", "_shardway_") + name }

// text returns the configuration. Its tables start on line 4.
func (r *rig) text() string {
	text := "database: shop\nusers: {" + r.shards[0].User + ": " + r.shards[0].Password + "}\ntables:" + r.tables + "\nlisten: 127.0.0.1:6432\nshards:\n"
	for i, db := range r.shards {
		text += fmt.Sprintf("  %c: %s\n", 'a'+i, db.URL())
	}
	return text
}

func (r *rig) load(text string) *config.Config {
	r.Helper()
	path := filepath.Join(r.TempDir(), "shardway.yaml")
	r.ok(os.WriteFile(path, []byte(text), 0o600))
	file, err := config.Load(path)
	r.ok(err)
	return file
}

func (r *rig) options(text string) cluster.Options {
	o := cluster.Options{Config: r.load(text), Log: slog.New(slog.NewTextHandler(r.Output(), nil))}
	connect := pgwire.NewConnector
	o.Codec, o.Keys, o.Commit, o.Dialect = pgwire.Codec{}, pgkeys.Keys{}, pgcommit.Dialect{}, new(pgstore.Store)
	if r.mysql {
		connect = mywire.NewConnector
		o.Codec, o.Keys, o.Commit, o.Dialect = mywire.Codec{}, mykeys.Keys{}, mycommit.Dialect{}, new(mystore.Store)
	}
	o.Connect = func(s config.Shard) (shard.Connector, error) { return connect(s.URL, "shop") }
	return o
}

type proxy struct {
	*cluster.Cluster
	rig  *rig
	stop func()
}

func (r *rig) tryOpen(o cluster.Options) (*proxy, error) {
	c, err := cluster.Open(r.Context(), o)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })
	p := &proxy{Cluster: c, rig: r, stop: func() {
		cancel()
		c.Close()
		running.Wait()
	}}
	r.Cleanup(p.stop)
	return p, nil
}

func (r *rig) open(adjust ...func(*cluster.Options)) *proxy {
	r.Helper()
	o := r.options(r.text())
	for _, f := range adjust {
		f(&o)
	}
	p, err := r.tryOpen(o)
	r.ok(err)
	return p
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("got %v, want %v", got, want)
	}
}

func (r *rig) mentions(err error, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting until " + what)
		}
	}
}

func (r *rig) on(at int, sql string) {
	r.Helper()
	_, err := r.direct[at].Exec(sql)
	r.ok(err)
}

// counts returns how many rows each shard has; -1 where the query fails.
func (r *rig) counts(from string) []int {
	counts := make([]int, len(r.direct))
	for at, db := range r.direct {
		if db.QueryRow("SELECT count(*) FROM "+from).Scan(&counts[at]) != nil {
			counts[at] = -1
		}
	}
	return counts
}

func (r *rig) total(from string) (total int) {
	for _, n := range r.counts(from) {
		total += n
	}
	return total
}

func (p *proxy) faults() string {
	p.rig.Helper()
	faults, err := p.Check(p.rig.Context(), true)
	p.rig.ok(err)
	return strings.Join(faults, "\n")
}

type session struct {
	*rig
	*cluster.View
	proxy *proxy
	tx    *txn.Session
}

func (p *proxy) session() *session {
	db := p.rig.shards[0]
	return p.sessionAs(shard.Login{User: db.User, Password: db.Password})
}

func (p *proxy) sessionAs(login shard.Login) *session {
	tx := p.Manager.Open(login, nil)
	s := &session{rig: p.rig, View: p.View(tx), proxy: p, tx: tx}
	p.rig.Cleanup(func() {
		tx.Close()
		s.Release()
	})
	return s
}

// try runs a statement as a proxy would.
func (s *session) try(sql string) error {
	text, err := query.Lex(sql, s.tx.Settings().Syntax)
	if err != nil {
		return err
	}
	tree, stmt := parse.Parse(text), &rewrite.Statement{Text: text}
	for _, token := range tree.Databases {
		if text.Name(token) == "shop" {
			stmt.Databases = append(stmt.Databases, token)
		}
	}
	switch tree.Kind {
	case query.Begin:
		s.tx.Begin(tree.Transaction)
	case query.Commit:
		err = s.tx.Commit()
	case query.Rollback:
		s.tx.Rollback()
	case query.Savepoint:
		err = s.tx.Savepoint(tree.Name)
	case query.RollbackTo:
		if err = s.tx.RollbackTo(tree.Name); err == nil {
			err = s.RolledBack()
		}
	case query.Set:
		_, err = s.tx.Set(shard.Text(sql), []string{tree.Settings[0].Name}, nil)
	case query.Define:
		_, err = s.Define(tree, stmt, s.tx.Status() != shard.Idle, nil)
	default:
		err = fmt.Errorf("not a schema statement: %s", tree.Problem)
	}
	if err != nil {
		s.tx.Fail(err)
	}
	if s.tx.Status() == shard.Idle {
		s.Release()
	}
	return err
}

func (s *session) run(statements ...string) {
	s.Helper()
	for _, sql := range statements {
		if err := s.try(sql); err != nil {
			s.Fatalf("%s: %v", sql, err)
		}
	}
}

func (s *session) fails(c sqlerr.Condition, sql string, parts ...string) {
	s.Helper()
	err := s.try(sql)
	if !sqlerr.Is(err, c) {
		s.Fatalf("%s: got %v, want %v", sql, err, c)
	}
	s.mentions(err, parts...)
}

func (s *session) refused(sql string, parts ...string) {
	s.Helper()
	s.fails(sqlerr.Unsupported, sql, parts...)
}

func (s *session) table(name string) *schema.Table {
	return s.Catalog().Tables[schema.Name{Schema: s.pick("public", ""), Name: name}]
}

// placed describes a table's key and directory keys.
func (s *session) placed(name string) string {
	t := s.table(name)
	switch {
	case t == nil || t.Placement == nil:
		return "unlisted"
	case t.Absent:
		return "absent"
	case t.Placement.Unresolved != "":
		return "unresolved"
	}
	text := names(t.Placement.Key)
	if t.Placement.ParentKey != nil {
		text += "->" + names(t.Placement.ParentKey)
	}
	for _, k := range t.Keys {
		if k.Directory != 0 {
			text += " [" + names(k.Columns) + "]"
		}
	}
	return text
}

func names(columns []*schema.Column) string {
	var all []string
	for _, c := range columns {
		all = append(all, c.Name)
	}
	return strings.Join(all, ",")
}

// insert places rows of integers, with their directory entries, by the rules that writers follow.
func (s *session) insert(name string, rows ...[]int) {
	s.Helper()
	t, c := s.table(name), s.Catalog()
	syntax := s.tx.Settings().Syntax
	inserts, entries := make([][]string, len(c.Shards)), make([][]string, len(c.Shards))
	for i, row := range rows {
		keyOf := func(columns []*schema.Column) (key value.Key) {
			for _, column := range columns {
				key = value.AppendInt(key, int64(row[column.Index]))
			}
			return key
		}
		digest := func(key value.Key) []byte { return syntax.AppendBytes(nil, partition.AppendDigest(nil, key)) }
		part := t.Placement.Range.Turn(int64(i))
		if l, ok := t.Locator(); ok {
			key := keyOf(l.Columns)
			if part = l.Compute(key); l.Key != nil {
				s.ok(s.direct[c.Shard(part)].QueryRow(fmt.Sprintf("SELECT part FROM %s WHERE key_id = %d AND digest = %s",
					s.own("directory"), l.Key.Directory, digest(key))).Scan(&part))
			}
		}
		var cells []string
		for _, column := range t.Columns {
			if cells = append(cells, strconv.Itoa(row[column.Index])); column == t.Placement.Column {
				cells[column.Index] = strconv.Itoa(int(part))
			}
		}
		inserts[c.Shard(part)] = append(inserts[c.Shard(part)], "("+strings.Join(cells, ",")+")")
		for _, k := range t.Keys {
			if key := keyOf(k.Columns); k.Directory != 0 {
				home := c.Shard(t.Placement.Range.Home(key))
				entries[home] = append(entries[home], fmt.Sprintf("(%d, %s, %d, 1)", k.Directory, digest(key), part))
			}
		}
	}
	for at := range c.Shards {
		for table, values := range map[string][]string{t.SQL: inserts[at], s.own("directory"): entries[at]} {
			if values != nil {
				s.on(at, "INSERT INTO "+table+" VALUES "+strings.Join(values, ","))
			}
		}
	}
}

// series returns the rows that row gives for 1 to n.
func series(n int, row func(i int) []int) (rows [][]int) {
	for i := 1; i <= n; i++ {
		rows = append(rows, row(i))
	}
	return rows
}

func (s *session) draw(table string, n int) []int64 {
	s.Helper()
	ids, err := s.Draw(nil, s.table(table).Identity.Sequence, n)
	s.ok(err)
	return ids
}

// hold uses tables as a statement would, and keeps them until Release.
func (s *session) hold(tables ...string) error {
	for {
		planned := s.Catalog()
		var all []*schema.Table
		for _, name := range tables {
			all = append(all, s.table(name))
		}
		if held, err := s.Hold(planned, all); held || err != nil {
			return err
		}
	}
}
