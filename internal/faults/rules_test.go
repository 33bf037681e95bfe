package faults

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
)

// onOne runs a test of what only one dialect has.
func onOne(t *testing.T, dialect string, test func(*pots)) {
	test(newPots(t, dialect))
}

func (p *pots) addAll(s session) { s.do("BEGIN", p.add(0), p.add(1), p.add(2), "COMMIT") }

func TestIsolation(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		reader, writer := p.session(0), p.session(1)
		reader.do(p.begin("READ COMMITTED")...)
		reader.sees(amounts, "0,0,0")
		p.addAll(writer)
		reader.sees(amounts, "1,1,1")
		reader.do("COMMIT", pick(p.rig, "BEGIN ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT"))
		reader.sees(p.get(0), "1")
		p.addAll(writer)
		reader.sees(p.get(2), "1")
		reader.sees(amounts, "1,1,1")
		reader.do("COMMIT")

		reader.do(append(p.begin("SERIALIZABLE"), p.get(1), p.add(1))...)
		reader.fails(p.get(2), sqlerr.Unsupported, "SERIALIZABLE")
		reader.do("ROLLBACK")

		if p.dialect == "mysql" { // the default level learns which transactions need all their snapshots
			reader.do("BEGIN", p.get(0))
			p.addAll(writer)
			reader.fails(p.get(1), sqlerr.Retry, "try restarting transaction")
			reader.do("BEGIN", p.get(0))
			p.addAll(writer)
			reader.sees(p.get(1), "3")
			reader.do("COMMIT")
		}

		// A reader waits for a commit that is half done.
		before, err := reader.read(p.get(0))
		p.must(err)
		at, done := p.commitUntil(0, stepFinish, false, 0)
		time.AfterFunc(100*time.Millisecond, func() { at.pass <- true })
		writer.sees(amounts, fmt.Sprintf("%d,%[1]d,%[1]d", number(before)+1))
		p.must(<-done)
	})
}

func TestDeadlocks(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		for _, proxies := range [][]int{{0, 0}, {0, 1}, {0, 1, 0}} {
			var ring []session
			for i, proxy := range proxies {
				ring = append(ring, p.session(proxy))
				ring[i].do("BEGIN", p.add(i))
			}
			started, ends := time.Now(), make(chan error)
			for i, s := range ring {
				go func() {
					err := s.run(p.add((i + 1) % len(ring)))
					ends <- errors.Join(err, s.run("ROLLBACK"))
				}()
			}
			victims := 0
			for range ring {
				if err := <-ends; is(err, sqlerr.Deadlock) {
					victims++
				} else {
					p.must(err)
				}
			}
			if p.Logf("a ring on proxies %v is broken: %v", proxies, time.Since(started).Round(time.Millisecond)); victims != 1 {
				p.Errorf("%d victims", victims)
			}
		}
	})
}

func TestErrorsAndSavepoints(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		s := p.session(0)
		s.do("BEGIN", p.add(0), "SAVEPOINT one", p.add(1), "SAVEPOINT two", p.add(2), "ROLLBACK TO SAVEPOINT two")
		s.sees(amounts, "1,1,0")
		s.do("ROLLBACK TO SAVEPOINT one", p.add(2), "COMMIT")
		s.sees(amounts, "1,0,1")

		s.do("BEGIN", p.add(1))
		s.fails("UPDATE pot SET n = n + 500 * place", sqlerr.CheckFailed, "") // only the last shard objects
		if p.dialect == "postgres" {
			s.fails(p.get(0), sqlerr.FailedBlock, "")
		}
		s.do("COMMIT")
		s.sees(amounts, pick(p.rig, "1,0,1", "1,1,1"))
	})
}

func TestImplicitCommits(t *testing.T) {
	t.Parallel()
	onOne(t, "mysql", func(p *pots) {
		s, other := p.session(0), p.session(1)
		s.do("SET autocommit = 0", p.get(0), p.add(1), p.add(2))
		other.sees(amounts, "0,0,0")
		s.do("ROLLBACK")
		for i, statement := range []string{"BEGIN", "CREATE TABLE plain (id int)", "LOCK TABLES pot READ", "SET autocommit = 1"} {
			s.do("UNLOCK TABLES", p.add(1), p.add(2), statement, "ROLLBACK")
			other.sees(amounts, fmt.Sprintf("0,%d,%[1]d", i+1))
		}
	})
}

func TestBranchesThatCannotPrepare(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		uses := pick(p.rig, []string{
			"NOTIFY news", "SELECT pg_notify('news', 'x')", "CREATE TEMPORARY TABLE scratch (id int)",
			"DECLARE held CURSOR WITH HOLD FOR SELECT * FROM plain",
		}, []string{"CREATE TEMPORARY TABLE scratch (id int)", "DO GET_LOCK('mine', 0)"})
		p.session(0).do("CREATE TABLE plain (id int)")
		n := 0
		for _, use := range uses {
			for _, steps := range [][]string{{use, p.add(1), p.add(2)}, {p.add(1), use, p.add(2)}, {p.add(2), p.add(1), use}} {
				s := p.session(0)
				s.do(pick(p.rig, nil, []string{"/*!80000 CREATE TEMPORARY TABLE earlier (id int) */"})...) // MySQL's first is refused
				s.do("BEGIN")
				s.do(steps...)
				s.do("COMMIT")
				n++
				s.sees(amounts, fmt.Sprintf("0,%d,%[1]d", n))
				s.close()
			}
		}
		s := p.session(0)
		s.do("CREATE TEMPORARY TABLE scratch (id int)", "BEGIN", p.add(1), "INSERT INTO scratch VALUES (1)", p.add(0), "COMMIT")
		s.sees("SELECT id FROM scratch", "1")
	})
}

func TestDeferredConstraints(t *testing.T) {
	t.Parallel()
	onOne(t, "postgres", func(p *pots) {
		s := p.session(0)
		s.do("CREATE TABLE member (id int PRIMARY KEY, kind int)", "CREATE TABLE kind (id int PRIMARY KEY)",
			"ALTER TABLE member ADD FOREIGN KEY (kind) REFERENCES kind DEFERRABLE INITIALLY DEFERRED",
			"BEGIN", p.add(0), p.add(1), "INSERT INTO member VALUES (2, 1)")
		s.fails("COMMIT", sqlerr.NoParent, "")
		s.sees(amounts, "0,0,0")
		s.do("BEGIN", p.add(0), "INSERT INTO member VALUES (2, 1)", "INSERT INTO kind VALUES (1)", "COMMIT")
		s.sees(amounts, "1,0,0")
	})
}
