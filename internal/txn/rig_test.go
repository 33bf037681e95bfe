package txn_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	mycommit "github.com/shardway/shardway/internal/mysql/commit"
	mywire "github.com/shardway/shardway/internal/mysql/wire"
	pgcommit "github.com/shardway/shardway/internal/postgres/commit"
	pgwire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/txn"
)

var allShards = []int{0, 1, 2}

// rig is three shards, each with a table t (id, n).
type rig struct {
	*testing.T
	mysql     bool
	databases []testdb.Database
	dialect   txn.Dialect
	codec     shard.Codec
	connect   func(url, logical string) (shard.Connector, error)
	observer  *txn.Session
}

// overDialects runs the tests one after another on one rig for each dialect, emptying t before each.
func overDialects(t *testing.T, tests []test) {
	t.Parallel()
	var group sync.WaitGroup // they mostly wait, so they need no core each
	for _, dialect := range testdb.Dialects {
		group.Go(func() { t.Run(dialect, func(t *testing.T) { runInTurn(t, dialect, tests) }) })
	}
	group.Wait()
}

func runInTurn(t *testing.T, dialect string, tests []test) {
	shared := newRig(t, dialect)
	for _, test := range tests {
		if test.only != "" && test.only != dialect {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			r := *shared
			r.T = t
			for _, i := range allShards {
				r.write(r.observer, i, "DELETE FROM t")
			}
			test.run(&r)
		})
	}
}

type test struct {
	name string
	only string // a dialect
	run  func(*rig)
}

func newRig(t *testing.T, dialect string) *rig {
	r := &rig{T: t, dialect: pgcommit.Dialect{}, codec: pgwire.Codec{}, connect: pgwire.NewConnector}
	if dialect == "mysql" {
		r = &rig{T: t, mysql: true, dialect: mycommit.Dialect{}, codec: mywire.Codec{}, connect: mywire.NewConnector}
	}
	for _, server := range []int{0, 1, 1} { // two shards share a server
		r.databases = append(r.databases, testdb.Create(t, dialect, server))
	}
	p := r.proxy()
	r.must(p.Check(t.Context()))
	r.must(p.Install(t.Context()))
	r.must(p.Install(t.Context()))
	r.observer = p.Open(shard.Login{}, nil)
	for _, i := range allShards {
		r.write(r.observer, i, "CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL)")
	}
	t.Cleanup(func() { // a prepared branch would keep its database from being dropped
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		for _, i := range allShards {
			if err := p.Settle(ctx, i); err != nil {
				t.Error(err)
			}
		}
	})
	return r
}

// proxy is a manager whose connections a test can count, stall and cut.
type proxy struct {
	*txn.Manager
	rig   *rig
	pools []*shard.Pool

	sends atomic.Int64
	// onSend, if set, stands in for sending a group.
	onSend atomic.Pointer[func(c *conn, group []*shard.Request) error]

	mu    sync.Mutex
	conns []*conn
	down  [3]bool
}

func (r *rig) proxy() *proxy { return r.proxyWith(r.dialect) }

func (r *rig) proxyWith(dialect txn.Dialect) *proxy {
	p := &proxy{rig: r}
	for i, d := range r.databases {
		inner, err := r.connect(d.URL(), "shop")
		r.must(err)
		pool := shard.NewPool(string(rune('a'+i)), connector{inner, p, i})
		r.Cleanup(pool.Close)
		p.pools = append(p.pools, pool)
	}
	p.Manager = txn.NewManager(p.pools, dialect, r.codec, slog.New(slog.NewTextHandler(r.Output(), nil)))
	return p
}

// running starts the background work, until the test ends.
func (p *proxy) running() *proxy {
	var group sync.WaitGroup
	group.Go(func() { p.Run(p.rig.Context()) })
	p.rig.Cleanup(group.Wait)
	return p
}

func (p *proxy) session() *txn.Session {
	d := p.rig.databases[0]
	s := p.Open(shard.Login{User: d.User, Password: d.Password}, nil)
	s.Settings()
	p.rig.Cleanup(s.Close)
	return s
}

// cut closes the connections to the shards and refuses new ones, until mend.
func (p *proxy) cut(shards ...int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, i := range shards {
		p.down[i] = true
	}
	for _, c := range p.conns {
		if p.down[c.shard] {
			c.Close()
		}
	}
}

func (p *proxy) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = [3]bool{}
}

// at makes the nth group from now, counted from 1, go through f.
func (p *proxy) at(n int, f func(c *conn, group []*shard.Request) error) {
	var sent atomic.Int64
	hook := func(c *conn, group []*shard.Request) error {
		if sent.Add(1) == int64(n) {
			return f(c, group)
		}
		return c.Conn.Send(group...)
	}
	p.onSend.Store(&hook)
}

type connector struct {
	shard.Connector
	proxy *proxy
	shard int
}

func (k connector) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	inner, err := k.Connector.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	k.proxy.mu.Lock()
	defer k.proxy.mu.Unlock()
	if k.proxy.down[k.shard] {
		inner.Close()
		return nil, errors.New("connection refused")
	}
	c := &conn{inner, k.proxy, k.shard}
	k.proxy.conns = append(k.proxy.conns, c)
	return c, nil
}

type conn struct {
	shard.Conn
	proxy *proxy
	shard int
}

func (c *conn) Send(group ...*shard.Request) error {
	c.proxy.sends.Add(1)
	if hook := c.proxy.onSend.Load(); hook != nil {
		return (*hook)(c, group)
	}
	return c.Conn.Send(group...)
}

// swallow lets the server run a group, and loses its answer with the connection.
func (c *conn) swallow(group []*shard.Request) error {
	if err := errors.Join(c.Conn.Send(group...), shard.Drain(c.Conn)); err != nil {
		c.proxy.rig.Error(err)
	}
	c.Close()
	return errors.New("connection reset")
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, condition sqlerr.Condition) {
	r.Helper()
	if !sqlerr.Is(err, condition) {
		r.Fatalf("got error %v, want %v", err, condition)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if got != want {
		r.Fatalf("got %v, want %v", got, want)
	}
}

// eventually waits for a condition, far longer than it should take.
func (r *rig) eventually(what string, condition func() bool) {
	r.Helper()
	for limit := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			r.Fatal("never came about: " + what)
		}
	}
}

// choose returns the dialect's text.
func (r *rig) choose(postgres, mysql string) string {
	if r.mysql {
		return mysql
	}
	return postgres
}

// statement runs a request as the proxy would, and returns the first column of its rows.
func (r *rig) statement(s *txn.Session, i int, access txn.Access, sql string) (string, error) {
	rows := shard.Rows{Codec: r.codec}
	_, err := s.Run(i, access, shard.Text(sql), &rows)
	if err != nil {
		s.Fail(err)
	}
	return firstColumn(rows), err
}

func firstColumn(rows shard.Rows) string {
	var values []string
	for _, row := range rows.Values {
		values = append(values, string(row[0]))
	}
	return strings.Join(values, ",")
}

func (r *rig) try(s *txn.Session, i int, format string, args ...any) error {
	_, err := r.statement(s, i, txn.Write, fmt.Sprintf(format, args...))
	return err
}

func (r *rig) write(s *txn.Session, i int, format string, args ...any) {
	r.Helper()
	r.must(r.try(s, i, format, args...))
}

func (r *rig) insert(s *txn.Session, id int, shards ...int) {
	r.Helper()
	for _, i := range shards {
		r.write(s, i, "INSERT INTO t VALUES (%d, 0)", id)
	}
}

func (r *rig) read(s *txn.Session, i int, sql string) string {
	r.Helper()
	text, err := r.statement(s, i, txn.Read, sql)
	r.must(err)
	return text
}

// onAll runs sql on all shards at once, and returns each one's first column.
func (r *rig) onAll(s *txn.Session, access txn.Access, sql string) (columns []string, err error) {
	var parts []txn.Part
	for _, i := range allShards {
		parts = append(parts, txn.Part{Shard: i, Request: shard.Text(sql)})
	}
	err = s.RunAll(access, parts, func(conns []shard.Conn) error {
		for _, c := range conns {
			rows := shard.Rows{Codec: r.codec}
			if _, err := shard.Relay(c, &rows); err != nil {
				return err
			}
			columns = append(columns, firstColumn(rows))
		}
		return nil
	})
	return columns, err
}

// each returns what sql gives on each shard in turn, between bars.
func (r *rig) each(s *txn.Session, sql string) string {
	r.Helper()
	var columns []string
	for _, i := range allShards {
		columns = append(columns, r.read(s, i, sql))
	}
	return strings.Join(columns, "|")
}

// committed checks the ids on each shard.
func (r *rig) committed(want string) {
	r.Helper()
	r.equal(r.each(r.observer, "SELECT id FROM t ORDER BY id"), want)
}

func (r *rig) set(s *txn.Session, sql string, names ...string) {
	r.Helper()
	_, err := s.Set(shard.Text(sql), names, nil)
	r.must(err)
}
