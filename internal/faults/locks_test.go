package faults

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/sqlerr"
)

var (
	notLocked     = sqlerr.Condition{Number: 1100}
	lockedForRead = sqlerr.Condition{Number: 1099}
)

func TestLockTables(t *testing.T) {
	t.Parallel()
	onOne(t, "mysql", func(p *pots) {
		p.session(0).do("CREATE TABLE member (id int AUTO_INCREMENT PRIMARY KEY, badge int UNIQUE)", "CREATE TABLE plain (id int)")
		for _, test := range []func(*pots){lockRestores, lockKeepsOthersOut, lockBindsItsHolder, lockEnds, locksTakeTurns, lockNeedsPrivilege} {
			p.session(0).do("UPDATE pot SET n = 0")
			test(p)
		}
	})
}

func lockRestores(p *pots) {
	s := p.session(0)
	s.do("LOCK TABLES `member` WRITE", "/*!40000 ALTER TABLE `member` DISABLE KEYS */", "INSERT INTO member VALUES (1, 10), (2, 20), (3, 30)")
	s.fails("INSERT INTO member VALUES (4, 40), (5, 50), (6, 10)", sqlerr.Duplicate, "")
	s.do("/*!40000 ALTER TABLE `member` ENABLE KEYS */", "UNLOCK TABLES")
	s.do("SET autocommit = 0", "LOCK TABLES member /*M! LOW_PRIORITY */ WRITE, plain WRITE", "INSERT INTO member VALUES (7, 70), (8, 80)", "ROLLBACK",
		"INSERT INTO member VALUES (10, 11), (11, 12)", "INSERT INTO plain VALUES (1)", "UNLOCK TABLES", "ROLLBACK", "SET autocommit = 1")
	p.session(1).sees("SELECT id FROM member ORDER BY id", "1,2,3,10,11")
	s.do("LOCK TABLES member WRITE", "ALTER TABLE member ADD COLUMN note int", "TRUNCATE member", "INSERT INTO member (badge) VALUES (10)", "UNLOCK TABLES")
	p.session(1).sees("SELECT id, badge FROM member", "1 10")
}

func lockKeepsOthersOut(p *pots) {
	s, near, far := p.session(0), p.session(0), p.session(1)
	s.do("LOCK TABLES pot WRITE")
	read, write := near.waits(p.get(1)), far.waits(p.add(2))
	s.do("UPDATE pot SET n = n + 1", "LOCK TABLES pot READ /*!32311 LOCAL */, plain READ")
	p.must(<-read)
	s.do("UNLOCK TABLES")
	p.must(<-write)

	s.do("LOCK TABLES pot READ, plain READ")
	far.do("LOCK TABLES pot READ", amounts, "UNLOCK TABLES", "SELECT * FROM plain", "INSERT INTO member (badge) VALUES (NULL)")
	waiting := []<-chan error{near.waits("INSERT INTO plain VALUES (2)"), far.waits(p.add(0)), p.session(1).waits("ALTER TABLE pot ADD note int")}
	s.sees(amounts, "1,1,2")
	s.do("UNLOCK TABLES")
	for _, done := range waiting {
		p.must(<-done)
	}

	far.do("BEGIN", p.add(1))
	locked := s.waits("LOCK TABLES pot READ")
	far.do(p.add(2), "COMMIT")
	p.must(<-locked)
	s.sees(amounts, "2,2,3")
	s.do("UNLOCK TABLES")
}

func lockBindsItsHolder(p *pots) {
	s := p.session(0)
	s.fails("LOCK TABLES pot READ, missing READ", sqlerr.UnknownTable, "missing")
	s.do("LOCK TABLES pot READ, member AS m WRITE", "SELECT * FROM member m", "UPDATE member AS m SET badge = badge + 1", "SELECT 1")
	s.fails(p.add(1), lockedForRead, "'pot'")
	s.fails("TRUNCATE pot", lockedForRead, "'pot'")
	s.fails("SELECT * FROM member", notLocked, "'member'")
	s.fails("SELECT * FROM plain", notLocked, "'plain'")
	s.do("LOCK TABLES plain WRITE", "INSERT INTO plain VALUES (3)")
	s.fails(p.get(1), notLocked, "'pot'")
	s.do("UNLOCK TABLES")
}

func lockEnds(p *pots) {
	other := p.session(1)
	for _, end := range []func(session){
		func(s session) { s.do("BEGIN") },
		func(s session) { s.close() },
		func(session) { p.killProxy(0) },
	} {
		s := p.session(0)
		s.do("LOCK TABLES pot WRITE")
		waiting := other.waits(p.add(1))
		end(s)
		p.must(<-waiting)
	}
	p.startProxy(0)
}

// locksTakeTurns counts by reading and writing back, which only the lock makes safe.
func locksTakeTurns(p *pots) {
	const clients, rounds = 4, 5
	var group sync.WaitGroup
	for i := range clients {
		s := p.session(i % proxyCount)
		group.Go(func() {
			for range rounds {
				errLock := s.run("LOCK TABLES pot WRITE")
				n, errRead := s.read(p.get(1))
				if err := errors.Join(errLock, errRead, s.run("UPDATE pot SET n = ?", number(n)+1), s.run("UNLOCK TABLES")); err != nil {
					p.Error(err)
				}
			}
		})
	}
	group.Wait()
	p.session(0).sees(amounts, fmt.Sprintf("%d,%[1]d,%[1]d", clients*rounds))
}

func lockNeedsPrivilege(p *pots) {
	p.everywhere("REVOKE LOCK TABLES ON " + p.name + ".* FROM " + p.name)
	p.killProxy(0) // open connections keep a database's privileges
	p.startProxy(0)
	p.session(0).fails("LOCK TABLES pot WRITE", sqlerr.Condition{Number: 1044}, "Access denied")
}

// A proxy that is stopped loses its clients' locks, and they must hear of it.
func TestStoppedProxyLosesItsLocks(t *testing.T) {
	t.Parallel()
	onOne(t, "mysql", func(p *pots) {
		holder, other := p.session(0), p.session(1)
		holder.do("LOCK TABLES pot WRITE")
		resume := p.proxies[0].Pause()
		err := other.run(p.add(1))
		resume()
		p.must(err)
		for range 10 {
			if holder.run(p.add(1)) == nil {
				p.Fatal("a write succeeded under a lock that was lost")
			}
			time.Sleep(300 * time.Millisecond)
		}
		holder.do("UNLOCK TABLES")
		p.await("the proxy has caught up", func() bool { return holder.run(p.get(1)) == nil })
		other.sees(amounts, "0,1,0")
	})
}
