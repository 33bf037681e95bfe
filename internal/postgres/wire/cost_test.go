package wire_test

import (
	"context"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
)

// inert is a server and a session with no database behind them, so that only the protocol counts.
type inert struct {
	relay
	endpoint.Session
	prepared endpoint.Prepared
	settings shard.Settings
}

func (s *inert) Open(context.Context, endpoint.Hello) (endpoint.Session, error) { return s, nil }
func (s *inert) Prepare([]byte, []uint32) (*endpoint.Prepared, error)           { return &s.prepared, nil }
func (s *inert) Sync() error                                                    { return nil }
func (s *inert) Status() shard.TxStatus                                         { return shard.Idle }
func (s *inert) Settings() *shard.Settings                                      { return &s.settings }
func (s *inert) OnDeallocate(func(string) bool)                                 {}
func (s *inert) Notifications(endpoint.Notified)                                {}
func (s *inert) Wait(endpoint.Notified)                                         {}
func (s *inert) Resume()                                                        {}
func (s *inert) Ended() error                                                   { return nil }
func (s *inert) Idle() bool                                                     { return true }
func (s *inert) Close()                                                         {}

func (s *inert) Execute(_ *endpoint.Prepared, _ []shard.Param, _ []int16, _ bool, out endpoint.Output) error {
	return out.Done(shard.Result{Command: "DO"})
}

// inertClients returns the sockets of clients that have logged in.
func inertClients(t *testing.T, count int) []net.Conn {
	server := &inert{relay: relay{db: testdb.Database{User: "u", Password: "p", Name: "d"}}}
	server.prepared.Params = []uint32{25}
	listener := wire.NewListener(server)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	config, err := pgconn.ParseConfig("postgres://u:p@127.0.0.1/d?sslmode=disable")
	must(t, err)
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		running.Go(func() { _ = listener.Serve(t.Context(), far) })
		t.Cleanup(func() { _ = near.Close() })
		return near, nil
	}
	sockets := make([]net.Conn, count)
	for i := range sockets {
		c, err := pgconn.ConnectConfig(t.Context(), config)
		must(t, err)
		sockets[i] = c.Conn()
	}
	return sockets
}

// roundTrip returns a function that runs one statement with this parameter.
func roundTrip(t *testing.T, param string) func(net.Conn) {
	var request []byte
	for _, message := range slices.Concat(once("DO", param), syncs) {
		var err error
		request, err = message.Encode(request)
		must(t, err)
	}
	answer := make([]byte, 5+5+5+8+6)
	return func(socket net.Conn) {
		_, err := socket.Write(request)
		if err == nil {
			_, err = io.ReadFull(socket, answer)
		}
		if err != nil || answer[len(answer)-6] != 'Z' {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
}

func TestClientAllocatesNothing(t *testing.T) {
	socket, send := inertClients(t, 1)[0], roundTrip(t, "1")
	equal(t, testing.AllocsPerRun(200, func() { send(socket) }), 0)
}

func TestIdleClientsAreSmall(t *testing.T) {
	used := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools take two
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	const count = 100
	send := roundTrip(t, string(make([]byte, 200<<10)))
	before := used()
	for _, socket := range inertClients(t, count) {
		send(socket)
	}
	each := (used() - before) / count
	t.Logf("%d bytes for each client", each)
	equal(t, each < 30000, true)
}

func (s *inert) Suspend(string, *endpoint.Prepared, []shard.Param, []int16) (endpoint.Portal, error) {
	return nil, nil
}
