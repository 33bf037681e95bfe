package faults

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// without checks a proxy while a shard is out.
func (p *pots) without(out int, s session) {
	started, name, up := time.Now(), strconv.Quote(shardNames[out]), (out+1)%shardCount
	s.fails(p.get(out), sqlerr.ShardDown, name)
	p.Logf("shard %s is known to be out: %v", name, time.Since(started).Round(time.Millisecond))
	s.fails(p.add(out), sqlerr.ShardDown, name)
	s.fails(amounts, sqlerr.ShardDown, name)

	fresh := p.session(s.proxy)
	defer fresh.close()
	fresh.binds = true
	fresh.do(pick(p.rig, "SET TIME ZONE 'Asia/Tokyo'", "SET NAMES latin1"), "SELECT 1", p.add(up), "SELECT * FROM kind")
	fresh.do("BEGIN", pick(p.rig, "SET application_name = 'kept'", "SET @x = 'kept'"), p.add(up), p.add((out+2)%shardCount), "COMMIT")
	fresh.sees(pick(p.rig, "SELECT current_setting('application_name')", "SELECT @x"), "kept")
	fresh.do(append(p.begin("REPEATABLE READ"), p.get(up), p.get((out+2)%shardCount), "COMMIT")...)
	p.must(fresh.run("UPDATE pot SET n = ? WHERE id = ?", 0, number(p.ids[up])))
	if status := p.status(); status.Shards[out].Up || !status.Shards[up].Up || !strings.Contains(status.Shards[out].Error, name) {
		p.Fatalf("status: %+v", status)
	}
}

func (p *pots) awaitReturn(out int, s session) {
	p.await("the shard is used again", func() bool { return s.run(p.add(out)) == nil })
	s.do("BEGIN", p.add(0), p.add(1), p.add(2), "COMMIT", amounts)
}

func TestShardIsDown(t *testing.T) {
	onPots(t, func(p *pots) {
		s, open := p.session(0), p.session(1)
		s.do("CREATE TABLE kind (id int PRIMARY KEY)")
		for out := range 2 {
			s.do(p.get(out), p.add(out)) // its lanes have connections
			open.do("BEGIN", p.add(out))
			p.killShard(out)
			p.without(out, s)
			p.restartShard(out)
			p.awaitReturn(out, s)
			if open.run("COMMIT") == nil {
				p.Fatal("a transaction that the shard lost was acknowledged")
			}
		}
	})
}

func TestFirstShardHangs(t *testing.T) {
	onPots(t, func(p *pots) {
		s := p.session(0)
		s.do("CREATE TABLE kind (id int PRIMARY KEY)", p.get(0), p.add(0))
		resume := sync.OnceFunc(p.servers[0].Pause())
		defer resume()
		s.do(p.add(1))
		p.without(0, s)
		resume()
		p.awaitReturn(0, s)
	})
}

// More clients than a server admits all need every shard, in any order.
func TestServersAreFull(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		const clients, rounds = 16, 10
		p.killProxy(1)
		p.session(0).do("CREATE TABLE member (id int PRIMARY KEY)")
		p.everywhere(pick(p.rig, "ALTER ROLE "+p.name+" CONNECTION LIMIT 4", "ALTER USER "+p.name+" WITH MAX_USER_CONNECTIONS 4"))
		p.killProxy(0)
		p.startProxy(0)
		refusals := make([]int, clients)
		started := time.Now()
		var group sync.WaitGroup
		for i := range clients {
			s := p.session(0)
			group.Go(func() {
				for round := 0; round < rounds; {
					err := s.run("BEGIN")
					for k := 0; k < shardCount && err == nil; k++ {
						err = s.run("INSERT INTO member VALUES (?)", int64((i*rounds+round)*256+(i+k)%shardCount))
					}
					switch {
					case err == nil && s.run("COMMIT") == nil:
						round++
					case is(err, shard.Full) && time.Since(started) < patience:
						refusals[i]++
						if err := s.run("ROLLBACK"); err != nil {
							p.Error(err)
							return
						}
					default:
						p.Errorf("round %d: %v", round, err)
						return
					}
				}
			})
		}
		group.Wait()
		p.Logf("%v, with refusals %v", time.Since(started).Round(time.Millisecond), refusals)
		p.session(0).sees("SELECT count(*) FROM member", fmt.Sprint(clients*rounds*shardCount))
	})
}

// behind returns a session whose way to the proxy can be stalled and cut.
func (r *rig) behind(proxy int) (session, *relay) {
	host := r.hosts[proxy].Load()
	defer r.hosts[proxy].Store(host)
	way, err := newRelay(host.(string), proxy, 0, new(atomic.Pointer[trap]))
	r.must(err)
	r.Cleanup(way.close)
	r.hosts[proxy].Store(way.listener.Addr().String())
	return r.session(proxy), way
}

func TestClientsThatStopOrVanish(t *testing.T) {
	t.Parallel()
	onPots(t, func(p *pots) {
		other, holder := p.session(0), p.session(1)
		for _, level := range []string{"READ COMMITTED", "REPEATABLE READ"} {
			reader := p.session(0)
			reader.do(p.begin(level)...)
			rows, err := reader.conn.QueryContext(p.Context(), "SELECT id, repeat('x', 1000) FROM pot, "+
				pick(p.rig, "generate_series(0, 30000)", "JSON_TABLE('[0"+strings.Repeat(",0", 30000)+"]', '$[*]' COLUMNS (n FOR ORDINALITY))")+" AS many")
			p.must(err)
			other.do("BEGIN", p.add(0), p.add(1), p.add(2), "COMMIT", amounts, p.add(1))
			n := 0
			for rows.Next() {
				n++
			}
			if p.must(errors.Join(rows.Err(), rows.Close())); n != 3*30001 {
				p.Fatalf("the slow reader got %d rows", n)
			}
			reader.do("COMMIT")
		}

		idle, way := p.behind(0)
		idle.do("BEGIN", p.add(0), p.add(1))
		way.cut()
		other.do(p.add(0), p.add(1))

		holder.do("BEGIN", p.add(2))
		waiter, way := p.behind(0)
		waiter.do("BEGIN", p.add(0))
		waiting := waiter.waits(p.add(2))
		way.cut()
		if <-waiting == nil {
			p.Fatal("the statement did not wait")
		}
		p.await("the locks of a client that vanished in a wait are free", func() bool { return other.run(p.add(0)) == nil })
		holder.do("COMMIT")
		other.sees(amounts, "4,5,3")
	})
}
