package acceptance

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/proxy"
	"github.com/shardway/shardway/rewrite"
)

func TestConnectionLimit(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := StartOn(t, dialect, 1, "max_connections: 2\n")
		at := r.Proxy.Database
		first := Connect(t, at)
		var silent []net.Conn
		for range 140 {
			c := must(net.Dial("tcp", at.Host))
			t.Cleanup(func() { _ = c.Close() })
			silent = append(silent, c)
		}
		second := Connect(t, at)
		_, _ = io.Copy(io.Discard, silent[0]) // it has made way
		expectError(t, "a third client", ping(t, at, nil, ""), "too many connections")
		first.Must("SELECT 1")
		second.Close()
		for err := ping(t, at, nil, ""); err != nil; err = ping(t, at, nil, "") {
			if !strings.Contains(err.Error(), "too many connections") {
				t.Fatal(err)
			}
		}
	})
}

func TestStatementAndPortalLimits(t *testing.T) {
	t.Parallel()
	r := StartOn(t, "postgres", 1, "")
	for limit, message := range map[int]func(name string) pgproto3.FrontendMessage{
		1 << 16: func(name string) pgproto3.FrontendMessage { return &pgproto3.Parse{Name: name, Query: "SELECT 1"} },
		1 << 14: func(name string) pgproto3.FrontendMessage { return &pgproto3.Bind{DestinationPortal: name} },
	} {
		c := Connect(t, r.Proxy.Database)
		conn := c.driver.(*postgresDriver).conn
		data := must((&pgproto3.Parse{Query: "SELECT 1"}).Encode(nil))
		for i := range limit + 1 {
			data = must(message(fmt.Sprint("n", i)).Encode(data))
		}
		go func() { _, _ = conn.Conn().Write(must((&pgproto3.Sync{}).Encode(data))) }()
		for taken := -1; ; taken++ {
			if e, failed := must(conn.Frontend().Receive()).(*pgproto3.ErrorResponse); failed {
				if e.Code != "54000" || taken != limit {
					t.Errorf("after %d of %d: %s", taken, limit, e.Message)
				}
				break
			}
		}
		must(conn.Frontend().Receive())
		c.Must("SELECT 1")
	}
}

func TestClientThatNeverReadsStallsNobody(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		amidUpdates(t, dialect, func(r *Rig) int {
			for _, sql := range []string{"SELECT repeat('x', 4000000) FROM item ORDER BY id", "SELECT repeat('x', 15000000) FROM item WHERE id = 1"} {
				switch d := Connect(t, r.Proxy.Database).driver.(type) {
				case *postgresDriver:
					must(d.conn.Conn().Write(must((&pgproto3.Query{String: sql}).Encode(nil))))
					must(d.conn.Conn().Read(make([]byte, 1)))
				case *mysqlDriver:
					must(d.socket.Write(append([]byte{byte(len(sql) + 1), 0, 0, 0, 3}, sql...)))
					must(d.socket.Read(make([]byte, 1)))
				}
			}
			c := Connect(t, r.Proxy.Database)
			for range 20 {
				c.Must("SELECT n FROM item WHERE id = 1")
				c.Must("UPDATE item SET n = n + 1") // which passes the gates
				c.Must("SELECT sum(n) FROM item")
			}
			return 20 * 8
		})
	})
}

// The fault is in the merging of reads, which one client does for all in its lane.
func TestPanicEndsOneConnection(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := prepareOn(t, dialect, 1, petTable)
		var struck atomic.Bool
		p := r.startProxy(func(o *proxy.Options) {
			anyOf := o.Dialect.Lanes.AnyOf
			o.Log = slog.New(slog.DiscardHandler)
			o.Dialect.Lanes.AnyOf = func(b *rewrite.Builder, keys [][]byte, binary, prepared bool) bool {
				if len(keys) > 1 && !struck.Swap(true) {
					panic("a fault")
				}
				return anyOf(b, keys, binary, prepared)
			}
		})
		Connect(t, p.Database).Must("CREATE TABLE pet (id int PRIMARY KEY, n int); INSERT INTO pet VALUES " + each(8, func(i int) string { return fmt.Sprintf("(%d, %[1]d)", i) }))
		var lost atomic.Int32
		var clients sync.WaitGroup
		for n := 1; n <= 8; n++ {
			c := Connect(t, p.Database)
			clients.Go(func() {
				for after := 0; after < 20; {
					if o := c.Try(fmt.Sprint("SELECT n FROM pet WHERE id = ", n)); o.Err != nil || o.First() != fmt.Sprint(n) {
						lost.Add(1)
						return
					}
					if struck.Load() {
						after++
					}
				}
			})
		}
		if clients.Wait(); lost.Load() != 1 {
			t.Errorf("%d clients failed, want 1", lost.Load())
		}
	})
}
