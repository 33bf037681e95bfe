package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

// relay is an endpoint.Server that gives each client one connection to one database.
type relay struct {
	direct    testdb.Database // the database itself
	proxied   testdb.Database // the way to it through the Listener
	connector shard.Connector
	defaults  shard.Settings
	tls       *tls.Config
	ids       atomic.Uint32
	writes    atomic.Int64
	drain     context.CancelFunc
}

func startRelay(t testing.TB, options ...func(*relay)) *relay {
	t.Helper()
	r := &relay{direct: testdb.Create(t, "mysql", 0)}
	r.connector = must(NewConnector(r.direct.URL(), logicalName))
	r.defaults = *connect(t, r.direct).Settings()
	for _, option := range options {
		option(r)
	}
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	r.proxied = testdb.Database{Dialect: "mysql", Host: socket.Addr().String(), User: "app", Password: "secret", Name: logicalName}
	ctx, drain := context.WithCancel(t.Context())
	r.drain = drain
	listener := NewListener(r)
	var running sync.WaitGroup
	running.Go(func() {
		for c, err := socket.Accept(); err == nil; c, err = socket.Accept() {
			running.Go(func() { _ = listener.Serve(ctx, countingConn{c, &r.writes}) })
		}
	})
	t.Cleanup(func() {
		_ = socket.Close()
		running.Wait()
	})
	return r
}

func withTLS(r *relay) {
	server := httptest.NewTLSServer(nil) // for its certificate
	defer server.Close()
	r.tls = &tls.Config{Certificates: server.TLS.Certificates}
}

func asMySQL8(r *relay) {
	r.defaults.Reported = append([]shard.Setting{{Name: reportedVersion, Value: "8.4.2"}}, r.defaults.Reported[1:]...)
}

type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(b []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(b)
}

func (r *relay) Database() string          { return logicalName }
func (r *relay) TLS() *tls.Config          { return r.tls }
func (r *relay) RequiresTLS() bool         { return false }
func (r *relay) Defaults() *shard.Settings { return &r.defaults }
func (r *relay) Cursors() *rowstore.Budget { return nil }
func (r *relay) NewID() uint32             { return r.ids.Add(1) }
func (r *relay) Cancel(uint32, []byte)     {}

func (r *relay) Password(user string) (string, bool) {
	password, ok := map[string]string{"app": "secret", "other": "another"}[user]
	return password, ok
}

func (r *relay) Open(ctx context.Context, hello endpoint.Hello) (endpoint.Session, error) {
	s := &relaySession{}
	if err := s.Use(hello.Database); err != nil {
		return nil, err
	}
	var err error
	if s.c, err = r.connector.Connect(ctx, shard.Login{Flags: hello.Login.Flags}); err != nil {
		return nil, err
	}
	if hello.Setup != "" {
		if err = shard.Exec(s.c, hello.Setup); err == nil {
			_, err = s.c.Capture(nil, hello.Names)
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.first = s.c.Settings()
	return s, nil
}

type relaySession struct {
	c       shard.Conn
	first   *shard.Settings
	request shard.Request
	group   [1]*shard.Request
}

func (s *relaySession) run(request shard.Request, out endpoint.Output) error {
	s.request, s.group[0] = request, &s.request
	err := s.c.Send(s.group[:]...)
	for err == nil && s.c.Pending() > 0 {
		var result shard.Result
		if result, err = shard.Relay(s.c, out); err == nil {
			err = out.Done(result)
		}
	}
	return err
}

// Query captures the settings after a text that starts with SET.
func (s *relaySession) Query(sql []byte, out endpoint.Output) error {
	if string(sql) == "REFUSE" {
		return sqlerr.Refuse("Ask for less.", "that is too much")
	}
	err := s.run(shard.Request{SQL: sql}, out)
	if err == nil && len(sql) > 4 && string(sql[:4]) == "SET " {
		_, err = s.c.Capture(s.c.Settings(), nil)
	}
	return err
}

func (s *relaySession) Prepare(sql []byte, _ []uint32) (*endpoint.Prepared, error) {
	description, err := s.c.Describe(sql, nil)
	if err != nil {
		return nil, err
	}
	return &endpoint.Prepared{Description: *description, State: []byte(string(sql))}, nil
}

func (s *relaySession) Execute(p *endpoint.Prepared, params []shard.Param, _ []int16, _ bool, out endpoint.Output) error {
	return s.run(shard.Request{SQL: p.State.([]byte), Prepared: true, Params: params}, out)
}

func (s *relaySession) Use(database string) error {
	if database != logicalName && database != "" {
		return sqlerr.New(sqlerr.UnknownDatabase, "Unknown database '%s'", database)
	}
	return nil
}

func (s *relaySession) Reset() error {
	return errors.Join(shard.Exec(s.c, "ROLLBACK"), s.c.Use(s.first))
}

func (s *relaySession) Sync() error                     { return nil }
func (s *relaySession) Fail()                           {}
func (s *relaySession) Status() shard.TxStatus          { return s.c.Status() }
func (s *relaySession) Settings() *shard.Settings       { return s.c.Settings() }
func (s *relaySession) OnDeallocate(func(string) bool)  {}
func (s *relaySession) Notifications(endpoint.Notified) {}
func (s *relaySession) Wait(endpoint.Notified)          {}
func (s *relaySession) Resume()                         {}
func (s *relaySession) Ended() error                    { return nil }
func (s *relaySession) Idle() bool                      { return true }
func (s *relaySession) Close()                          { s.c.Close() }

// dsn returns a database's address for go-sql-driver.
func dsn(d testdb.Database, options ...string) string {
	return d.User + ":" + d.Password + "@tcp(" + d.Host + ")/" + d.Name + "?" + strings.Join(options, "&")
}

func (s *relaySession) Suspend(string, *endpoint.Prepared, []shard.Param, []int16) (endpoint.Portal, error) {
	return nil, nil
}
