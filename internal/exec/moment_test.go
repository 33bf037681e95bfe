package exec_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// watched is a connector whose connections tell the rig before they send.
type watched struct {
	shard.Connector
	rig *rig
}

type watchedConn struct {
	shard.Conn
	rig *rig
}

func (w watched) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	c, err := w.Connector.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	return watchedConn{c, w.rig}, nil
}

func (c watchedConn) Send(group ...*shard.Request) error {
	if before := c.rig.beforeSend.Load(); before != nil {
		(*before)()
	}
	return c.Conn.Send(group...)
}

// holdShards begins a READ COMMITTED transaction that counts as having written on every shard.
func (r *rig) holdShards(t *testing.T) {
	r.tx.Begin(query.Transaction{Isolation: query.ReadCommitted})
	for _, at := range allShards {
		check(t, r.tx.With(at, txn.Write, func(shard.Conn) error { return nil }))
	}
}

// Another client moves an amount between two tables of the first shard, before one request after the other.
func testOneMoment(t *testing.T, r *rig) {
	other, amount := r.first.Open(t), 1
	transfer := func() {
		_, err := other.ExecContext(t.Context(), fmt.Sprintf("BEGIN; UPDATE staff SET pay = pay + %d WHERE id = 3; UPDATE bulk SET n = n - %[1]d WHERE id = 6; COMMIT", amount))
		check(t, err)
		amount = -amount
	}
	defer func() {
		if amount < 0 {
			transfer()
		}
	}()
	run := func(sql string, pinned bool, due func(request int) bool) (got answer, requests int) {
		if pinned {
			defer r.tx.Reset(r.tx.Settings())
			r.tx.Pin()
		} else {
			defer r.tx.Rollback()
			r.holdShards(t)
		}
		before := func() {
			if requests++; due(requests) {
				transfer()
			}
		}
		r.beforeSend.Store(&before)
		defer r.beforeSend.Store(nil)
		got = r.gather(r.prepare(t, sql, false))
		return got, requests
	}
	for _, sql := range []string{
		"SELECT (SELECT sum(pay) FROM staff) + (SELECT sum(n) FROM bulk WHERE id < 9) AS total",
		"SELECT s.id, s.pay + b.n AS total FROM staff s JOIN bulk b ON b.id = 2 * s.id WHERE s.id < 5 AND b.id < 9 ORDER BY s.id",
	} {
		want := r.oracle(r.prepare(t, sql, false))
		for _, pinned := range []bool{false, true} {
			for at, requests := 1, 1; at <= requests; at++ {
				var got answer
				if got, requests = run(sql, pinned, func(n int) bool { return n == at }); differs(got, want) != "" {
					t.Errorf("pinned=%t, with a commit before request %d: %s\n%s", pinned, at, sql, differs(got, want))
				}
			}
			got, _ := run(sql, pinned, func(int) bool { return true })
			if problem := differs(got, want); problem != "" && (!r.mysql || pinned || !sqlerr.Is(got.err, sqlerr.Retry)) {
				t.Errorf("pinned=%t, with a commit before each request: %s\n%s", pinned, sql, problem)
			}
		}
	}
}
