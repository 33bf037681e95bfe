package replicate_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/testdb"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "chooses the writes, the refreshes and the kills")
	roundsFlag = flag.Int("rounds", 1, "how often to go through all kinds of refresh and kill")
)

const (
	customers = 60
	wallets   = 20

	chaosTables = `customer: {strategy: hash, key: region}
account: {strategy: key_affinity, parent: customer}
entry: {strategy: key_affinity, parent: account}
note: {strategy: parent_child, parent: customer, key: customer_id}
wallet: {strategy: round_robin}
tally: {strategy: hash, key: a, duplicate_rows: true}
region: {strategy: reference}`
)

var chaosSchema = []string{
	"CREATE TABLE region (id int PRIMARY KEY, name varchar(20))",
	"CREATE TABLE customer (id int PRIMARY KEY, region int NOT NULL, email varchar(20) UNIQUE, v int)",
	"CREATE TABLE account (id int PRIMARY KEY, customer_id int NOT NULL, v int, FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE ON UPDATE CASCADE)",
	"CREATE TABLE entry (id IDENTITY_KEY, account_id int NOT NULL, v int, FOREIGN KEY (account_id) REFERENCES account (id) ON DELETE CASCADE)",
	"CREATE TABLE note (id int PRIMARY KEY, customer_id int, body text)",
	"CREATE TABLE wallet (id int PRIMARY KEY, balance int NOT NULL)",
	"CREATE TABLE tally (a int, b varchar(5))",
	"CREATE TABLE journal (id IDENTITY_KEY, v int)",
}

// write returns a transaction. Those that the source rejects are part of the workload.
func (r *rig) write(random *rand.Rand) string {
	n := func(limit int) int { return 1 + random.IntN(limit) }
	orNull := func(text string) string { return []string{text, text, "NULL"}[random.IntN(3)] }
	a, b := orNull(fmt.Sprint(n(4))), orNull(fmt.Sprintf("'%c'", "xX"[random.IntN(2)]))
	one := func(statement, where string) string {
		return statement + r.pick(" WHERE ctid = (SELECT min(ctid) FROM tally WHERE "+where+")", " WHERE "+where+" LIMIT 1")
	}
	f := fmt.Sprintf
	choices := []string{
		f("INSERT INTO customer VALUES (%d, %d, %s, 0)", n(customers), n(9), orNull(f("'e%d'", n(customers)))),
		f("INSERT INTO account SELECT %d, id, 0 FROM customer WHERE id = %d", n(3*customers), n(customers)),
		f("INSERT INTO entry (account_id, v) SELECT id, 0 FROM account WHERE id %% 20 = %d", n(20)-1),
		f("INSERT INTO note VALUES (%d, %s, 'new')", n(customers), orNull(fmt.Sprint(n(customers)))),
		f("INSERT INTO tally VALUES (%s, %s), (%[1]s, %[2]s)", a, b),
		f("INSERT INTO region VALUES (%d, 'new')", n(9)),
		f("INSERT INTO journal (v) VALUES (%d)", n(99)),
		f("UPDATE customer SET region = %d WHERE id = %d", n(9), n(customers)),
		f("UPDATE customer SET id = %d WHERE id = %d", n(customers), n(customers)),
		f("UPDATE customer SET email = 'e%d', v = v + 1 WHERE id = %d", n(customers), n(customers)),
		f("UPDATE account SET customer_id = %d WHERE id = %d", n(customers), n(3*customers)),
		f("UPDATE entry SET v = v + 1 WHERE account_id = %d", n(3*customers)),
		f("UPDATE entry SET account_id = %d WHERE account_id = %d", n(3*customers), n(3*customers)),
		f("UPDATE note SET id = %d, customer_id = %d WHERE id = %d", n(customers), n(customers), n(customers)),
		f("UPDATE region SET name = 'n%d' WHERE id = %d", n(99), n(9)),
		one(f("UPDATE tally SET a = %s, b = %s", a, b), f("a = %d", n(4))),
		one("DELETE FROM tally", "a IS NULL"),
		one("DELETE FROM tally", f("a = %d", n(4))),
		f("DELETE FROM customer WHERE id = %d", n(4*customers)),
		f("DELETE FROM account WHERE id = %d", n(6*customers)),
		f("DELETE FROM note WHERE id = %d", n(customers)),
		f("DELETE FROM region WHERE id = %d", n(18)),
		f("UPDATE wallet SET balance = balance - 1 WHERE id = %d; UPDATE wallet SET balance = balance + 1 WHERE id = %d", n(wallets/2), wallets/2+n(wallets/2)),
	}
	statements := make([]string, n(3))
	for i := range statements {
		statements[i] = choices[random.IntN(len(choices))]
	}
	return strings.Join(statements, "; ")
}

// keepWriting writes from several connections, and returns a function that stops them and counts the commits.
func (r *rig) keepWriting() (stop func() int64) {
	var writers sync.WaitGroup
	var stopped atomic.Bool
	var commits atomic.Int64
	for i := range uint64(2) {
		writers.Go(func() {
			for random := rand.New(rand.NewPCG(*seedFlag, i+1)); !stopped.Load(); time.Sleep(2 * time.Millisecond) {
				tx, err := r.source.BeginTx(context.Background(), nil)
				if err != nil {
					continue
				}
				if _, err = tx.ExecContext(context.Background(), r.write(random)); err == nil && tx.Commit() == nil {
					commits.Add(1)
				} else if _ = tx.Rollback(); err != nil && strings.Contains(err.Error(), "replica identity") {
					r.Errorf("a statement of the application failed: %v", err)
				}
			}
		})
	}
	stop = func() int64 {
		stopped.Store(true)
		writers.Wait()
		return commits.Load()
	}
	r.Cleanup(func() { stop() })
	return stop
}

// chaos runs and kills replicate and refresh.
type chaos struct {
	*rig
	random *rand.Rand
	jobs   []*testdb.Process
	kills  int
}

func newChaos(t *testing.T, dialect string) *chaos {
	c := &chaos{rig: newRig(t, dialect), random: rand.New(rand.NewPCG(*seedFlag, 0))}
	c.configure(chaosTables)
	c.exec(chaosSchema...)
	for id := 1; id <= wallets; id++ {
		c.exec(fmt.Sprintf("INSERT INTO wallet VALUES (%d, 0)", id))
	}
	return c
}

func (c *chaos) linger(most time.Duration) { time.Sleep(time.Duration(c.random.Int64N(int64(most)))) }

// killJobs fails the test if one has ended by itself.
func (c *chaos) killJobs() {
	for _, p := range c.jobs {
		if !p.Running() {
			c.Fatalf("%v ended:\n%s", p.Args, p.Output())
		}
		p.Kill()
		c.kills++
	}
	c.jobs = nil
}

func (c *chaos) restart() {
	c.killJobs()
	ways := [][]string{{""}, {""}, {"capture", "integrate"}, {"capture"}, {"integrate"}, {}}
	for _, only := range ways[c.random.IntN(len(ways))] {
		c.jobs = append(c.jobs, c.start("replicate", "--only="+only))
	}
}

func (c *chaos) refresh(mode string, killed bool) {
	args := []string{"refresh", "--skip", mode}
	tables := []string{"customer", "account", "entry", "note", "wallet", "tally", "journal", "region"}
	if mode == "where" {
		args = []string{"refresh", "--where", fmt.Sprintf("id %% 3 = %d", c.random.IntN(3)), "--table", tables[c.random.IntN(5)]}
	} else if c.random.IntN(3) > 0 {
		args = append(args, "--table", tables[c.random.IntN(len(tables))])
	}
	c.Log(args, "killed:", killed)
	if !killed {
		c.run(args...)
		return
	}
	p := c.start(args...)
	c.linger(600 * time.Millisecond)
	if !p.Running() && p.Wait() != 0 {
		c.Fatalf("%v failed:\n%s", args, p.Output())
	}
	p.Kill()
	c.kills++
}

// TestChaos writes to a source without pause, while refreshes of each mode run and processes are killed.
func TestChaos(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		c := newChaos(t, dialect)
		var commits int64
		for round := range *roundsFlag {
			stop := c.keepWriting()
			if round == 0 {
				c.jobs = append(c.jobs, c.start("replicate"))
			}
			for _, turn := range c.random.Perm(8) {
				c.linger(500 * time.Millisecond)
				c.restart()
				c.linger(300 * time.Millisecond)
				c.refresh([]string{"rw", "wo", "no", "where"}[turn%4], turn >= 4)
			}
			commits += stop()
			c.catchUp() // beside whatever is running
			c.killJobs()
			c.equal()
		}
		t.Logf("seed %d: %d commits, %d kills", *seedFlag, commits, c.kills)
	})
}

// TestWholeTransactions kills integrate at random. What it leaves is the source as it was after some
// transaction, and no refresh can hide a change that was lost or doubled.
func TestWholeTransactions(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		c := newChaos(t, dialect)
		c.catchUp()
		stop := c.keepWriting()
		for range 5 * *roundsFlag {
			c.jobs = append(c.jobs, c.start("replicate"))
			c.linger(time.Second)
			c.killJobs()
			recovery := c.start("replicate", "--only", "capture") // finishes the commits in doubt
			c.await("the transfers are whole", func() bool {
				const sum = "SELECT sum(balance) FROM wallet"
				a, b := c.rows(c.shards[0], sum)[0], c.rows(c.shards[1], sum)[0]
				return a == "-"+b || b == "-"+a || a+b == "00"
			})
			recovery.Kill()
		}
		stop()
		c.catchUp()
		c.equal()
	})
}
