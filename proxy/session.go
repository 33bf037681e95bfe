package proxy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/write"
)

// Session is one client's connection.
type Session struct {
	server   *Server
	hello    endpoint.Hello
	initial  *shard.Settings
	database string
	tx       *txn.Session
	view     *cluster.View
	writes   write.Session
	state    state

	// implicit says that the open transaction is of statements that were sent together.
	implicit bool
	// configured says that MySQL's SET TRANSACTION waits for the next transaction.
	configured bool
	locks      tableLocks
	deallocate func(name string) bool
	cursors    cursors
	named      map[string]*named
	// executed says that the running statement is that of an EXECUTE.
	executed bool
	// showsRoute says that the running statement is an EXPLAIN ROUTE.
	showsRoute bool
	// cancels counts the client's requests to stop, for a statement that is waiting for its data.
	cancels atomic.Uint32
	// host is nil for a Job. binding keeps other goroutines from server, tx and view while a switch replaces them.
	host      atomic.Pointer[guest]
	binding   sync.Mutex
	userLocks userLocks

	presence  presence
	listening listening
	relaying  relaying
	// following says that a statement is within followFirst.
	following bool
	// alteredLogins says that the transaction may have changed the settings of later logins.
	alteredLogins bool
	// numbered is the last uncommitted catalog whose OIDs it has read.
	numbered *schema.Catalog

	cached struct {
		catalog  *schema.Catalog
		settings *shard.Settings
		cache    *cache
	}
	// lanes is those that it has used under laneSettings, for reads and writes of each shard.
	lanes        []*lane.Lane
	laneSettings *shard.Settings
}

// Query implements endpoint.Session.
func (s *Session) Query(sql []byte, out endpoint.Output) error {
	f := s.frame()
	defer f.free()
	text, next := &f.texts[0], &f.texts[1]
	f.lexer.Start(sql, s.tx.Settings().Syntax)
	more, err := f.lexer.Next(text)
	if err == nil && !more {
		return out.Empty()
	}
	for f.first = true; more && err == nil; text, next, f.first = next, text, false {
		// PostgreSQL reads the whole text first. MySQL reads a statement when its turn comes.
		rest := f.lexer.Rest()
		if more, err = f.lexer.Next(next); err != nil && s.server.dialect.Blocks {
			break
		}
		f.start(text, nil)
		if err := s.statement(f, nil, more || err != nil, out); err != nil {
			return err
		}
		if syntax := s.tx.Settings().Syntax; syntax != text.Syntax && !s.server.dialect.Blocks {
			f.lexer.Start(rest, syntax)
			more, err = f.lexer.Next(next)
		}
	}
	if err != nil {
		s.fail(err)
	}
	return err
}

// statement runs a client's statement and ends its result. more says that others were sent with it.
func (s *Session) statement(f *frame, known *plan, more bool, out endpoint.Output) error {
	began := s.server.clock()
	result, err := f.serveInTime(known, more, out)
	if err == nil && s.implicit && !more {
		err = s.commit()
	}
	if f.measure(began, err); err != nil {
		s.fail(err)
		return f.forClient(err)
	}
	f.restateDeprecations(&result)
	f.finish(result)
	s.release()
	result.More = more && !s.server.dialect.Blocks
	return out.Done(result)
}

// release lets go of what a transaction held, once there is none.
func (s *Session) release() {
	if s.tx.Status() == shard.Idle {
		s.implicit = false
		s.cursors.end()
		s.view.Release()
		s.writes.EndTransaction()
		if s.relaying.taken = nil; s.alteredLogins {
			s.alteredLogins = false
			s.server.logins.forget()
		}
		if !s.tx.Pinned() {
			s.state.sequences.onShard = nil
		}
	}
}

func (s *Session) fail(err error) {
	s.cursors.giveUp()
	if s.tx.Fail(err); s.implicit {
		s.tx.Rollback()
	}
	s.state.fail(err)
	s.release()
}

func (s *Session) commit() error {
	err := s.commitWithChannels()
	s.release()
	return err
}

// Fail implements endpoint.Session.
func (s *Session) Fail() { s.fail(sqlerr.New(sqlerr.Internal, "protocol error")) }

// Sync implements endpoint.Session.
func (s *Session) Sync() error {
	if !s.implicit {
		return nil
	}
	return s.commit()
}

// Use implements endpoint.Session.
func (s *Session) Use(database string) error {
	if database != s.server.Database() {
		return s.server.unknownDatabase(database)
	}
	s.database = database
	return nil
}

// Reset implements endpoint.Session.
func (s *Session) Reset() error {
	s.cursors.closeAll()
	s.named = nil
	s.listening.close()
	s.tx.Reset(s.initial.Defining(s.tx.Settings().Defined))
	s.release()
	s.view.ForgetTemporary()
	s.dropLocks()
	s.state, s.configured, s.userLocks = state{}, false, userLocks{}
	return nil
}

// Status implements endpoint.Session.
func (s *Session) Status() shard.TxStatus { return s.tx.Status() }

// Settings implements endpoint.Session.
func (s *Session) Settings() *shard.Settings { return s.tx.Settings() }

// OnDeallocate implements endpoint.Session.
func (s *Session) OnDeallocate(drop func(name string) bool) { s.deallocate = drop }

// Idle implements endpoint.Session.
func (s *Session) Idle() bool { return !s.server.draining.Load() }

// Close implements endpoint.Session.
func (s *Session) Close() {
	defer s.server.sessions.CompareAndDelete(s.hello.ID, s)
	s.listening.close()
	s.cursors.closeAll()
	s.tx.Close()
	s.release()
	s.dropLocks()
}

// cancel stops the running statement. It is safe from any goroutine.
func (s *Session) cancel() {
	s.cancels.Add(1)
	if g := s.host.Load(); g != nil {
		g.interrupt()
	}
	s.binding.Lock()
	defer s.binding.Unlock()
	s.view.Cancel()
	s.tx.Stop()
}

// anyShard returns a shard for a request that all can answer: one that is in use, if there is one.
func (s *Session) anyShard() int {
	if s.tx.Pinned() {
		return 0
	}
	if at := s.tx.Joined(); at >= 0 {
		return at
	}
	for at, pool := range s.server.cluster.Pools {
		if pool.Up() {
			return at
		}
	}
	return 0
}

// usesData reports whether a statement starts MySQL's transaction when autocommit is off.
func (s *Session) usesData(tree *query.Statement) bool {
	if tree.Kind == query.Define || tree.Kind == query.Show || tree.Kind == query.Lock {
		return false
	}
	functions := s.view.Catalog().Functions
	return len(tree.Tables) > 0 || tree.Kind == query.Call && tree.Verb != "DO" || tree.Kind == query.Savepoint ||
		slices.ContainsFunc(tree.Calls, func(call *query.Expr) bool { f := functions[call.Name]; return f.Reads || f.Local || f.Changes })
}

// open begins the transaction that a statement is part of, if the session's state calls for one.
func (s *Session) open(tree *query.Statement, more bool) {
	if s.tx.Status() != shard.Idle {
		return
	}
	if s.implicit = more && s.server.dialect.Blocks && !standsAlone(tree); s.implicit || s.tx.Settings().Manual && s.usesData(tree) {
		s.tx.Begin(query.Transaction{})
	}
}

func standsAlone(tree *query.Statement) bool {
	return tree.Kind == query.Discard || tree.DDL != nil && (tree.DDL.Concurrently || tree.DDL.Action == "VACUUM")
}

// withSpare lends use a connection with the session's login and settings, outside its transaction.
func (s *Session) withSpare(at int, use func(shard.Conn) error) error {
	pool := s.server.cluster.Pools[at]
	c, err := pool.Get(context.Background(), s.hello.Login, s.tx.Settings())
	if err != nil {
		return err
	}
	defer pool.Put(s.hello.Login, c)
	return pool.Lost(use(c))
}
