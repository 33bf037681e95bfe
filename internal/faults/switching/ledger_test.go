package switching

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	accounts   = 200
	bankTables = `
  account: {strategy: round_robin}
  entry: {strategy: key_affinity, parent: account}
  currency: {strategy: reference}
`
)

// createBank gives the source its tables. memo is not listed.
func (r *rig) createBank() session {
	id, source := r.pick("bigserial PRIMARY KEY", "bigint AUTO_INCREMENT PRIMARY KEY"), r.connect(r.source)
	source.do("CREATE TABLE currency (code varchar(3) PRIMARY KEY)", "INSERT INTO currency VALUES ('EUR')",
		"CREATE TABLE account (id "+id+", balance bigint NOT NULL)",
		"CREATE TABLE entry (id "+id+", account_id bigint NOT NULL, token bigint NOT NULL, amount bigint NOT NULL, FOREIGN KEY (account_id) REFERENCES account (id))",
		"CREATE TABLE memo (id "+id+", token bigint NOT NULL)",
		"INSERT INTO account (balance) VALUES (0)"+strings.Repeat(", (0)", accounts-1))
	return source
}

// write is what a client tried to commit.
type write struct {
	rows  int     // in entry and memo
	ids   []int64 // that it was told
	acked bool
}

// ledger is what the clients were told.
type ledger struct {
	stop    context.CancelFunc
	clients sync.WaitGroup
	tokens  atomic.Int64
	acks    []atomic.Int64 // by proxy
	// excused says that a proxy's clients may get errors, since it was frozen.
	excused []atomic.Bool

	mu       sync.Mutex
	writes   map[int64]write // by token
	failures []error
	pardoned int
	slowest  time.Duration
}

func (r *rig) startClients(n int, rest time.Duration) *ledger {
	ctx, stop := context.WithCancel(context.Background())
	l := &ledger{stop: stop, writes: map[int64]write{}, acks: make([]atomic.Int64, len(r.proxies)), excused: make([]atomic.Bool, len(r.proxies))}
	for i := range n {
		at := i % len(r.proxies)
		c := &client{ledger: l, rig: r, proxy: at, db: r.proxies[at].Open(r.T), random: rand.New(rand.NewPCG(*seed, uint64(i)))}
		c.db.SetMaxIdleConns(0)
		l.clients.Go(func() {
			defer c.disconnect()
			for ; ctx.Err() == nil; time.Sleep(rest) {
				c.step()
			}
		})
	}
	r.Cleanup(stop)
	return l
}

// client keeps one connection, with a setting and prepared statements, for as long as that works.
type client struct {
	*ledger
	rig    *rig
	proxy  int
	db     *sql.DB
	random *rand.Rand

	conn                     *sql.Conn
	add, enter, note, asking *sql.Stmt
}

func (c *client) connect(ctx context.Context) (err error) {
	if c.conn, err = c.db.Conn(ctx); err != nil {
		return err
	}
	pick := c.rig.pick
	_, err = c.conn.ExecContext(ctx, pick("SET TIME ZONE 'Asia/Tokyo'", "SET time_zone = '+09:00'"))
	for statement, sql := range map[**sql.Stmt]string{
		&c.add:    pick("UPDATE account SET balance = balance + $1 WHERE id = $2", "UPDATE account SET balance = balance + ? WHERE id = ?"),
		&c.enter:  "INSERT INTO entry (account_id, token, amount) VALUES " + pick("($1, $2, $3) RETURNING id", "(?, ?, ?)"),
		&c.note:   "INSERT INTO memo (token) VALUES " + pick("($1) RETURNING id", "(?)"),
		&c.asking: pick("SELECT current_setting('TimeZone') = 'Asia/Tokyo'", "SELECT @@time_zone = '+09:00'"),
	} {
		if err == nil {
			*statement, err = c.conn.PrepareContext(ctx, sql)
		}
	}
	return err
}

func (c *client) disconnect() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

func (c *client) step() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	token, began := c.tokens.Add(1), time.Now()
	var w write
	var err error
	if c.conn == nil {
		err = c.connect(ctx)
	}
	if err == nil {
		err = c.act(ctx, token, &w)
	}
	if w.acked = err == nil; w.acked {
		c.acks[c.proxy].Add(1)
	} else {
		c.disconnect()
		time.Sleep(50 * time.Millisecond)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch c.writes[token] = w; {
	case err == nil:
		c.slowest = max(c.slowest, time.Since(began))
	case c.excused[c.proxy].Load():
		c.pardoned++
	default:
		c.failures = append(c.failures, fmt.Errorf("%s, proxy %d: %w", time.Now().Format(time.TimeOnly), c.proxy, err))
	}
}

func (c *client) act(ctx context.Context, token int64, w *write) error {
	account := 1 + c.random.Int64N(accounts-1)
	switch c.random.IntN(10) {
	case 0:
		var kept bool
		if err := c.asking.QueryRowContext(ctx).Scan(&kept); err != nil || kept {
			return err
		}
		return fmt.Errorf("the session has lost its time zone")
	case 1:
		w.rows = 1
		return c.insert(ctx, w, c.note, token)
	case 2, 3, 4:
		w.rows = 2
		return c.transfer(ctx, w, token, account, account+1+c.random.Int64N(accounts-account))
	}
	w.rows = 1
	return c.insert(ctx, w, c.enter, account, token, 0)
}

func (c *client) insert(ctx context.Context, w *write, statement *sql.Stmt, args ...any) (err error) {
	var id int64
	if c.rig.dialect == "postgres" {
		err = statement.QueryRowContext(ctx, args...).Scan(&id)
	} else if result, failed := statement.ExecContext(ctx, args...); failed != nil {
		err = failed
	} else {
		id, err = result.LastInsertId()
	}
	w.ids = append(w.ids, id)
	return err
}

func (c *client) transfer(ctx context.Context, w *write, token, from, to int64) error {
	_, err := c.conn.ExecContext(ctx, "BEGIN")
	for i, account := range []int64{from, to} {
		amount := token * int64(2*i-1)
		if err == nil {
			_, err = c.add.ExecContext(ctx, amount, account)
		}
		if err == nil {
			err = c.insert(ctx, w, c.enter, account, token, amount)
		}
	}
	if err == nil {
		_, err = c.conn.ExecContext(ctx, "COMMIT")
	}
	return err
}

// awaitTraffic waits until each proxy has acknowledged more writes.
func (r *rig) awaitTraffic(l *ledger) {
	r.Helper()
	for i := range l.acks {
		before := l.acks[i].Load()
		r.await(fmt.Sprint("writes on proxy ", i), func() bool { return l.acks[i].Load() > before+40 })
	}
}

// tally is how the rows differ from the ledger.
type tally struct{ acknowledged, lost, doubled int }

// verify stops the clients, and holds the master's rows against what they were told.
func (r *rig) verify(l *ledger) (t tally) {
	l.stop()
	l.clients.Wait()
	if n := len(l.failures); n > 0 {
		r.Errorf("clients got %d errors, the first: %v", n, l.failures[:min(n, 5)])
	}
	s, found := r.connect(r.proxies[0].Database), map[int64][]int64{}
	balances := map[int64]int64{}
	for _, row := range slices.Concat(s.rows("SELECT token, id, account_id, amount FROM entry"), s.rows("SELECT token, id, 0, 0 FROM memo")) {
		var token, id, account, amount int64
		_, err := fmt.Sscan(row, &token, &id, &account, &amount)
		r.must(err)
		found[token], balances[account] = append(found[token], id), balances[account]+amount
	}
	for token, w := range l.writes {
		switch ids := found[token]; {
		case len(ids) > w.rows:
			t.doubled++
		case len(ids) < w.rows && (w.acked || len(ids) > 0):
			t.lost++
		case w.acked && !slices.Equal(slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(w.ids))):
			r.Errorf("write %d was told the ids %v, and has %v", token, w.ids, ids)
		case w.acked && w.rows > 0:
			t.acknowledged++
		}
	}
	if t.lost+t.doubled > 0 || t.acknowledged == 0 {
		r.Errorf("of %d writes, %d were lost and %d doubled", len(l.writes), t.lost, t.doubled)
	}
	for _, row := range s.rows("SELECT id, balance FROM account") {
		var id, balance int64
		if _, err := fmt.Sscan(row, &id, &balance); err != nil || balance != balances[id] {
			r.Errorf("account %s: its entries come to %d", row, balances[id])
		}
	}
	return t
}
