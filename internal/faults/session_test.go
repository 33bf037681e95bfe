package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
)

// session is a client that ends the test at an answer that it does not expect.
type session struct{ *client }

func (r *rig) session(proxy int) session {
	r.Helper()
	c := &client{rig: r, proxy: proxy}
	r.must(c.connect())
	r.Cleanup(c.close)
	return session{c}
}

func (s session) do(statements ...string) {
	s.rig.Helper()
	for _, statement := range statements {
		if err := s.run(statement); err != nil {
			s.rig.Fatalf("%s: %v", statement, err)
		}
	}
}

func (s session) sees(query, want string) {
	s.rig.Helper()
	if got, err := s.read(query); err != nil || got != want {
		s.rig.Fatalf("%s: got %q and error %v, want %q", query, got, err, want)
	}
}

// fails expects an error of the condition, with the given words.
func (s session) fails(statement string, condition sqlerr.Condition, words string) {
	s.rig.Helper()
	if err := s.run(statement); !is(err, condition) || !strings.Contains(err.Error(), words) {
		s.rig.Fatalf("%s: got %v, want %v with %q", statement, err, condition, words)
	}
}

// start runs a statement in the background.
func (s session) start(statement string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- s.run(statement) }()
	return done
}

// waits starts a statement that has to wait for another session.
func (s session) waits(statement string) <-chan error {
	s.rig.Helper()
	done := s.start(statement)
	select {
	case err := <-done:
		s.rig.Fatalf("%s did not wait; its error is %v", statement, err)
	case <-time.After(300 * time.Millisecond):
	}
	return done
}

const potTables = `
  pot:    {strategy: hash, key: id}
  member: {strategy: round_robin}
  kind:   {strategy: reference}
`

// pots is a table with one row on each shard, all with n = 0.
type pots struct {
	*rig
	ids [shardCount]string
}

// amounts is a query for the pots' values, in the order of their shards.
const amounts = "SELECT n FROM pot ORDER BY place"

func newPots(t *testing.T, dialect string) *pots {
	r := newRig(t, commonServers(t, dialect), potTables, testdb.Program(t))
	p, s := &pots{rig: r}, r.session(0)
	defer s.close()
	s.do("CREATE TABLE pot (id int PRIMARY KEY, place int, n int NOT NULL DEFAULT 0 CHECK (n < 1000))",
		"INSERT INTO pot (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12), (13), (14), (15), (16)")
	for i := range p.ids {
		p.ids[i] = r.on(i, "SELECT min(id) FROM pot")[0][0]
		s.do(fmt.Sprintf("UPDATE pot SET place = %d WHERE id = %s", i, p.ids[i]))
	}
	s.do("DELETE FROM pot WHERE place IS NULL")
	return p
}

// onPots runs a test on each dialect.
func onPots(t *testing.T, test func(*pots)) {
	testdb.OnBoth(t, func(t *testing.T, dialect string) { test(newPots(t, dialect)) })
}

// add and get return statements for one shard's pot.
func (p *pots) add(shard int) string { return "UPDATE pot SET n = n + 1 WHERE id = " + p.ids[shard] }
func (p *pots) get(shard int) string { return "SELECT n FROM pot WHERE id = " + p.ids[shard] }
