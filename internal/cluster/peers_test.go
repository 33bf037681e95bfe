package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// line is the way from one proxy to some shards, which a test can stall or cut.
type line struct {
	stall sync.RWMutex
	cut   atomic.Bool
	// The line is cut at the nth statement that contains trigger: before it is sent, or with
	// after, once it has been answered.
	trigger []byte
	nth     atomic.Int32
	after   bool

	mu    sync.Mutex
	conns []shard.Conn
}

var errCut = errors.New("the line is cut")

func (l *line) carries(shards ...string) func(*cluster.Options) {
	return func(o *cluster.Options) {
		connect := o.Connect
		o.Connect = func(s config.Shard) (shard.Connector, error) {
			connector, err := connect(s)
			if slices.Contains(shards, s.Name) {
				connector = lineConnector{connector, l}
			}
			return connector, err
		}
	}
}

func (l *line) sever() {
	l.cut.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.conns {
		c.Close()
	}
}

type lineConnector struct {
	shard.Connector
	line *line
}

func (c lineConnector) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	if c.line.cut.Load() {
		return nil, errCut
	}
	conn, err := c.Connector.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	c.line.mu.Lock()
	defer c.line.mu.Unlock()
	c.line.conns = append(c.line.conns, conn)
	return &lineConn{conn, c.line}, nil
}

type lineConn struct {
	shard.Conn
	line *line
}

func (c *lineConn) Send(group ...*shard.Request) error {
	l := c.line
	l.stall.RLock()
	defer l.stall.RUnlock()
	if l.trigger != nil && slices.ContainsFunc(group, func(r *shard.Request) bool { return bytes.Contains(r.SQL, l.trigger) }) && l.nth.Add(-1) == 0 {
		if l.after && c.Conn.Send(group...) == nil {
			_ = shard.Drain(c.Conn)
		}
		l.sever()
	}
	return c.Conn.Send(group...)
}

func impatient(o *cluster.Options) { o.Patience = 300 * time.Millisecond }

func TestChangesWaitForTheirTablesOnly(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		one, two := r.open(impatient), r.open()
		s := one.session()
		s.createShop()
		s.run("CREATE TABLE visit (id int PRIMARY KEY)")
		for _, reader := range []*session{one.session(), two.session()} {
			r.equal(reader.placed("line"), "invoice_id->id [id]")
			r.ok(reader.hold("line"))
			s.run("CREATE TABLE plain (id int)", "DROP TABLE plain", "TRUNCATE visit", "CREATE VIEW lines_seen AS SELECT * FROM line")
			s.fails(sqlerr.LockTimeout, "ALTER TABLE customer ADD n int", "open transaction")
			r.ok(reader.hold("customer"))
			reader.Release()
			s.run("DROP VIEW lines_seen")
		}
		r.equal(r.counts("customer WHERE n = 1"), []int{-1, -1})

		// A change waits for the holder, who can go on to related tables. Others wait for the change.
		holder, late, changer := one.session(), one.session(), two.session()
		r.ok(holder.hold("line"))
		r.ok(changer.hold("customer"))
		planned, done := late.Catalog(), make(chan error)
		go func() { done <- changer.try("ALTER TABLE customer ADD n int") }()
		late.tx.Begin(query.Transaction{})
		_, err := late.tx.Run(0, txn.Write, shard.Text("SELECT 1"), nil)
		r.ok(err)
		r.eventually("the table is closed", func() bool {
			defer late.Release()
			return sqlerr.Is(late.hold("invoice"), sqlerr.LockTimeout)
		})
		r.ok(holder.hold("customer", "invoice"))
		holder.Release()
		r.ok(<-done)
		held, err := late.Hold(planned, []*schema.Table{late.table("customer")})
		r.ok(err)
		r.equal([]any{held, len(late.table("customer").Columns)}, []any{false, 3})
	})
}

func TestChangesFromTwoProxiesTakeTurns(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		sessions := []*session{r.open().session(), r.open().session()}
		sessions[0].run("CREATE TABLE visit (id int PRIMARY KEY)")
		var group sync.WaitGroup
		for i, s := range sessions {
			group.Go(func() {
				for n := range 4 {
					if err := s.try(fmt.Sprintf("ALTER TABLE visit ADD c%d%d int UNIQUE", i, n)); err != nil {
						r.Error(err)
					}
				}
			})
		}
		group.Wait()
		r.equal(sessions[0].placed("visit"), sessions[1].placed("visit"))
		var numbers []int32
		for _, k := range sessions[0].table("visit").Keys[1:] {
			numbers = append(numbers, k.Directory)
		}
		slices.Sort(numbers)
		r.equal(numbers, []int{1, 2, 3, 4, 5, 6, 7, 8})
	})
}

func TestAStalledProxyIsFenced(t *testing.T) {
	both(t, 2, shop, func(r *rig) {
		var l line
		quick := func(o *cluster.Options) { o.Silence = time.Second }
		s, stale := r.open(quick).session(), r.open(quick, l.carries("a", "b")).session()
		s.run("CREATE TABLE visit (id int PRIMARY KEY, code int)")
		r.ok(stale.hold("visit"))
		stale.run("BEGIN")
		_, err := stale.tx.Run(1, txn.Write, shard.Text("INSERT INTO visit VALUES (1, 1)"), nil)
		r.ok(err)

		l.stall.Lock()
		err = s.try("ALTER TABLE visit ADD UNIQUE (code)")
		l.stall.Unlock()
		r.ok(err)
		_, err = stale.tx.Run(0, txn.Write, shard.Text("INSERT INTO visit VALUES (2, 1)"), nil)
		r.mentions(err, "did not answer")
		r.eventually("it rejoins", func() bool { return sqlerr.Is(stale.hold("visit"), sqlerr.Retry) })
		_ = stale.try("COMMIT")
		r.equal(r.total("visit"), 0)
		r.ok(stale.hold("visit"))
		r.equal(stale.placed("visit"), "id [code]")
		stale.Release()
		stale.run("DROP TABLE visit")
	})
}

func TestAChangeThatIsCutShortEndsAlikeEverywhere(t *testing.T) {
	type crash struct {
		trigger string
		nth     int32
		after   bool
		made    bool
	}
	both(t, 2, shop, func(r *rig) {
		survivor := r.open()
		s := survivor.session()
		s.run("CREATE TABLE visit (id int PRIMARY KEY)")
		s.insert("visit", series(8, func(i int) []int { return []int{i} })...)
		crashes := []crash{{"visit ADD", 2, true, false}, {"PREPARE TRANSACTION", 1, true, false}, {"COMMIT PREPARED", 1, false, true}}
		if r.mysql {
			crashes = []crash{{"trial ", 3, true, false}, {"visit ADD", 1, false, true}, {"visit ADD", 1, true, true},
				{"visit ADD", 2, false, true}, {"visit ADD", 2, true, true}, {"SET version", 1, false, true}}
		}
		for i, c := range crashes {
			l := &line{trigger: []byte(c.trigger), after: c.after}
			l.nth.Store(c.nth)
			victim := r.open(l.carries("a", "b"))
			column := fmt.Sprint("c", i)
			_ = victim.session().try("ALTER TABLE visit ADD " + column + " int, ADD UNIQUE (" + column + ")")
			r.equal(l.cut.Load(), true)
			victim.stop()
			if i%2 == 1 { // a proxy that starts afterwards does as well as one that runs
				survivor.stop()
				survivor = r.open()
				s = survivor.session()
			}
			r.ok(s.hold("visit"))
			r.equal([]any{c, s.table("visit").Column(column) != nil}, []any{c, c.made})
			s.Release()
			r.equal(r.total("visit WHERE "+column+" IS NULL") == 8, c.made)
			r.equal(survivor.faults(), "")
		}
	})
}
