package txn_test

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

func settingsFollow(r *rig) {
	p := r.proxy()
	s, other := p.session(), p.session()
	name, show := r.choose("app.mark", "@mark"), r.choose("SELECT current_setting('app.mark', true)", "SELECT @mark")
	r.set(s, "SET "+name+" = 'x'", name)
	r.equal(r.each(s, show), "x|x|x")
	r.equal(r.each(other, show), "||")

	s.Begin(plain)
	r.insert(s, 1, 1)
	r.set(s, "SET "+name+" = 'y'", name)
	r.insert(s, 1, 2)
	r.equal(r.each(s, show), "y|y|y")
	r.must(s.Commit())
	r.equal(r.each(other, show), "||")
	r.equal(r.each(s, show), "y|y|y")

	s.Begin(plain)
	r.insert(s, 2, allShards...)
	r.set(s, "SET "+name+" = 'z'", name)
	s.Rollback()
	r.equal(r.each(other, show), "||")
	r.equal(r.each(s, show), r.choose("y|y|y", "z|z|z"))
	r.committed("|1|1")
}

const showBoth = "SELECT concat(current_setting('app.a', true), '/', current_setting('app.b', true))"

func settingsInBlock(r *rig) {
	p := r.proxy()
	s, other := p.session(), p.session()
	s.Begin(plain)
	r.set(s, "SET LOCAL search_path = pg_catalog, public", "search_path")
	r.equal(s.Settings().SearchPath[0], "pg_catalog")
	r.must(s.Configure(query.Transaction{Isolation: query.RepeatableRead}))
	r.set(s, "SET app.a = 'kept'", "app.a")
	r.insert(s, 1, 1)
	r.must(s.Savepoint("a"))
	r.set(s, "SET app.a = 'undone'", "app.a")
	r.equal(r.read(s, 1, showBoth), "undone/")
	r.must(s.RollbackTo("a"))
	r.set(s, "SELECT set_config('app.b', 'it''s', true)", "app.b")
	r.equal(r.each(s, showBoth), "kept/it's|kept/it's|kept/it's")
	r.equal(r.read(s, 2, "SHOW search_path"), "pg_catalog, public")
	r.insert(s, 1, 2)
	r.must(s.Commit())

	r.equal(s.Settings().SearchPath[1], "public")
	r.equal(r.each(other, showBoth), "/|/|/")
	r.equal(r.each(s, showBoth), "kept/|kept/|kept/")
	r.equal(r.read(s, 2, "SHOW search_path"), `"$user", public`)
}

func procedureRunsOnce(r *rig) {
	s := r.proxy().session()
	r.set(s, "SET work_mem = '7MB'", "work_mem")
	s.Begin(plain)
	r.insert(s, 1, 1)
	r.set(s, "DO $$ BEGIN INSERT INTO t VALUES (2, 0); SET TIME ZONE 'Asia/Tokyo'; RESET work_mem; END $$")
	r.equal(r.each(s, "SHOW timezone"), "Asia/Tokyo|Asia/Tokyo|Asia/Tokyo")
	r.equal(r.read(s, 2, "SHOW work_mem"), r.read(r.observer, 2, "SHOW work_mem"))
	r.must(s.Commit())
	r.equal(r.read(s, 2, "SHOW timezone"), "Asia/Tokyo")
	r.committed("2|1|")
}

// localRole commits as a user without privileges, under a role that ends with the transaction.
func localRole(r *rig) {
	user := r.databases[0].Name
	for _, i := range []int{0, 1} { // one for each server
		r.write(r.observer, i, "CREATE ROLE %s_role", user)
		r.write(r.observer, i, "CREATE ROLE %s LOGIN NOINHERIT PASSWORD 'secret' IN ROLE %[1]s_role", user)
		r.Cleanup(func() { r.write(r.observer, i, "DROP ROLE %s, %[1]s_role", user) })
	}
	for _, i := range allShards {
		r.write(r.observer, i, "GRANT ALL ON t TO PUBLIC")
	}
	p := r.proxy()
	s := p.Open(shard.Login{User: user, Password: "secret"}, nil)
	defer s.Close()
	s.Begin(plain)
	r.set(s, "SET LOCAL ROLE "+user+"_role", "role")
	r.insert(s, 1, allShards...)
	before := p.sends.Load()
	r.must(s.Commit())
	r.equal(p.sends.Load()-before, int64(8)) // none of them recovery's
	r.committed("1|1|1")
	r.equal(r.read(s, 2, "SELECT current_user"), user)
}

func borrowedSetting(r *rig) {
	s := r.proxy().session()
	s.Begin(plain)
	r.must(s.With(1, txn.Lock, func(c shard.Conn) error {
		c.Taint([]string{"@mark"})
		return shard.Exec(c, "SET @mark = 'x'")
	}))
	r.equal(r.read(s, 1, "SELECT @mark"), "x")
	r.must(s.Commit())
	r.equal(r.read(s, 1, "SELECT @mark"), "")
}

func autocommitOff(r *rig) {
	s := r.proxy().session()
	r.set(s, "SET autocommit = 0", "autocommit")
	r.equal(s.Settings().Manual, true)
	s.Begin(plain)
	r.insert(s, 1, 0, 1)
	r.set(s, "SET autocommit = 0", "autocommit")
	r.committed("||")
	r.set(s, "SET autocommit = 1", "autocommit")
	r.equal(s.Status(), shard.Idle)
	r.committed("1|1|")
}
