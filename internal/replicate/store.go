package replicate

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

// store reads and writes the replication's tables on the first shard.
type store struct {
	cluster.Dialect
	own    Dialect
	pool   *shard.Pool
	codec  shard.Codec
	syntax query.Syntax
}

func newStore(o proxy.Options, own Dialect, first *shard.Pool) store {
	return store{o.Dialect.Store, own, first, o.Dialect.Codec, query.Syntax{MySQL: o.Config.Dialect == "mysql"}}
}

// state is how far integrate has come, and whether it may go on. Every transaction that writes
// replicated rows locks it and checks the epoch.
type state struct {
	// epoch rises when a Turn begins or ends, and with each change of the Control.
	epoch int64
	// While held, integrate applies nothing after bound.
	held    bool
	bound   change.Position
	applied change.Mark
}

// with lends f a connection that is closed if ctx ends.
func (s store) with(ctx context.Context, f func(shard.Conn) error) error {
	return cluster.Borrow(ctx, s.pool, f)
}

func (s store) exec(ctx context.Context, statements ...string) error {
	return s.with(ctx, func(c shard.Conn) error { return shard.Exec(c, statements...) })
}

// query returns no rows while the tables do not exist.
func (s store) query(ctx context.Context, sql string) (rows []shard.Record, err error) {
	err = s.with(ctx, func(c shard.Conn) error {
		results, err := shard.QueryGroup(c, s.codec, sql)
		if err == nil {
			rows = results[0]
		} else if s.Lacks(err) {
			return nil
		}
		return err
	})
	return rows, err
}

func (s store) bytes(b []byte) string { return string(s.syntax.AppendBytes(nil, b)) }

func unhex(text []byte) []byte {
	b, _ := hex.AppendDecode(nil, text) // the server spelled it
	return b
}

func (s store) install(ctx context.Context) error {
	if st, err := s.state(ctx); err != nil || st.epoch > 0 {
		return err
	}
	create := func(name, columns string) string {
		return "CREATE TABLE IF NOT EXISTS " + s.Table(name) + " (" + columns + ")"
	}
	return s.with(ctx, func(c shard.Conn) error {
		err := s.own.Install(c,
			create("control", "one int PRIMARY KEY, document BYTES NOT NULL"),
			create("job", "name varchar(16) PRIMARY KEY, report BYTES NOT NULL"),
			create("replication", "one int PRIMARY KEY, epoch bigint NOT NULL, held int NOT NULL, bound bigint NOT NULL, "+
				"applied bigint NOT NULL, moment bigint NOT NULL"))
		if err != nil {
			return err
		}
		empty := s.bytes([]byte("{}"))
		return shard.Exec(c,
			s.InsertNew(s.Table("control"), "(1, "+empty+")"),
			s.InsertNew(s.Table("job"), "('"+captureJob+"', "+empty+"), ('"+integrateJob+"', "+empty+")"),
			s.InsertNew(s.Table("replication"), "(1, 1, 0, 0, 0, 0)"))
	})
}

// state returns epoch 0 where nothing is set up.
func (s store) state(ctx context.Context) (state, error) {
	rows, err := s.query(ctx, "SELECT epoch, held, bound, applied, moment FROM "+s.Table("replication"))
	if len(rows) == 0 {
		return state{}, err
	}
	r := rows[0]
	return state{r.Int(0), r.Bool(1), change.Position(r.Int(2)), change.Mark{Position: change.Position(r.Int(3)), Time: time.UnixMicro(r.Int(4))}}, nil
}

// setSQL returns a statement that changes the state, if it is still in an epoch.
func (s store) setSQL(epoch int64, assignments string, args ...any) string {
	return fmt.Sprintf("UPDATE %s SET %s WHERE one = 1 AND epoch = %d", s.Table("replication"), fmt.Sprintf(assignments, args...), epoch)
}

func (s store) control(ctx context.Context) (*Control, error) {
	c := &Control{Format: controlFormat}
	rows, err := s.query(ctx, "SELECT "+s.Hex("document")+" FROM "+s.Table("control"))
	if len(rows) == 0 {
		return c, err
	}
	if err := json.Unmarshal(unhex(rows[0][0]), c); err != nil || c.Format != controlFormat {
		return nil, fmt.Errorf("%s on the first shard is not in format %d: use the version of shardway that set up the replication", s.Table("control"), controlFormat)
	}
	return c, nil
}

// The names of the locks. Those of the jobs only show that they are running.
const (
	turnLock     = "turn"
	captureJob   = "capture"
	integrateJob = "integrate"
)

// lock returns a connection that holds a lock until it is closed, or nil if another does.
func (s store) lock(ctx context.Context, name string) (shard.Conn, error) {
	c, err := s.pool.Connect(ctx, shard.Login{})
	if err != nil {
		return nil, s.pool.Lost(err)
	}
	defer context.AfterFunc(ctx, c.Close)()
	rows, err := shard.QueryGroup(c, s.codec, s.own.LockSQL(name))
	if err != nil || !rows[0][0].Bool(0) {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (s store) locked(ctx context.Context, name string) (bool, error) {
	rows, err := s.query(ctx, s.own.LockedSQL(name))
	return len(rows) > 0 && rows[0].Bool(0), err
}

// keep holds a lock until ctx ends, on a new connection if need be.
func (s store) keep(ctx context.Context, name string, lock shard.Conn) {
	for Pause(ctx, time.Second) == nil {
		if lock != nil && !answers(ctx, lock) {
			lock = nil
		}
		if lock == nil {
			lock, _ = s.lock(ctx, name) // there is another try
		}
	}
	if lock != nil {
		lock.Close()
	}
}

// answers closes a connection that does not.
func answers(ctx context.Context, c shard.Conn) bool {
	defer context.AfterFunc(ctx, c.Close)()
	if shard.Exec(c, "SELECT 1") != nil {
		c.Close()
	}
	return !c.Broken()
}
