package wire_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

// relay is an endpoint.Server that gives each client its own connection to one database.
type relay struct {
	db        testdb.Database
	connector shard.Connector
	tls       *tls.Config
	address   string
	drain     context.CancelFunc
	ids       atomic.Uint32
	sessions  sync.Map // by id
	writes    atomic.Int64
}

func startRelay(t *testing.T, config *tls.Config) *relay {
	t.Helper()
	db := testdb.Create(t, "postgres", 0)
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, drain := context.WithCancel(t.Context())
	r := &relay{db: db, connector: newConnector(t, db.URL()), tls: config, address: socket.Addr().String(), drain: drain}
	listener := wire.NewListener(r)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := socket.Accept()
			if err != nil {
				return
			}
			running.Go(func() { _ = listener.Serve(ctx, countingConn{conn, &r.writes}) })
		}
	})
	t.Cleanup(func() {
		_ = socket.Close()
		running.Wait()
	})
	return r
}

type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(data []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(data)
}

func (r *relay) url() string {
	db := r.db
	db.Host = r.address
	return db.URL()
}

func (r *relay) Database() string                    { return r.db.Name }
func (r *relay) Password(user string) (string, bool) { return r.db.Password, user == r.db.User }
func (r *relay) TLS() *tls.Config                    { return r.tls }
func (r *relay) RequiresTLS() bool                   { return false }
func (r *relay) Defaults() *shard.Settings           { return nil }
func (r *relay) Cursors() *rowstore.Budget           { return nil }
func (r *relay) NewID() uint32                       { return r.ids.Add(1) }

func (r *relay) Cancel(id uint32, secret []byte) {
	if s, ok := r.sessions.Load(id); ok && bytes.Equal(s.(*relaySession).secret, secret) {
		_ = s.(*relaySession).Cancel(context.Background())
	}
}

func (r *relay) Open(ctx context.Context, hello endpoint.Hello) (endpoint.Session, error) {
	c, err := r.connector.Connect(ctx, hello.Login)
	if err != nil {
		return nil, err
	}
	s := &relaySession{Conn: c, settings: c.Settings(), secret: hello.Secret}
	if err = shard.Exec(c, hello.Setup); err == nil {
		s.settings, err = c.Capture(s.settings, hello.Names)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	r.sessions.Store(hello.ID, s)
	return s, nil
}

type relaySession struct {
	shard.Conn
	settings *shard.Settings
	secret   []byte
	implicit bool // Execute has begun a transaction
	drop     func(string) bool
}

func (s *relaySession) run(request *shard.Request, out endpoint.Output) error {
	if err := s.Send(request); err != nil {
		return err
	}
	result, err := shard.Relay(s.Conn, out)
	switch {
	case err != nil:
		return err
	case result.Command == "":
		return out.Empty()
	case result.Command == "SET":
		if s.settings, err = s.Capture(s.settings, nil); err != nil {
			return err
		}
	}
	return out.Done(result)
}

func (s *relaySession) Query(sql []byte, out endpoint.Output) error {
	if name, ok := strings.CutPrefix(string(sql), "DEALLOCATE "); ok && s.drop(name) {
		return out.Done(shard.Result{Command: "DEALLOCATE"})
	}
	return s.run(&shard.Request{SQL: sql}, out)
}

func (s *relaySession) Prepare(sql []byte, types []uint32) (*endpoint.Prepared, error) {
	description, err := s.Describe(sql, types)
	if err != nil {
		return nil, err
	}
	return &endpoint.Prepared{Description: *description, State: slices.Clone(sql)}, nil
}

func (s *relaySession) Execute(p *endpoint.Prepared, params []shard.Param, formats []int16, last bool, out endpoint.Output) error {
	if !last && s.Status() == shard.Idle {
		s.implicit = true
		if err := shard.Exec(s.Conn, "BEGIN"); err != nil {
			return err
		}
	}
	return s.run(&shard.Request{SQL: p.State.([]byte), Prepared: true, Params: params, Formats: formats}, out)
}

func (s *relaySession) Sync() error {
	if !s.implicit {
		return nil
	}
	s.implicit = false
	return shard.Exec(s.Conn, "COMMIT")
}

func (s *relaySession) Fail()                               { _ = shard.Exec(s.Conn, "fail") }
func (s *relaySession) Use(string) error                    { return errors.ErrUnsupported }
func (s *relaySession) Reset() error                        { return errors.ErrUnsupported }
func (s *relaySession) Settings() *shard.Settings           { return s.settings }
func (s *relaySession) OnDeallocate(drop func(string) bool) { s.drop = drop }
func (s *relaySession) Notifications(endpoint.Notified)     {}
func (s *relaySession) Wait(endpoint.Notified)              {}
func (s *relaySession) Resume()                             {}
func (s *relaySession) Ended() error                        { return nil }
func (s *relaySession) Idle() bool                          { return true }

func (s *relaySession) Suspend(string, *endpoint.Prepared, []shard.Param, []int16) (endpoint.Portal, error) {
	return nil, nil
}
